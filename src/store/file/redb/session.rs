//! redb open for writing, for one transaction. That costs about seven flushes from open to close.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use redb::{CompactionError, CompactionMode, Database, WriteTransaction};

use super::backend::{Backend, CommitState};
use super::builder;
use super::errors::{Guarded, in_redb};
use super::pages::Role;
use super::part::RedbPart;
use super::table::{DEFINITION, Table};
use crate::error::Result;
use crate::store::file::device::commit_in_doubt;
use crate::store::file::patience::Patience;

/// Dropping it undoes what has not been committed, and closes redb.
pub struct Session {
    transaction: Guarded<WriteTransaction>,
    database: Guarded<Database>,
    state: Arc<CommitState>,
    pub part: Arc<RedbPart>,
}

impl Session {
    /// Recovers the file if it needs that. The caller has the writer's turn.
    pub fn open(part: RedbPart, patience: Patience) -> Result<Self> {
        let part = Arc::new(part);
        let backend = Backend::new(part.clone(), Role::Writer, patience);
        let state = Arc::clone(&backend.commit);
        let database = Guarded::new(in_redb(|| Ok(builder().create_with_backend(backend)?))?);
        let transaction = Guarded::new(database.with(|database| Ok(database.begin_write()?))?);
        Ok(Self { transaction, database, state, part })
    }

    pub fn table(&self) -> Result<Table<'_>> {
        let table = self.transaction.with(|transaction| Ok(transaction.open_table(DEFINITION)?))?;
        Ok(Table::Open(Guarded::new(table)))
    }

    pub fn commit(&mut self) -> Result {
        self.state.is_committing.store(true, SeqCst);
        self.transaction.end(|transaction| Ok(transaction.commit()?)).map_err(|error| {
            match self.state.may_have_committed.load(SeqCst) {
                true => commit_in_doubt(error),
                false => error,
            }
        })
    }

    /// After the commit: moves the pages together and cuts the file short.
    pub fn shrink(&mut self, patience: Patience) -> Result {
        loop {
            match self.database.with_mut(|database| Ok(database.compact(CompactionMode::Maximum)))? {
                // A reader has come, and is about to find that it must stay away.
                Err(CompactionError::TransactionInProgress) => patience.pause()?,
                shrunk => return Ok(shrunk.map(drop)?),
            }
        }
    }

    pub fn ran_out_of_space(&self) -> bool {
        self.state.ran_out_of_space.load(SeqCst)
    }
}
