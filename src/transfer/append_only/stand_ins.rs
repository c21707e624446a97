//! Stand-ins for keys that rkv cannot hold.
//!
//! Such a key may later be renamed, deleted or given a deadline. So during the replay it is a hash
//! with one field, which says why it cannot be held, and it counts only if it lasts to the end.

use std::collections::BTreeSet;

use crate::codec::model::{Head, KeyName, Part, Sink};
use crate::codec::omissions::{ForeignKey, Intake, Omissions};
use crate::codec::store_value;
use crate::error::Result;
use crate::store::{DbIndex, Kind, Millis, Reader, Record, Writer};
use crate::types::Value;
use crate::types::hash::{Field, Hash};

#[derive(Default)]
pub(super) struct StandIns {
    /// A name that no real field has, chosen when the first stand-in is made.
    field: Option<[u8; 16]>,
    /// The databases above rkv's that have been written. Their keys get no stand-ins.
    pub high_databases: BTreeSet<u64>,
}

impl StandIns {
    fn part<'a>(&'a mut self, why: &'a str) -> Part<'a> {
        let field = self.field.get_or_insert_with(|| fastrand::u128(..).to_le_bytes());
        Part::Field(field, Field::lasting(why.as_bytes()))
    }

    pub fn place(&mut self, db: &mut Writer, key: &[u8], deadline: Option<Millis>, why: &str) -> Result {
        store_value(db, key, Kind::Hash, deadline, |take| take(self.part(why)))
    }

    /// Why the key with this record cannot be held, if it is a stand-in.
    pub fn reason(&self, db: &mut Reader, record: &Record<&[u8]>) -> Result<Option<String>> {
        let Some(field) = self.field.filter(|_| record.kind == Kind::Hash) else {
            return Ok(None);
        };
        let hash = Hash::from_record(record, db.now())?;
        Ok(hash.get(db, &field)?.map(|field| String::from_utf8_lossy(&field.value).into_owned()))
    }

    pub fn stands_at(&self, db: &mut Reader, key: &[u8]) -> Result<bool> {
        match db.get(key)?.map(|record| record.owned()) {
            Some(record) => Ok(self.reason(db, &record.borrowed())?.is_some()),
            None => Ok(false),
        }
    }
}

/// Hands a snapshot's keys on to `sink`, with stand-ins for those that rkv cannot hold.
pub(super) struct Substituting<'a> {
    pub sink: &'a mut dyn Sink,
    pub stand_ins: &'a mut StandIns,
}

impl Intake for Substituting<'_> {
    fn foreign(&mut self, key: ForeignKey, _: &mut Omissions) -> Result {
        let ForeignKey { name: KeyName(number, key), deadline, why } = key;
        let Some(db) = number.try_into().ok().and_then(DbIndex::new) else {
            self.stand_ins.high_databases.insert(number);
            return Ok(());
        };
        self.sink.begin(Head { db, key, kind: Kind::Hash, deadline })?;
        self.sink.part(self.stand_ins.part(why))?;
        self.sink.end()
    }
}

impl Sink for Substituting<'_> {
    fn begin(&mut self, head: Head) -> Result {
        self.sink.begin(head)
    }

    fn part(&mut self, part: Part) -> Result {
        self.sink.part(part)
    }

    fn end(&mut self) -> Result {
        self.sink.end()
    }
}
