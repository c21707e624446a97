//! Puts a value together from its parts. This is where input of every format is checked for sense.

use super::model::{Part, SHOWN_BYTES, Take};
use crate::error::{Error, Result};
use crate::limits::VALUE_BYTES;
use crate::store::{Kind, Millis, Record, Rows, Writer};
use crate::text::quote::quoted;
use crate::types::Value;
use crate::types::bloom::Bloom;
use crate::types::hash::{Field, Hash, PACKED_FIELDS};
use crate::types::json::{Document, Json};
use crate::types::list::{End, List};
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::stream::{Delivery, Group, Stream};
use crate::types::string::Str;

/// A string's bytes are gathered up to this many, so that a short one is stored as SET would.
const GATHERED_BYTES: usize = 64 << 10;
/// A string this short is surely kept in its record.
const SHORT_BYTES: usize = 1024;

enum Body {
    String(Option<Str>),
    List(List),
    Set(Set),
    SortedSet(SortedSet),
    Hash(Hash, Ties),
    Stream(Box<Stream>, Option<Group>),
    /// With the number of its latest block.
    Bloom(Option<Bloom>, Option<u32>),
    /// It is parsed once all of its text has come.
    Json(Option<Json>),
}

pub struct Builder {
    body: Body,
    has_parts: bool,
    /// The bytes of a string or a document that are not stored yet.
    gathered: Vec<u8>,
    /// A name that no key has. Values make their records only by being saved under one.
    spare_key: [u8; 16],
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            body: Body::String(None),
            has_parts: false,
            gathered: Vec::new(),
            spare_key: fastrand::u128(..).to_le_bytes(),
        }
    }
}

impl Builder {
    pub fn begin(&mut self, kind: Kind) {
        self.has_parts = false;
        self.gathered.clear();
        self.body = match kind {
            Kind::String => Body::String(None),
            Kind::List => Body::List(List::default()),
            Kind::Set => Body::Set(Set::default()),
            Kind::SortedSet => Body::SortedSet(SortedSet::default()),
            Kind::Hash => Body::Hash(Hash::default(), Ties::default()),
            Kind::Stream => Body::Stream(Box::default(), None),
            Kind::Bloom => Body::Bloom(None, None),
            Kind::Json => Body::Json(None),
        };
    }

    pub fn add(&mut self, db: &mut Writer, part: Part) -> Result {
        self.has_parts = true;
        match (&mut self.body, part) {
            (Body::String(long), Part::Bytes(bytes)) => {
                let stored = long.as_ref().map_or(0, Str::len);
                check_len(stored as usize + self.gathered.len() + bytes.len())?;
                if self.gathered.len() + bytes.len() <= GATHERED_BYTES {
                    self.gathered.extend_from_slice(bytes);
                    return Ok(());
                }
                let string = long.get_or_insert_default();
                string.write(db, stored, &self.gathered)?;
                self.gathered.clear();
                string.write(db, string.len(), bytes)
            }
            (Body::Json(_), Part::Bytes(text)) => {
                check_len(self.gathered.len() + text.len()).map(|()| self.gathered.extend_from_slice(text))
            }
            (Body::List(list), Part::Element(element)) => list.push(db, End::Right, checked(element)?),
            (Body::Set(set), Part::Member(member)) => once(set.add(db, checked(member)?)?, "member", member),
            (Body::SortedSet(_), Part::Scored(member, score)) if score.is_nan() => {
                Err(Error::usage(format_args!("the score of {} is not a number", shown(member))))
            }
            (Body::SortedSet(set), Part::Scored(member, score)) => {
                once(set.score(db, checked(member)?)?.is_none(), "member", member)?;
                set.set(db, member, score, None)
            }
            (Body::Hash(hash, ties), Part::Field(name, field) | Part::LooseField(name, field)) => {
                check_len(name.len().max(field.value.len()))?;
                ties.add(db, hash, name, field)?;
                if matches!(part, Part::LooseField(..)) { ties.flush(db, hash) } else { Ok(()) }
            }
            (Body::Stream(stream, group), part) => add_to_stream(db, stream, group, part),
            (Body::Bloom(filter @ None, _), Part::Filter(head)) => {
                *filter = Some(Bloom::new(head).map_err(|_| Error::usage("no Bloom filter has this shape"))?);
                Ok(())
            }
            (Body::Bloom(Some(filter), latest), Part::Block(number, bits)) => {
                if latest.replace(number) >= Some(number) || filter.check_block(number, bits).is_err() {
                    return Err(Error::usage(format_args!(
                        "block {number} is out of order, or not this filter's"
                    )));
                }
                filter.restore_block(db, number, bits)
            }
            (
                Body::String(_)
                | Body::List(_)
                | Body::Set(_)
                | Body::SortedSet(_)
                | Body::Hash(..)
                | Body::Bloom(..)
                | Body::Json(_),
                _,
            ) => Err(wrong_type()),
        }
    }

