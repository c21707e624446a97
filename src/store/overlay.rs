//! What a reader sees in place of the header that a killed writer left.
//!
//! redb refuses to read such a file until a writer has recovered it. But recovery only works out
//! which pages are free, which is nothing to a reader: when processes share a file, a commit's
//! pages are on disk before the header names it as the latest. So a read needs no write
//! permission, waits for no writer, and leaves the file as it is.

use redb::{BackendError, StorageBackend};

use super::backend::header::{CONSISTENT_BYTE, Header};

/// Shows the header as closed if the writer that left it open has gone. redb holds the header's
/// lock meanwhile, so no other writer can have changed it.
pub(super) fn settle(header: &mut Header, file: &dyn StorageBackend) -> Result<(), BackendError> {
    if header.is_left_open() && !file.query_lock_range(CONSISTENT_BYTE, CONSISTENT_BYTE)? {
        // The next writer will keep this commit, and after a power cut it may be an acknowledged
        // one. It is flushed first, so that nobody reads what could yet be lost.
        if header.is_unflushed() {
            match file.sync_data() {
                // Read-only media have nothing to flush, and some say so.
                Err(BackendError::Io(error))
                    if matches!(error.raw_os_error(), Some(libc::EROFS | libc::EINVAL)) => {}
                flushed => flushed?,
            }
        }
        header.mark_closed();
    }
    Ok(())
}
