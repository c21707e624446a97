//! Bytes as text: patterns, quoting, numbers and byte order.

pub mod glob;
pub mod number;
pub mod order;
pub mod quote;
pub mod syntax;
