//! Changing keys, while keeping the index of deadlines right and freeing what is replaced.

use std::ops::{Deref, DerefMut};
use std::path::Path;

use fastrand::Rng;
use foldhash::HashMap;

use super::manifest::{Manifest, Space};
use super::record::{Record, Trees, deadline_key, same_ties, split_deadline_key, to_msgpack};
use super::{Database, DbIndex, Millis, Reader};
use crate::error::{Error, Result};
use crate::store::btree::buffer::Buffer;
use crate::store::btree::cursor::Direction;
use crate::store::btree::pager::Pager;
use crate::store::btree::tree::Tree;
use crate::store::file::disk::Disk;
use crate::store::file::turn::Commit;
use crate::store::file::waiters::WrittenKeys;

/// Each commit sweeps this many expired keys, plus two for each deadline that it set, so
/// sweeping keeps ahead of any writer at a bounded cost to each.
const SWEEP_BASE: u64 = 16;

pub struct Writer<'t> {
    reader: Reader<'t>,
    encoded: Vec<u8>,
    deadlines_set: u64,
    undone: u64,
    written: WrittenKeys,
    /// Keys under WATCH, and whether this transaction has written them since.
    watched: HashMap<(DbIndex, Vec<u8>), bool>,
}

impl<'t> Deref for Writer<'t> {
    type Target = Reader<'t>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

impl DerefMut for Writer<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

/// What must be cleaned up after a record.
struct Remains {
    end: Option<Millis>,
    trees: Trees,
}

fn remains(encoded: &[u8]) -> Result<Remains> {
    Record::decode(encoded).map(|record| Remains { end: record.end(), trees: record.trees })
}

impl<'t> Writer<'t> {
    pub(super) fn begin(database: &'t Database, disk: Disk<'t>) -> Result<Self> {
        let manifest = Manifest::load(&disk)?;
        let stamp = manifest.stamp.wrapping_add(1);
        let now_micros = database.clock.now_micros();
        let reader = Reader {
            buffer: Buffer::new(Pager::new(disk, stamp, manifest.next_id, database.buffer_bytes)),
            manifest,
            path: Path::new(&database.path),
            selected: DbIndex::default(),
            now_micros,
            now: now_micros / 1000,
            rng: Rng::new(),
        };
        Ok(Self {
            reader,
            encoded: Vec::new(),
            deadlines_set: 0,
            undone: 0,
            written: WrittenKeys::default(),
            watched: HashMap::default(),
        })
    }

    pub(super) fn into_disk(self) -> Disk<'t> {
        self.reader.buffer.pager.disk
    }

    /// Hands everything to the disk, and names the written keys if there is anything to commit.
    pub(super) fn finish(mut self) -> Result<Option<(Commit, WrittenKeys)>> {
        if !self.has_changed() {
            return Ok(None);
        }
        self.sweep(SWEEP_BASE + 2 * self.deadlines_set)?;
        let Reader { mut buffer, mut manifest, .. } = self.reader;
        buffer.flush()?;
        manifest.stamp = buffer.pager.stamp;
        manifest.next_id = buffer.pager.next_id;
        Ok(Some((buffer.pager.disk.finish(&to_msgpack(&manifest)?)?, self.written)))
    }

    pub fn has_changed(&self) -> bool {
        self.buffer.pager.changes > 0
    }

    /// A count that goes up with every change that has not been undone.
    pub fn changes(&self) -> u64 {
        self.buffer.pager.changes - self.undone
    }

    /// Declares that every key is again as it was when [`Self::changes`] gave this count.
    pub fn note_undone_since(&mut self, changes: u64) {
        self.undone += self.changes() - changes;
    }

    /// Fails with [`Error::NeedsWriter`] on a snapshot. Work that is costly before its first
    /// change calls this first, so as not to be done twice.
    pub fn need_writer(&self) -> Result {
        if self.buffer.pager.disk.is_writable() { Ok(()) } else { Err(Error::NeedsWriter) }
    }

    /// Stores `record` under `key`. The old record's trees are freed, unless this one keeps them.
    #[inline]
    pub fn put(&mut self, key: &[u8], record: &Record<&[u8]>) -> Result {
        record.encode(&mut self.encoded);
        let Reader { buffer, manifest, selected, .. } = &mut self.reader;
        let keys = &mut manifest.spaces[selected.number()].keys;
        // Most writes keep the key's deadline and trees, which leaves nothing more to do.
        let differing = |old: &[u8]| (!same_ties(old, &self.encoded)).then(|| Box::new(remains(old)));
        let old_end = match buffer.put(keys, key, &self.encoded, true, differing)? {
            None => None,
            Some(None) => record.end(),
            Some(Some(old)) => {
                let old = (*old)?;
                self.free(&old.trees, &record.trees)?;
                old.end
            }
        };
        self.after_change(key, old_end, record.end())
    }

    /// Stores a collection, or removes its key if it has become empty.
    pub fn put_unless_empty(&mut self, key: &[u8], record: &Record<&[u8]>) -> Result {
        if record.bytes.is_empty() && record.trees.iter().all(Tree::is_empty) {
            self.remove(key).map(drop)
        } else {
            self.put(key, record)
        }
    }

    /// Deletes a key, and says whether it was live.
    pub fn remove(&mut self, key: &[u8]) -> Result<bool> {
        let Some(old) = self.unlink(key)? else {
            return Ok(false);
        };
        self.free(&old.trees, &[])?;
        Ok(old.end.is_none_or(|end| self.now() <= end))
    }

    /// Takes a live key out with its trees intact. The caller must `put` the record somewhere.
    pub fn take(&mut self, key: &[u8]) -> Result<Option<Record>> {
        let record = self.get(key)?.map(|record| record.owned());
        if record.is_some() {
            self.unlink(key)?;
        }
        Ok(record)
    }

