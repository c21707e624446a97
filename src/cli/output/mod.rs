//! Printing replies. Each format is one function over their tokens.

mod document;
mod format;
mod human;
mod info;
mod json;
mod printer;
mod raw;
mod report;
mod resp;
mod rows;
pub mod screen;
mod stdout;
mod table;
mod tsv;
mod values;

pub use self::format::Format;
pub use self::printer::Printer;
pub use self::report::{Sources, report, report_omissions};
pub use self::stdout::{Stdout, print_text};
pub use self::tsv::tsv_field;
