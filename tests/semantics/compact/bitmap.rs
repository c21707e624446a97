//! Bitmaps against a plain list of bits, both in the record and in chunks.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{file_bytes, replies};
use crate::support::{Sandbox, scale};

const KEYS: usize = 4;

/// The commands made so far, the replies that they should get, and what each key should hold.
#[derive(Default)]
struct Model {
    steps: Vec<(String, Value)>,
    keys: [Vec<bool>; KEYS],
}

impl Model {
    fn bit(&self, key: usize, at: usize) -> bool {
        self.keys[key].get(at) == Some(&true)
    }

    fn write(&mut self, key: usize, start: usize, new: impl ExactSizeIterator<Item = bool>) {
        let (bits, end) = (&mut self.keys[key], start + new.len());
        bits.resize(bits.len().max(end.next_multiple_of(8)), false);
        bits.splice(start..end, new);
    }

    fn set_bit(&mut self, key: usize, at: usize, bit: bool) {
        self.steps.push((format!("setbit {key} {at} {}", u8::from(bit)), json!(u8::from(self.bit(key, at)))));
        self.write(key, at, [bit].into_iter());
    }

    fn set_field(&mut self, key: usize, at: usize, width: usize, value: u64) {
        let old = (at..at + width).fold(0, |old, at| old << 1 | u64::from(self.bit(key, at)));
        self.steps.push((format!("bitfield {key} set u{width} {at} {value}"), json!([old])));
        self.write(key, at, (0..width).rev().map(|place| value >> place & 1 == 1));
    }

    fn combine(&mut self, rng: &mut Rng, destination: usize) {
        type Rule = fn(bool, usize) -> bool;
        let rules: [(&str, Rule); 8] = [
            ("not", |first, _| !first),
            ("and", |first, others| first && others == 2),
            ("or", |first, others| first || others > 0),
            ("xor", |first, others| first != (others == 1)),
            ("diff", |first, others| first && others == 0),
            ("diff1", |first, others| !first && others > 0),
            ("andor", |first, others| first && others > 0),
            ("one", |first, others| usize::from(first) + others == 1),
        ];
        let (name, rule) = rng.choice(rules).unwrap();
        let sources: Vec<_> = (0..if name == "not" { 1 } else { 3 }).map(|_| rng.usize(..KEYS)).collect();
        let len = sources.iter().map(|&key| self.keys[key].len()).max().unwrap();
        let others = |at| sources[1..].iter().filter(|&&key| self.bit(key, at)).count();
        self.keys[destination] = (0..len).map(|at| rule(self.bit(sources[0], at), others(at))).collect();
        let sources: String = sources.iter().map(|key| format!(" {key}")).collect();
        self.steps.push((format!("bitop {name} {destination}{sources}"), json!(len / 8)));
    }

    fn ask(&mut self, key: usize, start: usize, end: usize) {
        let bits = &self.keys[key];
        let range = || (start..bits.len().min(end + 1)).map(|at| (at, bits[at]));
        let ones = range().filter(|(_, bit)| *bit).count();
        self.steps.push((format!("bitcount {key} {start} {end} bit"), json!(ones)));
        for wanted in [false, true].into_iter().filter(|_| !bits.is_empty()) {
            let found = range().find(|(_, bit)| *bit == wanted).map_or(-1, |(at, _)| at as i64);
            self.steps.push((format!("bitpos {key} {} {start} {end} bit", u8::from(wanted)), json!(found)));
        }
    }
}

#[test]
fn short_and_chunked_strings_match_a_list_of_bits() {
    const CHUNK_BITS: usize = 8 * 1008;
    for (seed, chunks) in [(1, 0), (2, 3), (3, 9)] {
        let (mut rng, mut model) = (Rng::with_seed(seed), Model::default());
        let near_an_edge =
            |rng: &mut Rng| (rng.usize(..=chunks) * CHUNK_BITS + rng.usize(..140)).saturating_sub(70);
        for _ in 0..scale(400, 10_000) {
            let (key, at) = (rng.usize(..KEYS), near_an_edge(&mut rng));
            match rng.u8(..10) {
                0..4 => model.set_bit(key, at, rng.bool()),
                4..8 => model.set_field(key, at, rng.usize(1..64), rng.u64(..) >> 1),
                _ => model.combine(&mut rng, key),
            }
            model.ask(key, at, near_an_edge(&mut rng));
            model.ask(key, 0, usize::MAX >> 1);
        }
        let got = replies(&Sandbox::new(), model.steps.iter().map(|(line, _)| line.clone()));
        assert_eq!(got.len(), model.steps.len());
        for ((line, expected), got) in model.steps.iter().zip(&got) {
            assert_eq!(got, expected, "{line}, with seed {seed}");
        }
    }
}

#[test]
fn the_last_bit_takes_no_space() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.reply("setbit k 4294967295 1"), "0");
    assert_eq!(sandbox.reply("strlen k"), "536870912");
    assert_eq!(sandbox.reply("bitpos k 1"), "4294967295");
    assert_eq!(sandbox.reply("setbit low 3 1"), "0");
    assert_eq!(sandbox.reply("bitop or both k low"), "536870912");
    assert_eq!(sandbox.reply("bitcount both"), "2");
    assert!(file_bytes(&sandbox) < 1_000_000);
}

#[test]
fn ranges_count_from_either_end() {
    Sandbox::new().transcript(
        r#"
> set k "\xff\xff"
OK
> bitpos k 0
(integer) 16
> bitpos k 0 0 -1
(integer) -1
> bitpos k 0 2
(integer) -1
> bitpos missing 0
(integer) 0
> bitcount k -3 -1 bit
(integer) 3
> bitcount k 0 -9
(integer) 8
> bitcount k -8 -9
(integer) 0
> bitcount k 1
(error) ERR syntax error
> bitop diff d k
(error) ERR BITOP DIFF must be called with at least two source keys.
> bitop and k missing
(integer) 0
> exists k
(integer) 0
"#,
    );
}

#[test]
fn fields_overflow_as_asked() {
    Sandbox::new().transcript(
        "
> bitfield k set i8 3 200 get i8 3 overflow sat incrby i8 3 -100 overflow fail incrby i8 3 -1
1) (integer) 0
2) (integer) -56
3) (integer) -128
4) (nil)
> bitfield k set i64 13 9223372036854775807 incrby i64 13 1 overflow sat set u4 0 -1 get u4 0
1) (integer) 0
2) (integer) -9223372036854775808
3) (integer) 1
4) (integer) 15
> bitfield_ro k set u8 0 1
(error) ERR BITFIELD_RO only supports the GET subcommand
> bitfield new set u8 0 1 set u8 4294967295 1
(error) ERR string exceeds maximum allowed size (proto-max-bulk-len)
> exists new
(integer) 0
",
    );
}
