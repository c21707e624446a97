//! The regular expression after a filter's `=~`.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use crate::error::{Error, Result};

/// Compiling takes time in step with the memory that it may use, so a small limit is tried first.
const COMPILED_BYTES: [usize; 3] = [64 << 10, 1 << 20, 10 << 20];
/// How many of those bytes, or of a search's steps, make a unit of a path's work.
const PER_UNIT: usize = 16;
/// The units for parsing one byte of it, which may name a large class of characters.
const PARSING_COST: usize = 50;

#[derive(Debug)]
pub struct Pattern {
    regex: Regex,
    /// At worst, a search looks at each byte of the text once for each of these.
    states: usize,
}

impl Pattern {
    /// `spend` is told of each step's work beforehand.
    pub fn new(pattern: &str, spend: impl Fn(usize)) -> Result<Self> {
        spend(pattern.len() * PARSING_COST);
        let parsed = regex_syntax::parse(pattern).map_err(malformed)?;
        let regex = COMPILED_BYTES.into_iter().find_map(|limit| {
            spend(limit / PER_UNIT);
            RegexBuilder::new(pattern).size_limit(limit).build().ok()
        });
        let regex = regex.ok_or(Error::fixed("ERR the path's regular expression is too large"))?;
        Ok(Self { regex, states: states(&parsed) })
    }

    /// The units of work that a search of `string` takes at worst.
    pub fn cost(&self, string: &str) -> usize {
        self.states.saturating_mul(string.len()) / PER_UNIT
    }

    pub fn is_match(&self, string: &str) -> bool {
        self.regex.is_match(string)
    }
}

fn malformed(error: regex_syntax::Error) -> Error {
    let (span, why) = match &error {
        regex_syntax::Error::Parse(error) => (error.span(), error.kind().to_string()),
        regex_syntax::Error::Translate(error) => (error.span(), error.kind().to_string()),
        other => return Error::err(other),
    };
    Error::err(format_args!(
        "the path's regular expression is malformed at its position {}: {why}",
        span.start.offset
    ))
}

fn states(expression: &Hir) -> usize {
    let inner = expression.kind().subs().iter().map(states).fold(0, usize::saturating_add).max(1);
    match expression.kind() {
        HirKind::Repetition(times) => inner.saturating_mul(times.max.unwrap_or(times.min).max(1) as usize),
        HirKind::Literal(literal) => literal.0.len(),
        _ => inner,
    }
}
