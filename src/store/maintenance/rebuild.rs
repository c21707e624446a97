//! Writes every live key afresh into full nodes: in place to compact, elsewhere to back up.

use std::path::Path;

use redb::{CompactionError, CompactionMode};

use crate::error::{Error, Result};
use crate::store::create::flush_name;
use crate::store::file_status::FileStatus;
use crate::store::manifest::Space;
use crate::store::open::{builder, folder_of, open_to_write};
use crate::store::{Cursor, Database, DbIndex, Intent, Kind, Reader, Record, Tree, Writer, deadline_key};
use crate::sys::progress_bar::ProgressBar;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    Refuse,
    Allow,
}

impl Database {
    /// `sweep_hash` drops the expired fields of the hash under a key.
    pub fn compact(&self, sweep_hash: fn(&mut Writer, &[u8]) -> Result) -> Result {
        self.must_exist()?;
        self.transact(Intent::Write, |db| {
            let mut rebuild = Rebuild::new(None, db);
            DbIndex::all().try_for_each(|index| rebuild.space(index, sweep_hash))
        })?;
        self.guarded(|patience| {
            while let Some(backend) = open_to_write(&self.path, patience)? {
                // redb moves pages only while nobody is reading.
                match builder().create_with_backend(backend)?.compact(CompactionMode::Maximum) {
                    Err(CompactionError::TransactionInProgress) => patience.pause()?,
                    compacted => return compacted.map(drop).map_err(|error| redb::Error::from(error).into()),
                }
            }
            Ok(())
        })
    }

    /// Copies one snapshot to `destination`, which appears whole or not at all.
    pub fn back_up(&self, destination: &Path, overwrite: Overwrite) -> Result {
        self.must_exist()?;
        let shown = destination.display();
        let identity = |path: &Path| FileStatus::at(path).ok().map(|file| file.identity);
        if identity(&self.path) == identity(destination) {
            return Err(Error::usage(format_args!("{shown} is the database itself")));
        }
        if destination.is_dir() {
            return Err(Error::usage(format_args!("{shown} is a folder; name a file in it")));
        }
        if destination.symlink_metadata().is_err() {
            return self.copy_to_new(destination);
        }
        if overwrite == Overwrite::Refuse {
            return Err(already_exists(destination));
        }
        // The copy gets this name only once it is complete, a moment before the rename.
        let beside = folder_of(destination).join(format!(".rkv-backup-{:016x}", fastrand::u64(..)));
        self.copy_to_new(&beside)?;
        let renamed =
            std::fs::rename(&beside, destination).inspect_err(|_| _ = std::fs::remove_file(&beside));
        let flushed = renamed.and_then(|()| flush_name(&std::fs::File::open(destination)?, destination));
        flushed.map_err(|error| Error::unusable(format_args!("{shown}: {error}")))
    }

    fn copy_to_new(&self, path: &Path) -> Result {
        // Each file's errors are kept apart, so that each is reported under its own name.
        self.read(|source| {
            let mut damage = None;
            let copied = Self { path: path.to_owned(), ..self.clone() }.transact(Intent::Write, |copy| {
                if path.symlink_metadata().is_ok() {
                    return Err(already_exists(path));
                }
                copy.forest.pager.begin_change()?;
                let mut rebuild = Rebuild::new(Some(source), copy);
                DbIndex::all().try_for_each(|index| rebuild.space(index, |_, _| Ok(()))).inspect_err(
                    |error| {
                        damage = matches!(error, Error::Damaged(_)).then(|| error.clone());
                    },
                )
            });
            damage.map_or(Ok(copied.map(drop)), Err)
        })?
    }
}

fn already_exists(path: &Path) -> Error {
    Error::usage(format_args!("{} exists; give --force to replace it", path.display()))
}

struct Rebuild<'r, 's, 't> {
    /// `None` rebuilds `target` from itself, and frees what it has copied.
    source: Option<&'r mut Reader<'s>>,
    target: &'r mut Writer<'t>,
    progress: ProgressBar,
}

impl<'r, 's, 't> Rebuild<'r, 's, 't> {
    fn new(source: Option<&'r mut Reader<'s>>, target: &'r mut Writer<'t>) -> Self {
        Self { source, target, progress: ProgressBar::new("entries copied", None) }
    }

    fn advance(&mut self, cursor: &mut Cursor) -> Result<bool> {
        self.progress.advance(1);
        match &mut self.source {
            Some(source) => cursor.advance(source),
            None => cursor.advance(self.target),
        }
    }

    fn release(&mut self, mut old: Tree) -> Result {
        if self.source.is_none() { old.clear(self.target) } else { Ok(()) }
    }

    fn space(&mut self, index: DbIndex, sweep_hash: fn(&mut Writer, &[u8]) -> Result) -> Result {
        self.target.select(index);
        let old = match &self.source {
            Some(source) => source.manifest.spaces[index.number()],
            None => self.sweep_hashes(sweep_hash).map(|()| self.target.space())?,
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
            self.target.forest.append(&mut keys, name, &encoded, true)?;
        }
        self.release(old.keys)?;
        let ends = self.tree(old.ends, &deadline_key(self.target.now(), &[]))?;
        *self.target.space_mut() = Space { keys, ends };
        Ok(())
    }

    /// Only hashes have deadlines inside, and those that ever had one are marked.
    fn sweep_hashes(&mut self, sweep_hash: fn(&mut Writer, &[u8]) -> Result) -> Result {
        let (mut keys, mut names) = (self.target.keys(&[])?, Vec::new());
        while let Some((name, record)) = keys.next(self.target)? {
            names.extend((record.kind == Kind::Hash && record.variant).then(|| name.to_vec()));
        }
        names.iter().try_for_each(|name| sweep_hash(self.target, name))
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
