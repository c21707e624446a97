//! The history file, and which lines are kept out of it.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use rustyline::history::{FileHistory, History};
use rustyline::{Config, Result};

use crate::cli::output::report;

/// Words of the Redis commands that take a password. rkv lacks them, but habit will type them.
const SECRET_WORDS: &[&str] = &["auth", "auth2", "acl"];
/// Parts of the names that people keep secrets under.
const SECRET_PARTS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "pass=",
    "-pass",
    "_pass",
    "requirepass",
    "masterauth",
    "_auth",
    "authorization",
    "token",
    "secret",
    "credential",
    "bearer",
    "apikey",
    "api_key",
    "api-key",
    "api:key",
    "accesskey",
    "access_key",
    "access-key",
    "privatekey",
    "private_key",
    "private-key",
    "private key",
];

/// The lines that outlive the session, which are fewer than those that the up arrow recalls.
pub struct SavedHistory {
    pub path: Option<PathBuf>,
    lines: FileHistory,
}

impl SavedHistory {
    pub fn open(config: &Config) -> Self {
        let mut history = Self { path: location(), lines: FileHistory::with_config(config) };
        history.attempt(|lines, path| {
            if let Some(folder) = path.parent() {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            }
            File::options().append(true).create(true).mode(0o600).open(path)?;
            lines.load(path)
        });
        history
    }

    /// Saved at once, so that a killed shell loses nothing.
    pub fn add(&mut self, line: &str) {
        self.attempt(|lines, path| lines.add(line).and_then(|_| lines.append(path)));
    }

    fn attempt(&mut self, work: impl FnOnce(&mut FileHistory, &PathBuf) -> Result<()>) {
        if let Some(path) = &self.path
            && let Err(error) = work(&mut self.lines, path)
        {
            report(format_args!("history is not saved: {}: {error}", path.display()));
            self.path = None;
        }
    }
}

fn location() -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = || folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")));
    let path =
        std::env::var_os("RKV_HISTORY").map(PathBuf::from).or_else(|| Some(state()?.join("rkv/history")))?;
    // Saving sets the file's mode, which must not happen to /dev/null.
    (!path.as_os_str().is_empty() && (path.is_file() || !path.exists())).then_some(path)
}

/// Recognises lines that may hold a password or another secret.
pub struct Secrets(Vec<String>);

impl Secrets {
    /// `file` may be a URL with a password.
    pub fn new(file: &str) -> Self {
        let in_url = password_in_url(file).into_iter().flat_map(|password| {
            [
                password.to_owned(),
                percent_encoding::percent_decode_str(password).decode_utf8_lossy().into_owned(),
            ]
        });
        Self(in_url.chain(std::env::var("REDISCLI_AUTH")).filter(|password| !password.is_empty()).collect())
    }

    pub fn may_be_in(&self, line: &str) -> bool {
        let unquoted = crate::text::quote::split(line.as_bytes()).unwrap_or_default().join(&b' ');
        let unquoted = String::from_utf8_lossy(&unquoted);
        let lowercase = format!("{line} {unquoted}").to_lowercase();
        self.0.iter().any(|password| line.contains(password) || unquoted.contains(password))
            || SECRET_PARTS.iter().any(|part| lowercase.contains(part))
            || lowercase.split_whitespace().any(|word| {
                SECRET_WORDS.contains(&word.trim_matches(['"', '\''])) || password_in_url(word).is_some()
            })
    }
}

fn password_in_url(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("://")?;
    let in_query = rest.split(['?', '&']).skip(1).find_map(|parameter| parameter.strip_prefix("pass="));
    in_query.or_else(|| {
        let (login, _) = rest.rsplit_once('@')?;
        Some(login.split_once(':').map_or(login, |(_, password)| password))
    })
}
