//! The topics on running one command.

use super::topic::Topic;
use crate::cli::catalog::Catalog;
use crate::cli::help::arguments::root_options;
use crate::cli::help::document::Document;
use crate::commands::{self, Verdict};

pub const BASICS: Topic = Topic {
    name: "basics",
    title: "One command",
    summary: "How a command is written, and a default file",
    subcommands: &[],
    page: basics,
};

fn basics(_: &Catalog) -> Document {
    Document::default()
        .text(
            "Write a Redis command as you would for redis-cli, and put FILE, the database, after its first
            word. rkv runs the command, prints Redis's answer to it, which is called the reply, and exits.
            The arguments, replies and errors are those of Redis 8.8, except as `docs/compatibility.md`
            lists. Commands and keywords take any letter case.",
        )
        .label("Example")
        .code(
            "rkv hset db.redb user:1 name Li\n\
             rkv --json hgetall db.redb user:1\n\
             rkv xgroup db.redb create orders billing '$' mkstream",
        )
        .text(
            "Options stand anywhere before FILE. Everything after FILE is data, byte for byte: `-1`,
            `--help`, the empty string, and bytes that are not UTF-8.

            To name the file only once, give `-f FILE` before the command, and leave FILE out after it. This
            works for every command, and is made for an alias. A Redis command's options then go before the
            command, and everything after it is data. Of two `-f`, the later counts. No environment variable
            names a file, so a script means the same wherever it runs.",
        )
        .code("alias kv='rkv -f ~/kv.redb'\nkv set greeting hello\nkv --json get greeting\nkv ls")
}

pub const OPTIONS: Topic = Topic {
    name: "options",
    title: "Options",
    summary: "The options that commands share",
    subcommands: &[],
    page: options,
};

fn options(catalog: &Catalog) -> Document {
    Document::default()
        .text(
            "rkv's own commands take these options too, except `-x`, `-X`, `--test` and `-V`. With them, an option
            other than `-f` may also follow FILE, unless a template or a program does. A length of time is
            in seconds, or has a unit: `0.5`, `90s`, `10m`, `2h`.",
        )
        .definitions(root_options(catalog))
        .label("Example")
        .code(
            "echo hello | rkv -X @ set db.redb greeting @ ex 60\n\
             rkv -q --test sadd db.redb seen page-1 && echo new",
        )
}

pub const EXIT_STATUS: Topic = Topic {
    name: "exit",
    title: "Exit status",
    summary: "What each exit status means",
    subcommands: &[],
    page: exit_status,
};

fn exit_status(_: &Catalog) -> Document {
    let zero_is_no = commands::all().filter(|command| matches!(command.verdict, Verdict::ZeroIsNo));
    let mut names: Vec<String> = zero_is_no.map(|command| command.name.to_uppercase()).collect();
    names.sort();
    let no = format!(
        "No. The reply is nil, Redis's word for no value, as for a missing key, a refused `SET NX` or a
        blocking command that timed out. Or it is 0 from one of {}. With `--test`, any 0 or empty list is a no.",
        names.join(", ")
    );
    Document::default()
        .definitions([
            ("0", "Done. GETSET, and SET with GET, exit 0 exactly when they stored the value."),
            ("1", &no),
            ("2", "Bad usage, bad input, or a command's error such as WRONGTYPE."),
            (
                "3",
                "The database cannot be used: it is busy past the timeout, damaged, not rkv's or made by a
                newer rkv, its folder is missing, the disk is full, or permission is lacking. Also a read
                whose reply cannot be written.",
            ),
            ("4", "A write was committed, or may have been, but its reply was lost. Do not retry blindly."),
            ("101", "A bug in rkv. The message says where; please report it."),
        ])
        .text(
            "Errors go to stderr. On a file, 2 and 3 mean that nothing changed, except under `--stream` and
            `--keep-going`. The commands that run a program, such as `lock` and `work`, have further
            statuses, which their help and `docs/jobs.md` give.

            When the reader of a pipe has gone, as after `| head`, rkv ends quietly with the status that it
            would have had, and a write stays committed. `--stream` and `rkv shell` read no further input. The exception is a reply that holds data which the
            command took away, as that of LPOP, GETDEL or XREADGROUP does: losing it is status 4.

            Ctrl-C before a commit changes nothing. During one, rkv finishes and prints the reply. Either
            way it then ends by the signal, so a shell loop around it stops too.",
        )
}

pub const OUTPUT: Topic = Topic {
    name: "output",
    title: "Output",
    summary: "How replies are printed",
    subcommands: &[],
    page: output,
};

fn output(_: &Catalog) -> Document {
    Document::default()
        .text(
            r#"On a terminal, a reply made of pairs or records is shown as with `--table`, and any other as
            with `--no-raw`. Control characters are escaped.

            Into a pipe or a file, replies are printed as with `--raw`, with one safeguard, so that a line
            is always one value. In a list or among a script's replies, a value that holds a line break or
            starts with `"` is quoted as in a script: `"a\nb"`. A line is therefore quoted exactly when it
            starts with `"`."#,
        )
        .definitions([
            (
                "--raw",
                "One value a line, with nested lists flattened and nil in a list as an empty line. A reply
                that is just nil or an empty list prints nothing. One that is just a string gains a newline
                only if it is text (UTF-8, without NUL) that lacks one, so `rkv get db.redb photo > a.jpg`
                is exact.",
            ),
            ("--exact", "As `--raw`, but a lone string never gains a newline."),
            ("-0", "As `--raw`, with NUL after each value."),
            (
                "--no-raw",
                "As redis-cli shows replies, such as `(integer) 3`, but printable UTF-8 stays readable.",
            ),
            ("--table", "A table with column names, fitted to the terminal's width."),
            (
                "--tsv",
                r#"The rows of `--table`, one a line, with tabs between the columns and no header. A value
                that holds a tab or a line break, or starts with `"`, is quoted as in a script. No other
                value is altered."#,
            ),
            (
                "--csv",
                "The rows of `--table` under a header, as in RFC 4180. Text that a spreadsheet would run as a
                formula gains a leading `'`.",
            ),
            (
                "--json",
                r#"One JSON value a reply: hashes as objects, scores as numbers, documents as JSON.
                Bytes that are not UTF-8 become `{"base64":"..."}`, a map with such a key a list of pairs,
                and infinities the strings `"inf"` and `"-inf"`."#,
            ),
            ("--resp", "RESP2, the bytes that Redis would send."),
        ])
        .text(
            "INFO's reply is text, but `--table`, `--tsv` and `--csv` give a row for each of its fields, and
            `--json` one object of them all, with numbers as numbers.",
        )
        .label("Example")
        .code(
            "rkv zadd db.redb scores 7 ann 9 bo\nrkv --tsv zrange db.redb scores 0 -1 withscores | cut -f 2",
        )
}
