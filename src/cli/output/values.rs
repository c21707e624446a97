//! What the formats share in reading a reply's values.

use crate::error::Result;
use crate::reply::{Shape, Token, Tokens};
use crate::text::number::{DoubleText, format_double};

/// Room for a number's digits.
#[derive(Default)]
pub struct Digits {
    int: itoa::Buffer,
    double: DoubleText,
}

impl Digits {
    /// A value as plain bytes. Nil and errors are empty.
    #[inline]
    pub fn plain<'a>(&'a mut self, token: Token<'a>) -> &'a [u8] {
        match token {
            Token::Bulk(bytes)
            | Token::Json(bytes)
            | Token::Status(bytes)
            | Token::Text(bytes)
            | Token::Decimal(bytes) => bytes,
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
pub fn peek_aggregate(tokens: &mut Tokens) -> Result<Option<(Shape, u64)>> {
    tokens.look_ahead(|tokens| {
        Ok(match tokens.next_token()? {
            Token::Aggregate(shape, len) => Some((shape, len)),
            _ => None,
        })
    })
}
