//! One logged-in connection, speaking RESP3.

use std::io::{BufWriter, Write};
use std::time::Duration;

use redis::{ConnectionAddr, Parser, Value};

use super::reply::{bytes, error_text};
use super::request::{Request, packed};
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::store::DbIndex;

/// After any [`Error::Unusable`] it is out of step with the server and must be dropped.
pub(super) struct Link {
    stream: BufWriter<Stream>,
    parser: Parser,
    name: String,
    pub db: DbIndex,
    pub is_in_cluster: bool,
    pub is_watching: bool,
}

impl Link {
    pub fn open(
        endpoint: &ConnectionAddr,
        login: Option<&(String, Vec<u8>)>,
        patience: Duration,
    ) -> Result<Self> {
        let name = format!("server {endpoint}");
        let stream =
            Stream::open(endpoint, patience).map_err(|why| Error::unusable(format_args!("{name}: {why}")))?;
        let mut link = Self {
            stream: BufWriter::with_capacity(64 << 10, stream),
            parser: Parser::new(),
            name,
            db: DbIndex::default(),
            is_in_cluster: false,
            is_watching: false,
        };
        let greeting = match login {
            Some((user, password)) => link.call(&[b"hello", b"3", b"auth", user.as_bytes(), password]),
            None => link.call(&[b"hello", b"3"]),
        }?;
        if let Some(error) = error_text(&greeting) {
            return Err(link.failure(match error.split(' ').next() {
                Some("NOAUTH") => "it needs a password: set REDISCLI_AUTH",
                // This error quotes the arguments, and so the password.
                _ if error.contains("unknown command") => "it does not speak RESP3, as Redis 6 and later do",
                _ => &error,
            }));
        }
        let Value::Map(facts) = &greeting else {
            return Err(link.failure("it does not answer as Redis does"));
        };
        link.is_in_cluster =
            facts.iter().any(|(name, fact)| bytes(name) == b"mode" && bytes(fact) == b"cluster");
        Ok(link)
    }

    pub fn failure(&self, why: impl std::fmt::Display) -> Error {
        let why = why.to_string();
        let hint =
            if why.contains("UnknownIssuer") { "; name a private authority in SSL_CERT_FILE" } else { "" };
        Error::unusable(format_args!("{}: {why}{hint}", self.name))
    }

    pub fn set_patience(&mut self, patience: Duration) {
        self.stream.get_mut().set_patience(patience);
    }

    pub fn has_hung_up(&self) -> bool {
        self.stream.get_ref().has_hung_up()
    }

    pub fn send(&mut self, commands: &[u8]) -> Result {
        self.stream.write_all(commands).map_err(|why| self.failure(why))
    }

    pub fn flush(&mut self) -> Result {
        self.stream.flush().map_err(|why| self.failure(why))
    }

    pub fn receive(&mut self) -> Result<Value> {
        self.parser.parse_value(self.stream.get_mut()).map_err(|why| match why.is_connection_dropped() {
            true => self.failure("it closed the connection"),
            false => self.failure(why),
        })
    }

    pub fn reply_to(&mut self, request: &Request) -> Result<Value> {
        request.pick_reply(|| self.receive())
    }

    pub fn call(&mut self, words: &[&[u8]]) -> Result<Value> {
        self.send(&packed(words))?;
        self.flush()?;
        self.receive()
    }

    /// Waits for the answer, since commands sent behind a refused SELECT would go astray.
    pub fn select(&mut self, db: DbIndex) -> Result {
        if self.db != db {
            if let Some(error) = error_text(&self.call(&[b"select", db.to_string().as_bytes()])?) {
                return Err(if error.starts_with("ERR") {
                    Error::prefixed(error)
                } else {
                    self.failure(error)
                });
            }
            self.db = db;
        }
        Ok(())
    }
}

impl Drop for Link {
    /// The buffer is flushed once more on the way out, which must not wait.
    fn drop(&mut self) {
        self.set_patience(Duration::ZERO);
    }
}
