//! Reading what users feed to rkv.

mod commands;
mod parameters;
mod stdin;

use std::io::Read;

pub use commands::read_commands;
pub use parameters::Parameters;
pub use stdin::Stdin;

use crate::engine::Lines;
use crate::error::Result;

/// Takes the commands that have been read so far.
pub type Take<'a> = dyn FnMut(Lines) -> Result + 'a;

/// Reads all the input, and hands over what it has before each wait for more.
pub trait Feed: FnOnce(&mut Take) -> Result + Send + 'static {}

impl<F: FnOnce(&mut Take) -> Result + Send + 'static> Feed for F {}

/// Text as editors save it: without its byte-order mark, and as UTF-8 if that mark says UTF-16.
/// Any other bytes pass unchanged.
pub fn decoded(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}
