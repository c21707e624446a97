//! `--no-raw`: replies as redis-cli shows them, but with printable UTF-8 left readable.

use super::document;
use super::stdout::Stdout;
use super::values::Digits;
use crate::error::Result;
use crate::reply::{Shape, Token, Tokens};
use crate::text::quote::{printable, quoted};

pub fn print(tokens: &mut Tokens, out: &mut Stdout) -> Result {
    value(tokens, out, 0)
}

fn value(tokens: &mut Tokens, out: &mut Stdout, indent: usize) -> Result {
    let mut digits = Digits::default();
    match tokens.next_token()? {
        Token::Aggregate(_, 0) => out.put("(empty array)")?,
        Token::Aggregate(Shape::Keyed, len) => {
            return list(out, indent, len, |out, indent| {
                list(out, indent, 2, |out, indent| value(tokens, out, indent))
            });
        }
        Token::Aggregate(shape, len) => {
            return list(out, indent, shape.values(len), |out, indent| value(tokens, out, indent));
        }
        Token::Nil | Token::NilArray => out.put("(nil)")?,
        Token::Status(text) => out.put(printable(text))?,
        Token::Error(text, _) => out.put(format!("(error) {}", printable(text)))?,
        Token::Text(text) => {
            let text = String::from_utf8_lossy(text);
            out.put(text.lines().map(|line| printable(line.as_bytes())).collect::<Vec<_>>().join("\n"))?;
        }
        Token::Json(text) if let Some(text) = document::valid(text) => {
            document::print_indented(text, indent, out)?
        }
        number @ (Token::Int(_) | Token::Bool(_)) => {
            out.put("(integer) ")?;
            out.put(digits.plain(number))?;
        }
        string => out.put(quoted(digits.plain(string)))?,
    }
    out.put("\n")
}

/// The first number goes where the line has got to, and the others below it.
fn list(
    out: &mut Stdout,
    indent: usize,
    len: u64,
    mut item: impl FnMut(&mut Stdout, usize) -> Result,
) -> Result {
    let (width, mut digits) = (len.ilog10() as usize + 1, itoa::Buffer::new());
    for number in 1..=len {
        let label = digits.format(number);
        let padding = width - label.len() + if number == 1 { 0 } else { indent };
        (0..padding).try_for_each(|_| out.put(" "))?;
        out.put(label)?;
        out.put(") ")?;
        item(out, indent + width + 2)?;
    }
    Ok(())
}
