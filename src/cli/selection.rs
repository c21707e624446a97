//! The keys that match a pattern, in a file or on a server, for `ls`, `tree` and `purge`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::cli::options::Options;
use crate::engine::{Batch, OnError, Target};
use crate::error::{Error, Result};
use crate::remote::is_server;
use crate::reply::{Replies, Reply};
use crate::store::{Reader, Record};
use crate::sys::progress_bar::ProgressBar;
use crate::sys::signals;
use crate::text::glob;

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// The database
    pub file: OsString,
    /// Only the keys that match this glob pattern, as for KEYS
    #[arg(default_value = "*")]
    pub pattern: OsString,
}

impl Selection {
    pub fn pattern(&self) -> &[u8] {
        self.pattern.as_encoded_bytes()
    }

    /// The server that FILE names, if it names one.
    pub fn server(&self, options: &Options) -> Result<Option<Box<dyn Target>>> {
        is_server(&self.file).then(|| options.target(&self.file)).transpose()
    }

    /// Hands over each matching key of one snapshot of the file, in byte order.
    pub fn each_in_file(
        &self,
        options: &Options,
        mut take: impl FnMut(&mut Reader, &[u8], &Record<&[u8]>) -> Result,
    ) -> Result {
        options.database(&self.file).read(|db| {
            db.select(options.db.unwrap_or_default());
            let positions = db.key_order().prefix_range(db, &glob::literal_prefix(self.pattern()))?;
            let mut progress = ProgressBar::new("reading", Some(positions.end - positions.start));
            let mut keys = db.keys_at(positions);
            while let Some((name, record)) = keys.next(db)? {
                signals::check()?;
                progress.advance(1);
                if glob::matches(self.pattern(), name) {
                    take(db, name, &record)?;
                }
            }
            Ok(())
        })
    }

    /// The matching names in byte order. Unlike KEYS, SCAN lets the server's other clients go on.
    pub fn names_on(&self, server: &mut dyn Target) -> Result<Vec<Vec<u8>>> {
        let (mut names, mut cursor) = (Vec::new(), b"0".to_vec());
        let mut progress = ProgressBar::new("scanning", None);
        loop {
            signals::check()?;
            let step = server.call(&[b"scan", &cursor, b"match", self.pattern(), b"count", b"4096"])?;
            let [Reply::Bytes(next), found] = step.values() else {
                return Err(Error::unusable("the server's reply to SCAN is not a cursor and keys"));
            };
            names.extend(found.values().iter().filter_map(Reply::as_bytes).map(<[u8]>::to_vec));
            progress.advance(found.values().len() as u64);
            if next == b"0" {
                names.sort_unstable();
                names.dedup();
                return Ok(names);
            }
            cursor.clone_from(next);
        }
    }

    /// Hands over each matching name, in byte order.
    pub fn each_name(&self, options: &Options, mut take: impl FnMut(&[u8]) -> Result) -> Result {
        match self.server(options)? {
            Some(mut server) => self.names_on(&mut *server)?.iter().try_for_each(|name| take(name)),
            None => self.each_in_file(options, |_, name, _| take(name)),
        }
    }

    /// What to tell a person who would otherwise see nothing.
    pub fn why_empty(&self) -> &'static str {
        if !is_server(&self.file) && !Path::new(&self.file).exists() {
            "(no keys: the file does not exist)"
        } else if self.pattern == OsStr::new("*") {
            "(no keys)"
        } else {
            "(no keys match the pattern)"
        }
    }
}

/// Every command's reply, with failures in their places.
pub fn pipeline(server: &mut dyn Target, batch: &Batch) -> Result<Vec<Reply>> {
    let (mut lines, mut out) = (batch.lines(), Replies::default());
    while !lines.is_empty() {
        server.step(&mut lines, OnError::KeepGoing, &mut out)?;
    }
    let mut tokens = out.tokens();
    std::iter::from_fn(|| (!tokens.is_done()).then(|| Reply::read(&mut tokens))).collect()
}
