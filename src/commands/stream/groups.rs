//! Creating and removing groups and consumers.

use super::{bad_subcommand, group_of, to_id, to_id_or_extreme};
use crate::commands::args::keyword;
use crate::commands::prelude::*;
use crate::types::stream::Stream;

pub const COMMANDS: &[Command] = &[Command::write("xgroup", -2, xgroup)
    .keys(KeyArgs::Second)
    .subcommands(&[("create", -5), ("setid", -5), ("destroy", 4), ("createconsumer", 5), ("delconsumer", 5), ("help", 2)])
    .syntax(
        "CREATE key group id|$ [MKSTREAM] [ENTRIESREAD count]\n\
         SETID key group id|$ [ENTRIESREAD count]\n\
         DESTROY key group\n\
         CREATECONSUMER key group consumer\n\
         DELCONSUMER key group consumer",
    )
    .about("Manage a stream's consumer groups. A group reads the entries after its id: 0 for all, $ for those added from now on. Removing a group or a consumer drops its pending entries.", "O(log N), and as much for each pending entry dropped")
    .example("xgroup create orders billing $ mkstream")];

#[derive(Default)]
struct Options {
    may_create: bool,
    entries_read: Option<u64>,
}

impl Options {
    fn parse(args: &mut Args, is_create: bool, misuse: &Error) -> Result<Self> {
        let mut options = Self::default();
        while let Some(option) = args.keyword() {
            match option.as_str() {
                "mkstream" if is_create => options.may_create = true,
                "entriesread" if !args.is_empty() => match args.int()? {
                    ..-1 => return Err(Error::argument("ERR value for ENTRIESREAD must be positive or -1")),
                    count => options.entries_read = count.try_into().ok(),
                },
                _ => return Err(misuse.clone()),
            }
        }
        Ok(options)
    }
}

fn xgroup(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let subcommand = args.word()?;
    let (action, misuse) = (keyword(subcommand), bad_subcommand(args.name, subcommand));
    if action.as_str() == "help" {
        return Command::reply_with_help(args.name, out);
    }
    // The id or the consumer, which only DESTROY lacks.
    let (key, name, subject) = (args.word()?, args.word()?, args.optional().unwrap_or_default());
    let option_words = args.len();
    let options = Options::parse(args, action.as_str() == "create", &misuse)?;
    let mut stream = Stream::open(db, key)?.or_else(|| options.may_create.then(Stream::default)).ok_or(Error::fixed(
        "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the \
         MKSTREAM option to create an empty stream automatically.",
    ))?;
    let entries_read = options.entries_read.map(|read| read.min(stream.counters.entries_added));
    let end = (subject == b"$").then_some(stream.counters.last_id);
    match action.as_str() {
        "create" if option_words > 3 => return Err(misuse),
        "create" => {
            let id = end.map_or_else(|| to_id(subject), Ok)?;
            let added = stream.add_group(db, name, id, entries_read)?;
            added.ok_or(Error::fixed("BUSYGROUP Consumer Group name already exists"))?;
            out.ok()?;
        }
        "setid" => {
            let mut group = group_of(db, &stream, key, name)?;
            if option_words > 2 {
                return Err(misuse);
            }
            group.last_id = end.map_or_else(|| to_id_or_extreme(subject, 0), Ok)?;
            group.entries_read = entries_read;
            stream.save_group(db, &group)?;
            out.ok()?;
        }
        "destroy" => {
            let Some(group) = stream.group(db, name)? else {
                return out.int(0);
            };
            stream.remove_group(db, &group)?;
            out.int(1)?;
        }
        action => {
            let (group, now) = (group_of(db, &stream, key, name)?, db.time_of_day());
            match (action, stream.consumer(db, &group, subject)?) {
                ("createconsumer", None) => {
                    stream.add_consumer(db, &group, subject, now, None).and_then(|_| out.int(1))?
                }
                ("delconsumer", Some(consumer)) => {
                    out.count(stream.remove_consumer(db, &group, &consumer)?)?
                }
                _ => return out.int(0),
            }
        }
    }
    stream.save(db, key)
}