    /// What can only be checked once every part has come.
    pub fn complete(&mut self, db: &mut Writer) -> Result {
        match &mut self.body {
            _ if !self.has_parts => Err(Error::usage("the value is empty")),
            Body::Hash(hash, ties) => ties.flush(db, hash),
            Body::Json(json) => {
                let refusal = |why| Error::usage(format_args!("its JSON is refused: {why}"));
                *json = Some(Json::parse(&std::mem::take(&mut self.gathered)).map_err(refusal)?);
                Ok(())
            }
            Body::String(_)
            | Body::List(_)
            | Body::Set(_)
            | Body::SortedSet(_)
            | Body::Stream(..)
            | Body::Bloom(..) => Ok(()),
        }
    }

    /// Whether it is a hash whose fields have all expired.
    pub fn has_only_expired_fields(&self) -> bool {
        matches!(&self.body, Body::Hash(hash, _) if hash.rows().is_empty())
    }

    /// Makes `key` hold what has come so far, whatever it held before.
    pub fn save(&mut self, db: &mut Writer, key: &[u8], deadline: Option<Millis>) -> Result {
        match &mut self.body {
            Body::String(None) => Str::set(db, key, &self.gathered, deadline),
            Body::String(Some(string)) => {
                string.write(db, string.len(), &self.gathered)?;
                string.deadline = deadline;
                string.save(db, key)
            }
            Body::List(list) => {
                list.deadline = deadline;
                list.save(db, key)
            }
            Body::Set(set) => {
                set.deadline = deadline;
                set.save(db, key)
            }
            Body::SortedSet(set) => {
                set.deadline = deadline;
                set.save(db, key)
            }
            Body::Hash(hash, _) => {
                hash.deadline = deadline;
                hash.save(db, key)
            }
            Body::Stream(stream, _) => {
                stream.deadline = deadline;
                stream.save(db, key)
            }
            Body::Bloom(Some(filter), _) => {
                filter.deadline = deadline;
                filter.save(db, key)
            }
            Body::Json(Some(json)) => Document::set(db, key, json, deadline),
            Body::Bloom(None, _) | Body::Json(None) => db.remove(key).map(drop),
        }
    }

    /// The record of what has come so far, under no key. `None` if that is no live value.
    pub fn detach(&mut self, db: &mut Writer) -> Result<Option<Record>> {
        if matches!(self.body, Body::String(None)) && self.gathered.len() <= SHORT_BYTES {
            return Ok(Some(Record::new(Kind::String, self.gathered.clone())));
        }
        self.save(db, &{ self.spare_key }, None)?;
        db.take(&self.spare_key)
    }

    /// Frees the trees of what has come so far.
    pub fn discard(&mut self, db: &mut Writer) -> Result {
        self.save(db, &{ self.spare_key }, None)?;
        db.remove(&self.spare_key).map(drop)
    }
}

/// Makes `key` hold the parts that `supply` gives. If they are refused, it stays as it was.
pub fn store_value(
    db: &mut Writer,
    key: &[u8],
    kind: Kind,
    deadline: Option<Millis>,
    supply: impl FnOnce(Take) -> Result,
) -> Result {
    let (mut builder, changes) = (Builder::default(), db.changes());
    builder.begin(kind);
    match supply(&mut |part| builder.add(db, part)).and_then(|()| builder.complete(db)) {
        Ok(()) => builder.save(db, key, deadline),
        Err(refusal @ Error::Usage(_)) if builder.has_parts => {
            builder.discard(db)?;
            db.note_undone_since(changes);
            Err(refusal)
        }
        Err(error) => Err(error),
    }
}

