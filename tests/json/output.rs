//! Documents in each output format, and in `ls`.

use crate::holding;
use crate::support::{DB, stdout};

#[test]
fn each_format_shows_a_document_in_its_own_way() {
    let sandbox = holding("{\"a\":[1,{}],\"s\":\"\u{9b}\\n\"}");
    for (options, line, expected) in [
        (&[][..], "json.get doc .a", "[1,{}]\n"),
        (&["--exact"], "json.get doc .a", "[1,{}]"),
        (&["--resp"], "json.get doc .a", "$6\r\n[1,{}]\r\n"),
        (&[], "json.mget doc doc .s", "\"\u{9b}\\n\"\n\"\u{9b}\\n\"\n"),
        (&[], r#"json.get doc indent "\t" newline "\n" .a"#, "[\n\t1,\n\t{}\n]\n"),
        (&["--json"], r#"json.get doc newline "\n" .a"#, "[1,{}]\n"),
        (&["--json"], "json.get doc newline <br> .a", "\"[<br>1,<br>{}<br>]\"\n"),
        (
            &["--no-raw"],
            "json.get doc",
            "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"s\": \"\\xc2\\x9b\\n\"\n}\n",
        ),
        (&["--no-raw"], "json.mget doc absent .a", "1) [\n     1,\n     {}\n   ]\n2) (nil)\n"),
    ] {
        sandbox.run_with(options, line).success().stdout(expected);
    }
}

#[test]
fn ls_counts_members_and_shows_the_start() {
    let sandbox = holding(&format!("[{}0]", "12345,".repeat(1000)));
    sandbox.reply(r#"json.set small $ '{"a":1,"b":[]}'"#);
    let listing = stdout(&sandbox.rkv(&["ls", DB]).assert().success());
    let start = format!("[{}1234…", "12345,".repeat(9));
    assert_eq!(listing, format!("doc\tjson\t1001\t\t{start}\nsmall\tjson\t2\t\t{{\"a\":1,\"b\":[]}}\n"));
}
