//! What SCAN, HSCAN, SSCAN and ZSCAN share.
//!
//! A cursor holds the name to go on from, so it needs no state and survives any change to the
//! collection: `1`, then three decimal digits for each byte.

use std::ops::Range;

use crate::commands::prelude::*;
use crate::store::{Cursor, Direction, Rows, Tree};
use crate::text::glob;
use crate::text::order::shared_len;

pub struct Scan<'a> {
    from: Vec<u8>,
    pattern: &'a [u8],
    count: u64,
    pub kind: Option<&'a [u8]>,
    pub with_values: bool,
}

impl<'a> Scan<'a> {
    /// Reads the cursor. The options come later: Redis looks at the key in between.
    pub fn start(args: &mut Args<'a>) -> Result<Self> {
        let invalid = Error::fixed("ERR invalid cursor");
        let from = match args.word()? {
            b"0" => Vec::new(),
            [b'1', digits @ ..] if digits.len() % 3 == 0 && digits.iter().all(u8::is_ascii_digit) => {
                let bytes = digits.chunks(3).map(|byte| str::from_utf8(byte).ok()?.parse().ok());
                bytes.collect::<Option<_>>().ok_or(invalid)?
            }
            _ => return Err(invalid),
        };
        Ok(Self { from, pattern: b"*", count: 10, kind: None, with_values: true })
    }

    pub fn read_options(&mut self, args: &mut Args<'a>) -> Result {
        while let Some(option) = args.keyword() {
            match (option.as_str(), args.name) {
                ("count", _) => {
                    self.count = u64::try_from(args.int()?).ok().filter(|&n| n > 0).ok_or(Error::SYNTAX)?
                }
                ("match", _) => self.pattern = args.word()?,
                ("type", "scan") => self.kind = Some(args.word()?),
                ("novalues", "hscan") => self.with_values = false,
                ("novalues", _) => {
                    return Err(Error::argument("ERR NOVALUES option can only be used in HSCAN"));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(())
    }

    /// Starts a scan of the collection under the first argument. A missing key is an empty one.
    pub fn open<V: Value + Default>(db: &mut Reader, args: &mut Args<'a>) -> Result<(Self, V)> {
        let key = args.word()?;
        let mut scan = Self::start(args)?;
        let collection = V::open(db, key)?;
        if collection.is_some() {
            scan.read_options(args)?;
        }
        Ok((scan, collection.unwrap_or_default()))
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        glob::matches(self.pattern, name)
    }

    /// Starts the reply with the next cursor, and returns the positions that this step covers.
    pub fn step(&self, db: &mut Reader, out: &mut Replies, names: Tree) -> Result<Range<u64>> {
        let candidates = names.prefix_range(db, &glob::literal_prefix(self.pattern))?;
        let start = names.rank(db, &self.from)?.clamp(candidates.start, candidates.end);
        let end = start.saturating_add(self.count).min(candidates.end);
        if end == candidates.end {
            Self::last_step(out)?;
            return Ok(start..end);
        }
        let last = names.at(db, end - 1)?.0.to_vec();
        let next = names.at(db, end)?.0;
        // Just enough of the next name to come after the last keeps cursors short.
        let shared = shared_len(&last, next);
        let digits = next.iter().take(shared + 1).flat_map(|byte| [byte / 100, byte / 10 % 10, byte % 10]);
        out.array(2)?;
        out.bulk([1].into_iter().chain(digits).map(|digit| b'0' + digit).collect::<Vec<u8>>())?;
        Ok(start..end)
    }

    pub fn last_step(out: &mut Replies) -> Result {
        out.array(2)?;
        out.bulk("0")
    }

    /// As [`Self::step`]. Packed rows come whole in one step, as in Redis.
    pub fn step_rows(&self, db: &mut Reader, out: &mut Replies, rows: &Rows) -> Result<Cursor> {
        match rows {
            Rows::Tree(tree) => Ok(tree.cursor(self.step(db, out, *tree)?, Direction::Forward)),
            Rows::Packed(_) => Self::last_step(out).map(|()| rows.all()),
        }
    }
}