/// A run of a packed hash's fields with one deadline. Such a hash puts a new field before its
/// equals, so they go in last first to keep their order.
#[derive(Default)]
struct Ties {
    deadline: Option<Millis>,
    fields: Vec<(Vec<u8>, Vec<u8>)>,
    bytes: usize,
}

impl Ties {
    fn add(&mut self, db: &mut Writer, hash: &mut Hash, name: &[u8], field: Field<&[u8]>) -> Result {
        if field.deadline != self.deadline || self.fields.len() > PACKED_FIELDS || self.bytes > 1 << 20 {
            self.flush(db, hash)?;
            self.deadline = field.deadline;
        }
        if !field.is_live(db.now()) {
            return Ok(());
        }
        if field.deadline.is_none() || matches!(hash.rows(), Rows::Tree(_)) {
            return once(hash.set(db, name, field)?, "field", name);
        }
        self.bytes += name.len() + field.value.len();
        self.fields.push((name.to_vec(), field.value.to_vec()));
        Ok(())
    }

    fn flush(&mut self, db: &mut Writer, hash: &mut Hash) -> Result {
        self.bytes = 0;
        while let Some((name, value)) = self.fields.pop() {
            once(hash.set(db, &name, Field { value: &value[..], deadline: self.deadline })?, "field", &name)?;
        }
        Ok(())
    }
}

fn add_to_stream(db: &mut Writer, stream: &mut Stream, group: &mut Option<Group>, part: Part) -> Result {
    let refuse = |why: std::fmt::Arguments| Err(Error::usage(why));
    match (part, &*group) {
        (Part::Entry(id, _), _) if id <= stream.counters.last_id => {
            refuse(format_args!("entry {id} does not come after {}", stream.counters.last_id))
        }
        (Part::Entry(id, words), _) if words.is_empty() || words.len() % 2 == 1 => {
            refuse(format_args!("entry {id} does not consist of fields and their values"))
        }
        (Part::Entry(id, words), _) => {
            words.iter().try_for_each(|word| check_len(word.len()))?;
            stream.append(db, id, words)
        }
        (Part::Counters(counters), _) => {
            if counters.last_id < stream.counters.last_id || counters.entries_added < stream.len() {
                return refuse(format_args!("the stream's counters are behind its entries"));
            }
            stream.counters = counters;
            Ok(())
        }
        (Part::Group { name, last_id, entries_read }, _) => {
            *group = stream.add_group(db, checked(name)?, last_id, entries_read)?;
            once(group.is_some(), "group", name)
        }
        (Part::Consumer { name, seen, active }, Some(group)) => {
            once(stream.consumer(db, group, checked(name)?)?.is_none(), "consumer", name)?;
            stream.add_consumer(db, group, name, seen, active).map(drop)
        }
        (Part::Pending { id, consumer, delivered, count }, Some(group)) => {
            once(stream.delivery(db, group, id)?.is_none(), "pending entry", id.text().as_bytes())?;
            let owner = match consumer {
                None => None,
                Some(name) => match stream.consumer(db, group, name)? {
                    Some(consumer) => Some(consumer.id()),
                    None => return refuse(format_args!("the group has no consumer {}", shown(name))),
                },
            };
            stream.set_pending(db, group, id, Delivery { owner, time: delivered, count })
        }
        (Part::Consumer { .. } | Part::Pending { .. }, None) => {
            refuse(format_args!("consumers and pending entries must follow their group"))
        }
        _ => Err(wrong_type()),
    }
}

fn wrong_type() -> Error {
    Error::usage("the value does not fit the key's type")
}

fn shown(name: &[u8]) -> String {
    quoted(&name[..name.len().min(SHOWN_BYTES)])
}

fn once(is_new: bool, what: &str, name: &[u8]) -> Result {
    if is_new { Ok(()) } else { Err(Error::usage(format_args!("{what} {} is given twice", shown(name)))) }
}

pub fn check_len(len: usize) -> Result {
    if len > VALUE_BYTES { Err(Error::usage("a string or element may be 512 MB at most")) } else { Ok(()) }
}

fn checked(element: &[u8]) -> Result<&[u8]> {
    check_len(element.len()).map(|()| element)
}
