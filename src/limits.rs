//! The limits that the manual states.

/// The longest string, element or argument.
pub const VALUE_BYTES: usize = 512 << 20;
/// The longest key name.
pub const KEY_BYTES: usize = 1 << 20;
/// The most that one command's arguments may add up to, as in Redis's query buffer.
pub const COMMAND_BYTES: usize = 1 << 30;
/// The longest line of a script. Larger values come as RESP or through `-x`.
pub const LINE_BYTES: usize = 128 << 20;
/// The most picks that SRANDMEMBER, HRANDFIELD and ZRANDMEMBER make with repeats allowed.
pub const RANDOM_PICKS: u64 = 100_000_000;
/// How many numbered databases a file holds.
pub const DATABASES: usize = 16;
