//! `rkv each` on CSV and TSV.

use predicates::prelude::*;
use predicates::str::contains;

use crate::each::each;
use crate::support::{Sandbox, scale};

#[test]
fn tables_as_spreadsheets_save_them_read_alike() {
    let utf16: Vec<u8> =
        "\u{feff}id\tname\r\n1\tLi, 李\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&[&str], Vec<u8>); 18] = [
        (&["--from", "csv", "--delimiter", ";"], "id; name\n1; Li, 李\n".into()),
        (&["--from", "csv"], "id,name\n1,\"Li, 李\"".into()),
        (&["--from", "csv"], "\u{feff}\r\n ID ,Name,,\r\n,,,\r\n\r\n1,\"Li, 李\",,\r\n".into()),
        (&["--from", "csv"], "name,id\r\"Li, 李\",1\r".into()),
        (&["--from", "csv", "--delimiter", ";"], "id;name\n1;Li, 李\n".into()),
        (&["--from", "tsv"], "id\tname\n1\tLi, 李\n".into()),
        (&["--from", "tsv"], utf16),
        (&["--from", "csv"], "Who;;;When;\r\nid;name;a;b;c\r\n1;Li, 李;;;\r\n".into()),
        (&["--from", "csv"], "Account;12\r\n;\r\nid;name\r\n1;Li, 李\r\n".into()),
        (&["--from", "csv"], "id;name\n1;Li, 李\n".into()),
        (&["--from", "csv"], "id\tname\n1\t\"Li, 李\"\n".into()),
        (&["--from", "csv"], "\"id\"|\"name\"\n1|Li, 李\n".into()),
        (&["--from", "tsv"], "id,name\n1,\"Li, 李\"\n".into()),
        (&["--from", "csv"], "\u{feff}SEP=;\r\nid;name\r\n1;Li, 李\r\n".into()),
        (&["--from", "csv"], "Staff, May\n\"Draft\n\nid;name\n1;Li, 李\n".into()),
        (&["--from", "csv"], "Staff list,,\nid,name,\n1,\"Li, 李\",spare\n".into()),
        (&["--from", "csv"], ",id,\"long\nnote\",name\n0,1,,\"Li, 李\"\n".into()),
        (&["--from", "tsv", "--quoting", "csv"], "\"id\"\t\"name\"\n1\t\"Li, 李\"\n".into()),
    ];
    for (options, input) in variants {
        let sandbox = Sandbox::new();
        each(&sandbox, options, "hset user:{id} name {name}", input).success().stdout("1\n");
        assert_eq!(sandbox.reply("hget user:1 name"), "Li, 李");
    }
    each(&Sandbox::new(), &["--from", "csv", "--no-header"], "incrby {1} {2}", "a,1\na,2\n").stdout("1\n3\n");
}

