//! Data of every type and in every encoding, and a way to look at it that uses no codec.

use std::fmt::Write;

use rkv::engine::{FileTarget, Target};
use rkv::remote::{ServerTarget, is_server};
use rkv::store::Database;
use rkv::text::quote::quoted;
use serde_json::Value;

use crate::support::{DB, Sandbox, stdout};

/// A deadline that no test outlives.
pub const LATER: u64 = 4_000_000_000_000;

fn repeated(command: &str, count: usize, item: impl Fn(usize) -> String) -> String {
    format!("{command} {}\n", (0..count).map(item).collect::<Vec<_>>().join(" "))
}

/// What every server from Redis 6.2 on can hold, in database 0.
pub fn basic() -> String {
    let integers = "0 12 13 127 128 -1 -128 -129 4095 4096 -4096 -4097 32767 32768 8388607 8388608 -8388609 \
                    2147483647 2147483648 -2147483649 9223372036854775807 -9223372036854775808 007 -0 +1";
    let mut script = format!(
        r#"set empty ""
set "" nameless
set text "Zoë \"said\"\n\t\\ 你好"
set "bin\xff\x00" "\x00\x01\xfe\xff"
set timed soon
pexpireat timed {LATER}
set long {long}
setbit sparse 20000000 1
setbit sparse 7 1
pfadd visitors a b c
geoadd places 13.361389 38.115556 Palermo 15.087269 37.502669 Catania
rpush list:small a "" "\xff" {integers}
pexpireat list:small {LATER}
sadd set:small pear apple "\xff" 7
sadd set:16 3 -2 1
sadd set:32 70000 -2
sadd set:64 9223372036854775807 -2
zadd zset:small 1 one 0.1 tenth -inf low inf high 5e-324 tiny 1.7976931348623157e308 huge 3 "\xff" 3 12
hset hash:small name Li age 30 "" "" bits "\xfe"
hset hash:binary "\xff" 1 a 2
xgroup create stream:empty idle $ mkstream
"#,
        long = "é€".repeat(30_000),
    );
    for (at, integer) in integers.split_whitespace().enumerate() {
        _ = writeln!(script, "set int:{at} {integer}");
    }
    // Either side of each size at which a packed form changes how it writes a length.
    for len in [63, 64, 125, 126, 253, 254, 4095, 4096, 16_377, 16_379, 16_384] {
        _ = writeln!(script, "rpush list:sizes {0}\nxadd stream:sizes {len}-0 f {0}", "x".repeat(len));
    }
    script += &repeated("rpush list:large", 3000, |at| format!("item-{}", at % 1000));
    script += &repeated("sadd set:large", 700, |at| format!("m{at}"));
    script += &repeated("zadd zset:large", 700, |at| format!("{} m{at}", at as f64 / 7.0));
    script += &repeated("hset hash:large", 700, |at| format!("f{at} {at}"));
    for at in 1..=250 {
        let fields = if at % 7 == 0 { r#"other "\xff" other 2"# } else { "n 1 text hello" };
        _ = writeln!(script, "xadd stream:large {}-{} {fields}", at * 1000, 300 - at);
    }
    script
        + "xadd stream:large 18446744073709551615-5 n last
xgroup create stream:large billing 0
xgroup create stream:large fresh 0
xgroup create stream:large late $
xreadgroup group billing ann count 5 streams stream:large >
xreadgroup group billing bob count 3 streams stream:large >
xgroup createconsumer stream:large billing lazy
xack stream:large billing 2000-298
xclaim stream:large billing bob 0 3000-297 time 12345 retrycount 9
xdel stream:large 4000-296 150000-150
"
}

/// Redis changed how it frames a value of this length in 8.8.
pub fn disputed_length() -> String {
    format!("xadd disputed 1-1 f {}\nxadd disputed 2-1 f after\n", "x".repeat(16_378))
}

/// Needs Redis 7.4 or Valkey 9.
pub fn field_deadlines() -> String {
    format!(
        "hset timed:small z 1 y 2 x 3 w 4 v 5\nhpexpireat timed:small {LATER} fields 3 x z w\n\
         hpexpireat timed:small {} fields 1 v\n{}hpexpireat timed:large {LATER} fields 2 f5 f600\n\
         hpexpireat timed:large {} fields 1 f7\n",
        LATER + 1,
        repeated("hset timed:large", 700, |at| format!("f{at} {at}")),
        LATER + 70_000,
    )
}

/// Needs Redis 8.8.
pub const RELEASES: &str = "xadd released 1-1 a 1\nxadd released 2-1 a 2\nxadd released 3-1 a 3
xgroup create released g 0\nxreadgroup group g c streams released >
xnack released g fail ids 1 2-1\nxnack released g fatal ids 1 1-1\n";

pub const OTHER_DATABASES: &str = "select 3\nset text three\nselect 15\nrpush last a\nselect 0\n";

pub fn filters() -> String {
    format!(
        "bf.reserve bloom:empty 0.01 100000\nbf.reserve bloom 0.001 50\n{}",
        repeated("bf.madd bloom", 400, |at| format!("i{at}"))
    )
}

/// All that Redis 8.8 can hold.
pub fn for_redis() -> String {
    basic() + &field_deadlines() + &disputed_length() + RELEASES + OTHER_DATABASES
}

pub fn everything() -> String {
    for_redis() + &filters()
}

/// A sandbox whose database holds what `script` makes.
pub fn holding(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fill(&sandbox, DB, script);
    sandbox
}

pub fn fill(sandbox: &Sandbox, target: &str, script: &str) {
    sandbox.rkv(&["script", "-q", target]).write_stdin(script).assert().success();
}

pub fn export(sandbox: &Sandbox, target: &str) -> String {
    stdout(&sandbox.rkv(&["export", target]).assert().success().stderr(""))
}

/// As `assert_eq`, but it shows only the first line that differs.
#[track_caller]
pub fn assert_same_lines(found: &str, expected: &str) {
    let short = |line: &str| line.chars().take(2000).collect::<String>();
    for (found, expected) in found.lines().zip(expected.lines()) {
        assert!(found == expected, "found    {}\nexpected {}", short(found), short(expected));
    }
    assert_eq!(found.len(), expected.len());
}

fn replies(sandbox: &Sandbox, target: &str, script: String) -> Vec<Value> {
    let printed = sandbox.rkv(&["script", "--json", target]).write_stdin(script).assert().success();
    stdout(&printed).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Checks that ordinary commands show the same in database 0 of both. Of a stream, only what
/// `reference` reports is compared, since older servers report less.
#[track_caller]
pub fn assert_same_data(sandbox: &Sandbox, target: &str, reference: &str) {
    let names = |name| open(sandbox, name).call(&[b"keys", b"*"]).unwrap();
    assert_eq!(names(target), names(reference));
    let keys: Vec<_> = names(target).values().iter().map(|key| quoted(key.as_bytes().unwrap())).collect();
    let kinds = replies(sandbox, target, keys.iter().map(|key| format!("type {key}\n")).collect());
    let mut commands = Vec::new();
    for (key, kind) in keys.iter().zip(kinds) {
        commands.push(match kind.as_str().unwrap() {
            "string" => format!("get {key}"),
            "list" => format!("lrange {key} 0 -1"),
            "set" => format!("smembers {key}"),
            "zset" => format!("zrange {key} 0 -1 withscores"),
            "hash" => format!("hgetall {key}"),
            "stream" => format!("xinfo stream {key} full count 0"),
            "MBbloom--" => format!("bf.info {key}"),
            other => panic!("{key} is {other}"),
        });
        if key.starts_with("\"timed:") {
            commands.push(format!("hpexpiretime {key} fields 9 z y x w v f5 f6 f7 f600"));
        }
    }
    let [found, expected] = [target, reference].map(|target| replies(sandbox, target, commands.join("\n")));
    for ((command, mut found), mut expected) in commands.iter().zip(found).zip(expected) {
        if command.starts_with("smembers") || command.starts_with("hgetall") {
            for unordered in [&mut found, &mut expected].into_iter().filter_map(Value::as_array_mut) {
                unordered.sort_by_key(Value::to_string);
            }
        }
        if command.starts_with("xinfo") {
            keep_shared_facts(&mut found, &mut expected);
        }
        assert_same_lines(&format!("{command} {found}"), &format!("{command} {expected}"));
    }
}

fn keep_shared_facts(found: &mut Value, expected: &mut Value) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            expected.retain(|name, _| !name.starts_with("radix-tree"));
            found.retain(|name, _| expected.contains_key(name));
            found
                .values_mut()
                .zip(expected.values_mut())
                .for_each(|(one, other)| keep_shared_facts(one, other));
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.iter_mut().zip(expected).for_each(|(one, other)| keep_shared_facts(one, other));
        }
        _ => {}
    }
}

/// Bytes as one word of a script.
pub fn word(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
}

/// An RDB file of version 14 with these records, whose checksum is right.
pub fn rdb_file(records: &[u8]) -> Vec<u8> {
    sealed(&[b"REDIS0014", records, b"\xff"].concat())
}

/// A payload of version 14 with this tag and value, whose checksum is right.
pub fn payload(value: &[u8]) -> Vec<u8> {
    sealed(&[value, b"\x0e\x00"].concat())
}

fn sealed(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc::Crc::<u64>::new(&crc::CRC_64_REDIS).checksum(bytes).to_le_bytes()].concat()
}

/// A file in the sandbox, or a server.
pub fn open(sandbox: &Sandbox, name: &str) -> Box<dyn Target> {
    match is_server(name.as_ref()) {
        true => Box::new(ServerTarget::new(name.as_ref(), None, Database::DEFAULT_TIMEOUT).unwrap()),
        false => Box::new(FileTarget::new(Database::new(sandbox.path(name)), Default::default())),
    }
}
