//! `rkv edit`.

use std::ffi::OsString;
use std::io::IsTerminal;

use super::arguments::with_keys;
use super::exit_status::{GAVE_UP, conclude};
use crate::cli::options::Options;
use crate::cli::output::{Format, report};
use crate::cli::status::Status;
use crate::error::{Error, Result};
use crate::jobs::rewrite::{Draft, Editor, Original, Rules};
use crate::text::quote::printable;

/// Change a value in your editor
///
/// Opens the string or JSON document in VISUAL, EDITOR or else vi, in a file that only you can
/// read, and stores what you save. The deadline stays, and nobody is locked out. If the key has
/// changed meanwhile, nothing is stored and the exit status is 75. Text that is not stored is kept,
/// and rkv says where.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  VISUAL='date >>' rkv edit db.redb notes  # any command can be the editor"
)]
pub struct Args {
    /// Store an empty file, instead of taking it for a mistake
    #[arg(long)]
    allow_empty: bool,
    /// The database
    file: OsString,
    /// The key to change, or to create
    key: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let (key, editor) = (self.key.as_encoded_bytes(), Editor::of_user()?);
        let rules = Rules { is_exact: options.format()? == Format::Exact, allows_empty: self.allow_empty };
        with_keys(options, &self.file, |keys| {
            let original = Original::read(keys, key)?;
            let (shown, name_ending) = original.as_file(rules)?;
            let draft = Draft::new(key, name_ending, &shown)?;
            let ending = editor.run(&draft);
            let text = draft.read();
            let is_changed = text.as_ref() != Ok(&shown);
            if !ending.is_success() {
                report("the editor did not finish, so nothing was stored");
                if is_changed || draft.has_leftovers() {
                    keep(draft);
                }
                return Ok(conclude(&ending, &[editor.0]));
            }
            if !is_changed {
                if std::io::stderr().is_terminal() && !options.quiet {
                    report("the text is as it was, so nothing was stored");
                }
                return Ok(Status::DONE);
            }
            match text.and_then(|text| original.replace(keys, key, &original.successor(&text, rules)?)) {
                Ok(true) => Ok(Status::DONE),
                Ok(false) => {
                    report(format_args!(
                        "{} changed while you edited, so nothing was stored",
                        printable(key)
                    ));
                    keep(draft);
                    Ok(GAVE_UP)
                }
                Err(error @ Error::Interrupted(_)) => {
                    keep(draft);
                    Err(error)
                }
                Err(error) => {
                    report(&error);
                    keep(draft);
                    Ok(Status(error.exit_status()))
                }
            }
        })
    }
}

fn keep(draft: Draft) {
    if let Some(path) = draft.keep() {
        report(format_args!("your text is kept in {}", path.display()));
    }
}
