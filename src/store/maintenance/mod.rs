//! Work on a whole file: checking it, compacting it and copying it.

mod check;
mod rebuild;

pub use check::Findings;
pub use rebuild::Overwrite;

use super::Database;
use crate::error::{Error, Result};

impl Database {
    /// For commands to which a missing file is a mistake, not an empty database.
    pub fn must_exist(&self) -> Result {
        self.path
            .metadata()
            .map(drop)
            .map_err(|error| Error::unusable(format_args!("{}: {error}", self.path.display())))
    }
}
