//! Reads a server's keys. Each is as it was at some moment, but they are not one snapshot.

use super::{Info, ask, bytes_of, select, unexpected};
use crate::codec::Omissions;
use crate::codec::model::{Head, KeyName, Sink};
use crate::codec::rdb::{Content, Payload, Version, deliver};
use crate::engine::{Batch, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::limits::{DATABASES, KEY_BYTES};
use crate::reply::Token;
use crate::store::{Clock, DbIndex, Millis, Writer};
use crate::sys::progress_bar::ProgressBar;
use crate::sys::signals;
use crate::transfer::{Loader, Loading, OnExisting, Selection};

/// A pipeline's replies are in memory together, so its length follows the size of the values.
const MOST_KEYS: usize = 500;
const WANTED_BYTES: usize = 8 << 20;

pub fn has_keys_outside(target: &mut dyn Target, db: DbIndex) -> Result<bool> {
    Ok(Info::of(target)?.databases().any(|number| number != db.number()))
}

/// Copies the chosen keys into `scratch`, which sorts them and keeps one of any that SCAN gives twice.
pub fn download(
    target: &mut dyn Target,
    selection: Selection,
    scratch: &mut Writer,
    omissions: &mut Omissions,
) -> Result {
    let loading = Loading { on_existing: OnExisting::Replace, ..Loading::default() };
    Loader::load(scratch, loading, |sink| read_keys(target, selection, sink, omissions)).map(drop)
}

fn read_keys(
    target: &mut dyn Target,
    selection: Selection,
    sink: &mut dyn Sink,
    omissions: &mut Omissions,
) -> Result {
    let info = Info::of(target)?;
    for number in info.databases().filter(|number| selection.db.is_none() && *number >= DATABASES) {
        omissions.unsupported(format_args!("database {number}"), "rkv has databases 0 to 15")?;
    }
    if info.fields().any(|(name, count)| name == "number_of_libraries" && count != "0") {
        omissions.note("the server's function libraries are not exported")?;
    }
    let has_expiretime = info.rdb_version() >= Version::REDIS_7_0;
    let mut download = Download { target, sink, omissions, has_expiretime, keys_at_once: 8 };
    let mut progress = ProgressBar::new("reading keys", None);
    for db in selection.databases() {
        match select(download.target, db)? {
            true => download.database(db, selection.pattern.unwrap_or(b"*"), &mut progress)?,
            false if selection.db.is_none() => break,
            false => return Err(Error::usage(format_args!("the server has no database {db}"))),
        }
    }
    // A connection that closes between two commands is opened again, perhaps to a server that has
    // its keys in another order. In a cluster, the walk itself sees to that.
    if info.field("cluster_enabled") != Some("1") && Info::of(target)?.field("run_id") != info.field("run_id")
    {
        return Err(Error::unusable(
            "the server restarted or was replaced meanwhile, so keys could be missing",
        ));
    }
    Ok(())
}

struct Download<'d> {
    target: &'d mut dyn Target,
    sink: &'d mut dyn Sink,
    omissions: &'d mut Omissions,
    /// Without PEXPIRETIME, deadlines are worked out from PTTL and this machine's clock.
    has_expiretime: bool,
    keys_at_once: usize,
}

impl Download<'_> {
    fn database(&mut self, db: DbIndex, pattern: &[u8], progress: &mut ProgressBar) -> Result {
        let mut cursor = b"0".to_vec();
        loop {
            signals::check()?;
            let reply = self.target.call(&[b"scan", &cursor, b"match", pattern, b"count", b"2000"])?;
            let [next, page] = reply.values() else {
                return Err(unexpected("SCAN"));
            };
            let mut names = Vec::new();
            for name in page.values() {
                match bytes_of(name, "SCAN")? {
                    name if name.len() <= KEY_BYTES => names.push(name),
                    name => self
                        .omissions
                        .unsupported_key(KeyName::of(db, name), "a key name may be 1 MiB at most")?,
                }
            }
            let mut rest = &names[..];
            while let Some(keys @ [_, ..]) = rest.split_off(..rest.len().min(self.keys_at_once)) {
                self.keys(db, keys)?;
                progress.advance(keys.len() as u64);
            }
            cursor = bytes_of(next, "SCAN")?.to_vec();
            if cursor == b"0" {
                return Ok(());
            }
        }
    }

    fn keys(&mut self, db: DbIndex, keys: &[&[u8]]) -> Result {
        let (time_command, now) = match self.has_expiretime {
            true => ("pexpiretime", 0),
            false => ("pttl", Clock::wall().now_micros() / 1000),
        };
        let mut batch = Batch::default();
        for &key in keys {
            batch.push(LineOrigin::default(), &[time_command.as_bytes(), key])?;
            batch.push(LineOrigin::default(), &[b"dump", key])?;
        }
        let (mut time, mut bytes) = (0, 0);
        ask(self.target, &batch, |position, reply| match reply {
            Token::Int(reported) => {
                time = reported;
                Ok(())
            }
            // It went away after SCAN saw it.
            Token::Nil => Ok(()),
            Token::Bulk(_) if time == -2 => Ok(()),
            Token::Bulk(payload) => {
                bytes += payload.len();
                let (key, deadline) = (keys[position / 2], (time >= 0).then(|| time.saturating_add(now)));
                decode(db, key, deadline, payload, self.sink, self.omissions)
            }
            _ => Err(unexpected("DUMP")),
        })?;
        let fitting = WANTED_BYTES / (bytes / keys.len()).max(1);
        self.keys_at_once = fitting.clamp(1, MOST_KEYS.min(2 * self.keys_at_once));
        Ok(())
    }
}

fn decode(
    db: DbIndex,
    key: &[u8],
    deadline: Option<Millis>,
    payload: &[u8],
    sink: &mut dyn Sink,
    omissions: &mut Omissions,
) -> Result {
    let name = KeyName::of(db, key);
    let unreadable =
        || name.blame(Error::usage("its payload is damaged, or newer than Redis 8.8's and Valkey 9.1's"));
    let payload = Payload::verify(payload).ok_or_else(unreadable)?;
    match payload.content().map_err(|error| name.blame(error))? {
        Content::Value(kind) => {
            deliver(Head { db, key, kind, deadline }, sink, omissions, |take| payload.parts(take))
        }
        Content::Foreign(why) => omissions.unsupported_key(name, why),
    }
}
