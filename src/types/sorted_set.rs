//! Sorted sets: entries keyed by score and member, so that a rank is a position. A large one
//! has a second tree from member to score. Geo sets are sorted sets.

use std::ops::{Bound, Range};

use smallvec::SmallVec;

use super::{PACKED_ELEMENT_BYTES, Value};
use crate::error::{Error, Result};
use crate::store::{Cursor, Direction, Entry, Kind, Millis, Reader, Record, Rows, Tree, Writer};

const PACKED_MEMBERS: usize = 128;
const SCORE_BYTES: usize = 8;
const SIGN: u64 = 1 << 63;
/// Zero sorts as one score, so the entry's value says when it is the negative one.
const NEGATIVE_ZERO: &[u8] = &[1];

/// A number that sorts as the score does.
fn ordered(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

#[inline]
fn score_key(score: f64, member: &[u8]) -> SmallVec<u8, 128> {
    let mut key = SmallVec::from(&ordered(score).to_be_bytes());
    key.extend_from_slice_copy(member);
    key
}

fn malformed() -> Error {
    Error::damaged("a sorted set is malformed")
}

#[inline]
fn scored_member((key, value): Entry<'_>) -> Result<(&[u8], f64)> {
    let (score, member) = key.split_first_chunk().ok_or_else(malformed)?;
    let ordered = u64::from_be_bytes(*score);
    let score = f64::from_bits(if ordered & SIGN == 0 { !ordered } else { ordered ^ SIGN });
    Ok((member, if value.is_empty() { score } else { -0.0 }))
}

/// The score in an entry of [`SortedSet::by_member`].
pub fn stored_score(value: &[u8]) -> Result<f64> {
    value.try_into().map(f64::from_le_bytes).map_err(|_| malformed())
}

#[derive(Debug, Default)]
pub struct SortedSet {
    pub deadline: Option<Millis>,
    by_score: Rows,
    by_member: Tree,
}

impl Value for SortedSet {
    const KIND: Kind = Kind::SortedSet;

    fn from_record(record: &Record<&[u8]>, _: Millis) -> Result<Self> {
        if record.tree(0).len() != record.tree(1).len() {
            return Err(malformed());
        }
        Ok(Self { deadline: record.deadline, by_score: Rows::of(record)?, by_member: record.tree(1) })
    }

    fn save(&mut self, db: &mut Writer, key: &[u8]) -> Result {
        let mut record = self.by_score.record(Kind::SortedSet);
        record.trees.extend(self.by_member());
        db.put_unless_empty(key, &record.with_deadline(self.deadline))
    }
}

impl SortedSet {
    pub fn len(&self) -> u64 {
        self.by_score.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_score.is_empty()
    }

    /// A large set's members in byte order, with their scores.
    pub fn by_member(&self) -> Option<Tree> {
        matches!(self.by_score, Rows::Tree(_)).then_some(self.by_member)
    }

    pub fn score(&self, db: &mut Reader, member: &[u8]) -> Result<Option<f64>> {
        match &self.by_score {
            Rows::Tree(_) => self.by_member.get(db, member)?.map(stored_score).transpose(),
            Rows::Packed(entries) => {
                let found = entries.position_after(SCORE_BYTES, member);
                found.map(|at| Ok(scored_member(entries.get(at))?.1)).transpose()
            }
        }
    }

    /// The member's position from the lowest score, and its score.
    pub fn rank(&self, db: &mut Reader, member: &[u8]) -> Result<Option<(u64, f64)>> {
        let Some(score) = self.score(db, member)? else {
            return Ok(None);
        };
        let rank = self.by_score.rank(db, &score_key(score, member))?;
        if rank < self.len() { Ok(Some((rank, score))) } else { Err(malformed()) }
    }

    /// The member at a position below [`Self::len`], and its score.
    pub fn at<'a>(&'a self, db: &'a mut Reader, position: u64) -> Result<(&'a [u8], f64)> {
        scored_member(self.by_score.at(db, position)?)
    }

    pub fn members(&self, positions: Range<u64>, direction: Direction) -> Members {
        Members(self.by_score.cursor(positions, direction))
    }

    pub fn all(&self) -> Members {
        Members(self.by_score.all())
    }

    /// The positions of the members whose scores are within the bounds.
    pub fn score_range(&self, db: &mut Reader, min: Bound<f64>, max: Bound<f64>) -> Result<Range<u64>> {
        self.range(min, max, |score, is_past| {
            self.by_score.rank(db, &(ordered(score) + u64::from(is_past)).to_be_bytes())
        })
    }

    /// The positions of the members within the bounds, if they all have one score.
    pub fn lex_range(&self, db: &mut Reader, min: Bound<&[u8]>, max: Bound<&[u8]>) -> Result<Range<u64>> {
        self.range(min, max, |member, is_past| match &self.by_score {
            Rows::Tree(_) if is_past => self.by_member.rank_after(db, member),
            Rows::Tree(_) => self.by_member.rank(db, member),
            Rows::Packed(entries) => {
                let members = entries.iter().map(|(key, _)| key.get(SCORE_BYTES..).unwrap_or_default());
                Ok(members.take_while(|other| *other < member || is_past && *other == member).count() as u64)
            }
        })
    }

    /// `position` gives the place just before a bound's value or, with `true`, just past it.
    fn range<T>(
        &self,
        min: Bound<T>,
        max: Bound<T>,
        mut position: impl FnMut(T, bool) -> Result<u64>,
    ) -> Result<Range<u64>> {
        let start = match min {
            Bound::Unbounded => 0,
            Bound::Included(min) => position(min, false)?,
            Bound::Excluded(min) => position(min, true)?,
        };
        let end = match max {
            Bound::Unbounded => self.len(),
            Bound::Included(max) => position(max, true)?,
            Bound::Excluded(max) => position(max, false)?,
        };
        Ok(start..end.max(start))
    }

    /// Like Redis, takes the large form at once for more members than the packed one could hold.
    /// Says whether it did, which is a change to save.
    pub fn expect(&mut self, db: &mut Writer, members: u64) -> Result<bool> {
        let grows = members > PACKED_MEMBERS as u64 && self.by_member().is_none();
        if grows {
            self.grow(db)?;
        }
        Ok(grows)
    }

    /// Takes the large form if `member` is too long for the packed one.
    pub fn make_room(&mut self, db: &mut Writer, member: &[u8]) -> Result {
        if member.len() > PACKED_ELEMENT_BYTES { self.grow(db) } else { Ok(()) }
    }

    /// Gives `member` a score. `old` must be what [`Self::score`] says now.
    pub fn set(&mut self, db: &mut Writer, member: &[u8], score: f64, old: Option<f64>) -> Result {
        match old {
            Some(old) => self.unlist(db, member, old)?,
            None => {
                self.make_room(db, member)?;
                self.expect(db, self.len() + 1)?;
            }
        }
        let key = score_key(score, member);
        match &mut self.by_score {
            // Redis's listpack holds zero as an integer, which has no sign.
            Rows::Packed(entries) => {
                entries.insert(entries.search(&key).unwrap_or_else(|gap| gap), &key, &[])
            }
            Rows::Tree(tree) => {
                tree.insert_new(
                    db,
                    &key,
                    if score == 0.0 && score.is_sign_negative() { NEGATIVE_ZERO } else { &[] },
                )?;
                self.by_member.put(db, member, &score.to_le_bytes())?;
            }
        }
        Ok(())
    }

    /// Adds a member, or changes its score.
    pub fn insert(&mut self, db: &mut Writer, member: &[u8], score: f64) -> Result {
        let old = self.score(db, member)?;
        self.set(db, member, score, old)
    }

    pub fn remove(&mut self, db: &mut Writer, member: &[u8]) -> Result<bool> {
        let Some(score) = self.score(db, member)? else {
            return Ok(false);
        };
        self.by_member.remove(db, member)?;
        self.unlist(db, member, score).map(|()| true)
    }

    pub fn remove_range(&mut self, db: &mut Writer, positions: Range<u64>) -> Result {
        if positions == (0..self.len()) {
            self.by_member.clear(db)?;
        } else if !self.by_member.is_empty() {
            let mut members = self.members(positions.clone(), Direction::Forward);
            while let Some((member, _)) = members.next(db)? {
                self.by_member.remove(db, member)?;
            }
        }
        self.by_score.remove_range(db, positions)
    }

    fn unlist(&mut self, db: &mut Writer, member: &[u8], score: f64) -> Result {
        match &mut self.by_score {
            Rows::Tree(tree) => tree.remove_known(db, &score_key(score, member)),
            packed => packed.remove(db, &score_key(score, member)).map(drop),
        }
    }

    fn grow(&mut self, db: &mut Writer) -> Result {
        if let Rows::Packed(entries) = &self.by_score {
            for entry in entries.iter() {
                let (member, score) = scored_member(entry)?;
                self.by_member.put(db, member, &score.to_le_bytes())?;
            }
        }
        self.by_score.grow(db)
    }
}

/// A walk over members and their scores.
pub struct Members(Cursor);

impl Members {
    pub fn remaining(&self) -> u64 {
        self.0.remaining()
    }

    #[inline]
    pub fn next(&mut self, db: &mut Reader) -> Result<Option<(&[u8], f64)>> {
        self.0.next(db)?.map(scored_member).transpose()
    }
}
