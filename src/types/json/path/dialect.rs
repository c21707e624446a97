//! RedisJSON's way of writing paths, and its translation into standard JSONPath.
//!
//! RedisJSON allows more in a bare name, a dot before a bracket, the operator `=~` and integers of
//! 64 bits. So names, numbers and operators are set aside here, and the standard parser gets the
//! structure around them.

use std::collections::VecDeque;

use crate::error::{Error, Result};
use crate::types::json::{Json, Step};

const OPERATORS: [&str; 7] = ["==", "!=", "<=", ">=", "=~", "<", ">"];
/// The standard parser refuses integers from 2^53 on.
const FARTHEST_INDEX: i64 = 1 << 48;

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_`~+#%$^/:".contains(c) || !c.is_ascii()
}

fn take_while<'t>(rest: &mut &'t str, keep: impl Fn(char) -> bool) -> &'t str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !keep(c)).unwrap_or(rest.len()));
    taken
}

/// Takes a bare name off the front, as canonical text.
fn take_name(rest: &mut &str) -> Option<String> {
    let name = take_while(rest, is_name_char);
    (!name.is_empty()).then(|| ["\"", name, "\""].concat())
}

/// Takes a string in either kind of quotes off the front, as canonical text.
fn take_string(rest: &mut &str) -> Option<String> {
    let mut chars = rest.chars();
    let quote = chars.next().filter(|quote| matches!(quote, '"' | '\''))?;
    let mut json = String::from('"');
    loop {
        match chars.next()? {
            c if c == quote => break,
            '\\' => match chars.next()? {
                '\'' => json.push('\''),
                escaped => json.extend(['\\', escaped]),
            },
            c @ ('"' | ..' ') => json += &format!("\\u{:04x}", u32::from(c)),
            c => json.push(c),
        }
    }
    json.push('"');
    let canonical = Json::parse(json.as_bytes()).ok()?;
    *rest = chars.as_str();
    Some(canonical.into_string())
}

/// Takes `.name`, `["name"]` or `[index]` off the front, or leaves `rest` as it is.
pub fn take_step(rest: &mut &str) -> Option<Step<String>> {
    let mut text = *rest;
    let step = match text.strip_prefix('[').or_else(|| text.strip_prefix(".[")) {
        Some(inside) => {
            text = inside.trim_start_matches(' ');
            let step = match take_string(&mut text) {
                Some(name) => Step::Name(name),
                None => Step::Index(take_while(&mut text, |c| c == '-' || c.is_ascii_digit()).parse().ok()?),
            };
            text = text.trim_start_matches(' ').strip_prefix(']')?;
            step
        }
        None => {
            text = text.strip_prefix('.')?;
            Step::Name(take_name(&mut text)?)
        }
    };
    *rest = text;
    Some(step)
}

#[derive(Debug, Default)]
pub struct Translation {
    /// Here the string `"k"` and the number `k.5` both stand for the `k`th of the `values`, and
    /// every comparison is `==`.
    pub standard: String,
    /// Names, strings and numbers, as canonical text.
    pub values: Vec<String>,
    /// What each `==` stands for, from left to right.
    pub operators: VecDeque<&'static str>,
    /// Where each token starts, in `standard` and in the path.
    origins: Vec<(usize, usize)>,
}

impl Translation {
    /// Translates the path from the byte `start` on, as if that came right after `$`.
    pub fn of(path: &str, start: usize) -> Result<Self> {
        let (mut this, mut rest) = (Self { standard: "$".into(), ..Self::default() }, &path[start..]);
        loop {
            let at = path.len() - rest.len();
            this.origins.push((this.standard.len(), at));
            if rest.is_empty() {
                return Ok(this);
            }
            this.token(&mut rest).ok_or_else(|| syntax_error(path, at))?;
        }
    }

    /// The error for a position in the translation.
    pub fn error_at(&self, path: &str, position: usize) -> Error {
        let token = self.origins.iter().rfind(|(start, _)| *start <= position).or(self.origins.first());
        syntax_error(path, token.map_or(0, |(_, origin)| *origin))
    }

    fn token(&mut self, rest: &mut &str) -> Option<()> {
        let text = *rest;
        if let Some(operator) = OPERATORS.into_iter().find(|operator| text.starts_with(operator)) {
            *rest = &text[operator.len()..];
            self.operators.push_back(operator);
            self.standard += "==";
            return Some(());
        }
        let standard = match text.chars().next()? {
            '"' | '\'' => format!("\"{}\"", self.set_aside(take_string(rest)?)),
            '.' => {
                let dots = if text.starts_with("..") { ".." } else { "." };
                *rest = &text[dots.len()..];
                let before_bracket = if dots == "." { "" } else { dots };
                match take_name(rest) {
                    Some(name) => format!("{before_bracket}[\"{}\"]", self.set_aside(name)),
                    None if rest.starts_with('[') => before_bracket.to_owned(),
                    None => dots.to_owned(),
                }
            }
            '-' | '0'..='9' => {
                let number = take_while(rest, |c| c.is_ascii_digit() || "+-.eE".contains(c));
                let is_compared = self.standard.trim_end().ends_with("==")
                    || OPERATORS.iter().any(|operator| rest.trim_start().starts_with(operator));
                match number.parse::<i64>() {
                    // No array is long enough for this to change what an index or a slice matches.
                    Ok(index) if !is_compared => index.clamp(-FARTHEST_INDEX, FARTHEST_INDEX).to_string(),
                    _ => format!("{}.5", self.set_aside(Json::parse(number.as_bytes()).ok()?.into_string())),
                }
            }
            'a'..='z' => Some(take_while(rest, |c| c.is_ascii_lowercase()))
                .filter(|word| ["true", "false", "null"].contains(word))?
                .to_owned(),
            other => {
                *rest = &text[other.len_utf8()..];
                other.to_string()
            }
        };
        self.standard += &standard;
        Some(())
    }

    fn set_aside(&mut self, value: String) -> usize {
        self.values.push(value);
        self.values.len() - 1
    }
}

/// As RedisJSON words it: by what may follow the text before `position`.
fn syntax_error(path: &str, position: usize) -> Error {
    let before = path[..position].trim_end_matches(' ');
    let in_filter = before.rfind('?').is_some_and(|start| {
        let filter = &before[start..];
        filter.matches('[').count() >= filter.matches(']').count()
    });
    let expected = match before.chars().next_back() {
        Some('[') => "'<string>[,<string>,...]', '<number>', ['start:end:steps'], '*'",
        Some('.') => "<string>, '*'",
        _ if in_filter => "a value, an operator, a closing bracket",
        _ if before.matches('[').count() > before.matches(']').count() => "'<string>', '<number>', ',', ']'",
        _ => "'.', '..', '['",
    };
    Error::prefixed(format_args!(
        "Error occurred at position {position}, Error at position {position}: \
         expected one of the following: {expected}"
    ))
}
