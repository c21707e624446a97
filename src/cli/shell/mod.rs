//! `rkv shell`: commands typed at a prompt.

mod assistant;
mod builtin;
mod history;
mod prompt;
mod session;

use std::ffi::OsString;
use std::io::IsTerminal;

use self::session::Session;
use super::catalog::Catalog;
use super::input::lines::{Found, LineReader};
use super::options::Options;
use super::status::Status;
use crate::error::{Error, Result};

/// Type commands at a prompt
///
/// Lines are written as in a script, and each is committed before its reply. Tab completes
/// commands, keywords, keys and hash fields. Ctrl-C cancels a blocking command, and Ctrl-D ends the
/// shell. The words help, ls, tree, clear and exit work there too. The file is not held between
/// commands. A pasted prompt such as `127.0.0.1:6379>` is dropped.
///
/// A line that starts with a space, or may hold a secret, is kept out of the history.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  rkv shell db.redb")]
pub struct Args {
    /// The database
    file: OsString,
}

impl Args {
    pub fn run(self, options: Options, catalog: &Catalog) -> Result<Status> {
        let mut session = Session::open(self.file, options, catalog)?;
        if std::io::stdin().is_terminal() {
            prompt::converse(&mut session)?;
            // A person has seen each error, and has gone on from it.
            session.close();
            return Ok(Status::DONE);
        }
        match read_piped(&mut session) {
            Ok(()) | Err(Error::PipeClosed) => Ok(session.close()),
            Err(error) => Err(error),
        }
    }
}

fn read_piped(session: &mut Session) -> Result {
    let (mut lines, mut line) = (LineReader::of_text(std::io::stdin()), Vec::new());
    loop {
        match lines.read(&mut line)? {
            Found::Line if session.line(&line)?.is_continue() => {}
            Found::TooLong => session.reject("a line may be 128 MB at most")?,
            Found::Line | Found::End => return Ok(()),
        }
    }
}
