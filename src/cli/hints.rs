//! Advice to go with a command's error: what was probably meant, or what to use instead.

use crate::commands::{self, Command};
use crate::engine::UNKNOWN_COMMAND;
use crate::error::Error;

/// Redis commands that rkv lacks, and what to use instead. A name that ends in `.` stands for all
/// that start with it.
const LACKING: &[(&str, &str)] = &[
    (
        "eval evalsha eval_ro evalsha_ro fcall fcall_ro function script",
        "`rkv script` runs several commands as one transaction, and `rkv lock` guards logic in the shell",
    ),
    (
        "subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe publish spublish pubsub",
        "use a stream: XADD to send, and XREAD with BLOCK to listen",
    ),
    ("config", "there is no server to configure; see `rkv --help` for options and INFO for the file"),
    (
        "save bgsave bgrewriteaof lastsave wait waitaof",
        "every write is on disk before its reply; `rkv backup` makes a copy",
    ),
    ("auth acl hello", "the file's own permissions say who may read and write it"),
    (
        "migrate replicaof slaveof sync psync replconf failover role cluster readonly readwrite asking \
         restore-asking trimslots",
        "`rkv export` and `rkv import` move data between files and servers",
    ),
    ("command", "`rkv help` lists the commands"),
    (
        "client monitor shutdown slowlog latency debug module reset lolwut hotkeys",
        "there is no server; INFO describes the file, and `rkv ls` its keys",
    ),
    (
        "arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset \
         arnext arop arring arscan arseek arset",
        "it has no array type, and the nearest is a list",
    ),
    (
        "vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim",
        "it has no vector sets",
    ),
    ("xcfgset xidmprecord", "its streams do not track idempotent producers"),
    ("pfdebug pfselftest", "that is for testing Redis itself"),
    ("bf.scandump bf.loadchunk bf.debug", "`rkv export` and `rkv import` copy a Bloom filter"),
    ("cf. cms. topk. tdigest.", "of the probabilistic types it has Bloom filters and HyperLogLog"),
    ("ts.", "it has no time series, and the nearest is a stream"),
    ("ft.", "it has no search indexes"),
    ("json.", "`rkv help json` lists its commands for documents, and MEMORY USAGE gives one's size"),
];

/// Subcommands of OBJECT and MEMORY that rkv lacks.
const LACKING_SUBCOMMANDS: &[&str] =
    &["freq", "idletime", "refcount", "doctor", "malloc-stats", "purge", "stats"];

/// Every form of a command, each led by `lead`, as in `rkv get FILE`.
pub fn forms(command: &Command, lead: &str) -> Vec<String> {
    command.syntax.split('\n').map(|form| format!("{lead} {form}").trim_end().to_owned()).collect()
}

pub fn usage(command: &Command, lead: &str) -> String {
    format!("usage: {}", forms(command, lead).join("\n       "))
}

/// Whether a command's error says that its arguments have the wrong form.
pub fn is_about_form(error: &str) -> bool {
    error.starts_with("ERR wrong number of arguments") || error == Error::SYNTAX.to_string()
}

/// What to use in place of a Redis command that rkv lacks. Ask only about an unknown command.
pub fn instead_of(name: &[u8]) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    let is_named = |listed: &str| match listed.ends_with('.') {
        true => name.starts_with(listed.as_bytes()),
        false => name == listed.as_bytes(),
    };
    LACKING.iter().find(|(names, _)| names.split(' ').any(is_named)).map(|(_, instead)| *instead)
}

/// Advice on a word that is no command. `others` are names that it might also be a typo for.
pub fn on_unknown_command<'a>(name: &[u8], others: impl Iterator<Item = &'a str>) -> Option<String> {
    let name = str::from_utf8(name).ok().filter(|name| name.len() < 32)?.to_lowercase();
    let mut known: Vec<&str> = commands::all().map(|command| command.name).collect();
    known.extend(others);
    let distances = known
        .into_iter()
        .map(|known| (strsim::damerau_levenshtein(&name, known), !known.starts_with(&name), known));
    let (distance, _, nearest) = distances.min()?;
    let typo = (distance <= 2 && distance < name.len()).then(|| format!("did you mean '{nearest}'?"));
    let lacking = instead_of(name.as_bytes())
        .map(|instead| format!("rkv does not have Redis's {}; {instead}", name.to_uppercase()));
    // Where rkv has some of a family, such as JSON, a near miss is likelier a typo.
    let is_in_family =
        name.split_once('.').is_some_and(|(family, _)| nearest.starts_with(&format!("{family}.")));
    if is_in_family && distance == 1 { typo } else { lacking.or(typo) }
}

/// A line without the prompt that was copied with it, such as `127.0.0.1:6379>` or `redis> `.
pub fn without_prompt(line: &[u8]) -> &[u8] {
    let start = line.trim_ascii_start();
    let leads: [&[u8]; 3] = [b"redis ", b"valkey ", b"not "];
    let word = leads.iter().find_map(|lead| start.strip_prefix(*lead)).unwrap_or(start);
    match word.iter().position(|byte| byte.is_ascii_whitespace() || b"<>\"'#".contains(byte)) {
        // After a command's name, it is more likely meant as a redirection.
        Some(end) if word[end] == b'>' && commands::find(&word[..end]).is_none() => {
            word[end + 1..].trim_ascii_start()
        }
        _ => line,
    }
}

/// An error that ends a command, followed by advice if its kind has any.
pub fn advised(error: &Error) -> String {
    match error {
        Error::Busy(_) => format!("{error} (see --timeout)"),
        Error::Damaged(_) => {
            format!("{error}\n`rkv check` names what is damaged, and `rkv export --salvage` saves the rest")
        }
        _ => error.to_string(),
    }
}

/// The error of a script's line, followed by advice if there is any.
pub fn explained(error: &str) -> String {
    on_error(error).map_or_else(|| error.to_owned(), |hint| format!("{error}\n{hint}"))
}

fn on_error(error: &str) -> Option<String> {
    if error == "expected value at line 1 column 1" || error.starts_with("expected ident at line 1 ") {
        return Some(r#"a value must be JSON, so a string needs its own quotes, as in '"text"'"#.to_owned());
    }
    if let Some(rest) = error.strip_prefix("ERR unknown subcommand '") {
        let name = rest.split_once('\'')?.0;
        let is_lacking = LACKING_SUBCOMMANDS.contains(&&*name.to_lowercase())
            && ["OBJECT HELP.", "MEMORY HELP."].iter().any(|end| error.ends_with(end));
        return is_lacking.then(|| {
            format!("rkv does not have Redis's {}; it is about a server's memory", name.to_uppercase())
        });
    }
    let (name, rest) = error.strip_prefix(UNKNOWN_COMMAND)?.split_once('\'')?;
    if commands::find(name.as_bytes()).is_some() {
        return Some("the server lacks this command: it is too old, or has not loaded its module".to_owned());
    }
    let start = format!("{name} {}", rest.split('\'').nth(1).unwrap_or_default());
    if without_prompt(start.as_bytes()).len() < start.len() {
        return Some("the line starts with what looks like a pasted prompt; remove it".to_owned());
    }
    if name == "rkv" {
        return Some("a script's line is a command and its arguments, without `rkv` and FILE".to_owned());
    }
    on_unknown_command(name.as_bytes(), std::iter::empty())
}