    /// Gives a live key a new deadline, or none. One that is not in the future deletes the key.
    pub fn set_deadline(&mut self, key: &[u8], deadline: Option<Millis>) -> Result {
        if deadline.is_some_and(|deadline| deadline <= self.now()) {
            return self.remove(key).map(drop);
        }
        match self.get(key)?.map(|record| record.owned()) {
            Some(record) => self.put(key, &record.borrowed().with_deadline(deadline)),
            None => Ok(()),
        }
    }

    /// Runs `work` with another database selected.
    pub fn within<T>(&mut self, db: DbIndex, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = std::mem::replace(&mut self.selected, db);
        let result = work(self);
        self.selected = before;
        result
    }

    /// Deletes every key of the selected database.
    pub fn clear(&mut self) -> Result {
        self.written.note_all();
        self.touch_existing(&[self.selected])?;
        let Space { mut keys, mut ends } = self.space();
        let mut records = keys.all();
        while let Some((_, record)) = records.next(self)? {
            self.free(&remains(record)?.trees, &[])?;
        }
        keys.clear(self)?;
        ends.clear(self)?;
        *self.space_mut() = Space::default();
        Ok(())
    }

    /// Deletes every key of every database, and erases from the file all that was ever deleted.
    pub fn clear_all(&mut self) -> Result {
        if self.buffer.pager.disk.exists() {
            self.buffer.pager.begin_change()?;
            self.buffer.pager.disk.erase_after_commit()?;
        }
        DbIndex::all().try_for_each(|index| self.within(index, Self::clear))
    }

    pub fn swap(&mut self, a: DbIndex, b: DbIndex) -> Result {
        if a != b && [a, b].iter().any(|db| !self.manifest.spaces[db.number()].keys.is_empty()) {
            self.buffer.pager.begin_change()?;
            self.touch_existing(&[a, b])?;
            self.written.note_all();
            self.manifest.spaces.swap(a.number(), b.number());
            self.touch_existing(&[a, b])?;
        }
        Ok(())
    }

    /// Deletes up to `limit` expired keys, from any database.
    pub fn sweep(&mut self, mut limit: u64) -> Result {
        for db in DbIndex::all() {
            self.within(db, |this| {
                while let count @ 1.. = this.expired_count()?.min(limit).min(1 << 16) {
                    limit -= count;
                    let mut due = this.space().ends.cursor(0..count, Direction::Forward);
                    let mut names = Vec::new();
                    while let Some((entry, _)) = due.next(this)? {
                        names.push(split_deadline_key(entry)?.1.to_vec());
                    }
                    names.sort_unstable();
                    names.iter().try_for_each(|name| this.remove(name).map(drop))?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Starts noting whether this transaction writes `key`, even to the value that it has.
    pub fn watch(&mut self, db: DbIndex, key: &[u8]) {
        self.watched.entry((db, key.to_vec())).or_default();
    }

    pub fn has_written_watched(&self) -> bool {
        self.watched.values().any(|&written| written)
    }

    pub fn unwatch(&mut self) {
        self.watched.clear();
    }

    pub(in crate::store) fn space_mut(&mut self) -> &mut Space {
        let db = self.selected.number();
        &mut self.manifest.spaces[db]
    }

    fn unlink(&mut self, key: &[u8]) -> Result<Option<Remains>> {
        let Reader { buffer, manifest, selected, .. } = &mut self.reader;
        let old = buffer.remove(&mut manifest.spaces[selected.number()].keys, key, remains)?.transpose()?;
        match &old {
            // A key that has expired was gone already, so WATCH sees no change.
            Some(old) if old.end.is_some_and(|end| end < self.now()) => self.reindex(key, old.end, None)?,
            Some(old) => self.after_change(key, old.end, None)?,
            None => {}
        }
        Ok(old)
    }

    #[inline]
    fn free(&mut self, old: &[Tree], kept: &[Tree]) -> Result {
        for tree in old {
            if !tree.is_empty() && !kept.iter().any(|kept| kept.id == tree.id) {
                self.buffer.delete_tree(tree.id)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn after_change(&mut self, key: &[u8], old_end: Option<Millis>, new_end: Option<Millis>) -> Result {
        self.written.note(self.reader.selected.number(), key);
        if old_end == new_end && self.watched.is_empty() {
            Ok(())
        } else {
            self.note_change(key, old_end, new_end)
        }
    }

    fn note_change(&mut self, key: &[u8], old_end: Option<Millis>, new_end: Option<Millis>) -> Result {
        if !self.watched.is_empty() {
            self.watched.entry((self.selected, key.to_vec())).and_modify(|written| *written = true);
        }
        self.reindex(key, old_end, new_end)
    }

    fn reindex(&mut self, key: &[u8], old_end: Option<Millis>, new_end: Option<Millis>) -> Result {
        if old_end != new_end {
            let mut ends = self.space().ends;
            if let Some(end) = old_end {
                ends.remove_known(self, &deadline_key(end, key))?;
            }
            if let Some(end) = new_end {
                ends.insert_new(self, &deadline_key(end, key), &[])?;
                self.deadlines_set += 1;
            }
            self.space_mut().ends = ends;
        }
        Ok(())
    }

    fn touch_existing(&mut self, dbs: &[DbIndex]) -> Result {
        let mut watched = std::mem::take(&mut self.watched);
        for ((db, key), written) in watched.iter_mut().filter(|((db, _), _)| dbs.contains(db)) {
            *written |= self.within(*db, |this| this.exists(key))?;
        }
        self.watched = watched;
        Ok(())
    }
}
