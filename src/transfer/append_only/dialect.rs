//! Where the commands that a server logs differ from those that rkv runs.

use super::entries::Words;

/// What to do about a logged command that rkv lacks.
pub(super) enum Lacking<'a> {
    /// It changes no key.
    Harmless,
    /// It changes only a stream's record of IDMP producers.
    AboutProducers,
    /// It writes its first argument, a key of this type.
    Writes(&'static str),
    /// It deletes the keys of a cluster's slots. Each range is given by its first and last slot.
    DropsSlots(Words<'a>),
    /// There is no telling what it changes.
    Unknown,
}

/// The types that rkv lacks, by how their commands' names start.
const FOREIGN_TYPES: [(&str, &[&str]); 8] = [
    ("an array", &["ardel", "arinsert", "armset", "arring", "arseek", "arset"]),
    ("a vector set", &["vadd", "vrem", "vsetattr"]),
    ("RedisBloom's filter", &["bf.loadchunk", "cf."]),
    ("a count-min sketch", &["cms."]),
    ("a top-k list", &["topk."]),
    ("a t-digest", &["tdigest."]),
    ("a time series", &["ts."]),
    ("a JSON value written by a command that it lacks", &["json."]),
];

/// A payload with nothing before its version and checksum.
const EMPTY_PAYLOAD_BYTES: usize = 10;

impl<'a> Lacking<'a> {
    /// `name` is in lower case.
    pub fn of(name: &str, args: &[&'a [u8]]) -> Self {
        let is = |word: &str| args.first().is_some_and(|first| first.eq_ignore_ascii_case(word.as_bytes()));
        match (name, args) {
            ("script" | "publish" | "spublish" | "replconf" | "pfdebug", _) => Self::Harmless,
            ("function", _) if is("flush") || is("delete") => Self::Harmless,
            // A node that takes over slots in one step logs these, even if there are no functions.
            ("function", [_, payload, ..]) if is("restore") && payload.len() == EMPTY_PAYLOAD_BYTES => {
                Self::Harmless
            }
            ("cluster", _) if is("syncslots") => Self::Harmless,
            ("cluster", &[_, slot, ..]) if is("flushslot") => {
                Self::DropsSlots(Words::from(&[slot, slot][..]))
            }
            ("trimslots", [_, _count, bounds @ ..]) if is("ranges") => Self::DropsSlots(Words::from(bounds)),
            ("xcfgset" | "xidmprecord", _) => Self::AboutProducers,
            _ => FOREIGN_TYPES
                .iter()
                .find(|(_, starts)| starts.iter().any(|start| name.starts_with(start)))
                .map_or(Self::Unknown, |(kind, _)| Self::Writes(kind)),
        }
    }
}

/// rkv's name for a command. A cluster's node logs the keys that migrate to it as RESTORE-ASKING.
pub(super) fn usual_name(name: &str) -> &str {
    if name == "restore-asking" { "restore" } else { name }
}

/// Takes out of the arguments of XADD or XTRIM the options that have had their effect already, and
/// says whether one named an IDMP producer. A server logs only entries that were no duplicates,
/// and logs a rough trim as the exact one that it came to, with its LIMIT left in.
pub(super) fn drop_spent_options(args: &mut Words) -> bool {
    let (mut at, mut has_producer) = (1, false);
    while let Some(option) = args.get(at).filter(|word| word.len() < 16) {
        let spent = match &option.to_ascii_lowercase()[..] {
            b"nomkstream" | b"keepref" | b"delref" | b"acked" => {
                at += 1;
                continue;
            }
            b"maxlen" | b"minid" => {
                at += if matches!(args.get(at + 1).copied(), Some(b"=" | b"~")) { 3 } else { 2 };
                continue;
            }
            b"limit" => 2,
            name @ (b"idmp" | b"idmpauto") => {
                has_producer = true;
                if name == b"idmp" { 3 } else { 2 }
            }
            _ => break,
        };
        args.drain(at..args.len().min(at + spent));
    }
    has_producer
}

/// The number of the database that MOVE or COPY writes to, if it names one.
pub(super) fn destination<'a>(name: &str, args: &[&'a [u8]]) -> Option<&'a [u8]> {
    match (name, args) {
        ("move", [_, db]) => Some(db),
        ("copy", [_, _, options @ ..]) => {
            options.windows(2).rfind(|pair| pair[0].eq_ignore_ascii_case(b"db")).map(|pair| pair[1])
        }
        _ => None,
    }
}
