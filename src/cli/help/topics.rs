//! What holds for every command.

use super::document::Document;
use super::pages;
use crate::commands::{self, Verdict};

pub struct Topic {
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    pub page: fn() -> Document,
}

pub const TOPICS: &[Topic] = &[
    Topic { name: "options", title: "Options", summary: "The options that commands share", page: options },
    Topic { name: "output", title: "Output", summary: "How replies are printed", page: output },
    Topic { name: "exit", title: "Exit status", summary: "What each exit status means", page: exit_status },
    Topic {
        name: "scripts",
        title: "Scripts",
        summary: "Quoting, transactions and errors in a script",
        page: scripts,
    },
    Topic {
        name: "file",
        title: "The file",
        summary: "Durability, other processes, expiry and limits",
        page: file,
    },
    Topic {
        name: "servers",
        title: "Servers",
        summary: "A Redis or Valkey server in place of FILE",
        page: servers,
    },
    Topic {
        name: "environment",
        title: "Environment",
        summary: "The variables that rkv reads",
        page: environment,
    },
];

fn options() -> Document {
    Document::default()
        .text(
            "With a Redis command, options stand anywhere before FILE. Everything after FILE is data, byte
            for byte, even `-1` or `--help`. rkv's own commands take these options too, except `-x`, `-X`
            and `--test`, and mostly in any place.",
        )
        .definitions(pages::root_options())
        .label("Example")
        .code(
            "echo hello | rkv -X @ set db.redb greeting @ ex 60\n\
             rkv -q --test sadd db.redb seen page-1 && echo new",
        )
}

fn output() -> Document {
    Document::default()
        .text(
            r#"On a terminal, replies made of pairs or records are shown as with `--table`, and the rest as
            with `--no-raw`. Control characters are escaped.

            Into a pipe or a file, replies are printed as with `--raw`, with one safeguard: in a list or
            among a script's replies, a value that holds a line break is quoted (`"a\nb"`), so that
            `while read` never takes it for two."#,
        )
        .definitions([
            (
                "--raw",
                "One value a line, with nested lists flattened and nil in a list as an empty line. A lone nil
                or empty list prints nothing. A lone string gains a newline only if it is text that lacks
                one, so binary values come out exact.",
            ),
            ("--exact", "As `--raw`, but a lone string never gains a newline."),
            ("-0", "As `--raw`, with NUL after each value."),
            ("--no-raw", "As redis-cli shows replies, but printable UTF-8 stays readable."),
            ("--table", "A table with column names, fitted to the terminal's width."),
            (
                "--json",
                r#"One JSON value a reply: hashes as objects, scores as numbers. Bytes that are not UTF-8
                become `{"base64":"..."}`, a map with such a key a list of pairs, and infinities the strings
                `"inf"` and `"-inf"`."#,
            ),
            ("--csv", "The rows of `--table` under a header. Text that a spreadsheet would run gains a leading `'`."),
            ("--resp", "RESP2, the bytes that Redis would send."),
        ])
}

fn exit_status() -> Document {
    let zero_is_no = commands::all().filter(|command| matches!(command.verdict, Verdict::ZeroIsNo));
    let mut names: Vec<String> = zero_is_no.map(|command| command.name.to_uppercase()).collect();
    names.sort();
    let no = format!(
        "No. The reply is nil, as for a missing key, a refused `SET NX` or a blocking command that timed
        out. Or it is 0 from one of {}. With `--test`, any 0 or empty list is a no.",
        names.join(", ")
    );
    Document::default()
        .definitions([
            ("0", "Done. GETSET, and SET with GET, exit 0 exactly when they stored the value."),
            ("1", &no),
            ("2", "Bad usage, or a command's error such as WRONGTYPE."),
            (
                "3",
                "The database cannot be used: it is busy past the timeout, damaged or not rkv's, its folder
                is missing, the disk is full, or permission is lacking.",
            ),
            ("4", "A write was committed, or may have been, but its reply was lost. Do not retry blindly."),
            ("75", "`lock` gave up waiting. Otherwise `lock` and `cache` exit with their program's status."),
            ("76", "`lock` or `cache` lost its lease, and stopped its program."),
        ])
        .text(
            "On a file, 2 and 3 mean that nothing changed, except under `--stream` and `--keep-going`. Errors
            go to stderr. A closed pipe ends rkv quietly with 0, and a write stays committed. `lock`,
            `cache`, `work` and `limit` describe their own statuses.",
        )
}

fn scripts() -> Document {
    Document::default()
        .text(
            r#"`rkv script` takes one command a line, without `rkv` and FILE, quoted as in redis-cli:
            `"two words"`, `"\xF0\n"`, `'it\'s'`. Empty lines and lines that start with `#` are skipped.
            RESP arrays, as made for `redis-cli --pipe`, are read too. Arguments after `--` fill `{1}`,
            `{2}` and so on once the line is split, so they are always data.

            A script is one transaction. rkv reads the input to its end, runs it, commits, then prints the
            replies. On the first error nothing is stored, stderr names the line, and the exit status is 2.
            Nil is not a failure. Blocking commands do not wait.

            `--keep-going` skips failed commands and commits the rest. Each failure goes to stderr and keeps
            its place among the replies, and the exit status is 2.

            `--stream` is for input that does not end. Commands that have arrived are committed together, at
            least every 50 ms and never inside MULTI, and their replies are flushed. Blocking commands wait.
            An error ends the stream and keeps the earlier commands, unless `--keep-going` is given.

            SELECT, MULTI, EXEC, DISCARD and WATCH work as in Redis, except that without `--keep-going` an
            error inside EXEC fails the script. Input that ends inside MULTI is an error, so MULTI and EXEC
            around generated input guard against a producer that dies halfway."#,
        )
        .label("Example")
        .code(
            "printf 'incr hits\\nexpire hits 60 nx\\n' | rkv script db.redb\n\
             rkv script db.redb -c 'hset {1} name {2}' -- user:1 \"Li O'Neil\"",
        )
}

fn file() -> Document {
    Document::default().text(
        "A missing FILE reads as an empty database. Only a command that stores something creates it, with
        mode 0600. A file that is not rkv's is refused and left untouched. Keep it on a local disk.

        A write is on disk before its reply is printed, and a failed command changes nothing. Any number of
        processes may use one file: writers take turns, for up to `--timeout` seconds, and readers see a
        snapshot.

        Deadlines are judged by the wall clock. An expired key is invisible to every command, and later
        writes reclaim its space.

        A file has 16 databases. A string or an element may be 512 MB long, and a key's name 1 MiB.",
    )
}

fn servers() -> Document {
    Document::default().text(
        "In place of FILE, a URL that starts with `redis://`, `rediss://` (TLS) or `redis+unix://` names a
        Redis or Valkey server or cluster. Output and exit statuses are the same. Give the password in
        `REDISCLI_AUTH`, where other users cannot see it.

        A server cannot roll back: after an error in a script, rkv says what was applied. `backup`, `check`
        and `compact` are for files only.",
    )
}

fn environment() -> Document {
    Document::default().definitions([
        ("NO_COLOR", "If set and not empty, nothing is printed in bold or colour."),
        ("REDISCLI_AUTH", "The password for a server whose URL has none."),
        (
            "RKV_HISTORY",
            "The history file of `rkv shell`; empty for none. By default it is `rkv/history` under
            `XDG_STATE_HOME`, or else under `~/.local/state`.",
        ),
        ("TMPDIR", "Where input and replies that outgrow memory are kept while rkv runs."),
    ])
}
