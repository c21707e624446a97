//! A writer's turn: from taking the lock to a commit that is on disk.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::path::Path;

use super::device::{Device, LockKind, commit_in_doubt, cut_short, failure};
use super::header::{self, Header, Mark, PAGE_BYTES, REDB_HEADER_BYTES};
use super::log::Tail;
use super::open::{Access, OpenFile};
use super::paths::flush_name;
use super::patience::Patience;
use super::redb::{RedbHeader, RedbPart, Session, erase_unused_bytes};
use super::{locks, upgrade};
use crate::error::{Error, Result};

/// What a transaction has made ready.
pub enum Commit {
    /// A record for the log.
    Log(Tail),
    /// Changes in the turn's redb transaction, which also has all that the log held.
    Redb { generation: u64, cleanup: Cleanup },
}

/// What is done to the file once a commit stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cleanup {
    #[default]
    None,
    /// Zero every byte that is not in use.
    Erase,
    /// Make the file as short as it can be, and erase.
    Shrink,
}

pub struct Turn<'p> {
    session: OnceCell<Session>,
    pub(super) file: OpenFile,
    /// `None` for a new file, which has no name yet.
    pub(super) path: Option<&'p Path>,
    pub(super) header: RefCell<Header>,
    pub(super) patience: Patience,
    /// Other writers' records that this one has seen, and that may not be on disk yet.
    pub(super) unflushed: Cell<Option<Tail>>,
}

impl<'p> Turn<'p> {
    /// Waits for the turn. `None` if by then `path` leads to another file, or to no database.
    pub fn take(path: &'p Path, patience: Patience, before_waiting: impl FnOnce()) -> Result<Option<Self>> {
        let Some(file) = OpenFile::at(path, Access::Writing)? else {
            return Ok(None);
        };
        let device = &*file.device;
        wait_for_turn(device, patience, before_waiting)?;
        let mut header = Header::read_now(device)?;
        if header.as_ref().is_some_and(|header| header.log.is_none()) {
            // An rkv that writes format 1 knows this lock alone.
            locks::lock(device, locks::REDB_WRITER, LockKind::Exclusive, patience)?;
            header = Header::read_now(device)?;
        }
        let header = header.filter(|_| file.is_at(path));
        // The file may have grown since it was opened, so a short one is measured again.
        if let Some(Header { log: Some(log), .. }) = &header
            && file.status.len < log.end
            && device.size().is_ok_and(|len| len < log.end)
        {
            return Err(cut_short());
        }
        Ok(header.map(|header| Self::on(file, Some(path), header, patience)))
    }

    /// Starts a database in an empty file that no other process can reach.
    pub(super) fn on_new_file(file: OpenFile, patience: Patience) -> Result<Self> {
        let log = header::start_log(&*file.device, PAGE_BYTES)?;
        let session = Session::open(RedbPart::empty(file.device.clone(), log.clone()), patience)?;
        let header = Header { redb: [0; REDB_HEADER_BYTES], log: Some(log), mark: Some(Mark::default()) };
        let turn = Self::on(file, None, header, patience);
        turn.session.get_or_init(|| session);
        Ok(turn)
    }

    fn on(file: OpenFile, path: Option<&'p Path>, header: Header, patience: Patience) -> Self {
        Self {
            session: OnceCell::new(),
            file,
            path,
            header: header.into(),
            patience,
            unflushed: Cell::new(None),
        }
    }

    pub fn file(&self) -> &File {
        &self.file.file
    }

    pub(super) fn device(&self) -> &dyn Device {
        &*self.file.device
    }

    /// Opens redb for writing, if that has not been done.
    pub(super) fn session(&self) -> Result<&Session> {
        if let Some(session) = self.session.get() {
            return Ok(session);
        }
        let session = self.open_redb()?;
        Ok(self.session.get_or_init(|| session))
    }

    fn open_redb(&self) -> Result<Session> {
        self.log_start()?;
        Session::open(self.file.redb_part(&self.header.borrow()), self.patience)
    }

    /// Where the log is. A file of format 1 is upgraded here, just before it is first changed.
    fn log_start(&self) -> Result<u64> {
        let mut header = self.header.borrow_mut();
        if let Some(log) = &header.log {
            return Ok(log.start);
        }
        // The file may be so new that its maker has not flushed its name.
        self.path.map_or(Ok(()), |path| flush_name(self.file(), path)).map_err(failure)?;
        Ok(header.log.insert(upgrade::add_log(self.device())?).start)
    }

    /// Ends the turn, with `commit` if there is one. Afterwards all that the transaction saw or
    /// wrote is on disk, so its outcome may be told.
    pub fn finish(&mut self, commit: Option<Commit>) -> Result {
        let finished = match commit {
            Some(Commit::Log(tail)) => self.append(&tail),
            Some(Commit::Redb { generation, cleanup }) => self.commit_redb(generation, cleanup),
            None => {
                self.close_redb();
                self.unflushed.take().map_or(Ok(()), |tail| {
                    self.device().store(self.offset_of(&tail)?, &tail.bytes).map_err(failure)?;
                    self.flush(&tail)
                })
            }
        };
        // Closing the file would do as well, unless another thread has just forked.
        let _ = locks::unlock(self.device(), locks::EVERYTHING);
        finished
    }

    fn offset_of(&self, tail: &Tail) -> Result<u64> {
        Ok(self.log_start()? + tail.start as u64)
    }

