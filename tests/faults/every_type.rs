//! A database with every type in its small and its large form, and commands that use all of it.

/// A key, the commands that make it, those that read all of it, and those that change it.
pub struct Sample {
    pub key: String,
    pub make: String,
    pub read: String,
    pub change: String,
}

/// For each type: a command to repeat with `#` counting up, its reads and its changes. `@` is the key.
const TYPES: [(&str, &str, &str, &str); 11] = [
    (
        "string",
        "append @ part-#-of-a-string-that-grows",
        "get @;getrange @ 3 70",
        "append @ x;setrange @ 9 y",
    ),
    ("bits", "setbit @ #077 1", "bitcount @;bitpos @ 1", "setbit @ 5 1;bitfield @ incrby u8 16 1"),
    ("hll", "pfadd @ a# b# c# d#", "pfcount @", "pfadd @ new"),
    ("list", "rpush @ item-#-of-a-long-list", "lrange @ 0 -1;lindex @ 2", "lpop @;lset @ 1 x;lrem @ 0 x"),
    ("set", "sadd @ member-#", "smembers @;sismember @ member-2", "sadd @ 7;srem @ member-1;spop @"),
    (
        "hash",
        "hset @ field-# value-#;hpexpireat @ 900000000000# fields 1 field-#",
        "hgetall @;hlen @;hpexpiretime @ fields 1 field-1",
        "hset @ a 1;hdel @ field-2;hexpire @ 9999 fields 1 a;hpersist @ fields 1 a",
    ),
    (
        "zset",
        "zadd @ #.5 member-#",
        "zrange @ 0 -1 withscores;zrank @ member-2;zcount @ 2 9",
        "zincrby @ 2 member-1;zpopmin @;zremrangebyrank @ 0 1",
    ),
    (
        "geo",
        "geoadd @ 13.# 38.# place-#",
        "geosearch @ fromlonlat 13 38 byradius 500 km asc",
        "geoadd @ 1 2 new",
    ),
    (
        "stream",
        "xadd @ #-1 field value-#;xgroup create @ g#0 0;xreadgroup group g10 c count 1 streams @ >",
        "xrange @ - +;xlen @;xpending @ g10;xinfo groups @",
        "xadd @ * a b;xack @ g10 1-1;xautoclaim @ g10 d 0 0;xdel @ 2-1;xtrim @ maxlen 2",
    ),
    ("bloom", "bf.add @ item-#", "bf.mexists @ item-1 item-3 other;bf.info @", "bf.add @ new"),
    (
        "json",
        r##"json.merge @ $ '{"member-#":{"n":#,"tags":["a"]}}'"##,
        "json.get @;json.get @ .member-2.n;json.objkeys @;json.resp @;json.type @ $..n",
        "json.numincrby @ .member-1.n 1;json.arrappend @ $..tags 2;json.del @ .member-2;json.set @ .new []",
    ),
];

pub fn samples() -> Vec<Sample> {
    let forms = TYPES.iter().flat_map(|kind| [(kind, "small", 3), (kind, "large", 600)]);
    let sample = |((name, make, read, change), form, count): (&(&str, &str, &str, &str), &str, u32)| {
        let key = format!("{name}:{form}");
        let lines = |text: &str| text.replace('@', &key).replace(';', "\n") + "\n";
        // What follows the first command is needed only a few times.
        let step = |at: u32| if at <= 3 { make } else { make.split(';').next().unwrap() };
        let make = (1..=count).map(|at| lines(step(at)).replace('#', &at.to_string())).collect::<String>();
        Sample {
            make: make + &lines("pexpireat @ 90000000000000"),
            read: lines(read) + &lines("type @;pexpiretime @"),
            change: lines(change),
            key,
        }
    };
    forms.map(sample).chain(LONG_VALUES.iter().map(with_long_value)).collect()
}

/// As in [`TYPES`], where `%` is a value that is long enough to be chunked.
const LONG_VALUES: [(&str, &str, &str, &str); 4] = [
    ("list", "rpush @ a % b %", "lrange @ 0 -1;lpos @ %", "lmove @ @ right left;lset @ 0 x;ltrim @ 0 1"),
    ("hash", "hset @ a 1 b % c %", "hgetall @;hstrlen @ b", "hexpire @ 9999 fields 1 b;hset @ b 2;hdel @ c"),
    ("stream", "xadd @ 1 f %;xadd @ 2 f v;xadd @ 3 f %", "xrange @ - +", "xdel @ 3;xtrim @ maxlen 1"),
    (
        "json",
        r#"json.set @ $ '["%",1,["%"]]'"#,
        "json.get @;json.strlen @ $[0];json.arrindex @ $ 1",
        r#"json.strappend @ $[0] '"x"';json.arrinsert @ $ 1 7;json.arrpop @;json.arrtrim @ $ 1 1"#,
    ),
];

fn with_long_value((name, make, read, change): &(&str, &str, &str, &str)) -> Sample {
    let key = format!("{name}:long");
    let lines = |text: &str| {
        text.replace('@', &key).replace('%', &"0123456789".repeat(450)).replace(';', "\n") + "\n"
    };
    Sample { make: lines(make), read: lines(read), change: lines(change), key }
}
