//! On a file, the right to take or renew one lease.
//!
//! A holder gets its turn while its lease is still good, and keeps it until the renewal has been
//! committed. So if a long transaction holds the renewal up until the key expires, nobody else can
//! take the lease. The kernel ends a killed process's turn, and between renewals nobody has one,
//! so a holder that is dead or suspended loses its lease as it would on a server.

use super::Keys;
use crate::error::Result;
use crate::store::byte_lock::ByteLock;

/// Ends when dropped. On a server it is always free.
pub(super) struct Turn {
    _lock: Option<ByteLock>,
}

impl Turn {
    /// `None` if another process has it.
    pub fn try_take(keys: &Keys, name: &[u8]) -> Result<Option<Self>> {
        let Some(path) = &keys.path else {
            return Ok(Some(Self { _lock: None }));
        };
        Ok(ByteLock::try_take(path, keys.target.selected(), name)?.map(|lock| Self { _lock: Some(lock) }))
    }
}
