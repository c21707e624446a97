//! `--resp`: RESP2, the bytes that Redis would send.

use super::stdout::Stdout;
use super::values::Digits;
use crate::error::Result;
use crate::reply::{Shape, Token, Tokens};

pub fn print(tokens: &mut Tokens, out: &mut Stdout) -> Result {
    let mut digits = Digits::default();
    match tokens.next_token()? {
        Token::Nil => out.put("$-1\r\n"),
        Token::NilArray => out.put("*-1\r\n"),
        Token::Status(text) => line(out, "+", text),
        Token::Error(text, _) => line(out, "-", text),
        number @ (Token::Int(_) | Token::Bool(_)) => line(out, ":", digits.plain(number)),
        Token::Aggregate(Shape::Keyed, len) => {
            header(out, "*", len)?;
            (0..len).try_for_each(|_| header(out, "*", 2).and_then(|()| values(tokens, out, 2)))
        }
        Token::Aggregate(shape, len) => {
            header(out, "*", shape.values(len))?;
            values(tokens, out, shape.values(len))
        }
        string => {
            let bytes = digits.plain(string);
            header(out, "$", bytes.len() as u64)?;
            line(out, "", bytes)
        }
    }
}

fn values(tokens: &mut Tokens, out: &mut Stdout, count: u64) -> Result {
    (0..count).try_for_each(|_| print(tokens, out))
}

#[inline]
fn header(out: &mut Stdout, marker: &str, len: u64) -> Result {
    line(out, marker, itoa::Buffer::new().format(len).as_bytes())
}

#[inline]
fn line(out: &mut Stdout, marker: &str, text: &[u8]) -> Result {
    out.put(marker)?;
    out.put(text)?;
    out.put("\r\n")
}
