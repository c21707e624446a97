//! Where in the file a line will land, as a key to sort it by.
//!
//! That is its key's name and, for many uses of one command on one large collection, the
//! element too: commands on different elements of a large collection do not affect each other.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::batch::{Line, Lines};
use crate::commands::{CommandId, Handler, KeyArgs};
use crate::text::order::compare;
use crate::types::hash::PACKED_FIELDS;
use crate::types::set::PACKED_INTEGERS;

/// A packed collection remembers the order in which it was filled, so the commands that fill
/// it keep theirs until they have named more elements than any packed form holds.
const SURELY_LARGE: usize = 1 + if PACKED_FIELDS > PACKED_INTEGERS { PACKED_FIELDS } else { PACKED_INTEGERS };
const TRACKED_KEYS: usize = 1024;
const LINES_LOOKED_AT: usize = 512;

/// The one key that the line touches. A rejected line touches none, so any will do.
#[inline]
pub fn only_key(line: Line<'_>) -> Option<&[u8]> {
    let Some(command) = line.known_command() else {
        return Some(&[]);
    };
    let mut args = line.words();
    match command.keys {
        KeyArgs::First if !command.may_block() => args.next(),
        KeyArgs::All if !matches!(command.handler, Handler::Control(_)) => {
            args.next().filter(|_| args.next().is_none())
        }
        _ => None,
    }
}

/// Whether a line that has no [`only_key`] names keys and changes none.
pub fn reads_several_keys(line: Line) -> bool {
    line.known_command().is_some_and(|command| {
        matches!(command.handler, Handler::Read(_) | Handler::BlockingRead(_))
            && command.keys != KeyArgs::None
    })
}

/// The key that a line is sorted by, which is empty if it names none.
#[inline]
fn first_key(line: Line<'_>) -> &[u8] {
    let among_several = || {
        let args = line.args();
        line.known_command()?.keys.positions(&args).next().map(|at| args[at])
    };
    only_key(line).or_else(among_several).unwrap_or_default()
}

#[inline]
fn only_element(line: Line<'_>) -> Option<&[u8]> {
    line.known_command()?.element.find(line.words().skip(1))
}

/// Whether the lines visit many places, and not in order already.
pub fn is_scattered(lines: Lines) -> bool {
    let (mut places, mut count, mut descents) = (HashSet::default(), 0, 0);
    let mut latest_commands = HashMap::default();
    let mut previous: (&[u8], &[u8]) = (&[], &[]);
    for line in lines.take(LINES_LOOKED_AT) {
        let key = first_key(line);
        // Elements are sorted only among uses of one command.
        let is_repeated = latest_commands.insert(key, line.id()) == Some(line.id());
        let place = (key, only_element(line).filter(|_| is_repeated).unwrap_or_default());
        descents +=
            usize::from(compare(place.0, previous.0).then_with(|| compare(place.1, previous.1)).is_lt());
        places.insert(FixedState::default().hash_one(place));
        (previous, count) = (place, count + 1);
    }
    descents > count / 64 && places.len() > count / 4
}

#[derive(Debug, Default)]
pub struct Locality {
    keys: HashMap<Vec<u8>, Streak>,
}

/// Consecutive uses of one command on single elements of one key.
#[derive(Debug, Default)]
struct Streak {
    /// Sorts before the element, and goes up whenever sorting by element starts or stops, so
    /// that nothing is moved across those points.
    phase: u32,
    command: Option<CommandId>,
    /// Hashes of the elements so far, until there are [`SURELY_LARGE`] of them.
    elements: HashSet<u64>,
}

impl Streak {
    fn is_by_element(&self) -> bool {
        self.phase % 2 == 1
    }
}

impl Locality {
    /// Calls `take` with the parts of the key to sort this line by. Lines must come in order.
    #[inline]
    pub fn with_sort_key<T>(&mut self, line: Line, take: impl FnOnce(&[&[u8]]) -> T) -> T {
        let (key, element) = (first_key(line), only_element(line));
        let Some(streak) = self.streak(key, element.is_some()) else {
            return take(&[key]);
        };
        let command = element.map(|_| line.id());
        if streak.command != command {
            streak.phase += u32::from(streak.is_by_element());
            streak.command = command;
            streak.elements.clear();
        }
        let phase = streak.phase;
        if let Some(element) = element.filter(|_| !streak.is_by_element()) {
            streak.elements.insert(FixedState::default().hash_one(element));
            streak.phase += u32::from(streak.elements.len() >= SURELY_LARGE);
        }
        // The NUL keeps a key's lines together, ahead of longer names.
        let mut marker = [0; 5];
        marker[1..].copy_from_slice(&phase.to_be_bytes());
        match (phase, element) {
            (0, _) => take(&[key]),
            (_, Some(element)) if phase % 2 == 1 => take(&[key, &marker, element]),
            _ => take(&[key, &marker]),
        }
    }

    #[inline]
    fn streak(&mut self, key: &[u8], may_start: bool) -> Option<&mut Streak> {
        if may_start && self.keys.len() < TRACKED_KEYS && !self.keys.contains_key(key) {
            self.keys.insert(key.to_vec(), Streak::default());
        }
        self.keys.get_mut(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::{self, ElementArg};
    use crate::engine::Batch;
    use crate::error::LineOrigin;

    #[test]
    fn every_command_on_one_element_is_sorted_by_it_once_the_collection_is_large() {
        for command in commands::all() {
            let form: &[&str] = match command.element {
                ElementArg::None => continue,
                ElementArg::Alone => &["ELEMENT"],
                ElementArg::BeforeValue | ElementArg::BeforeInteger => &["ELEMENT", "1"],
                ElementArg::AfterScore => &["1", "ELEMENT"],
            };
            let (mut locality, mut batch) = (Locality::default(), Batch::default());
            for count in 0..2 * SURELY_LARGE {
                let element = format!("9{count}");
                let args = form.iter().map(|word| if *word == "ELEMENT" { &element[..] } else { word });
                batch.clear();
                batch
                    .push(
                        LineOrigin::default(),
                        &[command.name, "key"].into_iter().chain(args).collect::<Vec<_>>(),
                    )
                    .unwrap();
                let line = batch.lines().next().unwrap();
                let is_by_element =
                    locality.with_sort_key(line, |key| key.last() == Some(&element.as_bytes()));
                assert_eq!(is_by_element, count >= SURELY_LARGE, "{} after {count} elements", command.name);
            }
        }
    }
}
