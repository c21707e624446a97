//! The topics on running many commands at once.

use super::topic::Topic;
use crate::cli::catalog::Catalog;
use crate::cli::help::document::Document;

pub const SCRIPTS: Topic = Topic {
    name: "scripts",
    title: "Scripts",
    summary: "Quoting, transactions and errors in a script",
    subcommands: &["script"],
    page: scripts,
};

fn scripts(_: &Catalog) -> Document {
    Document::default()
        .text(
            r#"A script is a list of commands for `rkv script`, from stdin, from files or from `-c`. It has
            one command a line, without `rkv` and FILE, quoted as in redis-cli: `"two words"`, `"\xF0\n"`,
            `'it\'s'`. Empty lines and lines that start with `#` are skipped. CRLF, a byte-order mark, UTF-16
            with its mark, and a missing final newline make no difference. RESP arrays, as made for
            `redis-cli --pipe`, are read too.

            Arguments after `--` fill `{1}`, `{2}` and so on. That happens once the line is split into words,
            so they are always data. Without `--`, braces are plain text."#,
        )
        .label("Example")
        .code(
            "printf 'incr hits\\nexpire hits 60 nx\\n' | rkv script db.redb\n\
             rkv script db.redb -c 'hset {1} name {2}' -- user:1 \"Li O'Neil\"",
        )
        .text(
            "A script is one transaction: all of its changes are stored, which is called the commit, or none
            are. rkv reads the input to its end, runs it, commits, and then prints the replies. On the first
            error nothing is stored or printed, stderr names the line, and the exit status is 2. Nil is not
            an error. Blocking commands such as BLPOP do not wait. Two options change this.",
        )
        .definitions([
            (
                "--keep-going",
                r#"A command that fails is skipped, the rest are committed, and the exit status is 2. The
                failure is reported on stderr, and keeps its place among the replies: as `(error) ...`,
                `-ERR ...` or `{"error":"..."}`, or as an empty line in `--raw`."#,
            ),
            (
                "--stream",
                "For input that does not end. rkv commits and replies as soon as the input pauses. If more
                is waiting, it goes on for up to a second before it commits, or until another process wants
                to write. Each commit holds the input up to some command, and never ends inside MULTI.
                Blocking commands wait. An error ends the stream and keeps exactly the commands before it,
                unless `--keep-going` is given too.",
            ),
        ])
        .text(
            "Every reply ends with a newline, so nil and an empty list are an empty line in `--raw` and `--tsv`.

            SELECT, MULTI, EXEC, DISCARD and WATCH work as in Redis, except that without `--keep-going` an
            error inside EXEC fails the script and undoes the block. Input that ends inside MULTI is an error,
            so MULTI and EXEC around generated input guard against a producer that dies halfway.",
        )
}

pub const RECORDS: Topic = Topic {
    name: "records",
    title: "A command for each record",
    summary: "Lines, CSV, TSV and JSON as input to each",
    subcommands: &["each"],
    page: records,
};

fn records(_: &Catalog) -> Document {
    Document::default()
        .text(
            "`rkv each` splits stdin into records, such as lines or rows, and runs a template for each. The
            template is the command after FILE, or one or more `-c` lines, with placeholders that the record
            fills. Data is never read as a command or a placeholder, and empty records are skipped.",
        )
        .label("Example")
        .code(
            r#"find . -print0 | rkv each --from nul db.redb sadd files {}
printf 'id,name\n7,Ana\n' | rkv each --from csv db.redb set 'u:{id}' '{name}'
echo '{"req":{"url":"/"}}' | rkv each --from jsonl db.redb incr '{req.url}'
seq 5 | rkv each -c 'lpush log {}' -c 'ltrim log 0 999' db.redb"#,
        )
        .definitions([
            ("{}", "The whole record. A row of CSV or TSV must then have only one column."),
            ("{1}", "The first column. A line's columns are its words, or what `--delimiter` separates."),
            ("{name}", "The column with that header, in any letter case and padding."),
            (
                "{req.url}",
                "In JSON, the value at a path of member names and indexes, such as `{items[0].id}` or
                `{items.0.id}`. Indexes count from 0. A string is given without its quotes and escapes, and
                anything else exactly as it was written.",
            ),
            ("{{ and }}", "A plain brace."),
        ])
        .text(
            "The commands run as one script, so a bad record stores nothing, and the message gives its line.
            `--keep-going` reports a bad record, skips all of its commands and goes on, also with `--stream`.
            A cluster needs `--stream` for keys in several slots.

            Options go before FILE. A word of the template that is one of the options is refused, unless `--`
            comes before the template's command.",
        )
        .definitions([
            ("--from lines", "The default. A record is a line."),
            ("--from nul", "A record ends with NUL, and is taken byte for byte."),
            (
                "--from csv",
                "A record is a row. Quote marks may enclose a field, and are doubled inside one. Text after a
                closing quote, or a quote that is not closed, is an error. `--quoting none` takes quote marks
                as text.",
            ),
            (
                "--from tsv",
                "A record is a line with tabs between its fields, and quote marks are text. A field wholly
                inside quote marks could be meant either way, so it is an error until `--quoting csv` or
                `--quoting none` says which.",
            ),
            (
                "--from jsonl",
                "A record is a JSON value on one line. Input that is one array, on any number of lines, has a
                record for each item. A member that is missing is an error, and one that is null gives `null`.",
            ),
        ])
        .text(
            "CSV and TSV start with a header, the row of column names, unless `--no-header` is given. A column
            may have no name. A row with other columns than the first is an error. If the first row has a
            space after every separator, that space is dropped from each row.

            rkv finds the header by the names in the template. It passes over a title of up to 19 lines, and
            tells commas, semicolons, tabs and `|` apart. It also follows a first line such as `sep=;`. With
            only numbers in the template, name any other separator with `--delimiter`.",
        )
}
