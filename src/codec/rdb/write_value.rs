//! Encodes one stored value.

use super::listpack::Listpack;
use super::output::Output;
use super::{Version, json_module, module_item, prefix, tag, write_stream};
use crate::codec::model::Part;
use crate::codec::stored;
use crate::error::Result;
use crate::store::{Kind, Millis, Reader, Record, Rows};
use crate::types::Value;
use crate::types::bloom::Bloom;
use crate::types::hash::Hash;
use crate::types::json::Document;
use crate::types::stream::Stream;
use crate::types::string::Str;

/// Strings longer than this are compressed, a block of this size at a time. That keeps a large,
/// sparse bitmap within what RESTORE takes.
const BLOCK_BYTES: usize = 1 << 20;
/// Redis keeps a field's deadline in 48 bits.
const LAST_FIELD_DEADLINE: Millis = (1 << 48) - 1;

/// How a value will be written.
#[derive(Debug, Clone, Copy)]
pub struct Plan {
    pub(super) tag: u8,
    /// The oldest version that has this encoding.
    pub(super) version: Version,
    /// The first deadline among a hash's fields.
    soonest: Millis,
}

impl Plan {
    /// A Bloom filter, for rkv's own RESTORE.
    pub const BLOOM: Self = Self::new(tag::BLOOM, Version::REDIS_5);

    const fn new(tag: u8, version: Version) -> Self {
        Self { tag, version, soonest: 0 }
    }

    /// Chooses an encoding for a server that saves version `reader`, or says why there is none.
    pub fn choose(
        db: &mut Reader,
        record: &Record<&[u8]>,
        reader: Version,
    ) -> Result<Result<Self, &'static str>> {
        let plain = |tag| Ok(Self::new(tag, Version::REDIS_5));
        let needing = |plan: Self, why| if reader.loads(plan.version) { Ok(plan) } else { Err(why) };
        Ok(match record.kind {
            Kind::String => plain(tag::STRING),
            Kind::List => plain(tag::LIST),
            Kind::Set => plain(tag::SET),
            Kind::SortedSet => plain(tag::ZSET),
            Kind::Hash => match deadlines(db, record)? {
                None => plain(tag::HASH),
                Some(_) if reader == Version::VALKEY_9 => Ok(Self::new(tag::VALKEY_HASH_TIMED, reader)),
                Some([_, last]) if last > LAST_FIELD_DEADLINE => {
                    Err("a field's deadline is too far off for Redis")
                }
                Some([soonest, _]) => {
                    // Only the packed form keeps the order of fields.
                    let tag =
                        if record.trees.is_empty() { tag::HASH_LISTPACK_TIMED } else { tag::HASH_TIMED };
                    let plan = Self { tag, version: Version::REDIS_7_4, soonest };
                    needing(plan, "fields with deadlines need Redis 7.4 or Valkey 9")
                }
            },
            Kind::Stream => {
                let stream = Stream::from_record(record, db.now())?;
                let (tag, version, why) = if write_stream::has_releases(db, &stream)? {
                    (
                        tag::STREAM_WITH_RELEASES,
                        Version::REDIS_8_8,
                        "entries released by XNACK need Redis 8.8",
                    )
                } else if write_stream::has_disputed_word(db, &stream)? {
                    let why = "it has a value of a length that Redis before 8.8 would misread";
                    (tag::STREAM_WITH_ACTIVITY, reader.max(Version::REDIS_8_8), why)
                } else {
                    (
                        tag::STREAM_WITH_ACTIVITY,
                        Version::REDIS_7_2,
                        "a stream's counters need Redis 7.2 or Valkey",
                    )
                };
                needing(Self::new(tag, version), why)
            }
            Kind::Json => plain(tag::MODULE),
            Kind::Bloom => Err("Redis cannot load rkv's Bloom filters"),
        })
    }

    /// Writes what follows the tag and, in a file, the key.
    pub(super) fn write(self, db: &mut Reader, record: &Record<&[u8]>, out: &mut Output) -> Result {
        let now = db.now();
        if matches!(self.tag, tag::HASH_TIMED | tag::HASH_LISTPACK_TIMED) {
            out.millis(self.soonest)?;
        }
        match record.kind {
            Kind::String => return string(db, &Str::from_record(record, now)?, out),
            Kind::Json => return document(db, &Document::from_record(record, now)?, out),
            Kind::Stream => {
                return write_stream::write(db, &Stream::from_record(record, now)?, self.tag, out);
            }
            Kind::Hash if self.tag == tag::HASH_LISTPACK_TIMED => return packed_hash(db, record, out),
            Kind::Hash => out.length(Hash::from_record(record, now)?.len(db)?)?,
            Kind::List | Kind::Set | Kind::SortedSet => out.length(Rows::of(record)?.len())?,
            Kind::Bloom => {
                let filter = Bloom::from_record(record, now)?;
                let head = filter.head();
                for number in [head.capacity, head.hashes.into(), head.expansion, head.items] {
                    out.length(number)?;
                }
                out.length(filter.blocks().remaining())?;
            }
        }
        stored::parts(db, record, &mut |part| match part {
            Part::Element(bytes) | Part::Member(bytes) => out.string(bytes),
            Part::Scored(member, score) => out.string(member).and_then(|()| out.raw(&score.to_le_bytes())),
            Part::Field(name, field) | Part::LooseField(name, field) => {
                if self.tag == tag::HASH_TIMED {
                    out.length(field.deadline.map_or(0, |deadline| deadline.abs_diff(self.soonest) + 1))?;
                }
                out.string(name)?;
                out.string(field.value)?;
                if self.tag == tag::VALKEY_HASH_TIMED {
                    out.millis(field.deadline.unwrap_or(-1))
                } else {
                    Ok(())
                }
            }
            Part::Block(number, bits) => out.length(number.into()).and_then(|()| out.string(bits)),
            // A filter's shape has been written above, and strings, documents and streams do not come this way.
            Part::Filter(_)
            | Part::Bytes(_)
            | Part::Entry(..)
            | Part::Counters(_)
            | Part::Group { .. }
            | Part::Consumer { .. }
            | Part::Pending { .. } => Ok(()),
        })
    }
}

