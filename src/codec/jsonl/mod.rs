//! rkv's own export format. docs/import-export.md describes it.

mod read;
mod shapes;
mod write;

pub use read::{check_start, read};
pub use write::Writer;

use crate::store::Kind;

const FORMAT: &str = "rkv";
/// An export has the oldest version that holds its keys, so that as many releases as possible read it.
const FIRST_VERSION: u64 = 1;
/// It adds the type `json`.
const JSON_VERSION: u64 = 2;

/// A type's name for people, where TYPE gives that of a module.
pub fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::String | Kind::List | Kind::Set | Kind::SortedSet | Kind::Hash | Kind::Stream => kind.name(),
        Kind::Bloom => "bloom",
        Kind::Json => "json",
    }
}
