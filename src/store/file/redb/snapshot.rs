//! Opens redb for reading, also when a killed writer has left it in need of recovery.

use std::sync::Arc;

use redb::{ConcurrencyMode, DatabaseError, ReadableDatabase};

use super::backend::Backend;
use super::builder;
use super::errors::{Guarded, in_redb};
use super::overlay::Overlay;
use super::pages::Role;
use super::part::RedbPart;
use super::table::{DEFINITION, Table};
use crate::error::Result;
use crate::store::file::patience::Patience;

pub type OpenDatabase = Guarded<Box<dyn ReadableDatabase>>;

/// The rows of redb's latest durable commit.
pub fn open_snapshot(part: RedbPart, patience: Patience) -> Result<Table<'static>> {
    let database = open(Arc::new(part), Role::Reader, patience)?;
    let table = database.with(|database| Ok(database.begin_read()?.open_table(DEFINITION)?))?;
    Ok(Table::Snapshot { table: Guarded::new(table), _database: database })
}

/// Has redb verify every page of its latest durable commit.
pub fn verify_pages(part: RedbPart, patience: Patience) -> Result {
    open(Arc::new(part), Role::Checker, patience).map(drop)
}

fn open(part: Arc<RedbPart>, role: Role, patience: Patience) -> Result<OpenDatabase> {
    let mut builder = builder();
    builder.set_check_integrity_on_open(role == Role::Checker);
    let patience = patience.for_a_moment();
    loop {
        let backend = Backend::new(part.clone(), role, patience);
        match in_redb(|| Ok(builder.open_read_only_with_backend(backend)))? {
            Err(DatabaseError::RepairAborted) => {}
            opened => return Ok(Guarded::new(Box::new(opened?))),
        }
        // A writer was killed, and another may be recovering the file just now.
        if let Some(overlay) = Overlay::try_new(part.clone())? {
            builder.set_concurrency_mode(ConcurrencyMode::ExclusiveWriter);
            let backend = Backend::new(Arc::new(overlay), role, patience);
            return Ok(Guarded::new(Box::new(in_redb(|| Ok(builder.create_with_backend(backend)?))?)));
        }
        patience.pause()?;
    }
}