/// The first and the last deadline among a hash's live fields.
fn deadlines(db: &mut Reader, record: &Record<&[u8]>) -> Result<Option<[Millis; 2]>> {
    let (mut fields, mut span) = (Hash::from_record(record, db.now())?.fields(), None);
    // The variant says whether the hash has ever had any.
    while record.variant
        && let Some((_, field)) = fields.next(db)?
    {
        if let Some(deadline) = field.deadline {
            let [first, last] = span.unwrap_or([deadline; 2]);
            span = Some([deadline.min(first), deadline.max(last)]);
        }
    }
    Ok(span)
}

fn packed_hash(db: &mut Reader, record: &Record<&[u8]>, out: &mut Output) -> Result {
    let hash = Hash::from_record(record, db.now())?;
    let (mut fields, mut items) = (hash.fields(), Listpack::default());
    while let Some((name, field)) = fields.next(db)? {
        items.text(name);
        items.text(&hash.load(db, field.value)?);
        items.int(field.deadline.unwrap_or(0));
    }
    out.string(&Listpack::join(&[&items]))
}

fn document(db: &mut Reader, document: &Document, out: &mut Output) -> Result {
    out.length(json_module::TEXT_ID)?;
    out.length(module_item::STRING)?;
    out.string(document.text(db)?.as_bytes())?;
    out.length(module_item::END)
}

fn string(db: &mut Reader, string: &Str, out: &mut Output) -> Result {
    if let Some(bytes) = string.inline() {
        return out.string(bytes);
    }
    if string.len() > BLOCK_BYTES as u64 {
        let start = out.spool.len();
        if compressed(db, string, out)? < string.len() {
            return Ok(());
        }
        out.spool.truncate(start);
    }
    out.length(string.len())?;
    string.stream(db, 0..string.len(), |piece| out.raw(piece))
}

/// Returns the compressed size.
fn compressed(db: &mut Reader, string: &Str, out: &mut Output) -> Result<u64> {
    out.raw(&[prefix::LZF])?;
    let blank = out.blank_length()?;
    out.length(string.len())?;
    let (start, mut block) = (out.spool.len(), vec![0; BLOCK_BYTES]);
    for offset in (0..string.len()).step_by(BLOCK_BYTES) {
        block.truncate((string.len() - offset) as usize);
        string.read_into(db, offset, &mut block)?;
        out.lzf_block(&block)?;
    }
    let size = out.spool.len() - start;
    out.fill(blank, size).map(|()| size)
}
