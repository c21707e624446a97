//! Servers' URLs.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::password;
use crate::error::{Error, Result};
use crate::store::DbIndex;

const DEFAULT_PORT: u16 = 6379;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transport {
    Tcp,
    Tls,
    Unix,
}

const SCHEMES: [(&str, Transport); 6] = [
    ("redis://", Transport::Tcp),
    ("rediss://", Transport::Tls),
    ("redis+unix://", Transport::Unix),
    ("valkey://", Transport::Tcp),
    ("valkeys://", Transport::Tls),
    ("valkey+unix://", Transport::Unix),
];

fn transport(url: &OsStr) -> Option<Transport> {
    let starts_with = |scheme: &str| {
        let start = url.as_encoded_bytes().get(..scheme.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    SCHEMES.into_iter().find(|(scheme, _)| starts_with(scheme)).map(|(_, transport)| transport)
}

/// Whether what stands for FILE names a server.
pub fn is_server(file: &OsStr) -> bool {
    transport(file).is_some()
}

/// The database that FILE names, if it is a server's URL with one in it.
pub fn database_in(file: &OsStr) -> Option<DbIndex> {
    Address::parse(file).ok()?.db
}

/// Where a server listens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Endpoint {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl Endpoint {
    pub fn host(&self) -> &str {
        match self {
            Self::Tcp { host, .. } => host,
            Self::Unix(_) => "localhost",
        }
    }

    /// The error that says why this server cannot be used.
    pub fn failure(&self, why: impl fmt::Display) -> Error {
        Error::unusable(format_args!("server {self}: {why}"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

/// It has no `Debug`, so that the password cannot reach a message.
pub(super) struct Login {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

/// What a URL says.
pub(super) struct Address {
    pub endpoint: Endpoint,
    pub uses_tls: bool,
    pub db: Option<DbIndex>,
    pub login: Option<Login>,
}

impl Address {
    pub fn parse(url: &OsStr) -> Result<Self> {
        // The URL is never quoted: there is no telling which part of a broken one is the password.
        Self::parse_or_explain(url).map_err(|why| {
            Error::usage(format_args!(
                "the server's URL is not valid: {why}\n\
                 write redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB] or redis+unix:///PATH[?db=DB], \
                 with any / ? # or % in a password percent-encoded"
            ))
        })
    }

    fn parse_or_explain(text: &OsStr) -> Result<Self, &'static str> {
        let url = text.to_str().and_then(|text| Url::parse(text).ok());
        let (url, transport) = url.zip(transport(text)).ok_or("it cannot be parsed")?;
        let is_unix = transport == Transport::Unix;
        if url.fragment().is_some() || !is_unix && url.query().is_some() {
            return Err("it takes no options, and certificates are always verified");
        }
        let (endpoint, db, user, password);
        if is_unix {
            if url.query_pairs().any(|(name, _)| !matches!(&*name, "db" | "user" | "pass")) {
                return Err("its only options are db, user and pass");
            }
            let option = |wanted| url.query_pairs().filter(|(name, _)| name == wanted).last();
            let option = |wanted| option(wanted).map(|(_, value)| value.into_owned());
            endpoint = Endpoint::Unix(url.to_file_path().or(Err("it has no path"))?);
            (db, user, password) =
                (option("db"), option("user").map(Vec::from), option("pass").map(Vec::from));
        } else {
            let host = match url.host().ok_or("it has no host")? {
                Host::Ipv6(address) => address.to_string(),
                host => host.to_string(),
            };
            let decoded = |text: &str| percent_decode_str(text).collect::<Vec<u8>>();
            endpoint = Endpoint::Tcp { host, port: url.port().unwrap_or(DEFAULT_PORT) };
            db = Some(url.path().trim_matches('/').to_owned()).filter(|path| !path.is_empty());
            user = Some(decoded(url.username())).filter(|user| !user.is_empty());
            password = url.password().map(decoded);
        }
        if user.is_some() || password.is_some() {
            password::hide_from_other_users();
        }
        let db =
            db.map(|db| db.parse().ok().and_then(DbIndex::new).ok_or("the database must be from 0 to 15"));
        Ok(Self {
            endpoint,
            uses_tls: transport == Transport::Tls,
            db: db.transpose()?,
            login: login(user, password, is_unix),
        })
    }
}

fn login(user: Option<Vec<u8>>, password: Option<Vec<u8>>, is_unix: bool) -> Option<Login> {
    let from_environment = std::env::var_os("REDISCLI_AUTH").filter(|password| !password.is_empty());
    let (user, password) = match (user, password.or(from_environment.map(|text| text.into_encoded_bytes()))) {
        (user, Some(password)) => (user, password),
        (Some(user), None) if is_unix => (Some(user), Vec::new()),
        // As for redis-cli, a lone word before the host is the password.
        (password, None) => (None, password?),
    };
    Some(Login { user: user.unwrap_or_else(|| b"default".into()), password })
}
