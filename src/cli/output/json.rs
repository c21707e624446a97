//! `--json`: one value a reply, always valid and lossless.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::stdout::Stdout;
use super::values::Digits;
use super::{document, info};
use crate::error::Result;
use crate::reply::{Shape, Token, Tokens};

pub fn print(tokens: &mut Tokens, out: &mut Stdout) -> Result {
    value(tokens, out)?;
    out.put("\n")
}

fn value(tokens: &mut Tokens, out: &mut Stdout) -> Result {
    let mut digits = Digits::default();
    match tokens.next_token_with_labels()? {
        Token::Text(text) if let Some(fields) = info::fields(text) => info::print_json(&fields, out),
        Token::Nil | Token::NilArray => out.put("null"),
        Token::Bool(value) => out.put(if value { "true" } else { "false" }),
        token @ Token::Double(value) if !value.is_finite() => string(out, digits.plain(token)),
        number @ (Token::Int(_) | Token::Double(_) | Token::Decimal(_)) => out.put(digits.plain(number)),
        Token::Json(text) if let Some(text) = document::valid(text) => document::print_on_one_line(text, out),
        Token::Status(bytes) | Token::Bulk(bytes) | Token::Json(bytes) | Token::Text(bytes) => {
            string(out, bytes)
        }
        Token::Error(text, _) => {
            out.put("{\"error\":")?;
            string(out, text)?;
            out.put("}")
        }
        Token::Aggregate(Shape::Array, len) => joined(out, ["[", ",", "]"], len, |out| value(tokens, out)),
        Token::Aggregate(shape, len) => {
            let is_object =
                shape != Shape::Pairs && tokens.look_ahead(|tokens| names_are_text(tokens, len))?;
            let (outer, pair) = match is_object {
                true => (["{", ",", "}"], ["", ":", ""]),
                false => (["[", ",", "]"], ["[", ",", "]"]),
            };
            joined(out, outer, len, |out| joined(out, pair, 2, |out| value(tokens, out)))
        }
    }
}

fn joined(
    out: &mut Stdout,
    [open, between, close]: [&str; 3],
    len: u64,
    mut item: impl FnMut(&mut Stdout) -> Result,
) -> Result {
    out.put(open)?;
    for index in 0..len {
        if index > 0 {
            out.put(between)?;
        }
        item(out)?;
    }
    out.put(close)
}

fn names_are_text(tokens: &mut Tokens, pairs: u64) -> Result<bool> {
    for _ in 0..pairs {
        if !matches!(tokens.next_token()?, Token::Bulk(name) | Token::Status(name) if str::from_utf8(name).is_ok())
        {
            return Ok(false);
        }
        tokens.skip_values(1)?;
    }
    Ok(true)
}

#[inline]
fn string(out: &mut Stdout, bytes: &[u8]) -> Result {
    match str::from_utf8(bytes) {
        Ok(text) => serde_json::to_writer(out, text).map_err(Stdout::own_error),
        Err(_) => out.put(format!("{{\"base64\":\"{}\"}}", BASE64_STANDARD.encode(bytes))),
    }
}
