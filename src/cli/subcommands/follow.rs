//! `rkv follow`.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use xxhash_rust::xxh3::Xxh3;

use crate::cli::options::Options;
use crate::cli::output::{Printer, Sources};
use crate::cli::status::Status;
use crate::commands::{self, Handler};
use crate::engine::{Batch, OnError, Target};
use crate::error::{Error, Result};
use crate::remote::is_server;
use crate::reply::{Replies, Token};
use crate::store::waiters::Waiter;
use crate::store::{Database, DbIndex, Fingerprint, Kind, Reader};
use crate::sys::poll;
use crate::text::quote::printable;
use crate::types::Value;
use crate::types::hash::Hash;

/// A server tells nobody of changes unless it is set up to, so it is asked this often.
const SERVER_PAUSE: Duration = Duration::from_millis(100);
/// A value that is slow to read is asked for less often: the pause is this many times the reading.
const PAUSE_PER_READING: u32 = 9;

/// Print a key's value now, and again after each change
///
/// Values that last only a moment may be skipped, but the last one never is. They are printed as
/// a script's replies are: a string is one line, and a missing key is nil. With --json, a value of
/// any type is one line. It ends on a signal, or when its reader has gone.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv follow db.redb user:1:name | head -n 1")]
pub struct Args {
    /// The database
    file: OsString,
    /// The key to follow
    key: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut printer = Printer::for_script(options.format()?, Sources::default());
        let key = self.key.as_encoded_bytes();
        let mut source: Box<dyn Source> = match is_server(&self.file) {
            true => Box::new(OnServer { target: options.target(&self.file)?, pause: SERVER_PAUSE }),
            false => Box::new(InFile::new(options.database(&self.file), options.db.unwrap_or_default(), key)),
        };
        // Asked for no event, poll still reports a pipe or a terminal whose other end has gone.
        let reader_gone = PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty());
        let mut last_printed = None;
        while !poll::is_ready(reader_gone.clone()) {
            if let Some(value) = source.look(key)? {
                let digest = digest(&value)?;
                if last_printed.replace(digest) != Some(digest) {
                    printer.print(&value, false)?;
                }
            }
            source.sleep(reader_gone.clone());
        }
        Ok(Status::DONE)
    }
}

trait Source {
    /// The key's value, unless there is surely nothing new to print.
    fn look(&mut self, key: &[u8]) -> Result<Option<Replies>>;

    /// Returns when it is worth looking again, or when `also` is ready.
    fn sleep(&mut self, also: PollFd);
}

/// The command that gives all of a key of this type, as TYPE names it.
fn reading<'k>(key: &'k [u8], type_name: &[u8]) -> Result<(&'static str, Vec<&'k [u8]>)> {
    let (name, rest): (_, &[&str]) = match Kind::from_name(type_name) {
        None if type_name == b"none" => ("get", &[]),
        Some(Kind::String) => ("get", &[]),
        Some(Kind::List) => ("lrange", &["0", "-1"]),
        Some(Kind::Set) => ("smembers", &[]),
        Some(Kind::SortedSet) => ("zrange", &["0", "-1", "withscores"]),
        Some(Kind::Hash) => ("hgetall", &[]),
        Some(Kind::Stream) => ("xrange", &["-", "+"]),
        Some(Kind::Json) => ("json.get", &[]),
        kind @ (Some(Kind::Bloom) | None) => {
            let kind =
                kind.map_or_else(|| format!("of type {}", printable(type_name)), |_| "a Bloom filter".into());
            let key = printable(key);
            return Err(Error::usage(format_args!("{key} is {kind}, which has no value to print")));
        }
    };
    Ok((name, [key].into_iter().chain(rest.iter().map(|word| word.as_bytes())).collect()))
}

/// Tells values apart without keeping them.
fn digest(value: &Replies) -> Result<u128> {
    let (mut tokens, mut hasher) = (value.tokens(), Xxh3::new());
    while !tokens.is_done() {
        match tokens.next_token()? {
            Token::Bulk(bytes) | Token::Json(bytes) => {
                [&bytes.len().to_le_bytes(), bytes].iter().for_each(|it| hasher.update(it))
            }
            other => hasher.update(format!("{other:?}").as_bytes()),
        }
    }
    Ok(hasher.digest128())
}

struct InFile {
    database: Database,
    db: DbIndex,
    waiter: Waiter,
    /// The key at the last look, with the number of its fields, which expire without any write.
    seen: Option<(Fingerprint, u64)>,
}

impl InFile {
    fn new(database: Database, db: DbIndex, key: &[u8]) -> Self {
        let mut waiter = Waiter::new(&database.path, db.number(), &[key]);
        waiter.join();
        Self { database, db, waiter, seen: None }
    }
}

impl Source for InFile {
    fn look(&mut self, key: &[u8]) -> Result<Option<Replies>> {
        // It listens from here on, so a write that this look misses ends the next sleep.
        self.waiter.has_turn();
        self.database.read(|db| {
            db.select(self.db);
            let kind = db.get(key)?.map(|record| record.kind);
            let fields = if kind == Some(Kind::Hash) { Hash::open_or_empty(db, key)?.len(db)? } else { 0 };
            let state = Some((db.fingerprint(key)?, fields));
            let is_new = std::mem::replace(&mut self.seen, state) != state;
            is_new.then(|| value_in(db, key, kind)).transpose()
        })
    }

    fn sleep(&mut self, also: PollFd) {
        self.waiter.sleep(Duration::MAX, &[also]);
    }
}

fn value_in(db: &mut Reader, key: &[u8], kind: Option<Kind>) -> Result<Replies> {
    let ((name, args), mut out) =
        (reading(key, kind.map_or("none", Kind::name).as_bytes())?, Replies::default());
    let command = commands::find(name.as_bytes()).map(|command| (command.handler, command.columns));
    let Some((Handler::Read(handler), columns)) = command else {
        return Err(Error::unusable(format_args!("{name} is not a command that reads")));
    };
    out.columns(columns(&args))?;
    handler(db, &mut commands::Args::new(name, &args), &mut out).map(|()| out)
}

struct OnServer {
    target: Box<dyn Target>,
    pause: Duration,
}

impl Source for OnServer {
    fn look(&mut self, key: &[u8]) -> Result<Option<Replies>> {
        let kind = self.target.call(&[b"type", key])?;
        let (name, args) = reading(key, kind.as_bytes().unwrap_or_default())?;
        let (batch, mut out) = (Batch::of(&[&[name.as_bytes()], &args[..]].concat())?, Replies::default());
        let start = Instant::now();
        let failure = self.target.step(&mut batch.lines(), OnError::Stop, &mut out)?.stopped;
        // One stall must not put the next look off for long.
        self.pause = (start.elapsed() * PAUSE_PER_READING).clamp(SERVER_PAUSE, self.pause * 4);
        match failure {
            None => Ok(Some(out)),
            // The key was given another type between the two commands.
            Some(failure) if failure.error.starts_with("WRONGTYPE") => Ok(None),
            Some(failure) => Err(Error::prefixed(failure.error)),
        }
    }

    fn sleep(&mut self, also: PollFd) {
        poll::wait(&mut [also], self.pause);
    }
}
