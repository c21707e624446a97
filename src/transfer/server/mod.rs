//! Keys to and from a server, as DUMP payloads.

mod download;
mod upload;

pub use download::{download, has_keys_outside};
pub use upload::upload;

use crate::codec::rdb::Version;
use crate::engine::{Batch, OnError, Target};
use crate::error::{Error, Result};
use crate::reply::{Replies, Reply, Token};
use crate::store::DbIndex;
use crate::sys::signals;

/// What INFO says about a server.
struct Info(String);

impl Info {
    fn of(target: &mut dyn Target) -> Result<Self> {
        let reply = target.call(&[b"info"])?;
        Ok(Self(String::from_utf8_lossy(reply.as_bytes().unwrap_or_default()).into_owned()))
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once(':'))
    }

    fn field(&self, wanted: &str) -> Option<&str> {
        self.fields().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// The numbers of the databases that hold keys.
    fn databases(&self) -> impl Iterator<Item = usize> {
        self.fields().filter_map(|(name, _)| name.strip_prefix("db")?.parse().ok())
    }

    /// The major and minor number in a field such as `redis_version:8.8.0`.
    fn release(&self, field: &str) -> Option<(u32, u32)> {
        let mut numbers = self.field(field)?.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// Whether it has RedisJSON, or Valkey's module, which loads the same payloads.
    fn has_json(&self) -> bool {
        let is_json = |module: &str| matches!(module.split(',').next(), Some("name=ReJSON" | "name=json"));
        self.fields().any(|(field, module)| field == "module" && is_json(module))
    }

    /// The newest RDB version that it is sure to load. Valkey also calls itself Redis 7.2.
    fn rdb_version(&self) -> Version {
        match (self.release("valkey_version"), self.release("redis_version").unwrap_or_default()) {
            (Some((9.., _)), _) => Version::VALKEY_9,
            (_, (9.., _) | (8, 8..)) => Version::REDIS_8_8,
            (_, (8, _) | (7, 4..)) => Version::REDIS_7_4,
            (_, (7, 2..)) => Version::REDIS_7_2,
            (_, (7, _)) => Version::REDIS_7_0,
            _ => Version::REDIS_5,
        }
    }
}

/// Selects a database, and says whether the server has it. A cluster usually has only the first.
fn select(target: &mut dyn Target, db: DbIndex) -> Result<bool> {
    match target.call(&[b"select", db.to_string().as_bytes()]).and_then(|_| target.call(&[b"ping"])) {
        Ok(_) => Ok(true),
        Err(error) if ["out of range", "cluster mode"].iter().any(|why| error.to_string().contains(why)) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// Runs commands that only read, pipelined, and hands over each reply with its position.
fn ask(target: &mut dyn Target, batch: &Batch, mut take: impl FnMut(usize, Token) -> Result) -> Result {
    let (mut lines, mut replies, mut position) = (batch.lines(), Replies::default(), 0);
    while !lines.is_empty() {
        signals::check()?;
        replies.clear();
        if let Some(failure) = target.step(&mut lines, OnError::Stop, &mut replies)?.stopped {
            return Err(Error::prefixed(failure.error));
        }
        let mut tokens = replies.tokens();
        while !tokens.is_done() {
            take(position, tokens.next_token()?)?;
            position += 1;
        }
    }
    Ok(())
}

fn unexpected(command: &str) -> Error {
    Error::unusable(format_args!("the server's reply to {command} makes no sense"))
}

fn bytes_of<'r>(reply: &'r Reply, command: &str) -> Result<&'r [u8]> {
    reply.as_bytes().ok_or_else(|| unexpected(command))
}
