//! Errors that a command's arguments cause, whatever the database holds.
//!
//! A script with one of these is refused before a server gets any of it. So a failure that depends
//! on the data, or on a limit that a server may not share, must be an ordinary command error.

use std::borrow::Cow;
use std::fmt::Display;

use crate::error::Error;

impl Error {
    /// The counterpart of [`Self::fixed`]: the text includes its prefix.
    pub(super) const fn argument(text: &'static str) -> Self {
        Self::Argument(Cow::Borrowed(text))
    }

    /// The counterpart of [`Self::err`], which adds the prefix `ERR`.
    pub(super) fn argument_err(text: impl Display) -> Self {
        Self::err(text).blamed_on_arguments()
    }

    pub(super) fn blamed_on_arguments(self) -> Self {
        if let Self::Command(text) = self { Self::Argument(text) } else { self }
    }

    /// The layers above treat all of a command's errors alike.
    pub(super) fn into_command_error(self) -> Self {
        if let Self::Argument(text) = self { Self::Command(text) } else { self }
    }
}
