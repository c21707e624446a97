//! Bloom filters: their promises, their commands and their stored form.

use std::collections::BTreeMap;

use rkv::store::{Database, Intent};
use rkv::types::Value;
use rkv::types::bloom::{Bloom, Head};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::{file_bytes, items, replies};
use crate::support::{DB, Sandbox, scale};

/// How many of these items the filter says that it has.
fn found(sandbox: &Sandbox, key: &str, numbers: std::ops::Range<u32>) -> u32 {
    let got = replies(sandbox, [format!("bf.mexists {key}{}", items(numbers))]);
    got[0].as_array().unwrap().iter().filter(|answer| **answer == true).count() as u32
}

#[test]
fn nothing_is_forgotten_and_the_error_rate_holds_as_it_grows() {
    // A power of two leaves the least to spare.
    for (rate, capacity, expansion) in
        [(0.01, 100, 2), (0.25, 3000, 2), (1.0 / 128.0, 3000, 1), (0.001, 3000, 2), (1e-9, 500, 2)]
    {
        let (sandbox, strangers) = (Sandbox::new(), scale(30_000, 1_000_000));
        sandbox.reply(&format!("bf.reserve k {rate} {capacity} expansion {expansion}"));
        for count in [capacity, 8 * capacity] {
            replies(&sandbox, [format!("bf.madd k{}", items(0..count))]);
            assert_eq!(found(&sandbox, "k", 0..count), count);
            let measured = f64::from(found(&sandbox, "k", count..count + strangers)) / f64::from(strangers);
            println!("{count} items in a filter for {capacity} at {rate}: {measured}");
            assert!(measured <= rate);
        }
    }
}

#[test]
fn a_huge_filter_stores_only_what_is_used() {
    let sandbox = Sandbox::new();
    sandbox.reply("bf.reserve k 0.000001 1073741824");
    replies(&sandbox, [format!("bf.madd k{}", items(0..20))]);
    assert_eq!(found(&sandbox, "k", 0..1000), 20);
    assert!(sandbox.reply("bf.info k size").parse::<u64>().unwrap() > 4_000_000_000);
    assert!(file_bytes(&sandbox) < 1_000_000);
    sandbox.run("bf.exists k item:0").code(0);
    sandbox.run("bf.exists k stranger").code(1);
}

#[test]
fn settings_are_checked_and_kept() {
    Sandbox::new().transcript(
        "
> bf.reserve k 1 100
(error) ERR error rate must be in the range (0.000000, 1.000000)
> bf.reserve k 0.01 1073741825
(error) ERR capacity must be in the range [1, 1073741824]
> bf.reserve k 0.01 100 expansion 2 nonscaling
(error) Nonscaling filters cannot expand
> bf.insert k capacity 0 items a
(error) Bad capacity
> bf.insert k nocreate items a
(error) ERR not found
> bf.insert k error 0.1 items
(error) ERR wrong number of arguments for 'bf.insert' command
> bf.card k
(integer) 0
> bf.insert k capacity 2 nonscaling items a a b c d
1) (integer) 1
2) (integer) 0
3) (integer) 1
4) (error) ERR non scaling filter is full
> bf.add k c
(error) ERR non scaling filter is full
> bf.card k
(integer) 2
> bf.info k expansion
1) (nil)
> bf.reserve k 0.01 100
(error) ERR item exists
> bf.reserve tiny 5e-324 1 expansion 32768
OK
> bf.madd tiny a b
1) (integer) 1
2) (integer) 1
> bf.info tiny capacity
1) (integer) 32769
> bf.info tiny filters
1) (integer) 2
",
    );
}

type Blocks = BTreeMap<u32, Vec<u8>>;

fn take_apart(sandbox: &Sandbox) -> (Head, Blocks) {
    let read = Database::new(sandbox.path(DB)).read(|db| {
        let filter = Bloom::open(db, b"k")?.unwrap();
        let (mut walk, mut blocks) = (filter.blocks(), Blocks::new());
        while let Some((number, bytes)) = walk.next(db)? {
            blocks.insert(number, bytes.to_vec());
        }
        Ok((filter.head(), blocks))
    });
    read.unwrap()
}

/// Files outlive releases, so this spells out the format as it is documented.
#[test]
fn the_bits_are_where_the_format_says() {
    let sandbox = Sandbox::new();
    replies(&sandbox, [format!("bf.insert k capacity 600 error 1e-7 expansion 3 items{}", items(0..700))]);
    let (mut expected, mut first_block) = (Blocks::new(), 0);
    for (layer, capacity, numbers) in [(0, 600, 0..600), (1, 1800, 600..700)] {
        let hashes: u64 = 25 + layer;
        let bytes = (3 * capacity * hashes).div_ceil(16) + 16;
        let blocks = bytes.div_ceil(1008);
        let len = bytes.div_ceil(blocks);
        for (number, probe) in numbers.flat_map(|number| (0..hashes).map(move |probe| (number, probe))) {
            let digest = xxh3_128(format!("item:{number}").as_bytes()).to_le_bytes();
            let pick = |draw, choices: u64| {
                ((u128::from(xxh3_64_with_seed(&digest, (layer << 32) + draw)) * u128::from(choices)) >> 64)
                    as usize
            };
            let block = first_block + pick(2 * (probe - probe % 16), blocks) as u32;
            let bit = pick(2 * probe + 1, 8 * len);
            expected.entry(block).or_insert_with(|| vec![0; len as usize])[bit / 8] |= 1 << (bit % 8);
        }
        first_block += blocks as u32;
    }
    assert!(take_apart(&sandbox) == (Head { capacity: 600, hashes: 25, expansion: 3, items: 700 }, expected));
}

#[test]
fn a_filter_is_rebuilt_from_valid_parts_only() {
    let sandbox = Sandbox::new();
    replies(&sandbox, [format!("bf.madd k{}", items(0..2000))]);
    let (head, blocks) = take_apart(&sandbox);
    let rebuilt = Database::new(sandbox.path(DB)).transact(Intent::Write, |db| {
        let mut filter = Bloom::new(head)?;
        blocks.iter().try_for_each(|(number, bytes)| filter.restore_block(db, *number, bytes))?;
        filter.save(db, b"copy")
    });
    rebuilt.unwrap();
    rkv::sys::signals::resume().unwrap();
    assert_eq!(found(&sandbox, "copy", 0..2000), 2000);
    assert_eq!(sandbox.reply("bf.info copy"), sandbox.reply("bf.info k"));

    let filter = Bloom::new(head).unwrap();
    assert!(filter.check_block(0, &blocks[&0][1..]).is_err());
    assert!(filter.check_block(u32::MAX, &blocks[&0]).is_err());
    for bad in [
        Head { capacity: 0, ..head },
        Head { capacity: u64::MAX, ..head },
        Head { hashes: 0, ..head },
        Head { hashes: u32::MAX, ..head },
        Head { expansion: 0, ..head },
        Head { items: u64::MAX, ..head },
        Head { items: u64::MAX, expansion: 1, ..head },
    ] {
        assert!(Bloom::new(bad).is_err(), "{bad:?}");
    }
}

#[test]
fn one_figure_has_its_name_in_json_alone() {
    let sandbox = Sandbox::new();
    sandbox.run("bf.madd k a b c").success();
    sandbox.run_with(&["--json"], "bf.info k items").stdout("{\"Number of items inserted\":3}\n");
    sandbox.run_with(&["--resp"], "bf.info k items").stdout("*1\r\n:3\r\n");
    assert_eq!(sandbox.reply("bf.info k items"), "3");
}