    fn file_has(&self, tail: &Tail) -> Result<bool> {
        let mut found = vec![0; tail.bytes.len()];
        self.device().fill(self.offset_of(tail)?, &mut found).map_err(failure)?;
        Ok(found == tail.bytes)
    }

    fn append(&self, tail: &Tail) -> Result {
        let (device, offset) = (self.device(), self.offset_of(tail)?);
        // While this is held, readers leave the record out.
        let flushing = locks::flushing(tail.mark.generation, tail.mark.end);
        locks::try_lock(device, flushing, LockKind::Shared)?;
        if let Err(error) = device.store(offset, &tail.bytes) {
            // A part of a record counts for nothing, unless the rest happened to be there already.
            if self.file_has(tail) == Ok(false) {
                return Err(failure(error));
            }
            return Err(commit_in_doubt(failure(error)));
        }
        self.flush(tail).map_err(commit_in_doubt)
    }

    /// Lets the next writer in first, so that flushes overlap.
    fn flush(&self, tail: &Tail) -> Result {
        locks::unlock(self.device(), locks::TURN)?;
        self.device().flush_data().map_err(failure).inspect_err(|_| _ = self.write_again(tail))?;
        self.mark(tail.mark);
        Ok(())
    }

    /// After a failed flush, so that the flush of a reader who finds these records is a real one.
    fn write_again(&self, tail: &Tail) -> Result {
        wait_for_turn(self.device(), self.patience.after_commit(), || ())?;
        // After a fold their place may belong to newer records.
        if self.file_has(tail)? {
            self.device().store(self.offset_of(tail)?, &tail.bytes).map_err(failure)?;
        }
        Ok(())
    }

    /// The commit stands without its mark: a reader then flushes for itself.
    fn mark(&self, mark: Mark) {
        // A new file gets its first mark once it has a name.
        if self.path.is_some() {
            let _ = header::advance_mark(self.device(), mark);
        }
    }

    fn commit_redb(&mut self, generation: u64, cleanup: Cleanup) -> Result {
        let patience = self.patience;
        if cleanup == Cleanup::Shrink {
            self.keep_readers_away().inspect_err(|_| _ = self.close_redb())?;
        }
        let Some(session) = self.session.get_mut() else {
            return Err(Error::unusable("there is no transaction to commit"));
        };
        session.commit().inspect_err(|_| _ = self.close_redb())?;
        self.mark(Mark { generation, end: 0 });
        let shrunk = match self.session.get_mut() {
            Some(session) if cleanup == Cleanup::Shrink => session.shrink(patience.after_commit()),
            _ => Ok(()),
        };
        // Whatever the rest runs into, the commit stands and the file is sound.
        let short_len = self.close_redb();
        let moved =
            short_len.map_or(Ok(()), |len| upgrade::move_log(self.device(), len, patience.after_commit()));
        match cleanup {
            // Nobody asked for a shorter file, and the next fold tries again.
            Cleanup::None => Ok(()),
            Cleanup::Shrink => shrunk.and(moved).and_then(|()| self.erase()),
            Cleanup::Erase => self.erase().map_err(|error| {
                Error::ReplyLost(format!(
                    "the write was committed, but old values remain in the file: {error}"
                ))
            }),
        }
    }

    /// redb moves pages only while nobody reads. This comes before the commit, which alone would
    /// leave the file twice as large.
    fn keep_readers_away(&self) -> Result {
        let (device, patience) = (self.device(), self.patience.renewed());
        locks::lock(device, locks::NO_READERS, LockKind::Exclusive, patience)?;
        locks::wait_until_free(device, locks::readers_before(u64::MAX), patience)
    }

    /// Gives the length of redb's part, if redb closed cleanly and that ends before the log.
    fn close_redb(&mut self) -> Option<u64> {
        let session = self.session.take()?;
        let (part, ran_out_of_space) = (session.part.clone(), session.ran_out_of_space());
        drop(session);
        if ran_out_of_space {
            // A write that filled the disk leaves its pages in the file. A clean close cuts them off.
            let _ = self.open_redb();
            return None;
        }
        let is_clean = |header: Header| RedbHeader(header.redb).is_clean();
        part.short_len().filter(|_| Header::read_now(self.device()).ok().flatten().is_some_and(is_clean))
    }

    /// Zeroes the log, which is empty, and all that redb does not use.
    fn erase(&self) -> Result {
        // A slow reader can make this a long wait, so a signal ends it.
        let (device, patience) = (self.device(), self.patience.for_a_moment());
        loop {
            let header = Header::read_now(device)?.ok_or_else(cut_short)?;
            let (part, redb) = (self.file.redb_part(&header), RedbHeader(header.redb));
            if redb.is_clean() {
                header.log.map_or(Ok(()), |log| device.erase(log)).map_err(failure)?;
                erase_unused_bytes(&part, &redb, patience)?;
                return device.flush_data().map_err(failure);
            }
            // A reader was in the way when redb closed.
            patience.pause()?;
            Session::open(part, patience.after_commit())?;
        }
    }
}

pub(super) fn wait_for_turn(
    device: &dyn Device,
    patience: Patience,
    before_waiting: impl FnOnce(),
) -> Result {
    if locks::try_lock(device, locks::TURN, LockKind::Exclusive)? {
        return Ok(());
    }
    before_waiting();
    let wait = || locks::lock(device, locks::TURN, LockKind::Exclusive, patience);
    locks::holding(device, locks::QUEUE, LockKind::Shared, patience, wait)
}
