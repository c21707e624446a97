//! Everything that is not compared exactly, and why. docs/compatibility.md has the same list.

use rkv::text::number::parse_int;

use crate::Words;
use crate::redis::Redis;
use crate::resp::Resp;
use crate::values::DUMP_OF;

/// How two replies are compared. Errors are always compared exactly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Exact,
    /// In any order, as groups of this many values.
    Unordered(usize),
    /// Exact, but for the figures about the radix tree that Redis keeps a stream in.
    StreamInfo,
    /// Types and lengths alone.
    Shape,
    /// Only whether it succeeds.
    Success,
}

impl Rule {
    pub fn normalised(self, reply: &Resp) -> Resp {
        match (self, reply) {
            _ if reply.is_error() => reply.clone(),
            (Self::Success, _) => Resp::Nil(0),
            (Self::Shape, Resp::Scalar(marker, _)) => Resp::Scalar(*marker, Vec::new()),
            (Self::Shape, Resp::List(marker, values)) => {
                Resp::List(*marker, values.iter().map(|value| self.normalised(value)).collect())
            }
            (Self::StreamInfo, Resp::List(marker, values)) => {
                let is_kept = |pair: &&[Resp]| memchr::memmem::find(pair[0].bytes(), b"radix-tree").is_none();
                Resp::List(*marker, values.chunks(2).filter(is_kept).flatten().cloned().collect())
            }
            (Self::Unordered(group), Resp::List(marker, values)) => match &values[..] {
                [cursor @ Resp::Scalar(..), step @ Resp::List(..)] => {
                    Resp::List(*marker, vec![cursor.clone(), self.normalised(step)])
                }
                _ => {
                    let are_paired = matches!(values.first(), Some(Resp::List(..)));
                    let mut groups: Vec<_> = values.chunks(if are_paired { 1 } else { group }).collect();
                    groups.sort();
                    Resp::List(*marker, groups.concat())
                }
            },
            _ => reply.clone(),
        }
    }
}

pub enum Plan {
    Skip,
    Compare(Rule),
    /// The command may leave keys different in each, so these commands follow to even them out.
    CompareThen(Rule, Vec<Words>),
}

use Plan::{Compare, CompareThen, Skip};

fn on_key(command: &str, key: &[u8]) -> Words {
    vec![command.into(), key.into()]
}

fn has(words: &[Vec<u8>], keyword: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

fn after<'w>(words: &'w [Vec<u8>], keyword: &str) -> Option<&'w Vec<u8>> {
    words.windows(2).rfind(|pair| has(&pair[..1], keyword)).map(|pair| &pair[1])
}

/// Redis's WATCH overlooks changes to a stream's groups and counters, and rkv's sees every change.
pub fn escapes_watch(command: &Words) -> bool {
    has(
        &crate::words("xgroup xack xackdel xnack xclaim xautoclaim xsetid"),
        &String::from_utf8_lossy(&command[0]),
    )
}

/// Looks at Redis's data, which cannot be done inside MULTI.
struct Probe<'r>(Option<&'r mut Redis>);

impl Probe<'_> {
    fn about(&mut self, command: &str, key: &[u8]) -> Option<Resp> {
        Some(self.0.as_mut()?.about(command, key))
    }

    fn encoding(&mut self, key: &[u8]) -> Option<Vec<u8>> {
        Some(self.about("object encoding", key)?.bytes().to_vec())
    }

    /// Whether any of the keys is a hash table, whose order is random in Redis.
    fn any_unordered(&mut self, keys: &[Vec<u8>]) -> Option<bool> {
        keys.iter().try_fold(false, |any, key| Some(any || self.encoding(key)? == b"hashtable"))
    }

    fn has_mixed_scores(&mut self, key: &[u8]) -> Option<bool> {
        let end = |index: &str| {
            ["zrange".as_bytes(), key, index.as_bytes(), index.as_bytes(), b"withscores"]
                .map(Vec::from)
                .to_vec()
        };
        let ends = self.0.as_mut()?.ask_all(&[end("0"), end("-1")]);
        let score = |reply: &Resp| {
            reply.values().last().map(|last| last.values().last().unwrap_or(last).bytes().to_vec())
        };
        Some(score(&ends[0]) != score(&ends[1]))
    }

    fn has_score_outside(&mut self, key: &[u8], least: f64, most: f64) -> Option<bool> {
        let outside = [format!("-inf ({least}"), format!("({most} inf")]
            .map(|range| [on_key("zcount", key), crate::words(&range)].concat());
        Some(self.0.as_mut()?.ask_all(&outside).iter().any(|count| count.int() > 0))
    }

    fn length(&mut self, key: &[u8]) -> Option<i64> {
        Some(self.about("strlen", key)?.int())
    }
}

