//! Keys that wait to be stored in order. Redis gives them in none, and stored as they came, each
//! key of a large import would read and write a node of its own.

use crate::error::{Error, Result};
use crate::spill::sorter::Sorter;
use crate::store::{DbIndex, Kind, Record, Tree};
use crate::sys::progress_bar::ProgressBar;

#[derive(Default)]
pub struct Unsorted {
    sorter: Sorter,
    len: u64,
    encoded: Vec<u8>,
}

impl Unsorted {
    pub fn push(&mut self, db: DbIndex, key: &[u8], record: &Record) -> Result {
        let Record { kind, variant, deadline, fields_end, ref trees, ref bytes } = *record;
        self.encoded.clear();
        rmp_serde::encode::write(&mut self.encoded, &(kind as u8, variant, deadline, fields_end, &trees[..]))
            .map_err(Error::unusable)?;
        self.len += 1;
        self.sorter.push(&[&[db.number() as u8], key], &[&self.encoded, bytes])
    }

    pub fn drain(mut self, mut take: impl FnMut(DbIndex, &[u8], &Record<&[u8]>) -> Result) -> Result {
        let mut progress = ProgressBar::new("storing", Some(self.len));
        self.sorter.drain(|mut key, mut bytes| {
            let index = key.split_off_first().and_then(|&number| DbIndex::new(number.into()));
            let index = index.ok_or_else(damaged)?;
            let (kind, variant, deadline, fields_end, trees): (usize, _, _, _, Vec<Tree>) =
                rmp_serde::from_read(&mut bytes).map_err(|_| damaged())?;
            let record = Record::new(*Kind::ALL.get(kind).ok_or_else(damaged)?, bytes).with_trees(trees);
            progress.advance(1);
            take(index, key, &Record { variant, deadline, fields_end, ..record })
        })
    }
}

fn damaged() -> Error {
    Error::unusable("a temporary file is damaged")
}
