//! How much memory the write buffer may take before it spills.
//!
//! Work in key order never comes back to a node, and runs fastest in a small buffer whose memory
//! is used over and over. So it starts with a small budget, which grows while nodes have to be read again.

use super::node::Address;

const FIRST_BYTES: usize = 4 << 20;
/// Nodes are told apart by this many bits. A mix-up only makes the budget grow sooner.
const SEEN_BITS: usize = 1 << 21;

/// The order in which work is about to reach the keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkOrder {
    ByKey,
    Any,
}

#[derive(Debug)]
pub struct Budget {
    bytes: usize,
    most: usize,
    /// A bit for each node that has been read since the first spill; empty until then.
    seen: Vec<u64>,
    /// The size of the nodes that were read again since the last spill.
    reread_bytes: usize,
}

impl Budget {
    pub fn new(most: usize) -> Self {
        Self { bytes: most, most, seen: Vec::new(), reread_bytes: 0 }
    }

    pub fn expect(&mut self, order: WorkOrder) {
        self.bytes = if order == WorkOrder::ByKey { self.most.min(FIRST_BYTES) } else { self.most };
    }

    #[inline]
    pub fn allows(&self, bytes: usize) -> bool {
        bytes <= self.bytes
    }

    pub fn note_read(&mut self, address: Address, bytes: usize) {
        let bit = address.number() as usize % SEEN_BITS;
        if let Some(word) = self.seen.get_mut(bit / 64) {
            self.reread_bytes += if *word & 1 << (bit % 64) == 0 { 0 } else { bytes };
            *word |= 1 << (bit % 64);
        }
    }

    /// For a buffer that is full: grows if spilling has proved wasteful, and says whether it did.
    pub fn grow(&mut self) -> bool {
        self.seen.resize(SEEN_BITS / 64, 0);
        let grows = std::mem::take(&mut self.reread_bytes) > self.bytes / 16 && self.bytes < self.most;
        if grows {
            self.bytes = self.most.min(self.bytes * 4);
        }
        grows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The budget after reading these nodes of 4 KiB, none of which is still in the buffer.
    fn after(nodes: impl Iterator<Item = u64>) -> usize {
        let (mut budget, mut held) = (Budget::new(96 << 20), 0);
        budget.expect(WorkOrder::ByKey);
        for node in nodes {
            budget.note_read(Address { tree: 1, node }, 4096);
            held += 4096;
            if !budget.allows(held) && !budget.grow() {
                held = 0;
            }
        }
        budget.bytes
    }

    #[test]
    fn grows_to_its_limit_for_scattered_work_and_not_for_one_pass() {
        let mut rng = fastrand::Rng::with_seed(1);
        assert_eq!(after(2..100_000), FIRST_BYTES);
        assert_eq!(after((0..100_000).map(|_| rng.u64(2..50_000))), 96 << 20);
    }
}
