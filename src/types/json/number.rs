//! A document's numbers, and arithmetic on them.

use std::cmp::Ordering;
use std::fmt;

use super::scan::Type;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub enum Number {
    /// It fits 64 bits, signed or not.
    Integer(i128),
    Float(f64),
}

#[derive(Debug, Clone, Copy)]
pub enum Operation {
    Add,
    Multiply,
    Raise,
}

impl Number {
    /// From canonical text.
    pub fn of(text: &str) -> Option<Self> {
        match Type::of(text) {
            Type::Integer => text.parse().ok().map(Self::Integer),
            Type::Float => text.parse().ok().map(Self::Float),
            _ => None,
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(&b)),
            _ => self.to_f64().partial_cmp(&other.to_f64()),
        }
    }

    /// The result as canonical text. Two integers give an exact integer or an error.
    pub fn calculate(self, operation: Operation, operand: Self) -> Result<String> {
        if let (Self::Integer(a), Self::Integer(b)) = (self, operand) {
            let result = match operation {
                Operation::Add => a.checked_add(b),
                Operation::Multiply => a.checked_mul(b),
                Operation::Raise => u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent)),
            };
            // Two signed integers must give a signed one.
            let largest = if a.max(b) > i64::MAX.into() { u64::MAX.into() } else { i64::MAX.into() };
            let result = result.filter(|result| (i64::MIN.into()..=largest).contains(result));
            return result.map(|result| result.to_string()).ok_or(Error::fixed("ERR numeric overflow"));
        }
        let (a, b) = (self.to_f64(), operand.to_f64());
        let result = match operation {
            Operation::Add => a + b,
            Operation::Multiply => a * b,
            Operation::Raise => a.powf(b),
        };
        if !result.is_finite() {
            return Err(Error::fixed("ERR result is not a number"));
        }
        Ok(Self::Float(result).to_string())
    }
}

/// As canonical text, in which a float always has a fraction or an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => f.write_str(ryu::Buffer::new().format(*number)),
        }
    }
}
