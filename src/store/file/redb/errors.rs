//! redb's errors and panics, as rkv's errors.
//!
//! redb panics on a page that makes no sense, so a panic inside it is damage. One in rkv's own code
//! is a bug, and must not be taken for damage.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::error::{Error, Result};
use crate::store::file::device::failure;

thread_local! {
    static IS_IN_REDB: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would now be reported as damage to the file.
pub fn is_catching_panics() -> bool {
    IS_IN_REDB.get()
}

/// Runs `call`, which must do nothing but call redb.
#[inline]
pub fn in_redb<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = IS_IN_REDB.replace(true);
    let caught = catch_unwind(AssertUnwindSafe(call));
    match (caught, IS_IN_REDB.replace(before)) {
        (Ok(result), _) => result,
        (Err(_), true) => Err(Error::damaged("a page cannot be read")),
        (Err(panic), false) => resume_unwind(panic),
    }
}

/// Runs code of rkv's that redb has called back. A panic leaves the flag down for [`in_redb`] to see.
#[inline]
pub fn in_rkv<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_IN_REDB.replace(false);
    let result = work();
    IS_IN_REDB.set(before);
    result
}

/// One of redb's objects. Dropping it runs redb's code too, which an earlier panic may have upset.
pub struct Guarded<T>(Option<T>);

impl<T> Guarded<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    #[inline]
    pub fn with<'s, R>(&'s self, call: impl FnOnce(&'s T) -> Result<R>) -> Result<R> {
        in_redb(|| call(self.0.as_ref().ok_or_else(closed)?))
    }

    #[inline]
    pub fn with_mut<'s, R>(&'s mut self, call: impl FnOnce(&'s mut T) -> Result<R>) -> Result<R> {
        in_redb(|| call(self.0.as_mut().ok_or_else(closed)?))
    }

    /// Hands the object over for the last time.
    pub fn end<R>(&mut self, call: impl FnOnce(T) -> Result<R>) -> Result<R> {
        in_redb(|| call(self.0.take().ok_or_else(closed)?))
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if self.0.is_some() {
            let _ = self.end(|_| Ok(()));
        }
    }
}

pub fn closed() -> Error {
    Error::unusable("an earlier error has closed it")
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        use redb::Error::*;
        match error {
            Corrupted(detail) => Self::Damaged(detail),
            // rkv's backend reports timeouts and signals this way.
            Backend(inner) => inner.downcast().map_or_else(Self::unusable, |own| *own),
            Io(error) => failure(error),
            DatabaseAlreadyOpen | LockProtocolMismatch => {
                Self::unusable("another program has it open and does not share it")
            }
            TableDoesNotExist(_) | TableTypeMismatch(_) | TableIsMultimap(_) | UpgradeRequired(_) => {
                Self::unusable("not an rkv database: it is another program's redb file, or damaged")
            }
            TypeDefinitionChanged(_) => Self::damaged(error),
            other => Self::unusable(other),
        }
    }
}

macro_rules! through_redb_error {
    ($($specific:ident),*) => {$(
        impl From<redb::$specific> for Error {
            fn from(error: redb::$specific) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}

through_redb_error!(
    StorageError,
    TableError,
    DatabaseError,
    TransactionError,
    CommitError,
    CursorError,
    CompactionError
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_panic_of_redbs_is_damage() {
        assert!(matches!(in_redb::<()>(|| panic!("in redb")), Err(Error::Damaged(_))));
        assert!(catch_unwind(|| in_redb::<()>(|| in_rkv(|| panic!("in a backend")))).is_err());
        assert!(!is_catching_panics());
    }
}
