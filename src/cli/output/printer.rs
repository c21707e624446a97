//! Prints replies in the format that was chosen, and says when one was lost.

use super::format::Format;
use super::report::{Sources, report};
use super::stdout::Stdout;
use super::{human, json, raw, resp, table, tsv};
use crate::engine::{Failure, Outcome};
use crate::error::{Error, Result};
use crate::reply::{Replies, Token};
use crate::sys::start;

pub struct Printer {
    format: Format,
    /// Whether replies follow one another, so that each must end its line.
    in_script: bool,
    pub sources: Sources,
    out: Stdout,
    /// The header that CSV output is under.
    csv_header: Vec<Vec<u8>>,
}

impl Printer {
    pub fn for_one_reply(format: Format) -> Self {
        Self { in_script: false, ..Self::for_script(format, Sources::default()) }
    }

    pub fn for_script(format: Format, sources: Sources) -> Self {
        Self { format, in_script: true, sources, out: Stdout::default(), csv_header: Vec::new() }
    }

    /// Reports the failed commands on stderr, and prints and flushes every reply. `wrote` says
    /// whether losing them would hide a committed write.
    pub fn print(&mut self, replies: &Replies, wrote: bool) -> Result {
        self.print_except(None, replies, wrote)
    }

    /// A server goes on past the error that `stopped` a run, so that is among the replies too. The caller reports it.
    fn print_except(&mut self, stopped: Option<&Failure>, replies: &Replies, wrote: bool) -> Result {
        self.report_failures(stopped, replies).and_then(|()| self.print_all(replies)).map_err(|error| {
            match error {
                Error::Unusable(why) if wrote => {
                    Error::ReplyLost(format!("the write was committed, but its reply was lost: {why}"))
                }
                other => other,
            }
        })
    }

    /// As [`Self::print`], for the replies of commands that ended with `outcome`. A reader that has
    /// gone is normally no fault, but it is one if the replies are the only copy of some data.
    pub fn deliver(&mut self, replies: &Replies, outcome: &Outcome) -> Result {
        let printed = self.print_except(outcome.stopped.as_ref(), replies, outcome.wrote);
        let is_unread = printed == Err(Error::PipeClosed) || start::had_no_stdout();
        if is_unread && outcome.took_data && self.format != Format::Quiet {
            let why =
                "data was taken from the database, but the reply that holds it was lost: stdout is closed";
            return Err(Error::ReplyLost(why.to_owned()));
        }
        printed
    }

    fn report_failures(&self, mut stopped: Option<&Failure>, replies: &Replies) -> Result {
        let mut tokens = replies.tokens();
        while replies.may_hold_failures() && !tokens.is_done() {
            match tokens.next_token()? {
                Token::Error(error, Some(place)) => {
                    let error = String::from_utf8_lossy(error);
                    if stopped.take_if(|it| it.place == place && it.error.starts_with(&*error)).is_none() {
                        self.sources.report(place, &error);
                    }
                }
                Token::Error(error, None) => report(String::from_utf8_lossy(error)),
                _ => {}
            }
        }
        Ok(())
    }

    fn print_all(&mut self, replies: &Replies) -> Result {
        let (tokens, out) = (&mut replies.tokens(), &mut self.out);
        while !tokens.is_done() {
            match self.format {
                Format::Quiet => break,
                Format::Lines | Format::Raw | Format::Exact | Format::Nul => {
                    raw::print(tokens, out, self.format, self.in_script)?
                }
                Format::Terminal if table::suits(tokens)? => table::print(tokens, out)?,
                Format::Terminal | Format::Human => human::print(tokens, out)?,
                Format::Table => table::print(tokens, out)?,
                Format::Csv => table::print_csv(tokens, out, &mut self.csv_header)?,
                Format::Tsv => tsv::print(tokens, out, self.in_script)?,
                Format::Json => json::print(tokens, out)?,
                Format::Resp => resp::print(tokens, out)?,
            }
        }
        out.flush()
    }
}
