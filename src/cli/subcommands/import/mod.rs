//! `rkv import`.

mod source;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use crate::cli::options::Options;
use crate::cli::output::{report, report_omissions};
use crate::cli::status::Status;
use crate::codec::Omissions;
use crate::engine::Target;
use crate::error::{Error, Result};
use crate::remote::{database_in, is_server};
use crate::store::{DbIndex, Intent, Writer};
use crate::transfer::append_only::{CutTail, Replay};
use crate::transfer::{Loader, Loading, OnExisting, Selection, Tally, in_scratch, server};
use source::Source;

/// Read an export, an RDB file or an append-only file, as one transaction
///
/// Each key goes to the database that it came from, or to the one that -n names. Bad or cut-off
/// input stores nothing, and neither does input with a key that exists already. If any key is left
/// out, stderr says how many and why.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  rkv import db.redb db.jsonl
  rkv import db.redb dump.rdb --match 'user:*' --skip-existing
  rkv import db.redb appendonlydir
  rkv export db.redb | rkv import redis://localhost")]
pub struct Args {
    /// Only the keys that match this glob pattern
    #[arg(long = "match", value_name = "PATTERN", allow_hyphen_values = true)]
    pattern: Option<OsString>,
    /// Only the keys of the input's database N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..16))]
    from_db: Option<i64>,
    /// Overwrite keys that exist
    #[arg(long)]
    replace: bool,
    /// Leave keys that exist as they are, and store the others
    #[arg(long, conflicts_with = "replace")]
    skip_existing: bool,
    /// Store keys and hash fields without their deadlines, even those that have passed
    #[arg(long)]
    no_expiry: bool,
    /// List what the database cannot hold and go on, instead of failing
    #[arg(long)]
    skip_unsupported: bool,
    /// Load an append-only file whose last command or MULTI block is cut off, without that
    #[arg(long)]
    allow_truncated: bool,
    /// The database, or a server's URL
    file: OsString,
    /// What `rkv export` wrote, an RDB file, an append-only file or Redis's folder of them [default: stdin]
    source: Option<PathBuf>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut omissions = Omissions::new(self.skip_unsupported);
        let tally = self.import(options, &mut omissions).map_err(|error| match error {
            Error::Usage(why) => Error::Usage(why + "\nnothing was stored"),
            other => other,
        })?;
        // The keys are stored, so the exit status must say so even if the list cannot be shown.
        report_omissions(&omissions).unwrap_or_else(report);
        let tally = Tally { unsupported: omissions.skipped_keys(), ..tally };
        if tally.left_out() > 0 || !options.quiet && io::stderr().is_terminal() {
            report(tally.summary());
        }
        Ok(Status::DONE)
    }

    fn loading(&self, into: Option<DbIndex>) -> Loading<'_> {
        let pattern = self.pattern.as_ref().map(|glob| glob.as_encoded_bytes());
        let on_existing = match (self.replace, self.skip_existing) {
            (true, _) => OnExisting::Replace,
            (_, true) => OnExisting::Skip,
            _ => OnExisting::Refuse,
        };
        let selection = Selection { db: self.from_db.and_then(DbIndex::new), pattern };
        Loading { selection, on_existing, into, drops_deadlines: self.no_expiry }
    }

    fn import(&self, options: &Options, omissions: &mut Omissions) -> Result<Tally> {
        let target = &mut *options.target(&self.file)?;
        // Many URLs end in /0 out of habit, so that names a destination only for keys of one chosen database.
        let named = self.from_db.and(database_in(&self.file));
        let loading = self.loading(options.only_database(target).or(named));
        let path = self.source.as_deref().filter(|path| path.as_os_str() != "-");
        match Source::open(path, self.allow_truncated)? {
            Source::Keys(format, input) => self.store(options, target, omissions, |db, omissions| {
                let loaded = Loader::load(db, loading, |sink| input.decode(format, sink, omissions));
                loaded.map_err(|error| input.blame(error))
            }),
            Source::AppendOnly(inputs) => in_scratch(|scratch| {
                let mut replay = Replay::new(scratch);
                let at_end = if self.allow_truncated { CutTail::Allow } else { CutTail::Refuse };
                for (input, count) in inputs.iter().zip(1..) {
                    let cut_tail = if count == inputs.len() { at_end } else { CutTail::Damage };
                    replay.file(input.reader()?, cut_tail, omissions).map_err(|error| input.blame(error))?;
                }
                replay.check_databases(loading.selection, omissions)?;
                self.store(options, target, omissions, |db, omissions| {
                    Loader::load(db, loading, |sink| replay.deliver(sink, omissions))
                })
            }),
        }
    }

    /// Runs `load` on the file, or on a scratch database whose keys then go to the server.
    fn store(
        &self,
        options: &Options,
        target: &mut dyn Target,
        omissions: &mut Omissions,
        mut load: impl FnMut(&mut Writer, &mut Omissions) -> Result<Tally>,
    ) -> Result<Tally> {
        if !is_server(&self.file) {
            let before = omissions.mark();
            let done = options.database(&self.file).transact(Intent::Write, |db| {
                omissions.rewind(before);
                load(db, omissions)
            });
            return Ok(done?.value);
        }
        in_scratch(|db| {
            let staged = load(db, omissions)?;
            let sent = server::upload(db, target, self.loading(None).on_existing, omissions)?;
            Ok(Tally { stored: sent.stored, existing: sent.existing, ..staged })
        })
    }
}