/// How to treat a command, which this may extend. `None` if that depends on data and there is no
/// `redis` to ask.
pub fn plan(words: &mut Words, redis: Option<&mut Redis>) -> Option<Plan> {
    let (mut probe, name) = (Probe(redis), String::from_utf8(words[0].clone()).unwrap());
    let args = &words[1..];
    let any_number = |range: std::ops::RangeInclusive<i64>| {
        args.iter()
            .filter_map(|arg| parse_int(arg.strip_prefix(b"#").unwrap_or(arg)))
            .any(|n| range.contains(&n))
    };
    let unordered_if = |is_unordered, group| if is_unordered { Rule::Unordered(group) } else { Rule::Exact };
    Some(match (name.as_str(), args) {
        // These would only be slow.
        ("setrange" | "setbit" | "bitfield", _) if any_number(70_000..=1 << 32) => Skip,
        ("srandmember" | "hrandfield" | "zrandmember", _) if any_number(-i64::MAX..=-1000) => Skip,
        ("lcs", [a, b, ..]) if probe.length(a)? * probe.length(b)? > 100_000 => Skip,

        // Redis 8.8.0 cuts this index to 32 bits.
        ("lset", _) if any_number(i64::MIN..=-(1 << 31) - 1) || any_number(1 << 31..=i64::MAX) => Skip,
        // Redis stores these keys even if their time has come, and counts them until it looks.
        ("msetex", _) if has(args, "exat") || has(args, "pxat") => {
            let now = probe.0?.clock.now();
            if any_number(now..=now) || now % 1000 == 0 {
                Skip
            } else {
                CompareThen(Rule::Exact, vec![[&["exists".into()], args].concat()])
            }
        }
        // Redis 8.8.0 lets this offset overflow.
        ("bitfield" | "bitfield_ro", _) if args.iter().any(|arg| arg.starts_with(b"#") && arg.len() > 16) => {
            Skip
        }
        // Redis 8.8.0 saturates these to the highest value.
        ("bitfield", _) if has(args, "sat") && any_number(i64::MIN..=i64::MIN / 2) => Skip,
        // Redis 8.8.0 lets this lifetime overflow, and drops the key.
        ("restore", _) if any_number(i64::MAX / 2..=i64::MAX) => Skip,
        // Redis asks for memory in proportion to this count.
        ("xautoclaim", _) if has(args, "count") && any_number(1 << 24..=1 << 59) => Skip,
        // Redis 8.8.0 answers this twice.
        ("set", _)
            if has(args, "get")
                && ["ifdeq", "ifdne"]
                    .iter()
                    .any(|word| after(args, word).is_some_and(|digest| digest.len() != 16)) =>
        {
            Skip
        }

        // These describe the implementation.
        ("info" | "memory" | "dump", _) => {
            Compare(if name == "info" || has(args, "help") { Rule::Success } else { Rule::Shape })
        }
        ("object" | "xinfo" | "xgroup", [first, ..]) if first.eq_ignore_ascii_case(b"help") => {
            Compare(Rule::Success)
        }

        ("xinfo", [first, ..]) if first.eq_ignore_ascii_case(b"stream") => Compare(Rule::StreamInfo),
        // A try that finds nothing is no write in rkv, so one that does not wait sets the consumer's time.
        ("xreadgroup", _) if let Some(at) = args.windows(2).position(|pair| has(&pair[..1], "block")) => {
            CompareThen(Rule::Exact, vec![[&words[..=at], &args[at + 2..]].concat()])
        }
        // Redis trims whole blocks only.
        ("xadd" | "xtrim", [key, options @ ..]) if has(options, "~") => {
            CompareThen(Rule::Shape, vec![on_key("del", key)])
        }
        // When it has to keep some entries, Redis also stops short of MAXLEN at the end of a block.
        ("xadd" | "xtrim", [key, options @ ..])
            if has(options, "acked") && has(options, "maxlen") && probe.about("xlen", key)?.int() > 50 =>
        {
            CompareThen(Rule::Shape, vec![on_key("del", key)])
        }

        ("restore", [_, _, payload, ..]) if let Some(key) = payload.strip_prefix(DUMP_OF) => {
            words[3] = probe.about("dump", key)?.bytes().to_vec();
            Compare(Rule::Exact)
        }

        ("randomkey" | "srandmember" | "hrandfield" | "zrandmember", _) => Compare(Rule::Shape),
        ("spop", [key, ..]) => CompareThen(Rule::Shape, vec![on_key("scard", key), on_key("del", key)]),

        ("keys", _) => Compare(Rule::Unordered(1)),
        ("hgetall", [key]) => Compare(unordered_if(probe.encoding(key)? == b"hashtable", 2)),
        ("hkeys" | "hvals" | "smembers" | "sinter", _) => {
            Compare(unordered_if(probe.any_unordered(args)?, 1))
        }
        // Redis gathers these in a hash table, unless it has only small sets of integers.
        ("sunion" | "sdiff", _) => {
            let mut encodings = args.iter().map(|key| probe.encoding(key)).collect::<Option<Vec<_>>>()?;
            encodings.retain(|encoding| !encoding.is_empty());
            let is_numeric = encodings.iter().all(|encoding| encoding == b"intset");
            let size = |key: &Vec<u8>| Some(probe.about("scard", key)?.int());
            Compare(unordered_if(!is_numeric || args.iter().map(size).sum::<Option<i64>>()? > 512, 1))
        }
        ("sinterstore" | "sunionstore" | "sdiffstore", [destination, sources @ ..])
            if probe.any_unordered(sources)? =>
        {
            CompareThen(Rule::Exact, vec![on_key("sunion", destination), on_key("del", destination)])
        }

        // Cursors are each server's own, so a scan is made to finish in one step.
        ("scan" | "hscan" | "sscan" | "zscan", [first, ..]) => {
            let cursor = args.get(usize::from(name != "scan"));
            if cursor.is_some_and(|cursor| cursor != b"0" && cursor != b"x") {
                return Some(Skip);
            }
            let is_large =
                name == "scan" || matches!(&probe.encoding(first)?[..], b"hashtable" | b"skiplist");
            let has_values = name == "zscan" || name == "hscan" && !has(&args[1..], "novalues");
            if is_large {
                words.extend(crate::words("count 1000000"));
            }
            Compare(unordered_if(is_large, 1 + usize::from(has_values)))
        }

        // A range of members means nothing where scores differ.
        (_, [first, second, ..])
            if name.ends_with("bylex")
                || name == "zlexcount"
                || name.starts_with("zrange") && has(args, "bylex") =>
        {
            let source = if name == "zrangestore" { second } else { first };
            if probe.has_mixed_scores(source)? { Skip } else { Compare(Rule::Exact) }
        }

        // C leaves it undefined which place such a score is.
        ("geopos" | "geohash" | "geodist", [key, ..]) if probe.has_score_outside(key, 0.0, 1e18)? => Skip,
        // Redis notices damage to a HyperLogLog only in the part that it reads.
        ("pfadd", [key, ..])
            if probe
                .0
                .as_mut()?
                .ask(&[on_key("pfcount", key), vec![key.clone()]].concat())
                .bytes()
                .starts_with(b"INVALIDOBJ") =>
        {
            Skip
        }
        // Redis's searches miss places on the limits of its grid, and ties fall as its partial sort has it.
        (_, [first, second, ..]) if name.starts_with("georadius") || name.starts_with("geosearch") => {
            let key = if name == "geosearchstore" { second } else { first };
            if has(args, "180")
                || has(args, "85.05112878")
                || probe.has_score_outside(key, 1e6, 2f64.powi(52) - 1.0)?
            {
                Skip
            } else {
                Compare(Rule::Exact)
            }
        }

        ("sort" | "sort_ro", [key, options @ ..]) => {
            let is_sorted_set = probe.about("type", key)?.bytes() == b"zset";
            sort(key, options, is_sorted_set, probe.encoding(key)? == b"hashtable")
        }

        // These forms depend on a value's past, of which rkv keeps less.
        ("object", [_, key]) => match &probe.encoding(key)?[..] {
            b"listpackex" | b"quicklist" => Compare(Rule::Shape),
            b"raw" if probe.length(key)? <= 44 => Compare(Rule::Shape),
            b"embstr" if parse_int(probe.about("get", key)?.bytes()).is_some() => Compare(Rule::Shape),
            _ => Compare(Rule::Exact),
        },
        _ => Compare(Rule::Exact),
    })
}

fn sort(key: &[u8], options: &[Vec<u8>], is_sorted_set: bool, is_hash_table: bool) -> Plan {
    let mut afterwards = Vec::new();
    // Sorting makes Redis unpack a sorted set, and a read never writes in rkv.
    if is_sorted_set {
        afterwards.push([on_key("zrangestore", key), vec![key.into()], crate::words("0 -1")].concat());
    }
    // BY can leave ties, which fall as a hash table's order or Redis's partial sort has it.
    let is_limited = has(options, "limit");
    let has_loose_ties =
        has(options, "by") && (is_hash_table || has(options, "alpha") && (is_limited || is_sorted_set));
    let rule = match after(options, "store") {
        _ if !has_loose_ties => Rule::Exact,
        Some(destination) => {
            afterwards.push(on_key("del", destination));
            Rule::Exact
        }
        None if is_limited => Rule::Success,
        None => Rule::Unordered(1),
    };
    CompareThen(rule, afterwards)
}
