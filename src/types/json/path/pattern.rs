//! The regular expression after a filter's `=~`.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

/// The most memory that a compiled one may take.
const COMPILED_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Pattern {
    regex: Regex,
    /// At worst, a search looks at each byte of the text once for each of these.
    pub states: usize,
}

impl Pattern {
    /// `None` if it is not valid, or too large.
    pub fn new(pattern: &str) -> Option<Self> {
        let regex = RegexBuilder::new(pattern).size_limit(COMPILED_BYTES).build().ok()?;
        Some(Self { regex, states: states(&regex_syntax::parse(pattern).ok()?) })
    }

    pub fn is_match(&self, string: &str) -> bool {
        self.regex.is_match(string)
    }
}

fn states(expression: &Hir) -> usize {
    let inner = expression.kind().subs().iter().map(states).fold(0, usize::saturating_add).max(1);
    match expression.kind() {
        HirKind::Repetition(times) => inner.saturating_mul(times.max.unwrap_or(times.min).max(1) as usize),
        HirKind::Literal(literal) => literal.0.len(),
        _ => inner,
    }
}
