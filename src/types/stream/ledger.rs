//! The ledger: the one run of rows that holds a stream's consumers and pending entries.
//!
//! Each tree is at least one row of the file, so a stream in trees is much cheaper with its five
//! tables in one. A key starts with a number whose top byte says which table it is in.

/// Each table is ordered first by the serial of a group or of a consumer.
#[derive(Debug, Clone, Copy)]
pub(super) enum Table {
    /// By group and name.
    Consumers,
    /// By consumer.
    Names,
    /// By group and id.
    Pending,
    /// By consumer and id.
    Held,
    /// By group, time of delivery and the delivery's serial.
    Ages,
}

impl Table {
    /// The number that starts the keys of this group or consumer.
    pub fn under(self, serial: u64) -> u64 {
        (self as u64) << 56 | serial
    }

    pub fn prefix(self, serial: u64) -> [u8; 8] {
        self.under(serial).to_be_bytes()
    }
}
