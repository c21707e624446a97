//! The encodings that editors save text in.

use std::io::Read;

/// Files that were joined with `cat` bring their marks along.
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Text as editors save it: without its byte-order mark, and as UTF-8 if that mark says UTF-16.
/// Any other bytes pass unchanged.
pub fn decoded(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}
