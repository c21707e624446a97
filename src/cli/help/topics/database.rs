//! The topics on the database itself.

use super::topic::Topic;
use crate::cli::catalog::Catalog;
use crate::cli::help::document::Document;

pub const FILE: Topic = Topic {
    name: "file",
    title: "The file",
    summary: "Durability, other processes and expiry",
    subcommands: &[],
    page: file,
};

fn file(_: &Catalog) -> Document {
    Document::default().text(
        "A missing or empty FILE reads as an empty database. Only a command that stores something creates
        it, with mode 0600, and rkv says so if stderr is a terminal. A missing folder is an error. A file
        that is not rkv's is refused and left untouched. Keep the file on a local disk.

        A write is on disk before its reply is printed, and a failed command changes nothing. Any number of
        processes may use one file. Writers take turns, and each waits for up to `--timeout` seconds. A
        reader sees the file as it was at one moment. `docs/reliability.md` has the details.

        The time at which a key expires is called its deadline. It is stored as Unix milliseconds, and
        judged by the wall clock, which a transaction reads once, after any wait for its turn. An expired
        key is invisible to every command. Each write frees the space of a few; reads never write.",
    )
}

pub const UPKEEP: Topic = Topic {
    name: "upkeep",
    title: "Upkeep",
    summary: "Backing up, checking and shrinking the file",
    subcommands: &["backup", "check", "compact"],
    page: upkeep,
};

fn upkeep(_: &Catalog) -> Document {
    Document::default()
        .definitions([
            (
                "rkv backup FILE DEST",
                "Copies the file as it is at one moment, while writers go on. DEST is either complete or
                absent. A new one has mode 0600, and one that exists is replaced only with `--force`.",
            ),
            (
                "rkv check FILE",
                "Verifies every page, checksum, count and index. It names the damaged keys, and exits 3 if
                anything is wrong. `rkv export --salvage` saves the rest; see `docs/import-export.md`.",
            ),
            (
                "rkv compact FILE",
                "Removes expired data and shrinks the file. Writers wait meanwhile, and readers during
                its last step. It needs room for a second copy of the data.",
            ),
            ("rkv info FILE storage", "Shows the file's size, and how much of it is in use."),
        ])
        .text(
            "For `backup`, `check`, `compact` and `export`, a missing file is an error.

            The bytes of a deleted value can stay in the file's free space. FLUSHALL and `compact` erase them,
            and a backup never holds them.",
        )
}

pub const SERVERS: Topic = Topic {
    name: "servers",
    title: "Servers",
    summary: "A Redis or Valkey server in place of FILE",
    subcommands: &[],
    page: servers,
};

fn servers(_: &Catalog) -> Document {
    Document::default().text(
        "In place of FILE, a URL that starts with `redis://`, `rediss://` (TLS) or `redis+unix://` names a
        Redis or Valkey server or cluster. `valkey://`, `valkeys://` and `valkey+unix://` mean the same.
        Output and exit statuses are those of a file. Give the password in `REDISCLI_AUTH`, where other
        users cannot see it.

        A server cannot undo commands, so after an error in a script rkv says which were applied. `backup`,
        `check` and `compact` are for files only. `docs/servers.md` has the details.",
    )
}

pub const LIMITS: Topic = Topic {
    name: "limits",
    title: "Limits",
    summary: "How large things may be",
    subcommands: &[],
    page: limits,
};

fn limits(_: &Catalog) -> Document {
    Document::default().text("Input past a limit is refused with a message.").definitions([
        ("512 MB", "A string, an element or an argument."),
        ("1 MiB", "A key's name."),
        ("64 MiB", "A JSON document, without its white space. It may be 128 levels deep."),
        ("1 GB", "One command's arguments together."),
        ("128 MB", "A line of a script, or a record of `each`. Give larger values with `-x` or as RESP."),
        ("100,000", "Columns in a row of CSV or TSV."),
        ("100 million", "Random picks with repeats, as in `srandmember key -N`."),
        ("16", "Databases in a file, numbered from 0."),
    ])
}

pub const ENVIRONMENT: Topic = Topic {
    name: "environment",
    title: "Environment",
    summary: "The variables that rkv reads",
    subcommands: &[],
    page: environment,
};

fn environment(_: &Catalog) -> Document {
    Document::default().definitions([
        ("NO_COLOR", "If set and not empty, nothing is printed in bold or colour."),
        ("REDISCLI_AUTH", "The password for a server whose URL has none."),
        (
            "RKV_HISTORY",
            "The history file of `rkv shell`; empty for none. By default it is `rkv/history` under
            `XDG_STATE_HOME`, or else under `~/.local/state`.",
        ),
        (
            "TMPDIR",
            "Where long input and long replies are kept, in files without names, while rkv runs. It needs
            room for about twice a script's size.",
        ),
    ])
}
