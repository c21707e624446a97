//! Seeded data.

use std::iter::once;

pub const MILLION: usize = 1_000_000;

/// A number that looks random, and differs for each `n` below 10^12.
pub fn scattered(n: usize) -> u64 {
    ((n as u128 * 618_033_988_749 + 271_828) % 1_000_000_000_000) as u64
}

pub fn random(n: usize) -> u64 {
    fastrand::Rng::with_seed(n as u64).u64(..)
}

/// 16 bytes.
pub fn key(n: usize) -> String {
    format!("key:{:012}", scattered(n))
}

/// 32 bytes.
pub fn value(n: usize) -> String {
    format!("{:016x}{:016x}", random(n), scattered(n))
}

/// One of the first `count` items, at random.
pub fn pick(n: usize, count: usize) -> usize {
    (random(n + (1 << 40)) % count as u64) as usize
}

pub fn set(n: usize) -> String {
    format!("set {} {}", key(n), value(n))
}

/// The same as the first `count` of [`set`], as one SQL transaction.
pub fn inserts(count: usize) -> impl Iterator<Item = String> {
    let rows = (0..count).map(|n| format!("replace into kv values('{}','{}');", key(n), value(n)));
    once("begin;".to_owned()).chain(rows).chain(once("commit;".to_owned()))
}

pub fn select(n: usize) -> String {
    format!("select v from kv where k='{}';", key(n))
}

/// Makes the nth line of a script.
pub type Lines = fn(usize) -> String;

pub const HSET: Lines = |n| format!("hset big {} {}", key(n), value(n));
pub const RPUSH: Lines = |n| format!("rpush big {}", key(n));
pub const SADD: Lines = |n| format!("sadd big {}", key(n));
pub const ZADD: Lines = |n| format!("zadd big {} {}", random(n) % 1_000_000_000, key(n));
pub const XADD: Lines = |n| format!("xadd big * item {}", key(n));
pub const SETBIT: Lines = |n| format!("setbit big {} 1", random(n) % 100_000_000);
pub const PFADD: Lines = |n| format!("pfadd big {}", key(n));
