//! `rkv completions`, and the hidden `rkv __complete` that its scripts call.
//!
//! The scripts know nothing of rkv's commands, so they cannot fall behind them.

mod candidate;
mod command_line;
mod line;
mod members;
pub mod names;
pub mod position;
pub mod suggest;

use std::ffi::OsString;

pub use self::candidate::Candidate;
use self::command_line::Offer;
use self::line::{Line, Shell};
use super::catalog::Catalog;
use super::output::print_text;
use super::status::Status;
use crate::error::Result;
use crate::text::quote::is_control;

/// Print the completion script for a shell
///
/// It completes commands, options, files and keywords, and key names, hash fields and JSON paths
/// from the file on the line. In bash or zsh, put `eval "$(rkv completions SHELL)"` in the start-up file,
/// after compinit for zsh. In fish, save the script as `~/.config/fish/completions/rkv.fish`. An alias such as
/// `kv='rkv -f ~/kv.redb'` completes too; in bash, define it before that line.
#[derive(Debug, clap::Args)]
#[command(after_help = r#"Example:
  eval "$(rkv completions bash)""#)]
pub struct Args {
    /// Which shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        print_text(match self.shell {
            Shell::Bash => include_str!("../../../completions/rkv.bash"),
            Shell::Zsh => include_str!("../../../completions/_rkv"),
            Shell::Fish => include_str!("../../../completions/rkv.fish"),
        })?;
        Ok(Status::DONE)
    }
}

/// Answers a completion script: `files`, or `words` and then a line for each candidate. A line is
/// `word` or `stem`, a tab and the text; for zsh and fish, then a tab and a description.
#[derive(Debug, clap::Args)]
pub struct Query {
    shell: Shell,
    /// The command line up to the cursor
    line: OsString,
    /// The end of the line that bash will replace: it starts anew after a colon or a quote
    #[arg(default_value = "")]
    replaced: OsString,
}

impl Query {
    pub fn run(self, catalog: &Catalog) -> Result<Status> {
        let line = Line::split(&self.line.to_string_lossy(), self.shell);
        let offer = match &line.words[..] {
            [_rkv, words @ ..] if !line.is_redirection => command_line::offer(catalog, words, &line.typed),
            _ => Offer::Files,
        };
        print_text(&match offer {
            Offer::Files => "files\n".to_owned(),
            Offer::Words(candidates) => {
                let entries = candidates.iter().filter_map(|candidate| self.entry(candidate, &line));
                "words\n".to_owned() + &entries.collect::<String>()
            }
        })?;
        Ok(Status::DONE)
    }

    /// `None` for a name that cannot be shown and typed as it is.
    fn entry(&self, candidate: &Candidate, line: &Line) -> Option<String> {
        let text = str::from_utf8(&candidate.text).ok();
        let text = text.filter(|text| !text.is_empty() && !text.contains(is_control))?;
        let class = if candidate.is_stem { "stem" } else { "word" };
        if self.shell != Shell::Bash {
            return Some(format!("{class}\t{text}\t{}\n", candidate.description));
        }
        // Unlike the others, bash inserts what it is given without quoting it.
        let replaced = self.replaced.to_str()?;
        let kept = replaced.strip_suffix('\\').filter(|_| line.ends_in_backslash).unwrap_or(replaced);
        let added = line.continued_in_bash(text.strip_prefix(&line.typed)?, !candidate.is_stem);
        Some(format!("{class}\t{kept}{added}\n"))
    }
}
