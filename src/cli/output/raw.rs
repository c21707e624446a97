//! `--raw`, `--exact`, `-0` and the default into a pipe: bare values, flattened.

use super::format::Format;
use super::stdout::Stdout;
use super::values::Digits;
use crate::error::Result;
use crate::reply::{Token, Tokens};
use crate::text::quote::{is_text, quoted};

#[inline]
pub fn print(tokens: &mut Tokens, out: &mut Stdout, format: Format, in_script: bool) -> Result {
    let mut digits = Digits::default();
    let end = if format == Format::Nul { b"\0" } else { b"\n" };
    let (mut left, mut is_lone, mut printed) = (1u64, true, false);
    while left > 0 {
        left -= 1;
        let token = tokens.next_token()?;
        let value = match token {
            Token::Aggregate(shape, len) => {
                left += shape.values(len);
                is_lone = false;
                continue;
            }
            Token::Nil | Token::NilArray if is_lone => continue,
            _ => digits.plain(token),
        };
        printed = true;
        let stands_alone = is_lone && !in_script;
        let is_string = matches!(token, Token::Bulk(_) | Token::Json(_) | Token::Text(_));
        if format == Format::Lines && !stands_alone && could_be_misread(token) {
            out.put(quoted(value))?;
            out.put(end)?;
            continue;
        }
        out.put(value)?;
        let is_complete = is_string
            && is_lone
            && format != Format::Nul
            && (value.ends_with(b"\n") || stands_alone && (format == Format::Exact || !is_text(value)));
        if !is_complete {
            out.put(end)?;
        }
    }
    if in_script && !printed { out.put(end) } else { Ok(()) }
}

/// Whether the value would pass for two, or for the quoted form of another.
#[inline]
fn could_be_misread(token: Token) -> bool {
    let has_line_break = |value| memchr::memchr2(b'\n', b'\r', value).is_some();
    match token {
        Token::Bulk(value) => value.starts_with(b"\"") || has_line_break(value),
        // Its reader expects JSON's quotes.
        Token::Json(text) => has_line_break(text),
        _ => false,
    }
}
