//! Key names and hash fields from a file, found with a bounded amount of reading.
//!
//! Where there are too many to list, they are offered as stems, like folders in a path. Listing
//! just the first few would not do: the shell would insert the start that those few share.

use std::ops::Range;

use super::candidate::Candidate;
use crate::error::Result;
use crate::store::{Database, DbIndex, Direction, Kind, Reader, Rows, Tree};
use crate::text::order::shared_len;
use crate::types::Value;
use crate::types::hash::{Field, Hash};

/// The most names that are listed.
const MOST: usize = 100;
/// This many names are looked at in order. Beyond them, each stem is sampled in a few places.
const SCANNED: u64 = 10_000;
const SAMPLES: u64 = 3;
const SAMPLE_LEN: u64 = 16;
/// How often a lone stem is followed further down.
const DESCENTS: usize = 2;
const SEPARATORS: &[u8] = b":/";

#[derive(Debug)]
pub struct Source {
    pub database: Database,
    pub db: DbIndex,
}

impl Source {
    pub fn keys(&self, kind: Option<Kind>, typed: &[u8]) -> Vec<Candidate> {
        self.peek(|db| Names { order: db.key_order(), of: Of::Keys(kind) }.starting_with(db, typed, DESCENTS))
    }

    pub fn fields(&self, key: &[u8], typed: &[u8]) -> Vec<Candidate> {
        self.peek(|db| {
            let hash = Hash::open_or_empty(db, key)?;
            if let Rows::Tree(order) = *hash.rows() {
                return Names { order, of: Of::Fields }.starting_with(db, typed, DESCENTS);
            }
            let (mut fields, mut found) = (hash.fields(), Vec::new());
            while let Some((name, _)) = fields.next(db)? {
                found.extend(name.starts_with(typed).then(|| Candidate::word(name)));
            }
            Ok(found)
        })
    }

    /// A file that is busy, damaged or not rkv's has nothing to offer.
    pub(super) fn peek(&self, find: impl FnOnce(&mut Reader) -> Result<Vec<Candidate>>) -> Vec<Candidate> {
        let found = self.database.peek(|db| {
            db.select(self.db);
            find(db)
        });
        found.unwrap_or_default()
    }
}

/// The keys of `order` that start with `typed`.
pub(super) fn in_tree(db: &mut Reader, order: Tree, typed: &[u8]) -> Result<Vec<Candidate>> {
    Names { order, of: Of::Rows }.starting_with(db, typed, DESCENTS)
}

enum Of {
    Keys(Option<Kind>),
    Fields,
    Rows,
}

struct Names {
    order: Tree,
    of: Of,
}

/// The names that share a start.
struct Branch {
    stem: Vec<u8>,
    positions: Range<u64>,
}

impl Names {
    fn starting_with(&self, db: &mut Reader, typed: &[u8], descents: usize) -> Result<Vec<Candidate>> {
        let all = self.order.prefix_range(db, typed)?;
        let scanned = all.start..all.end.min(all.start + SCANNED);
        let seen = self.wanted(db, scanned.clone(), MOST + 1)?;
        if seen.len() <= MOST && scanned == all {
            return Ok(seen.iter().map(Candidate::word).collect());
        }
        let first = self.order.at(db, all.start)?.0.to_vec();
        let shared = shared_len(&first, self.order.at(db, all.end - 1)?.0);
        let mut branches = self.branches(db, all.clone(), |name| end_of_part(name, shared))?;
        if branches.len() > MOST {
            branches = self.branches(db, all, |name| end_of_character(name, shared))?;
        }
        let mut found = Vec::new();
        for Branch { stem, positions } in branches {
            if positions.end - positions.start == 1 {
                found.extend(self.wanted(db, positions, 1)?.iter().map(Candidate::word));
            } else if seen.iter().any(|name| name.starts_with(&stem)) || self.seems_wanted(db, positions)? {
                found.push(Candidate::stem(stem));
            }
        }
        match &found[..] {
            [only] if only.is_stem && descents > 0 => {
                let deeper = self.starting_with(db, &only.text, descents - 1)?;
                Ok(if deeper.is_empty() { found } else { deeper })
            }
            _ => Ok(found),
        }
    }

    /// Splits the names by their starts, whose lengths `stem_len` gives; a name with none stands
    /// alone. It stops once there are too many to list.
    fn branches(
        &self,
        db: &mut Reader,
        mut left: Range<u64>,
        stem_len: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Vec<Branch>> {
        let mut branches = Vec::new();
        while !left.is_empty() && branches.len() <= MOST {
            let mut stem = self.order.at(db, left.start)?.0.to_vec();
            let mut end = left.start + 1;
            if let Some(len) = stem_len(&stem) {
                stem.truncate(len);
                end = end.max(self.order.prefix_range(db, &stem)?.end);
            }
            branches.push(Branch { stem, positions: left.start..end });
            left.start = end;
        }
        Ok(branches)
    }

    fn seems_wanted(&self, db: &mut Reader, positions: Range<u64>) -> Result<bool> {
        let step = ((positions.end - positions.start) / SAMPLES).max(SAMPLE_LEN);
        for start in positions.clone().step_by(step as usize) {
            if !self.wanted(db, start..positions.end.min(start + SAMPLE_LEN), 1)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first `most` names at these positions that are live and of the right type.
    fn wanted(&self, db: &mut Reader, positions: Range<u64>, most: usize) -> Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        match self.of {
            Of::Keys(kind) => {
                let mut keys = db.keys_at(positions);
                while names.len() < most
                    && let Some((name, record)) = keys.next(db)?
                {
                    names.extend(kind.is_none_or(|kind| kind == record.kind).then(|| name.to_vec()));
                }
            }
            Of::Fields | Of::Rows => {
                let mut fields = self.order.cursor(positions, Direction::Forward);
                while names.len() < most
                    && let Some((name, stored)) = fields.next(db)?
                {
                    let is_live = matches!(self.of, Of::Rows) || Field::decode(stored)?.is_live(db.now());
                    names.extend(is_live.then(|| name.to_vec()));
                }
            }
        }
        Ok(names)
    }
}

fn end_of_part(name: &[u8], from: usize) -> Option<usize> {
    Some(from + 1 + name.get(from..)?.iter().position(|byte| SEPARATORS.contains(byte))?)
}

fn end_of_character(name: &[u8], at: usize) -> Option<usize> {
    let continues = |byte: &&u8| **byte & 0xc0 == 0x80;
    Some(at + 1 + name.get(at + 1..)?.iter().take(3).take_while(continues).count())
}
