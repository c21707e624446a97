//! Writes every live key afresh into full nodes: in place to compact, elsewhere to back up.

use crate::error::Result;
use crate::store::btree::cursor::Cursor;
use crate::store::btree::tree::Tree;
use crate::store::keys::manifest::Space;
use crate::store::keys::record::{Record, deadline_key};
use crate::store::keys::{Database, DbIndex, Intent, Reader, Writer};

/// How to drop the parts of a value that have deadlines of their own, which only its type knows.
#[derive(Clone, Copy)]
pub struct Sweeper {
    pub applies_to: fn(&Record<&[u8]>) -> bool,
    /// Drops the expired parts of the value under a key.
    pub sweep: fn(&mut Writer, &[u8]) -> Result,
}

impl Database {
    /// `on_entry` is called for each entry that is copied.
    pub fn compact(&self, sweeper: Sweeper, mut on_entry: impl FnMut()) -> Result {
        self.read_existing(|_| Ok(()))?;
        let rebuild = |db: &mut Writer| {
            db.buffer.pager.begin_change()?;
            db.buffer.pager.disk.shrink_after_commit()?;
            let mut rebuild = Rebuild { source: None, target: db, on_entry: &mut on_entry };
            DbIndex::all().try_for_each(|index| {
                rebuild.target.select(index);
                rebuild.sweep(sweeper)?;
                rebuild.space()
            })
        };
        self.transact(Intent::Write, rebuild).map(drop)
    }
}

/// Fills the empty `target` with what is live in `source`.
pub(super) fn copy(
    source: &mut Reader,
    target: &mut Writer,
    sweeper: Sweeper,
    on_entry: &mut dyn FnMut(),
) -> Result {
    target.buffer.pager.begin_change()?;
    let mut rebuild = Rebuild { source: Some(source), target, on_entry };
    for index in DbIndex::all() {
        rebuild.target.select(index);
        rebuild.space()?;
        // The source cannot be swept, so expired parts are copied, dropped, and erased afterwards.
        for name in rebuild.sweep(sweeper)? {
            rewrite_trees(rebuild.target, &name)?;
            rebuild.target.buffer.pager.disk.erase_after_commit()?;
        }
    }
    Ok(())
}

/// A tree's branches keep the names of entries that have gone, and a copy's do not.
fn rewrite_trees(db: &mut Writer, key: &[u8]) -> Result {
    let Some(mut record) = db.get(key)?.map(|record| record.owned()) else {
        return Ok(());
    };
    for tree in &mut record.trees {
        *tree = tree.duplicate(db)?;
    }
    db.put(key, &record.borrowed())
}

struct Rebuild<'r, 's, 't> {
    /// `None` rebuilds `target` from itself, and frees what it has copied.
    source: Option<&'r mut Reader<'s>>,
    target: &'r mut Writer<'t>,
    on_entry: &'r mut dyn FnMut(),
}

impl Rebuild<'_, '_, '_> {
    fn advance(&mut self, cursor: &mut Cursor) -> Result<bool> {
        (self.on_entry)();
        match &mut self.source {
            Some(source) => cursor.advance(source),
            None => cursor.advance(self.target),
        }
    }

    fn release(&mut self, mut old: Tree) -> Result {
        if self.source.is_none() { old.clear(self.target) } else { Ok(()) }
    }

    /// Rebuilds the target's selected database.
    fn space(&mut self) -> Result {
        let old = match &self.source {
            Some(source) => source.manifest.spaces[self.target.selected().number()],
            None => self.target.space(),
        };
        let (mut keys, mut encoded) = (Tree::default(), Vec::new());
        let mut records = old.keys.all();
        while self.advance(&mut records)? {
            let (name, stored) = records.current();
            let mut record = Record::decode(stored)?;
            if !record.is_live(self.target.now()) {
                record.trees.into_iter().try_for_each(|tree| self.release(tree))?;
                continue;
            }
            for tree in &mut record.trees {
                *tree = self.tree(*tree, &[])?;
            }
            record.encode(&mut encoded);
            self.target.buffer.append(&mut keys, name, &encoded, true)?;
        }
        self.release(old.keys)?;
        let ends = self.tree(old.ends, &deadline_key(self.target.now(), &[]))?;
        *self.target.space_mut() = Space { keys, ends };
        Ok(())
    }

    /// Sweeps the values of the target's selected database, and names those that were looked at.
    fn sweep(&mut self, sweeper: Sweeper) -> Result<Vec<Vec<u8>>> {
        let (mut keys, mut names) = (self.target.keys(&[])?, Vec::new());
        while let Some((name, record)) = keys.next(self.target)? {
            names.extend((sweeper.applies_to)(&record).then(|| name.to_vec()));
        }
        names.iter().try_for_each(|name| (sweeper.sweep)(self.target, name))?;
        Ok(names)
    }

    /// A copy of the entries whose keys are not below `least`.
    fn tree(&mut self, old: Tree, least: &[u8]) -> Result<Tree> {
        let (mut new, mut entries) = (Tree::default(), old.all());
        while self.advance(&mut entries)? {
            let (key, value) = entries.current();
            if key >= least {
                new.append(self.target, key, value)?;
            }
        }
        self.release(old)?;
        Ok(new)
    }
}
