//! What each placeholder of a syntax stands for. The pools are small, so that commands meet.

use fastrand::Rng;
use rkv::store::Millis;

use crate::{Words, words};

/// The groups that have keys of their own.
pub const FAMILIES: [&str; 9] =
    ["string", "hash", "list", "set", "sorted-set", "bitmap", "hyperloglog", "geo", "stream"];

/// Before a key, stands for what Redis's DUMP gives for it when the command runs.
pub const DUMP_OF: &[u8] = b"dump of ";

const EDGE_INTEGERS: &str = "0 -1 1 127 128 255 256 -129 4095 4096 32768 65536 2147483647 2147483648 -2147483648 \
    -2147483649 4294967296 9007199254740993 4611686018427387904 -4611686018427387904 9223372036854775806 \
    9223372036854775807 -9223372036854775807 -9223372036854775808 9223372036854775 70368744177664";
const EDGE_FLOATS: &str = "inf -inf +inf Infinity -0 -0.0 0.0 .5 5. 1e3 1E-5 0.1 1e17 1e308 -1.7976931348623157e308 \
    5e-324 1e-320 0x10 -0x1.8p1 0x.8 +3 007 3.0e0 123456789012345678 1e22 1e-7";
const MALFORMED: [&[u8]; 34] = [
    b"",
    b" ",
    b" 1",
    b"1 ",
    b"\t1",
    b"1\n",
    b"+1",
    b"01",
    b"-0",
    b"-",
    b"+",
    b"(",
    b"[",
    b"*",
    b"nan",
    b"-nan",
    b"1e999",
    b"1e-999",
    b"1e5000",
    b"1e",
    b"0x",
    b"1_0",
    b"1,5",
    b"infinit",
    b"--1",
    b"x",
    b"n\0l",
    b"\xff\xfe",
    b"a\r\nb",
    b"9223372036854775808",
    b"-9223372036854775809",
    b"18446744073709551615",
    b"18446744073709551616",
    b"1.5",
];
const PATTERNS: &str =
    r"* ? ?? a* *1 *:1 m1* m?0 [a-c] [^a]* *[0-9] [c-a]* s*:[12] h\a* [ [] [^] [a- \ ** *?* [\]] 1*";
/// Around the sizes at which a collection changes its form.
const SIZES: [usize; 16] = [3, 5, 8, 12, 20, 40, 126, 127, 128, 129, 200, 510, 511, 512, 513, 900];

fn pick(rng: &mut Rng, choices: &str) -> Vec<u8> {
    rng.choice(choices.split_whitespace().collect::<Vec<_>>()).unwrap().into()
}

fn text(value: impl ToString) -> Vec<u8> {
    value.to_string().into()
}

pub fn key(rng: &mut Rng, family: &str) -> Vec<u8> {
    match rng.u8(..60) {
        0 => rng.choice([&b""[..], b"\xff\0key", b"a key with a name of some length"]).unwrap().into(),
        1..4 => text(format!("{}:1", rng.choice(FAMILIES).unwrap())),
        _ => text(format!("{family}:{}", rng.choice([1, 1, 1, 2, 2, 3]).unwrap())),
    }
}

/// Something that is likely to be wrong wherever it is put.
pub fn oddity(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..6) {
        0 | 1 => pick(rng, EDGE_INTEGERS),
        2 => pick(rng, EDGE_FLOATS),
        3 => text(rng.i8(-2..4)),
        _ => rng.choice(MALFORMED).unwrap().into(),
    }
}

fn integer(rng: &mut Rng, usual: std::ops::Range<i64>) -> Vec<u8> {
    match rng.u8(..20) {
        0 => pick(rng, EDGE_INTEGERS),
        1 => text(rng.i64(-600..600)),
        _ => text(rng.i64(usual)),
    }
}

fn float(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..10) {
        0 => pick(rng, EDGE_FLOATS),
        1 => text(format!("{:e}", (rng.f64() - 0.5) * 10f64.powi(rng.i32(-25..25)))),
        2 | 3 => text(f64::from(rng.i32(-300..900)) / 100.0),
        _ => text(rng.i8(-3..9)),
    }
}

