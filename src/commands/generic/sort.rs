//! SORT and SORT_RO.

use std::cmp::Ordering;

use crate::commands::prelude::*;
use crate::store::{Direction, Kind};
use crate::text::number::parse_double;
use crate::types::hash::Hash;
use crate::types::list::{End, List};
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[
    Command::write("sort", -2, sort)
        .keys(KeyArgs::FirstAndStore(1))
        .syntax("key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA] [STORE destination]")
        .about("Sort a list, set or sorted set as numbers or, with ALPHA, bytes. In a pattern, * is the element, ->field reads a hash, and GET # is the element itself.", "O(N log N)")
        .example("rpush ids 2 1\nmset name:1 Li name:2 Ana\nsort ids get 'name:*'"),
    Command::read("sort_ro", -2, |db, args, out| Sort::parse(args)?.reply(db, out))
        .keys(KeyArgs::FirstAndStore(1))
        .syntax("key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]")
        .about("As SORT, without STORE.", "O(N log N)")
        .example("sadd tags rust chess\nsort_ro tags alpha"),
];

fn sort(db: &mut Writer, args: &mut Args, out: &mut Replies) -> Result {
    let sort = Sort::parse(args)?;
    let Some(destination) = sort.store else {
        return sort.reply(db, out);
    };
    db.need_writer()?;
    let mut list = List::default();
    for element in sort.elements(db)? {
        for pattern in &sort.get {
            let value = look_up(db, pattern, &element)?;
            list.push(db, End::Right, &value.unwrap_or_default())?;
        }
    }
    list.save(db, destination)?;
    out.count(list.len())
}

struct Sort<'a> {
    key: &'a [u8],
    by: Option<&'a [u8]>,
    /// BY with no `*` leaves the elements in the order that they have.
    unsorted: bool,
    offset: u64,
    count: u64,
    get: Vec<&'a [u8]>,
    direction: Direction,
    alpha: bool,
    store: Option<&'a [u8]>,
}

#[derive(PartialEq, PartialOrd)]
enum Weight {
    Number(f64),
    Text(Option<Vec<u8>>),
}

impl<'a> Sort<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut sort = Self {
            key: args.word()?,
            by: None,
            unsorted: false,
            offset: 0,
            count: u64::MAX,
            get: Vec::new(),
            direction: Direction::Forward,
            alpha: false,
            store: None,
        };
        while let Some(option) = args.keyword() {
            match option.as_str() {
                "asc" => sort.direction = Direction::Forward,
                "desc" => sort.direction = Direction::Backward,
                "alpha" => sort.alpha = true,
                "limit" if args.len() >= 2 => {
                    sort.offset = args.int()?.max(0) as u64;
                    sort.count = args.int()?.try_into().unwrap_or(u64::MAX);
                }
                "store" if args.name == "sort" => sort.store = Some(args.word()?),
                "by" => sort.unsorted |= !sort.by.insert(args.word()?).contains(&b'*'),
                "get" => sort.get.push(args.word()?),
                _ => return Err(Error::SYNTAX),
            }
        }
        if sort.get.is_empty() {
            sort.get.push(b"#");
        }
        Ok(sort)
    }

    fn reply(&self, db: &mut Reader, out: &mut Replies) -> Result {
        let elements = self.elements(db)?;
        out.array((elements.len() * self.get.len()) as u64)?;
        for element in elements {
            for pattern in &self.get {
                out.bulk_or_nil(look_up(db, pattern, &element)?)?;
            }
        }
        Ok(())
    }

    /// The elements within LIMIT, in their final order.
    fn elements(&self, db: &mut Reader) -> Result<Vec<Vec<u8>>> {
        let is_set = db.get(self.key)?.is_some_and(|record| record.kind == Kind::Set);
        // A set has no order of its own, so Redis sorts one that is to be stored.
        let forced = self.unsorted && is_set && self.store.is_some();
        if self.unsorted && !forced {
            let direction = if is_set { Direction::Forward } else { self.direction };
            return read_elements(db, self.key, direction, self.offset, self.count);
        }
        let mut weighted = Vec::new();
        for element in read_elements(db, self.key, Direction::Forward, 0, u64::MAX)? {
            let weight = match self.by {
                _ if forced => Weight::Text(None),
                None if self.alpha => Weight::Text(None),
                None => number(&element)?,
                Some(by) if self.alpha => Weight::Text(look_up(db, by, &element)?),
                Some(by) => {
                    look_up(db, by, &element)?.map_or(Ok(Weight::Number(0.0)), |text| number(&text))?
                }
            };
            weighted.push((weight, element));
        }
        // Equal weights fall back on the elements, except under ALPHA with BY.
        let breaks_ties = forced || !(self.alpha && self.by.is_some());
        weighted.sort_by(|(weight_a, a), (weight_b, b)| {
            let by_weight = weight_a.partial_cmp(weight_b).unwrap_or(Ordering::Equal);
            let order = if breaks_ties { by_weight.then_with(|| a.cmp(b)) } else { by_weight };
            if self.direction == Direction::Forward { order } else { order.reverse() }
        });
        let within_limit = weighted.into_iter().skip(self.offset as usize).take(self.count as usize);
        Ok(within_limit.map(|(_, element)| element).collect())
    }
}

fn number(text: &[u8]) -> Result<Weight> {
    let unconvertible = Error::fixed("ERR One or more scores can't be converted into double");
    parse_double(text).map(Weight::Number).ok_or(unconvertible)
}

fn read_elements(
    db: &mut Reader,
    key: &[u8],
    direction: Direction,
    skip: u64,
    count: u64,
) -> Result<Vec<Vec<u8>>> {
    let window = |len| direction.window(0..len, skip, count);
    let mut elements = Vec::new();
    match db.get(key)?.map(|record| record.kind) {
        Some(Kind::SortedSet) => {
            let set = SortedSet::open_or_empty(db, key)?;
            let mut members = set.members(window(set.len()), direction);
            while let Some((member, _)) = members.next(db)? {
                elements.push(member.to_vec());
            }
        }
        Some(Kind::Set) => {
            let set = Set::open_or_empty(db, key)?;
            let mut members = set.rows().cursor(window(set.len()), direction);
            while let Some((member, _)) = members.next(db)? {
                elements.push(member.to_vec());
            }
        }
        _ => {
            let list = List::open_or_empty(db, key)?;
            let mut walk = list.elements(window(list.len()), direction);
            while let Some(element) = walk.next(db)? {
                elements.push(element.into_owned());
            }
        }
    }
    Ok(elements)
}

/// The string or hash field that `pattern` names for `element`.
fn look_up(db: &mut Reader, pattern: &[u8], element: &[u8]) -> Result<Option<Vec<u8>>> {
    if pattern == b"#" {
        return Ok(Some(element.to_vec()));
    }
    let Some(star) = memchr::memchr(b'*', pattern) else {
        return Ok(None);
    };
    let (before, after) = (&pattern[..star], &pattern[star + 1..]);
    let arrow = memchr::memmem::find(after, b"->").filter(|arrow| arrow + 2 < after.len());
    let key = [before, element, &after[..arrow.unwrap_or(after.len())]].concat();
    match (db.get(&key)?.map(|record| record.kind), arrow) {
        (Some(Kind::String), None) => Str::open_or_empty(db, &key)?.to_vec(db).map(Some),
        (Some(Kind::Hash), Some(arrow)) => {
            Ok(Hash::open_or_empty(db, &key)?.get(db, &after[arrow + 2..])?.map(|field| field.value.to_vec()))
        }
        _ => Ok(None),
    }
}
