//! `-f FILE`.

use predicates::str::contains;

use crate::support::{Sandbox, stdout};

fn with_alias(sandbox: &Sandbox, lines: &str) -> assert_cmd::assert::Assert {
    sandbox.shell(&format!("kv() {{ rkv -f db.redb \"$@\"; }}\n{lines}"))
}

#[test]
fn options_go_before_a_redis_command_and_data_after_it() {
    let sandbox = Sandbox::new();
    let lines = "kv rpush -1 --json -f; kv --json LRANGE -1 0 -1; echo v | kv -n 1 -x set k
        rkv -n1 -fdb.redb get k; rkv get -n 1 db.redb k; kv -f other.redb dbsize";
    with_alias(&sandbox, lines).success().stdout("2\n[\"--json\",\"-f\"]\nOK\nv\nv\n0\n");
    assert_eq!(sandbox.files(), ["db.redb"]);
}

#[test]
fn it_stands_for_the_file_of_subcommands() {
    let lines = "kv script -c 'set {1} 1' -- a; echo 'get a' | kv shell
        printf 'n;m\nb;2\n' | kv -q each --from csv -qn 2 --delimiter=';' set {n} {m}
        echo c | kv each -n2 -c 'set {} 3'; echo d | kv each -- echo --from
        kv LS -n 2 'b*'; kv lock name --wait 0 -- echo held; kv backup copy.redb
        kv export | rkv -f -dash.redb import; rkv -f -dash.redb get a; rkv get ./-dash.redb a";
    with_alias(&Sandbox::new(), lines).success().stdout("OK\n1\nOK\n--from\nb\tstring\t1\t\t2\nheld\n1\n1\n");
}

#[test]
fn help_is_the_same_with_it() {
    let sandbox = Sandbox::new();
    let catalog = rkv::cli::catalog();
    let of_subcommands = catalog.names().map(|name| format!("{name} --help"));
    let others =
        ["--help", "--version", "help", "help hset", "hset --help", "--help get", "completions bash"];
    for line in others.map(String::from).into_iter().chain(of_subcommands) {
        let plain = stdout(&sandbox.shell(&format!("rkv {line}")).success());
        with_alias(&sandbox, &format!("kv {line}")).success().stdout(plain);
    }
    with_alias(&sandbox, "kv").code(2).stderr(contains("-f FILE"));
}

#[test]
fn mistakes_are_explained_in_its_terms() {
    let sandbox = Sandbox::new();
    sandbox.run("set k v").success();
    for (line, hint) in [
        ("kv get k --json", "rkv --json -f db.redb get k"),
        ("kv get db.redb k", "named FILE already"),
        ("kv hget k", "usage: rkv -f FILE hget key field"),
        ("kv each --from", "a value is required"),
    ] {
        with_alias(&sandbox, line).code(2).stderr(contains(hint));
    }
}
