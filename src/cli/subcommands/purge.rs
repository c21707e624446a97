//! `rkv purge`: deletes the keys that match a pattern.

use std::ffi::OsString;

use crate::cli::Status;
use crate::cli::options::Options;
use crate::cli::output::Printer;
use crate::cli::selection::Selection;
use crate::engine::Target;
use crate::error::Result;
use crate::reply::{Replies, Shape};
use crate::store::{Intent, Writer};
use crate::sys::progress_bar::ProgressBar;
use crate::sys::signals;
use crate::text::glob;

/// No key may be written during a walk, so names are gathered from this many keys at a time.
const KEYS_A_ROUND: u64 = 4096;
/// Or from fewer, if the names are long.
const BYTES_A_ROUND: usize = 4 << 20;

/// Delete the keys that match a pattern, and print how many
///
/// The keys go in one transaction: all of them or none, except on a cluster. Quote the pattern, so
/// that the shell leaves it alone.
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
    if names.is_empty() {
        return Ok(0);
    }
    // One command is one transaction, though a cluster has to take it a slot at a time.
    let words: Vec<&[u8]> = [&b"unlink"[..]].into_iter().chain(names.iter().map(Vec::as_slice)).collect();
    Ok(server.call(&words)?.as_int().map_or(0, i64::unsigned_abs))
}
