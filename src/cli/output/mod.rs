//! Printing replies. Each format is one function over their tokens.

mod human;
mod json;
mod raw;
mod report;
mod resp;
mod rows;
pub mod screen;
mod stdout;
mod table;

use std::io::IsTerminal;

pub use report::{Sources, report, report_omissions};
pub use stdout::{Stdout, print_text};

use crate::engine::Outcome;
use crate::error::{Error, Result};
use crate::reply::{Replies, Token, Tokens};
use crate::text::number::{DoubleText, format_double};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The default into a pipe or file: raw, but a value among others never spans lines.
    Lines,
    Raw,
    Exact,
    Nul,
    /// The default on a terminal: a table where there are columns, else as `Human`.
    Terminal,
    Human,
    Table,
    Json,
    Csv,
    Resp,
    Quiet,
}

impl Format {
    pub fn default_for_stdout() -> Self {
        if std::io::stdout().is_terminal() { Self::Terminal } else { Self::Lines }
    }
}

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
        self.report_failures(replies).and_then(|()| self.print_all(replies)).map_err(|error| match error {
            Error::Unusable(why) if wrote => {
                Error::ReplyLost(format!("the write was committed, but its reply was lost: {why}"))
            }
            other => other,
        })
    }

    /// As [`Self::print`], for the replies of commands that ended with `outcome`.
    pub fn deliver(&mut self, replies: &Replies, outcome: &Outcome) -> Result {
        self.print(replies, outcome.wrote)
    }

    fn report_failures(&self, replies: &Replies) -> Result {
        let mut tokens = replies.tokens();
        while replies.may_hold_failures() && !tokens.is_done() {
            match tokens.next_token()? {
                Token::Error(error, Some(place)) => {
                    self.sources.report(place, &String::from_utf8_lossy(error))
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
                Format::Json => json::print(tokens, out)?,
                Format::Resp => resp::print(tokens, out)?,
            }
        }
        out.flush()
    }
}

/// Room for a number's digits.
#[derive(Default)]
struct Digits {
    int: itoa::Buffer,
    double: DoubleText,
}

impl Digits {
    /// A value as plain bytes. Nil and errors are empty.
    #[inline]
    fn plain<'a>(&'a mut self, token: Token<'a>) -> &'a [u8] {
        match token {
            Token::Bulk(bytes) | Token::Status(bytes) | Token::Text(bytes) | Token::Decimal(bytes) => bytes,
            Token::Int(value) => self.int.format(value).as_bytes(),
            Token::Bool(value) => self.int.format(u8::from(value)).as_bytes(),
            Token::Double(value) => {
                self.double = format_double(value);
                self.double.as_bytes()
            }
            Token::Nil | Token::NilArray | Token::Error(..) | Token::Aggregate(..) => &[],
        }
    }
}

/// The first token of the next value if it is an aggregate's header, without taking it.
fn peek_aggregate(tokens: &mut Tokens) -> Result<Option<(crate::reply::Shape, u64)>> {
    tokens.look_ahead(|tokens| {
        Ok(match tokens.next_token()? {
            Token::Aggregate(shape, len) => Some((shape, len)),
            _ => None,
        })
    })
}
