//! Walks a database that may be damaged, and sorts its keys into sound and lost.

use std::fmt;

use foldhash::HashSet;

use crate::error::{Error, Result};
use crate::store::btree::entries::Entries;
use crate::store::btree::node::{Address, Node, ROOT, Stamp};
use crate::store::btree::tree::Tree;
use crate::store::file::disk::LOST_COMMITS;
use crate::store::keys::record::Record;
use crate::store::keys::{DbIndex, Reader};
use crate::text::quote::quoted;

/// Something that cannot be read any more.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loss {
    pub db: DbIndex,
    /// The key, if its name can still be made out.
    pub key: Option<Vec<u8>>,
    pub why: String,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            Some(key) => write!(f, "database {}, key {}: {}", self.db, quoted(key), self.why),
            None => write!(f, "database {}: {}", self.db, self.why),
        }
    }
}

/// The inner error is damage, which here is a finding and not a failure.
pub(super) fn tolerant<T>(read: impl FnOnce() -> Result<T>) -> Result<Result<T, String>> {
    match read() {
        Err(Error::Damaged(why) | Error::Unusable(why)) => Ok(Err(why)),
        other => other.map(Ok),
    }
}

impl Reader<'_> {
    /// What to tell the user, if this is an earlier state than the file's last.
    pub fn lost_commits(&self) -> Option<String> {
        let has_lost = self.buffer.pager.disk.has_lost_commits();
        has_lost.then(|| format!("{LOST_COMMITS}, so any key may be missing or out of date"))
    }

    /// Shows `visit` each live key of the selected database whose whole value is sound, and
    /// returns what is not. Keys come in byte order, except those found below a damaged branch.
    /// `visit` must go by the record: looking the key up again may run into the damage.
    pub fn salvage(
        &mut self,
        mut visit: impl FnMut(&mut Reader, &[u8], &Record<&[u8]>) -> Result,
    ) -> Result<Vec<Loss>> {
        let now = self.now();
        let survey = self
            .survey(|db, name, record| if record.is_live(now) { visit(db, name, record) } else { Ok(()) })?;
        Ok(survey.losses)
    }

    /// As [`Self::salvage`], with expired keys too.
    pub(super) fn survey(
        &mut self,
        visit: impl FnMut(&mut Reader, &[u8], &Record<&[u8]>) -> Result,
    ) -> Result<Survey> {
        let keys = self.space().keys;
        let mut walk = Walk {
            db: self,
            tree: keys.id,
            visit,
            reached: HashSet::default(),
            seen: 0,
            survey: Survey::default(),
        };
        if !keys.is_empty() {
            walk.node(ROOT, keys.stamp, keys.len)?;
        }
        if walk.seen < keys.len {
            walk.unreached_leaves()?;
        }
        if let missing @ 1.. = keys.len.saturating_sub(walk.seen) {
            walk.lose(None, format!("{missing} keys are lost, names and all"));
        }
        Ok(walk.survey)
    }

    /// Reads every node of a tree, and returns how many there are.
    pub(super) fn verify_tree(&self, tree: Tree) -> Result<u64> {
        let mut pending = Vec::from_iter((!tree.is_empty()).then_some((ROOT, tree.stamp, tree.len)));
        let mut reached = HashSet::default();
        while let Some((id, stamp, count)) = pending.pop() {
            let address = Address { tree: tree.id, node: id };
            if !reached.insert(id) {
                return Err(address.damaged("has two parents"));
            }
            let node = self.buffer.pager.read(address, stamp, count)?;
            pending.extend(node.children.iter().map(|child| (child.id, child.stamp, child.count)));
        }
        Ok(reached.len() as u64)
    }
}

#[derive(Debug, Default)]
pub(super) struct Survey {
    pub losses: Vec<Loss>,
    /// How many nodes the keys and their values take.
    pub nodes: u64,
}

struct Walk<'w, 't, F> {
    db: &'w mut Reader<'t>,
    tree: u64,
    visit: F,
    reached: HashSet<u64>,
    /// How many keys have been visited or named as lost.
    seen: u64,
    survey: Survey,
}

impl<F: FnMut(&mut Reader, &[u8], &Record<&[u8]>) -> Result> Walk<'_, '_, F> {
    fn node(&mut self, id: u64, stamp: Stamp, count: u64) -> Result {
        if !self.reached.insert(id) {
            return Ok(());
        }
        self.survey.nodes += 1;
        let address = Address { tree: self.tree, node: id };
        match tolerant(|| self.db.buffer.pager.read(address, stamp, count))? {
            Ok(node) if node.is_leaf() => self.entries(&node.entries),
            Ok(node) => {
                node.children.iter().try_for_each(|child| self.node(child.id, child.stamp, child.count))
            }
            Err(why) => {
                self.lose(None, why);
                self.row(address, false)
            }
        }
    }

    /// Rows that no sound branch leads to are still current, since replaced ones are deleted.
    fn unreached_leaves(&mut self) -> Result {
        let (disk, mut ids) = (&self.db.buffer.pager.disk, Vec::new());
        // From both ends, to get past a damaged page in between.
        for from_start in [true, false] {
            let note = |row, _| {
                ids.extend(self.reached.insert(row as u64).then_some(row as u64));
                true
            };
            let _ = tolerant(|| disk.scan(Address::rows_of(self.tree), from_start, note))?;
        }
        ids.into_iter().try_for_each(|node| self.row(Address { tree: self.tree, node }, true))
    }

    /// Takes what it can from a row. One that decodes, yet was refused by its parent, is an old copy.
    fn row(&mut self, address: Address, trust_whole: bool) -> Result {
        let read = tolerant(|| Ok(self.db.buffer.pager.disk.get(address.row())?.map(|row| row.to_vec())))?;
        let Ok(Some(row)) = read else {
            return Ok(());
        };
        match Node::decode(address, &row) {
            Ok((node, _)) if trust_whole && node.is_leaf() => self.entries(&node.entries),
            Ok(_) => Ok(()),
            Err(_) => {
                let rescued = Node::rescue(&row);
                for name in rescued.suspects {
                    self.seen += 1;
                    self.lose(Some(name), "its record fails its checksum".to_owned());
                }
                self.entries(&rescued.sound)
            }
        }
    }

    fn entries(&mut self, entries: &Entries) -> Result {
        for (name, encoded) in entries.iter() {
            self.seen += 1;
            let verified = tolerant(|| {
                let record = Record::decode(encoded)?;
                let nodes =
                    record.trees.iter().map(|tree| self.db.verify_tree(*tree)).sum::<Result<u64>>()?;
                Ok((record, nodes))
            })?;
            let visited = verified.map(|(record, nodes)| {
                self.survey.nodes += nodes;
                (self.visit)(self.db, name, &record)
            });
            match visited {
                Err(why) | Ok(Err(Error::Damaged(why))) => self.lose(Some(name.to_vec()), why),
                Ok(other) => other?,
            }
        }
        Ok(())
    }

    fn lose(&mut self, key: Option<Vec<u8>>, why: String) {
        self.survey.losses.push(Loss { db: self.db.selected(), key, why });
    }
}
