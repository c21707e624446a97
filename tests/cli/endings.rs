//! How rkv ends when its reader has gone, on Ctrl-C, and on a bug.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Output, Stdio};

use predicates::prelude::*;
use predicates::str::contains;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{DB, Sandbox};

/// Runs rkv with a stdout whose reader has gone already.
fn unread(sandbox: &Sandbox, args: &str, input: &str) -> Output {
    let (reader, writer) = std::io::pipe().unwrap();
    // A child of another test may hold the reading end for a moment, between its fork and its exec.
    drop(reader);
    crate::support::server::wait_until("the pipe is broken", || (&writer).write(b"x").is_err());
    std::fs::write(sandbox.path("input"), input).unwrap();
    let mut command = sandbox.process(&args.split(' ').collect::<Vec<_>>());
    command.stdin(std::fs::File::open(sandbox.path("input")).unwrap()).stdout(writer).output().unwrap()
}

#[test]
fn losing_data_that_was_taken_is_exit_4() {
    let sandbox = Sandbox::new();
    let script = "rpush q a b c d e f g h\nset k v\nxadd s * f v\nxgroup create s g 0";
    sandbox.script(&[], script).success();
    for (args, input, status) in [
        ("lpop db.redb q", "", 4),
        ("getdel db.redb k", "", 4),
        ("xreadgroup db.redb group g c streams s >", "", 4),
        ("script db.redb", "lpop q", 4),
        ("script db.redb", "multi\nlpop q\nexec", 4),
        ("script --stream db.redb", "lpop q", 4),
        ("each db.redb lpop {}", "q", 4),
        ("shell db.redb", "lpop q\nlpop q", 4),
        ("-q lpop db.redb q", "", 0),
        ("lpop db.redb none", "", 1),
        ("exists db.redb none", "", 1),
        ("incr db.redb n", "", 0),
        ("shell db.redb", "incr q\nincr n", 2),
        ("script db.redb", "lpop none\nincr n", 0),
    ] {
        let output = unread(&sandbox, args, input);
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            (output.status.code(), said.contains("was lost")),
            (Some(status), status == 4),
            "{args}: {said}"
        );
    }
    assert_eq!(sandbox.reply("lrange q 0 -1"), "h");
}

#[test]
fn a_stream_whose_reader_has_gone_still_reports_its_errors() {
    for args in ["script --stream db.redb", "script --stream --keep-going db.redb"] {
        let output = unread(&Sandbox::new(), args, "set k v\nincr k\n");
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), said.contains("line 2")), (Some(2), true), "{args}: {said}");
    }
}

#[test]
fn a_closed_stdout_loses_data_and_dev_null_does_not() {
    let sandbox = Sandbox::new();
    sandbox.shell("rkv rpush db.redb q a b c >&-").success();
    sandbox.shell("rkv lpop db.redb q >&-").code(4).stderr(contains("was lost"));
    sandbox.shell("rkv lpop db.redb q >/dev/null; rkv lpop db.redb q 1<>/dev/null").success();
}

#[test]
fn ctrl_c_after_a_commit_ends_rkv_once_the_reply_is_out() {
    let value = "v".repeat(2 << 20);
    for args in [
        &["getdel", DB, "k"][..],
        &["script", DB, "-c", "getdel k"],
        &["script", "--stream", DB, "-c", "getdel k"],
    ] {
        let sandbox = Sandbox::new();
        sandbox.rkv(&["-x", "set", DB, "k"]).write_stdin(value.clone()).assert().success();
        let mut child = sandbox.process(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // The reply is too long for the pipe, so its first byte shows that rkv is still printing.
        let (mut stdout, mut printed) = (child.stdout.take().unwrap(), vec![0]);
        stdout.read_exact(&mut printed).unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        stdout.read_to_end(&mut printed).unwrap();
        assert_eq!(
            (printed.len(), child.wait().unwrap().signal()),
            (value.len() + 1, Some(libc::SIGINT)),
            "{args:?}"
        );
    }
}

/// It runs itself again, since the hook is for a whole process.
#[test]
fn a_panic_on_any_thread_is_reported_as_a_bug() {
    if std::env::var_os("RKV_TEST_PANIC").is_some() {
        rkv::cli::panics::report_as_bugs();
        // The place of this panic is in the standard library.
        let _ = std::thread::spawn(|| Vec::<u8>::with_capacity(usize::MAX).len()).join();
        std::process::exit(rkv::cli::panics::has_happened().into());
    }
    assert_cmd::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "endings::a_panic_on_any_thread_is_reported_as_a_bug"])
        .env("RKV_TEST_PANIC", "1")
        .assert()
        .code(1)
        .stderr(contains("a bug in rkv").and(contains("capacity overflow")).and(contains("damaged").not()));
}

#[test]
fn the_database_never_takes_the_place_of_a_closed_stream() {
    let script = r#"
        rkv -q set db.redb k v
        rkv lock db.redb name -- sh -c 'readlink /proc/$PPID/fd/[012] >&3' 3>seen <&- >&- 2>&-
        cat seen
        rkv script db.redb --stream -c 'set k w' -c 'incr k' <&- >&- 2>&- || echo $?
        rkv -q check db.redb && rkv get db.redb k"#;
    Sandbox::new().shell(script).success().stdout("/dev/null\n/dev/null\n/dev/null\n2\nw\n");
}

#[test]
fn a_closed_stdin_is_not_an_empty_value() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("rkv set db.redb k v; rkv -x set db.redb k <&-")
        .code(2)
        .stderr(contains("stdin is closed"));
    assert_eq!(sandbox.reply("get k"), "v");
    sandbox.shell("rkv -q -x set db.redb k </dev/null; rkv strlen db.redb k").success().stdout("0\n");
}

#[test]
fn a_version_that_cannot_be_printed_is_a_failure() {
    Sandbox::new().shell("rkv --version >/dev/full").code(3);
}
