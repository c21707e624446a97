//! rkv's own export format. docs/import-export.md describes it.

mod read;
mod shapes;
mod write;

pub use read::{check_start, read};
pub use write::Writer;

use crate::store::Kind;

const FORMAT: &str = "rkv";
const VERSION: u64 = 1;

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::String | Kind::List | Kind::Set | Kind::SortedSet | Kind::Hash | Kind::Stream => kind.name(),
        Kind::Bloom => "bloom",
    }
}
