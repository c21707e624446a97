//! `rkv purge`: deletes the keys that match a pattern.

use std::ffi::OsString;

use crate::cli::options::Options;
use crate::cli::output::{Printer, report};
use crate::cli::selection::Selection;
use crate::cli::status::Status;
use crate::engine::{Batch, OnError, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Replies, Reply, Shape};
use crate::store::{Intent, Writer};
use crate::sys::progress_bar::ProgressBar;
use crate::sys::signals;
use crate::text::glob;

/// No key may be written during a walk, so names are gathered from this many keys at a time.
const KEYS_A_ROUND: u64 = 4096;
/// Or from fewer, if the names are long.
const BYTES_A_ROUND: usize = 4 << 20;
const KEYS_A_PIPELINE: usize = 1000;

/// Delete the keys that match a pattern, and print how many
///
/// In a file the keys go in one transaction: all of them or none. A server deletes them one by one.
/// Quote the pattern, so that the shell leaves it alone.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  rkv purge db.redb 'session:*' --dry-run
  rkv purge db.redb 'session:*'")]
pub struct Args {
    /// Print the names of the matching keys, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// The database
    file: OsString,
    /// A glob pattern, as for KEYS
    pattern: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut printer = Printer::for_one_reply(options.format()?);
        let (keys, mut out) = (Selection { file: self.file, pattern: self.pattern }, Replies::default());
        let mut deleted = 0;
        if self.dry_run {
            out.columns("key")?;
            let (list, mut len) = (out.open(Shape::Array)?, 0);
            keys.each_name(options, |name| out.bulk(name).map(|()| len += 1))?;
            out.close(list, len)?;
        } else {
            deleted = match keys.server(options)? {
                Some(mut server) => purge_server(&mut *server, &keys)?,
                None => {
                    let done = options.database(&keys.file).transact(Intent::TryReading, |db| {
                        db.select(options.db.unwrap_or_default());
                        purge_file(db, keys.pattern())
                    });
                    done?.value
                }
            };
            out.count(deleted)?;
        }
        printer.print(&out, deleted > 0)?;
        Ok(Status::DONE)
    }
}

fn purge_file(db: &mut Writer, pattern: &[u8]) -> Result<u64> {
    let mut left = db.key_order().prefix_range(db, &glob::literal_prefix(pattern))?;
    let mut progress = ProgressBar::new("deleting", Some(left.end - left.start));
    let mut deleted = 0;
    while !left.is_empty() {
        signals::check()?;
        let mut end = left.end.min(left.start + KEYS_A_ROUND);
        let (mut keys, mut doomed, mut bytes) = (db.keys_at(left.start..end), Vec::new(), 0);
        while let Some((name, _)) = keys.next(db)? {
            if glob::matches(pattern, name) {
                doomed.push(name.to_vec());
                bytes += name.len();
                if bytes > BYTES_A_ROUND {
                    end = db.key_order().rank_after(db, name)?;
                    break;
                }
            }
        }
        doomed.iter().try_for_each(|name| db.remove(name).map(drop))?;
        progress.advance(end - left.start);
        // The keys after those that went have moved up.
        let gone = doomed.len() as u64;
        left = end - gone..left.end - gone;
        deleted += gone;
    }
    Ok(deleted)
}

fn purge_server(server: &mut dyn Target, keys: &Selection) -> Result<u64> {
    let names = keys.names_on(server)?;
    let (mut deleted, mut progress) = (0, ProgressBar::new("deleting", Some(names.len() as u64)));
    for round in names.chunks(KEYS_A_PIPELINE) {
        unlink(server, round, &mut deleted).map_err(|error| after_part(error, deleted))?;
        progress.advance(round.len() as u64);
    }
    Ok(deleted)
}

/// Each key has a command of its own. One for many would hold up the server's other clients, and a
/// cluster would refuse it while their slot is moving.
fn unlink(server: &mut dyn Target, names: &[Vec<u8>], deleted: &mut u64) -> Result {
    let mut batch = Batch::default();
    names.iter().try_for_each(|name| batch.push(LineOrigin::default(), &[b"unlink", &name[..]]))?;
    let mut lines = batch.lines();
    while !lines.is_empty() {
        signals::check()?;
        let (mut out, mut refusal) = (Replies::default(), Ok(()));
        server.step(&mut lines, OnError::KeepGoing, &mut out)?;
        let mut replies = out.tokens();
        while !replies.is_done() {
            match Reply::read(&mut replies)? {
                Reply::Error(error) => {
                    refusal = Err(Error::unusable(format_args!("the server refused: {error}")))
                }
                reply => *deleted += reply.as_int().map_or(0, i64::unsigned_abs),
            }
        }
        refusal?;
    }
    Ok(())
}

/// A server cannot bring back the keys of earlier rounds, so the error must not say that nothing changed.
fn after_part(error: Error, deleted: u64) -> Error {
    let so_far = format!("{deleted} keys were deleted before that; to finish, run the same purge again");
    match error {
        _ if deleted == 0 => error,
        Error::Interrupted(_) => {
            report(format_args!("stopping; {so_far}"));
            error
        }
        _ => Error::ReplyLost(format!("{error}\n{so_far}")),
    }
}
