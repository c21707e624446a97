//! Records put together through the store: as file format 1 laid them out, and with their chunks spoilt.

use predicates::str::contains;
use rkv::error::Result;
use rkv::store::{Intent, Kind, Record, Tree, Writer};

use crate::File;
use crate::support::DB;

/// Stores a record under `k` whose only tree has these rows.
fn plant(file: &File, kind: Kind, body: &[u8], rows: &[(&[u8], &[u8])]) {
    let write = |db: &mut Writer| {
        let mut tree = Tree::default();
        rows.iter().try_for_each(|(key, value)| tree.append(db, key, value))?;
        db.put(b"k", &Record::new(kind, body).with_trees([tree]))
    };
    file.target.database.transact(Intent::Write, write).unwrap();
}

#[test]
fn a_list_of_format_1_keeps_its_long_elements_beside_chunked_ones() {
    let (mut file, old, new) = (File::new(), "o".repeat(50_000), "n".repeat(50_000));
    plant(&file, Kind::List, &[], &[(b"", old.as_bytes()), (b"", b"sixteen bytes ..")]);
    file.expect(&[
        (&format!("lpush k {new}"), "3"),
        (&format!("lpos k {old}"), "1"),
        ("lrange k 0 -1", &format!("{new} {old} sixteen bytes ..")),
        ("lpop k 2", &format!("{new} {old}")),
    ]);
    file.sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn a_hash_of_format_1_keeps_its_long_values_beside_chunked_ones() {
    let (mut file, old, new) = (File::new(), "o".repeat(50_000), "n".repeat(50_000));
    let stored = format!("\0{old}");
    plant(&file, Kind::Hash, &[], &[(b"a", stored.as_bytes()), (b"b", stored.as_bytes())]);
    file.expect(&[
        (&format!("hset k c {new}"), "1"),
        ("hexpireat k 9000000000 fields 1 b", "1"),
        ("hvals k", &format!("{old} {old} {new}")),
        ("hdel k a b", "2"),
    ]);
    file.sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn a_small_stream_of_format_1_goes_on_in_its_trees() {
    let mut file = File::new();
    let head = [0x94, 0x92, 1, 0, 0x92, 0, 0, 1, 0];
    plant(&file, Kind::Stream, &head, &[(&(1u128 << 64).to_be_bytes(), b"\x01f\x01v")]);
    file.expect(&[
        ("xadd k 2 f w", "2-0"),
        ("xgroup create k g 0", "OK"),
        ("xreadgroup group g ann streams k >", "k 1-0 f v 2-0 f w"),
        ("xpending k g", "2 1-0 2-0 ann 2"),
    ]);
    file.sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn check_finds_a_chunk_that_is_missing_cut_short_or_left_over() {
    type Spoil = fn(&mut Writer, &mut Tree) -> Result;
    let spoilers: [(Spoil, bool); 4] = [
        (|db, chunks| chunks.remove_range(db, 2..3), false),
        (|db, chunks| chunks.clear(db), false),
        (|db, chunks| chunks.put(db, &1u64.to_be_bytes(), b"short").map(drop), false),
        (|db, chunks| chunks.append(db, &99u64.to_be_bytes(), b"stray"), true),
    ];
    for (make, read) in [("rpush k", "lindex k 0"), ("hset k f", "hget k f"), ("xadd k 1 f", "xrange k - +")]
    {
        for (spoil, is_readable) in spoilers {
            let mut file = File::new();
            file.run(&format!("{make} {}", "x".repeat(5000)));
            let write = |db: &mut Writer| {
                let mut record = db.get(b"k")?.unwrap().owned();
                spoil(db, record.trees.last_mut().unwrap())?;
                db.put(b"k", &record.borrowed())
            };
            file.target.database.transact(Intent::Write, write).unwrap();
            file.sandbox.rkv(&["check", DB]).assert().code(3).stdout(contains("chunks"));
            file.sandbox.run(read).code(if is_readable { 0 } else { 3 });
        }
    }
}

/// A long value whose chunks are gone cannot be read, so whatever still works has not read it.
#[test]
fn commands_beside_a_long_value_do_not_read_it() {
    let (mut file, long) = (File::new(), "x".repeat(5000));
    file.script([format!("rpush l a {long} b"), format!("hset h a 1 long {long}")]);
    let write = |db: &mut Writer| {
        [b"l", b"h"].into_iter().try_for_each(|key| {
            let mut record = db.get(key)?.unwrap().owned();
            record.trees.last_mut().unwrap().remove_range(db, 0..1)?;
            db.put(key, &record.borrowed())
        })
    };
    file.target.database.transact(Intent::Write, write).unwrap();
    file.sandbox.run("lindex l 1").code(3);
    file.expect(&[
        ("rpush l c", "4"),
        ("lpop l", "a"),
        ("linsert l before b z", "4"),
        ("lset l 1 y", "OK"),
        ("lrem l 0 y", "1"),
        ("ltrim l 0 1", "OK"),
        ("object encoding l", "listpack"),
        ("hset h a 2", "0"),
        ("hget h a", "2"),
        ("hkeys h", "a long"),
        ("hscan h 0 novalues", "0 a long"),
        ("hstrlen h long", "5000"),
        ("hexists h long", "1"),
        ("hsetnx h long x", "0"),
        ("hexpire h 60 fields 1 long", "1"),
        ("httl h fields 1 long", "60"),
        ("hpersist h fields 1 long", "1"),
        ("hdel h a", "1"),
    ]);
}
