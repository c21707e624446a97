//! Where a text's long containers end. Without this, splitting a value into rows would read the
//! innermost part once for each level around it.

use foldhash::HashMap;

use super::item::PACKED_BYTES;
use super::scan::{self, Child};

#[derive(Debug, Clone, Copy)]
struct Extent {
    bytes: usize,
    children: u64,
}

/// Its methods take slices of the text that it was made from.
#[derive(Debug)]
pub(super) struct Outline {
    /// By the address at which each starts.
    long_containers: HashMap<usize, Extent>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let (mut long_containers, mut open) = (HashMap::default(), Vec::new());
        for (at, mark) in scan::punctuation(text) {
            match (mark, open.last_mut()) {
                (b'[' | b'{', _) => open.push((at, 1)),
                (b',', Some((_, children))) => *children += 1,
                (b']' | b'}', Some(&mut (start, children))) => {
                    open.pop();
                    let bytes = at + 1 - start;
                    if bytes > PACKED_BYTES {
                        long_containers.insert(text.as_ptr().addr() + start, Extent { bytes, children });
                    }
                }
                _ => {}
            }
        }
        Self { long_containers }
    }

    fn extent(&self, start: &str) -> Option<Extent> {
        start.starts_with(['[', '{']).then(|| self.long_containers.get(&start.as_ptr().addr()).copied())?
    }

    /// As [`scan::len`].
    pub fn len(&self, value: &str) -> u64 {
        self.extent(value).map_or_else(|| scan::len(value), |extent| extent.children)
    }

    /// As [`scan::children`].
    pub fn children<'t>(&self, container: &'t str) -> impl Iterator<Item = Child<'t>> {
        scan::children_knowing(container, |rest| self.extent(rest).map(|extent| extent.bytes))
    }
}
