//! One logged-in connection, speaking RESP3.

use std::fmt::Display;
use std::io::{self, BufReader, Write};
use std::time::Duration;

use super::address::{Endpoint, Login};
use super::resp::{self, Value, pack};
use super::stream::Stream;
use crate::error::Error;
use crate::store::DbIndex;

const BUFFER_BYTES: usize = 64 << 10;

/// Why a connection gave no reply.
pub(super) enum Fault {
    /// It could not be made, or it broke. In a cluster another node may take over.
    Lost(Error),
    /// Trying again would not help.
    Final(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let (Fault::Lost(error) | Fault::Final(error)) = fault;
        error
    }
}

pub(super) type Sent<T = ()> = Result<T, Fault>;

fn fault(endpoint: &Endpoint, why: io::Error) -> Fault {
    match why.kind() {
        io::ErrorKind::InvalidData if why.to_string().contains("UnknownIssuer") => {
            Fault::Final(endpoint.failure(format_args!("{why}; name a private authority in SSL_CERT_FILE")))
        }
        io::ErrorKind::InvalidData => Fault::Final(endpoint.failure(why)),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe => {
            Fault::Lost(endpoint.failure("it closed the connection"))
        }
        _ => Fault::Lost(endpoint.failure(why)),
    }
}

/// After a [`Fault`] it may be out of step with the server, and must be dropped.
pub(super) struct Link {
    stream: BufReader<Stream>,
    unsent: Vec<u8>,
    endpoint: Endpoint,
    pub db: DbIndex,
    pub is_in_cluster: bool,
    /// How many WATCH commands are in force on it.
    pub watches: u32,
}

impl Link {
    pub fn open(
        endpoint: &Endpoint,
        tls_names: Option<&[&str]>,
        login: Option<&Login>,
        patience: Duration,
    ) -> Sent<Self> {
        let stream = Stream::open(endpoint, tls_names, patience).map_err(|why| fault(endpoint, why))?;
        let mut link = Self {
            stream: BufReader::with_capacity(BUFFER_BYTES, stream),
            unsent: Vec::new(),
            endpoint: endpoint.clone(),
            db: DbIndex::default(),
            is_in_cluster: false,
            watches: 0,
        };
        let greeting = match login {
            Some(Login { user, password }) => link.call("hello", &[b"3", b"auth", user, password]),
            None => link.call("hello", &[b"3"]),
        }?;
        let refusal = match &greeting {
            _ if greeting.error_code() == "NOAUTH" => "it needs a password: set REDISCLI_AUTH",
            // This error quotes the arguments, and so the password.
            Value::Error(error) if error.contains("unknown command") => {
                "it does not speak RESP3, as Redis 6 and later do"
            }
            Value::Error(error) => error,
            _ if greeting.field("mode") == b"sentinel" => {
                "it is a Sentinel, which holds no keys; give the address of its master, which \
                 `redis-cli sentinel get-master-addr-by-name NAME` prints"
            }
            Value::Map(_) => {
                link.is_in_cluster = greeting.field("mode") == b"cluster";
                return Ok(link);
            }
            _ => return Err(fault(endpoint, resp::foreign())),
        };
        Err(link.failure(refusal).into())
    }

    pub fn failure(&self, why: impl Display) -> Error {
        self.endpoint.failure(why)
    }

    pub fn set_patience(&mut self, patience: Duration) {
        self.stream.get_mut().set_patience(patience);
    }

    pub fn has_hung_up(&self) -> bool {
        self.stream.get_ref().has_hung_up()
    }

    /// Short commands wait for [`Self::flush`].
    pub fn send(&mut self, command: &[u8]) -> Sent {
        if self.unsent.len() + command.len() > BUFFER_BYTES {
            self.flush()?;
        }
        if command.len() > BUFFER_BYTES {
            return self.write(command);
        }
        self.unsent.extend_from_slice(command);
        Ok(())
    }

    pub fn flush(&mut self) -> Sent {
        if !self.unsent.is_empty() {
            let unsent = std::mem::take(&mut self.unsent);
            self.write(&unsent)?;
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Sent {
        let stream = self.stream.get_mut();
        stream.write_all(bytes).and_then(|()| stream.flush()).map_err(|why| fault(&self.endpoint, why))
    }

    pub fn receive(&mut self) -> Sent<Value> {
        resp::read(&mut self.stream).map_err(|why| fault(&self.endpoint, why))
    }

    pub fn call(&mut self, name: &str, args: &[&[u8]]) -> Sent<Value> {
        self.send(&pack(name, args))?;
        self.flush()?;
        self.receive()
    }

    /// Returns the server's refusal, if it refuses. It waits for the answer, since commands sent
    /// behind a refused SELECT would go astray.
    pub fn select(&mut self, db: DbIndex) -> Sent<Option<Value>> {
        if self.db != db {
            let reply = self.call("select", &[db.to_string().as_bytes()])?;
            if reply.is_error() {
                return Ok(Some(reply));
            }
            self.db = db;
        }
        Ok(None)
    }
}
