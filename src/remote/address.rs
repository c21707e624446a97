//! Servers' URLs, and keeping their passwords out of sight.

use std::ffi::OsStr;
use std::ops::Range;

use redis::{ConnectionAddr, IntoConnectionInfo};

use crate::error::{Error, Result};
use crate::store::DbIndex;

const SCHEMES: [&str; 3] = ["redis://", "rediss://", "redis+unix://"];
const HIDDEN: &str = "***";

/// Whether what stands for FILE names a server.
pub fn is_server(file: &OsStr) -> bool {
    let start = |scheme: &str| file.as_encoded_bytes().get(..scheme.len());
    SCHEMES
        .iter()
        .any(|scheme| start(scheme).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes())))
}

/// `text` with the password of every server's URL in it hidden, however malformed the URL.
pub fn redacted(text: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(at) = rest.find("://") {
        let (before, after) = rest.split_at(at + 3);
        shown += before;
        rest = after;
        let scheme =
            before[..at].rsplit(|c: char| !c.is_ascii_alphabetic() && c != '+').next().unwrap_or_default();
        if !["redis", "valkey", "unix"].iter().any(|name| scheme.to_ascii_lowercase().contains(name)) {
            continue;
        }
        if let Some(secret) = password_before_host(rest) {
            shown.extend([&rest[..secret.start], HIDDEN]);
            rest = &rest[secret.end..];
        }
        let url_end = rest.find(char::is_whitespace).unwrap_or(rest.len());
        let url = rest[..url_end].to_ascii_lowercase();
        let values =
            ["?pass=", "&pass=", "?password=", "&password="].map(|name| Some(url.find(name)? + name.len()));
        if let Some(value) = values.into_iter().flatten().min() {
            let closing = rest[value..url_end].trim_end_matches(['\'', '"']).len();
            shown.extend([&rest[..value], HIDDEN]);
            rest = &rest[value + closing..];
        } else {
            // Stop short of a scheme, which the next round looks for.
            let plain = url.find("://").unwrap_or(url_end);
            shown += &rest[..plain];
            rest = &rest[plain..];
        }
    }
    shown + rest
}

/// Where the password is in what follows `://`. People leave `@`, `/` and spaces unescaped in it.
fn password_before_host(rest: &str) -> Option<Range<usize>> {
    let word = rest.split(char::is_whitespace).next()?;
    if word.starts_with('/') {
        return None;
    }
    if let Some(end) = word.rfind('@') {
        return Some(word[..end].find(':').map_or(0, |colon| colon + 1)..end);
    }
    let (host, port) = word.split_once(':')?;
    let after_port = port.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = !host.is_empty() && !after_port.starts_with(char::is_alphabetic);
    if is_port || host.starts_with('[') {
        return None;
    }
    let line = rest.lines().next()?;
    Some(host.len() + 1..line.rfind('@').unwrap_or(word.len()))
}

/// What a URL says. It has no `Debug`, since it holds the password.
pub(super) struct Address {
    pub endpoint: ConnectionAddr,
    pub db: DbIndex,
    /// A user's name and password.
    pub login: Option<(String, Vec<u8>)>,
}

impl Address {
    pub fn parse(url: &OsStr) -> Result<Self> {
        // The URL is never quoted: there is no telling which part of a broken one is the password.
        let bad = |why: &str| {
            Error::usage(format_args!(
                "the server's URL is not valid: {why}\n\
                 write redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB] or redis+unix:///PATH[?db=DB], \
                 with any / ? # or % in a password percent-encoded"
            ))
        };
        let url = url.to_str().and_then(redis::parse_redis_url).ok_or_else(|| bad("it cannot be parsed"))?;
        let is_unix = url.scheme() == "redis+unix";
        if url.fragment().is_some() || !is_unix && url.query().is_some() {
            return Err(bad("it takes no options, and certificates are always verified"));
        }
        let info = url.into_connection_info().map_err(|error| bad(&error.to_string()))?;
        let settings = info.redis_settings();
        let from_environment = std::env::var_os("REDISCLI_AUTH").filter(|password| !password.is_empty());
        let password =
            settings.password().map(Vec::from).or(from_environment.map(|text| text.into_encoded_bytes()));
        let login = match (settings.username(), password) {
            (user, Some(password)) => Some((user.unwrap_or("default").to_owned(), password)),
            (Some(user), None) if is_unix => Some((user.to_owned(), Vec::new())),
            // As for redis-cli, a lone word before the host is the password.
            (Some(password), None) => Some(("default".to_owned(), password.into())),
            (None, None) => None,
        };
        let db = DbIndex::new(settings.db()).ok_or_else(|| bad("the database must be from 0 to 15"))?;
        Ok(Self { endpoint: info.addr().clone(), db, login })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden() {
        for (text, shown) in [
            ("redis://:pw@host:1/2", "redis://:***@host:1/2"),
            ("rkv get 'REDISS://me:p@w/#@host' a@b", "rkv get 'REDISS://me:***@host' a@b"),
            ("redis://pw@host redis://:two words@other", "redis://***@host redis://:***@other"),
            ("redis://me:cut-off-pass", "redis://me:***"),
            ("'redis+unix:///s?db=1&pass=p&w' x", "'redis+unix:///s?db=1&pass=***' x"),
            ("valkey://:pw@host", "valkey://:***@host"),
        ] {
            assert_eq!(redacted(text), shown);
        }
    }

    #[test]
    fn other_text_is_kept() {
        for text in [
            "redis://host:6379/0 a@b",
            "redis://[::1]:1 a@b",
            "redis+unix:///a@b:c",
            "é:// ://",
            "https://host/@name",
        ] {
            assert_eq!(redacted(text), text);
        }
    }
}
