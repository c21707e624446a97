//! Work on a whole file: checking it, salvaging it, compacting it and copying it.

mod backup;
mod check;
mod rebuild;
mod salvage;

pub use backup::{Backup, Overwrite};
pub use check::Findings;
pub use rebuild::Sweeper;
pub use salvage::Loss;

use crate::error::{Error, Result};
use crate::store::file::disk::OnLoss;
use crate::store::keys::{Database, Reader};

impl Database {
    /// Like [`Self::read`], for work to which a missing or empty file is a mistake.
    pub fn read_existing<T>(&self, work: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        self.read(|db| self.must_exist(db).and_then(|()| work(db)))
    }

    /// Like [`Self::read_existing`], but if the latest commits are damaged it shows the state
    /// before them. [`Reader::lost_commits`] then says so, and `work` must pass that on.
    pub fn read_damaged<T>(&self, work: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        self.on_snapshot(OnLoss::GoBack, self.patience(), |db| self.must_exist(db).and_then(|()| work(db)))
    }

    fn must_exist(&self, db: &Reader) -> Result {
        match db.buffer.pager.disk.exists() {
            true => Ok(()),
            false => {
                self.path.metadata().map_err(Error::unusable)?;
                Err(Error::unusable("the file is empty, and holds no database"))
            }
        }
    }
}
