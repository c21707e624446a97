//! One reply held whole in memory, for code that acts on it instead of printing it.

use super::{Shape, Token, Tokens};
use crate::error::Result;

#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    Nil,
    Int(i64),
    Double(f64),
    /// A string or a status.
    Bytes(Vec<u8>),
    Error(String),
    /// Its values in order: names and values alternate in every shape but an array.
    Aggregate(Shape, Vec<Reply>),
}

impl Reply {
    pub fn read(tokens: &mut Tokens) -> Result<Self> {
        Ok(match tokens.next_token()? {
            Token::Nil | Token::NilArray => Self::Nil,
            Token::Bool(value) => Self::Int(value.into()),
            Token::Int(value) => Self::Int(value),
            Token::Double(value) => Self::Double(value),
            Token::Decimal(bytes)
            | Token::Status(bytes)
            | Token::Bulk(bytes)
            | Token::Json(bytes)
            | Token::Text(bytes) => Self::Bytes(bytes.to_vec()),
            Token::Error(text, _) => Self::Error(String::from_utf8_lossy(text).into_owned()),
            Token::Aggregate(shape, len) => {
                let values = (0..shape.values(len)).map(|_| Self::read(tokens));
                Self::Aggregate(shape, values.collect::<Result<_>>()?)
            }
        })
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// An aggregate's values; none for anything else.
    pub fn values(&self) -> &[Self] {
        match self {
            Self::Aggregate(_, values) => values,
            _ => &[],
        }
    }
}