#[test]
fn bad_tables_name_the_line_and_store_nothing() {
    for (input, line, cause) in [
        ("id,nom\n1,Li\n", "line 1", r#"no column 'name'; found 2 columns: "id", "nom""#),
        ("id,name\n1,Li\n\n2\n", "line 4", r#"found 1 column: "2""#),
        ("id,name\r\n1,Li\r\n\r\n2\r\n", "line 4", r#"found 1 column: "2""#),
        ("id,name\n1,Li,Wang\n", "line 2", "found 3 columns"),
        ("Users in May\nid;nom\n1;Li\n", "line 2", r#"no column 'name'; found 2 columns: "id", "nom""#),
        ("1,Li\nid,name\n2,Bo\n", "line 2", "looks like a row"),
        ("1,Li\r\n2,\r\nid,name\r\n", "line 3", "looks like a row"),
        ("id,name,\n1,Li,Wang,\n", "line 2", "found 4 columns"),
        ("id,name\n1,\"Open end\n2,plain\n3,12\" single\n", "line 2", "text follows a closing quote"),
        ("id,name\n1,\"Rain\" (2001)\n", "line 2", "text follows a closing quote"),
        ("id,name\n1,\"a\"b\"\n", "line 2", "text follows a closing quote"),
        ("id,name\n1,\"Li", "line 2", "quote is not closed"),
        ("id,name\n1,\"a\r\nb\"\r\n2\r\n", "line 4", "found 1 column"),
        ("id,name\n1,\"Li\n2,Ana\n", "line 2", "quote is not closed"),
        ("id, name\n1, \"Li\"\n", "line 2", "right after the separator"),
        ("id,name,name\n1,a,b\n", "line 1", "several columns"),
    ] {
        let sandbox = Sandbox::new();
        let says = contains(line).and(contains(cause)).and(contains("nothing changed"));
        each(&sandbox, &["--from", "csv"], "hset user:{id} name {name}", input)
            .code(2)
            .stdout("")
            .stderr(says);
        assert!(sandbox.files().is_empty());
    }
}

#[test]
fn numbers_alone_settle_no_delimiter() {
    let (sandbox, csv) = (Sandbox::new(), ["--from", "csv"]);
    each(&sandbox, &csv, "echo {1}", "id;name\n1;Li\n").code(2).stderr(contains("--delimiter ';'"));
    each(&sandbox, &csv, "echo {1}", "Staff\nid,name\n1,Li\n").code(2).stderr(contains("title"));
    each(&sandbox, &csv, "echo {2}/{3}", "sep=;\nid;name;\n1;Li;x\n2;Bo\n").success().stdout("Li/x\nBo/\n");
}

#[test]
fn a_quote_mark_in_tsv_is_text_unless_it_could_enclose_the_field() {
    let sandbox = Sandbox::new();
    let titles = |quoting: &[&str], rows: &str| {
        let options = [&["--raw", "--from", "tsv"], quoting].concat();
        each(&sandbox, &options, "echo {title}", format!("id\ttitle\n{rows}"))
    };
    titles(&[], "1\t\"Rain\" (2001)\n2\t\"Open\n3\t12\"\n4\t\"a\" or \"b\"\n")
        .success()
        .stdout("\"Rain\" (2001)\n\"Open\n12\"\n\"a\" or \"b\"\n");
    for rows in ["1\t\"Rain\"\n", "1\t\"a\tb\"\n", "1\t\"a\nb\"\n"] {
        titles(&[], rows)
            .code(2)
            .stdout("")
            .stderr(contains("--quoting csv").and(contains("--quoting none")));
    }
    titles(&["--quoting", "csv"], "1\t\"a\t\"\"b\"\n").success().stdout("a\t\"b\n");
    titles(&["--quoting", "none"], "1\t\"Rain\"\n").success().stdout("\"Rain\"\n");
}

#[test]
fn keep_going_skips_only_the_bad_rows() {
    let rows = "id,name\r\n1,a\r\n2,b,c\r\n3,\"open\r\n4,d\r\n5,\"two\r\nlines\"\r\n6,\"open\r\n7,e\r\n";
    for options in [&["--keep-going"][..], &["--keep-going", "--stream"]] {
        let sandbox = Sandbox::new();
        each(&sandbox, &[options, &["--from", "csv"]].concat(), "rpush l {id}={name}", rows)
            .code(2)
            .stdout("1\n\n\n2\n3\n\n4\n")
            .stderr(contains("line 3: ").and(contains("line 4: ")).and(contains("line 8: ")));
        assert_eq!(sandbox.reply("lrange l 0 -1"), "1=a\n4=d\n\"5=two\\r\\nlines\"\n7=e");
    }
}

#[test]
fn open_quotes_on_every_line_take_no_longer_than_their_length() {
    let rows = "x\",\"y\n".repeat(scale(20_000, 500_000));
    let sandbox = Sandbox::new();
    let mut command = sandbox.rkv(&["each", "-q", "--keep-going", "--from", "csv", "db", "sadd", "s", "{a}"]);
    command
        .write_stdin(format!("a,b\n{rows}ok,1\n"))
        .timeout(std::time::Duration::from_secs(60))
        .assert()
        .code(2);
    sandbox.rkv(&["smembers", "db", "s"]).assert().stdout("ok\n");
}

#[test]
fn any_table_that_the_csv_crate_writes_reads_back() {
    let mut rng = fastrand::Rng::with_seed(7);
    for (delimiter, ending) in [(b',', csv::Terminator::CRLF), (b';', csv::Terminator::Any(b'\n'))] {
        let mut writer =
            csv::WriterBuilder::new().delimiter(delimiter).terminator(ending).from_writer(Vec::new());
        writer.write_record(["n", "a", "b"]).unwrap();
        let mut expected = Vec::new();
        for _ in 0..3000 {
            let mut cell = || -> Vec<u8> {
                (0..rng.usize(..40)).map(|_| *rng.choice(b"ab\",;\t \r\n\xff").unwrap()).collect()
            };
            let (a, b) = (cell(), cell());
            writer.write_record([b"1", &a[..], &b]).unwrap();
            expected.extend([&a[..], b"|", &b, b"\0"].concat());
        }
        each(&Sandbox::new(), &["-0", "--from", "csv"], "echo {a}|{b}", writer.into_inner().unwrap())
            .success()
            .stdout(expected);
    }
}

#[test]
fn a_row_has_a_limit_of_columns() {
    for first in ["x", "\"x\""] {
        let row = |columns: usize| format!("a\n{first}{}\n", ",".repeat(columns - 1));
        each(&Sandbox::new(), &["--from", "csv"], "echo {a}", row(100_000)).success().stdout("x\n");
        each(&Sandbox::new(), &["--from", "csv"], "echo {a}", row(100_001))
            .code(2)
            .stderr(contains("100,000 columns"));
    }
}