fn element(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..100) {
        0..35 => pick(rng, "a b c d e ab"),
        35..65 => text(rng.i8(-1..6)),
        65..78 => text(format!("m{}", rng.u16(..140))),
        78..88 => text(rng.u16(..600)),
        88..90 => vec![b'w'; rng.usize(63..66)],
        90..92 => "李三".into(),
        _ => oddity(rng),
    }
}

/// Now and then long enough for a string's chunks, or to fill a list's node.
fn value(rng: &mut Rng) -> Vec<u8> {
    let len = match rng.u8(..60) {
        0 => rng.choice([500, 1008, 3071, 3072, 3073, 5000, 9000]).unwrap(),
        1..5 => rng.usize(5..50),
        _ => return element(rng),
    };
    (0..len).map(|_| rng.u8(b'a'..b'e')).collect()
}

/// The third sorted set has one score, for ranges by member. The third of the others has integers.
fn is_uniform(key: &[u8]) -> bool {
    key.ends_with(b":3")
}

fn coordinate(rng: &mut Rng, name: &str) -> Vec<u8> {
    let (limit, edges) = match name {
        "longitude" => (180.0, "180 -180 179.9999 -179.9999 0 180.1"),
        _ => (85.0, "85.05112878 -85.05112878 84.9 -84.9 0 86"),
    };
    match rng.u8(..20) {
        0 if rng.bool() => pick(rng, edges),
        1..5 => text((rng.f64() * 2.0 - 1.0) * limit),
        _ => text(format!("{:.5}", 38.0 + rng.f64() * 10f64.powi(rng.i32(-3..1)))),
    }
}

fn stream_id(rng: &mut Rng, now: Millis) -> Vec<u8> {
    match rng.u8(..20) {
        0 => pick(
            rng,
            "0-0 0-1 18446744073709551615-18446744073709551615 5-18446744073709551615 1- -1 1-1-1 1-* 01-01 +2 - +",
        ),
        1..3 => text(0),
        3..5 => text(rng.u8(..80)),
        5..9 => text(format!("{}-{}", now - rng.choice([0, 0, 1, 500, 1000]).unwrap(), rng.u8(..4))),
        _ => text(format!("{}-{}", rng.u8(1..5), rng.u8(..3))),
    }
}

/// Commands that make a new value of a chosen size.
pub fn filling(rng: &mut Rng, family: &str) -> Vec<Words> {
    let (key, size) = (key(rng, family), rng.choice(SIZES).unwrap());
    let numeric = is_uniform(&key) || rng.u8(..4) == 0;
    let name = |at: usize| if numeric { text(at) } else { text(format!("m{at}")) };
    let on_key = |command: &str, args: Words| [words(command), vec![key.clone()], args].concat();
    let mut commands = vec![on_key("del", Vec::new())];
    let mut order: Vec<usize> = (0..size).collect();
    rng.shuffle(&mut order);
    // In one piece or two, since Redis chooses a form from the size of a command too.
    for part in order.chunks(if rng.bool() { size } else { size.div_ceil(2) }) {
        let mut each = |item: &dyn Fn(&mut Rng, usize) -> Words| -> Words {
            part.iter().flat_map(|&at| item(rng, at)).collect()
        };
        let score = |rng: &mut Rng| if is_uniform(&key) { text(0) } else { float(rng) };
        let place = |rng: &mut Rng, name| text(38.0 + rng.f64() * if name { 3.0 } else { 0.1 });
        commands.push(match family {
            "hash" => on_key("hset", each(&|rng, at| vec![name(at), text(rng.u8(..9))])),
            "list" => on_key("rpush", each(&|_, at| vec![name(at % 50)])),
            "set" => on_key("sadd", each(&|_, at| vec![name(at)])),
            "sorted-set" => on_key("zadd", each(&|rng, at| vec![score(rng), name(at)])),
            "geo" => on_key("geoadd", each(&|rng, at| vec![place(rng, true), place(rng, false), name(at)])),
            "hyperloglog" => on_key("pfadd", each(&|rng, _| vec![text(rng.u32(..)), text(rng.u32(..))])),
            "stream" => {
                let entry = |at| on_key("xadd", words(&format!("{}-* a {at}", 1 + at / 3)));
                commands.extend((0..size.min(if size > 500 { 230 } else { 12 })).map(entry));
                commands.push(on_key("xgroup create", words("g1 0")));
                commands.push(
                    [words("xreadgroup group g1 ana count 6 streams"), vec![key.clone(), text(">")]].concat(),
                );
                break;
            }
            _ => on_key(
                "append",
                vec![each(&|rng, _| vec![vec![rng.choice([0, 0, 255, 97, 5]).unwrap(); 6]]).concat()],
            ),
        });
    }
    commands.retain(|command| rkv::commands::find(&command[0]).is_some());
    commands
}

