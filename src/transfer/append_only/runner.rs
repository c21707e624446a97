//! Runs one logged command.
//!
//! A server logs only what succeeded. So a command that fails here would leave other data than the
//! server had, and counts as unsupported.

use foldhash::{HashMap, HashSet};

use super::dialect::{self, Lacking};
use super::entries::Words;
use super::stand_ins::StandIns;
use super::trim::drop_slots;
use crate::codec::Omissions;
use crate::codec::rdb::{Content, Payload};
use crate::commands::{self, Command, Control, Handler};
use crate::error::{Error, Result};
use crate::limits::KEY_BYTES;
use crate::reply::Replies;
use crate::store::{DbIndex, Writer};
use crate::text::number::parse_int;
use crate::text::quote::quoted;

/// Longer than any command's name.
const NAME_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Runner {
    pub stand_ins: StandIns,
    /// The selected database, if it is above rkv's.
    high_database: Option<u64>,
    /// The commands met so far, by their names as logged.
    known: HashMap<Vec<u8>, &'static Command>,
    /// What has been reported, and need not be again.
    reported: HashSet<String>,
    /// Nobody reads these.
    replies: Replies,
}

impl Runner {
    pub fn select(&mut self, db: &mut Writer, number: u64) {
        let index = number.try_into().ok().and_then(DbIndex::new);
        self.high_database = index.is_none().then_some(number);
        db.select(index.unwrap_or_default());
    }

    pub fn run(
        &mut self,
        db: &mut Writer,
        words: &[&[u8]],
        position: u64,
        omissions: &mut Omissions,
    ) -> Result {
        let [name, args @ ..] = words else { return Ok(()) };
        let name = &name[..name.len().min(NAME_BYTES)];
        let ran = match self.look_up(name) {
            Some(command) => self.known_command(db, command, args, omissions),
            None => self.lacking_command(db, &lower_case(name), args, omissions),
        };
        let Err(Error::Command(why)) = ran else { return ran };
        let key =
            args.first().map(|key| format!(" {}", quoted(&key[..key.len().min(200)]))).unwrap_or_default();
        omissions
            .unsupported(format_args!("{}{key} at byte {position}", lower_case(name).to_uppercase()), why)
    }

    fn look_up(&mut self, name: &[u8]) -> Option<&'static Command> {
        self.known.get(name).copied().or_else(|| {
            let command = commands::find(dialect::usual_name(&lower_case(name)).as_bytes())?;
            self.known.insert(name.to_vec(), command);
            Some(command)
        })
    }

    fn known_command(
        &mut self,
        db: &mut Writer,
        command: &Command,
        args: &[&[u8]],
        omissions: &mut Omissions,
    ) -> Result {
        let number = |word: &[u8]| parse_int(word).and_then(|number| u64::try_from(number).ok());
        match (command.handler, args) {
            // Whatever came after a SELECT that was skipped would go astray.
            (Handler::Control(Control::Select), _) => {
                let chosen = if let [word] = args { number(word) } else { None };
                self.select(db, chosen.ok_or_else(|| Error::usage("a SELECT names no database"))?);
                return Ok(());
            }
            (Handler::Control(_), _) => return Err(Error::fixed("it is out of place")),
            _ => {}
        }
        let high_databases = &mut self.stand_ins.high_databases;
        match (command.name, self.high_database) {
            ("flushall", _) => {
                high_databases.clear();
                return DbIndex::all().try_for_each(|index| db.within(index, Writer::clear));
            }
            ("swapdb", _) | (_, None) => {}
            ("flushdb", Some(selected)) => {
                high_databases.remove(&selected);
                return Ok(());
            }
            (name, Some(selected)) => {
                high_databases.insert(selected);
                return match dialect::destination(name, args).and_then(parse_int).and_then(DbIndex::new) {
                    Some(_) => Err(Error::fixed("it takes a key from a database above 15")),
                    None => Ok(()),
                };
            }
        }
        let mut args = Words::from(args);
        if matches!(command.name, "xadd" | "xtrim") && dialect::drop_spent_options(&mut args) {
            self.note_producers(omissions)?;
        }
        command.check(&args)?;
        self.replies.clear();
        match command.run(db, &args, &mut self.replies) {
            Err(error @ Error::Command(_)) if !self.concerns_foreign_key(db, command, &args)? => Err(error),
            Ok(_) | Err(Error::Command(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Whether a command failed because its key is one that rkv cannot hold. A stand-in then has its place.
    fn concerns_foreign_key(&mut self, db: &mut Writer, command: &Command, args: &[&[u8]]) -> Result<bool> {
        if let ("restore", [key, lifetime, payload, options @ ..]) = (command.name, args)
            && let Some(Ok(Content::Foreign(why))) = Payload::verify(payload).map(Payload::content)
        {
            let is_absolute = options.iter().any(|option| option.eq_ignore_ascii_case(b"absttl"));
            let start = if is_absolute { 0 } else { db.time_of_day() };
            let deadline =
                parse_int(lifetime).filter(|millis| *millis > 0).map(|millis| millis.saturating_add(start));
            return self.stand_ins.place(db, key, deadline, &why).map(|()| true);
        }
        match command.keys.positions(args).collect::<Vec<_>>()[..] {
            [only] => self.stand_ins.stands_at(db, args[only]),
            _ => Ok(false),
        }
    }

    fn lacking_command(
        &mut self,
        db: &mut Writer,
        name: &str,
        args: &[&[u8]],
        omissions: &mut Omissions,
    ) -> Result {
        match (Lacking::of(name, args), args, self.high_database) {
            (Lacking::Harmless, ..) => Ok(()),
            (Lacking::AboutProducers, ..) => self.note_producers(omissions),
            (Lacking::DropsSlots(bounds), ..) => drop_slots(db, &bounds),
            (Lacking::Writes(_), _, Some(selected)) => {
                self.stand_ins.high_databases.insert(selected);
                Ok(())
            }
            (Lacking::Writes(kind), [key, ..], None) if key.len() <= KEY_BYTES => {
                if self.stand_ins.stands_at(db, key)? {
                    return Ok(());
                }
                let deadline = db.get(key)?.and_then(|record| record.deadline);
                self.stand_ins.place(db, key, deadline, &format!("rkv cannot hold {kind}"))
            }
            _ if self.reported.insert(name.to_owned()) => {
                Err(Error::fixed("rkv lacks this command, here and wherever it comes again"))
            }
            _ => Ok(()),
        }
    }

    fn note_producers(&mut self, omissions: &mut Omissions) -> Result {
        const NOTE: &str = "streams' records of IDMP producers are not kept";
        if self.reported.insert(NOTE.to_owned()) { omissions.note(NOTE) } else { Ok(()) }
    }
}

fn lower_case(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_ascii_lowercase()
}
