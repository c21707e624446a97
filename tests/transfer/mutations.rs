//! Seeded damage to sound input. Nothing may panic, and whatever is accepted must make a sound
//! value: one that exports, and imports again as the same.

use std::io::Read;

use fastrand::Rng;
use rkv::codec::{Omissions, jsonl, rdb};
use rkv::error::{Error, Result};
use rkv::store::Writer;
use rkv::transfer::{Export, Format, Loader, Loading, Selection, in_scratch};

use crate::sample::{self, holding};
use crate::support::{DB, scale};

const SMALL: &str = r#"set s "text\xff"
rpush l a 1 -5000
sadd set a b
zadd z 1.5 a -inf b
hset h f v g 7
hpexpireat h 4000000000000 fields 1 f
xadd x 1-1 a 1
xadd x 2-0 b 2 c 3
xgroup create x g 0
xreadgroup group g c streams x >
"#;

/// Packed forms that rkv does not write: a ziplist, an intset, a list of listpacks and LZF.
const PACKED: &[u8] = b"\x0a\x01l\x10\x10\x00\x00\x00\x0d\x00\x00\x00\x02\x00\x00\x01a\x03\xf8\xff\
    \x0b\x01i\x0c\x02\x00\x00\x00\x02\x00\x00\x00\x01\x00\x02\x00\
    \x12\x01q\x01\x02\x0c\x0c\x00\x00\x00\x02\x00\x81a\x02\x07\x01\xff\
    \x00\x01c\xc3\x09\x40\x47\x01xx\xe0\x3a\x00\x01xx";

fn load(db: &mut Writer, format: Format, bytes: &[u8]) -> Result {
    for index in rkv::store::DbIndex::all() {
        db.within(index, Writer::clear)?;
    }
    let loaded = Loader::load(db, Loading::default(), |sink| match format {
        Format::JsonLines => jsonl::read(bytes, sink),
        Format::Rdb => rdb::read(bytes, sink, &mut Omissions::new(true)).map(drop),
    });
    loaded.map(drop)
}

fn write(db: &mut Writer, format: Format) -> Vec<u8> {
    let export = Export { format, selection: Selection::default(), salvage: false };
    let mut bytes = Vec::new();
    export.write(db, &mut Omissions::new(true)).unwrap().reader().read_to_end(&mut bytes).unwrap();
    bytes
}

fn mutate(rng: &mut Rng, sound: &[u8], alphabet: &[u8]) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (at, byte) = (rng.usize(..bytes.len()), *rng.choice(alphabet).unwrap());
        match rng.u8(..4) {
            0 => bytes[at] ^= 1 << rng.u8(..8),
            1 => bytes[at] = byte,
            2 => bytes.insert(at, byte),
            _ => _ = bytes.remove(at),
        }
    }
    bytes
}

fn assert_withstands(format: Format, sound: &[u8], alphabet: &[u8]) {
    let (mut rng, mut accepted) = (Rng::with_seed(6), 0);
    in_scratch(|db| {
        load(db, format, sound)?;
        for cut in 0..sound.trim_ascii_end().len() {
            assert!(matches!(load(db, format, &sound[..cut]), Err(Error::Usage(_))), "cut at {cut}");
        }
        for _ in 0..scale(3000, 500_000) {
            match load(db, format, &mutate(&mut rng, sound, alphabet)) {
                Err(Error::Usage(_)) => continue,
                other => other?,
            }
            accepted += 1;
            for format in [Format::JsonLines, Format::Rdb] {
                let written = write(db, format);
                load(db, format, &written)?;
                assert_eq!(write(db, format), written);
            }
        }
        Ok(())
    })
    .unwrap();
    assert!(accepted > 10);
}

fn exported(options: &[&str], script: &str) -> Vec<u8> {
    holding(script).rkv(&["export", DB]).args(options).output().unwrap().stdout
}

#[test]
fn json_lines() {
    let sound = exported(&[], &format!("{SMALL}{}bf.reserve b 0.1 4\nbf.add b x", sample::RELEASES));
    assert_withstands(Format::JsonLines, &sound, b"0123456789-e\"[]{},:\\\nx");
}

#[test]
fn rdb_files() {
    let file = exported(&["--rdb"], &format!("{SMALL}{}", sample::RELEASES));
    // Without a checksum, damage gets as far as it can.
    let records = &file[..file.len() - 9];
    let sound = [records, b"\xfe\x01", PACKED, b"\xff", &[0; 8]].concat();
    assert_withstands(Format::Rdb, &sound, b"\x00\x01\x02\x3f\x40\x7f\x80\x81\xc0\xc3\xf0\xf4\xfe\xff");
}
