//! Completion and syntax hints at the prompt.

use std::borrow::Cow;

use rustyline::completion::{Completer, Pair};
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use unicode_width::UnicodeWidthStr;

use super::builtin::Builtin;
use crate::cli::catalog::Catalog;
use crate::cli::completion::names::Source;
use crate::cli::completion::position::Position;
use crate::cli::completion::{Candidate, suggest};
use crate::cli::output::screen::{self, DIM};
use crate::commands;
use crate::text::quote::{printable, quoted, split};

/// A longer line is a pasted value, and is not parsed at each keystroke.
const LONGEST_ASSISTED: usize = 2000;

pub struct Assistant<'a> {
    pub catalog: &'a Catalog,
    /// `None` on a server.
    pub source: Option<Source>,
    pub prompt_width: usize,
}

/// A line up to the cursor.
struct Typing {
    words: Vec<Vec<u8>>,
    /// The word at the cursor, unquoted, and where it starts.
    typed: Vec<u8>,
    start: usize,
}

impl Typing {
    fn parse(line: &str) -> Option<Self> {
        if line.len() > LONGEST_ASSISTED {
            return None;
        }
        // The last word starts after the last space that is outside quotes.
        let mut starts = line.rmatch_indices([' ', '\t']).map(|(at, _)| at + 1).chain([0]);
        let (start, words) =
            starts.find_map(|start| Some((start, split(&line.as_bytes()[..start]).ok()?)))?;
        let last = &line[start..];
        let closed = [last.to_owned(), format!("{last}\""), format!("{last}'")];
        // What two candidates share can end halfway through an escape.
        let closed = closed.into_iter().chain(last.strip_suffix('\\').map(|last| format!("{last}\"")));
        let typed = closed.into_iter().find_map(|word| split(word.as_bytes()).ok())?.concat();
        Some(Self { words, typed, start })
    }
}

impl Completer for Assistant<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let Some(Typing { words, typed, start }) = Typing::parse(&line[..cursor]) else {
            return Ok((cursor, Vec::new()));
        };
        let source = self.source.as_ref();
        let mut found = match words.first().and_then(|name| Builtin::find(name)) {
            Some(Builtin::Help) => suggest::help_topics(self.catalog, &typed),
            Some(Builtin::Ls | Builtin::Tree) => {
                source.map_or(Vec::new(), |source| source.keys(None, &typed))
            }
            _ => suggest::in_command(&words, &typed, source),
        };
        if words.is_empty() {
            found.extend(suggest::matching(
                Builtin::ALL.iter().map(|(name, _)| Candidate::word(name)),
                &typed,
            ));
        }
        // Quoting all or none lets the start that they share be inserted.
        let needs_quotes =
            line[start..cursor].contains(['"', '\'']) || !found.iter().all(|name| is_bare(&name.text));
        let pair = |Candidate { text, is_stem, .. }: Candidate| {
            let display = printable(&text);
            let mut replacement = if needs_quotes { quoted(&text) } else { display.clone() };
            match is_stem {
                true => replacement.truncate(replacement.len() - usize::from(needs_quotes)),
                false => replacement.push(' '),
            }
            Pair { display, replacement }
        };
        Ok((start, found.into_iter().map(pair).collect()))
    }
}

fn is_bare(word: &[u8]) -> bool {
    !word.is_empty() && printable(word).as_bytes() == word && !word.iter().any(|byte| b" \"'".contains(byte))
}

/// Shown after the cursor, and never inserted.
pub struct SyntaxHint(String);

impl Hint for SyntaxHint {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant<'_> {
    type Hint = SyntaxHint;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<SyntaxHint> {
        let Typing { mut words, typed, start } = Typing::parse(line).filter(|_| cursor == line.len())?;
        let in_word = start < line.len();
        words.extend(in_word.then_some(typed));
        let (name, args) = words.split_first()?;
        let rest = match &Position::after(commands::find(name)?, args)[..] {
            [only] => only.rest(),
            forms => forms.iter().flat_map(Position::keywords).collect::<Vec<_>>().join("|"),
        };
        let mut hint = format!("{}{rest}", if in_word { " " } else { "" });
        let room = screen::width()?.checked_sub(self.prompt_width + line.width() + 1)?;
        screen::cut(&mut hint, room);
        (!rest.is_empty() && room > 3).then_some(SyntaxHint(hint))
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        screen::paint(DIM, hint).into()
    }
}

impl Validator for Assistant<'_> {}

impl Helper for Assistant<'_> {}