/// A command that is being made.
pub struct Context<'r> {
    pub rng: &'r mut Rng,
    pub now: Millis,
    pub family: &'static str,
    pub command: &'static str,
    /// How many items its lists have.
    pub repeats: usize,
    pub words: Words,
}

impl Context<'_> {
    pub fn fill(&mut self, placeholder: &str) {
        let word = self.special(placeholder).unwrap_or_else(|| self.general(placeholder));
        self.words.push(word);
    }

    /// Placeholders whose meaning depends on the command.
    fn special(&mut self, placeholder: &str) -> Option<Vec<u8>> {
        let rng = &mut *self.rng;
        let on_uniform = self.words.get(1).is_some_and(|key| is_uniform(key));
        Some(match (self.family, self.command, placeholder) {
            (_, "sort" | "sort_ro", "pattern") => {
                pick(rng, "# nosort string:* string:* hash:*->a hash:*->1 hash:*-> list:* *")
            }
            ("stream", _, "start" | "end") => match rng.u8(..8) {
                0..4 => text(if placeholder == "start" { "-" } else { "+" }),
                4 => [text("("), stream_id(rng, self.now)].concat(),
                _ => stream_id(rng, self.now),
            },
            (_, "xadd", "id") if rng.bool() => text(format!("{}-*", self.now + rng.i64(-1..2))),
            (_, "restore", "milliseconds") if rng.bool() => {
                text(if rng.bool() { 0 } else { self.now + rng.i64(-1..2) * 1000 })
            }
            (_, "xread", "id") if rng.u8(..4) == 0 => pick(rng, "$ +"),
            (_, "xreadgroup", "id") if rng.u8(..4) > 0 => text(">"),
            (_, "xgroup", "count") | (_, "xsetid", "count") => integer(rng, -1..20),
            (_, "xadd" | "xtrim", "threshold")
                if self.words.iter().any(|word| word.eq_ignore_ascii_case(b"minid")) =>
            {
                stream_id(rng, self.now)
            }
            (_, "xadd" | "xtrim", "threshold") => pick(rng, "0 1 3 8 20 50 100 129 130 131 200 1000"),
            (_, "xadd" | "xtrim", "count") => pick(rng, "0 1 5 99 100 150 1000"),
            (_, "bitfield" | "bitfield_ro", "type") => {
                pick(rng, "u1 i1 u2 i3 u8 i8 U8 i16 u31 i32 u63 i63 i64 u64")
            }
            (_, "bitfield" | "bitfield_ro", "offset") if rng.u8(..4) == 0 => {
                [text("#"), integer(rng, 0..9)].concat()
            }
            (_, "bitfield", "value" | "increment") if rng.u8(..4) == 0 => pick(rng, EDGE_INTEGERS),
            (_, "bitfield", "value" | "increment") => integer(rng, -200..300),
            // Around the end of a chunk, and of what a key's record holds.
            ("bitmap", _, "offset" | "start" | "end") if rng.u8(..6) == 0 => {
                text(rng.choice([1008, 3072, 8064, 24_576, 32_256]).unwrap() + rng.i32(-40..9))
            }
            ("bitmap", _, "offset") => integer(rng, 0..70),
            ("bitmap", _, "start" | "end") => integer(rng, -20..30),
            (_, "zrange" | "zrangestore", "start" | "stop") => {
                let kind = rng.choice(["index", "index", "min", "lex"]).unwrap();
                self.general(kind)
            }
            (_, name, "min" | "max") if name.contains("lex") => self.general("lex"),
            (_, "select" | "move" | "copy" | "swapdb", "index" | "index1" | "index2") => {
                pick(rng, "0 0 0 0 0 1 1 15 16 -1")
            }
            (_, "zadd" | "zincrby", "score" | "increment") if on_uniform => text(0),
            (_, "sadd", "member") if on_uniform => integer(rng, -3..9),
            (_, "zincrby" | "incrbyfloat" | "hincrbyfloat", "increment") => float(rng),
            (_, "increx", "increment" | "least" | "most") if rng.u8(..4) == 0 => float(rng),
            (_, "setrange" | "getrange", "offset" | "start" | "end") if rng.u8(..8) == 0 => {
                text(rng.choice([1008, 3072, 4032, 9000]).unwrap() + rng.i32(-4..4))
            }
            (_, "setrange", "offset") => integer(rng, 0..12),
            (_, "srandmember" | "hrandfield" | "zrandmember" | "lrem", "count") => integer(rng, -5..6),
            _ => return None,
        })
    }

    fn general(&mut self, placeholder: &str) -> Vec<u8> {
        let rng = &mut *self.rng;
        // Whole steps of the clock, so that deadlines fall on its ticks and on each other.
        let soon =
            rng.choice([-1000, 0, 1, 499, 500, 1000, 1500, 2000, 5000, 60_000, 60_000, 900_000]).unwrap();
        match placeholder {
            "key" | "key1" | "key2" | "newkey" | "source" | "destination" => key(rng, self.family),
            "numkeys" | "numfields" | "numids" => text(self.repeats),
            "field" | "member" | "item" | "pivot" | "message" | "old" => element(rng),
            "value" | "element" => value(rng),
            "digest" => text(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&element(rng)))),
            "index" | "start" | "stop" | "end" => integer(rng, -5..7),
            "count" | "limit" | "length" | "offset" => integer(rng, 0..5),
            "increment" | "decrement" | "least" | "most" | "rank" => integer(rng, -4..9),
            "score" | "weight" => float(rng),
            "min" | "max" => {
                [pick(rng, "( + + +").into_iter().filter(|&mark| mark == b'(').collect(), float(rng)].concat()
            }
            "lex" if rng.u8(..3) == 0 => pick(rng, "- +"),
            "lex" => [pick(rng, "( ["), element(rng)].concat(),
            "seconds" => text(soon / 1000 + 1),
            "milliseconds" => text(soon),
            "unix-seconds" => text((self.now + soon) / 1000),
            "unix-milliseconds" => text(self.now + soon),
            "timeout" => pick(rng, "0 1 0.01 1e3 -1 -0.0001"),
            "cursor" => pick(rng, "0 0 0 0 0 0 0 0 0 x"),
            "pattern" => pick(rng, PATTERNS),
            "type" => pick(rng, "string list set zset hash stream HASH nosuch"),
            "radius" | "width" | "height" if rng.u8(..10) == 0 => float(rng),
            "radius" | "width" | "height" => pick(rng, "0 1 10 55.5 100 300 2000 9000 30000 200000"),
            "id" | "last-id" => stream_id(rng, self.now),
            "payload" => [DUMP_OF, &key(rng, self.family)].concat(),
            "frequency" => integer(rng, 0..300),
            "group" => pick(rng, "g1 g1 g1 g1 g2 streams"),
            "consumer" => pick(rng, "ana ana li tom"),
            "min-idle-time" => pick(rng, "0 0 0 1 500 1000 60000 -1"),
            "longitude" | "latitude" => coordinate(rng, placeholder),
            _ => panic!("{} has a placeholder with no generator: {placeholder}", self.command),
        }
    }
}
