//! Reading what users feed to rkv.

mod commands;
mod parameters;
mod stdin;

use std::io::Read;

pub use commands::read_commands;
pub use parameters::Parameters;
pub use stdin::Stdin;

/// Text as editors save it: without its byte-order mark, and as UTF-8 if that mark says UTF-16.
/// Any other bytes pass unchanged.
pub fn decoded(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}
