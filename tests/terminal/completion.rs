use rkv::text::quote::quoted;

use crate::manual::repository;
use crate::support::{DB, Sandbox, scale, stdout};
use crate::tmux::Terminal;

/// Names that a shell would split, expand or run. Each starts with a letter of its own.
const AWKWARD: &[&str] = &[
    "a:b:c",
    "b with spaces",
    "c'single'",
    "d\"double\"",
    "e$(touch ran)",
    "f`touch ran`;touch ran",
    "g*?[x]{1,2}",
    "h\\back\\slash",
    "i!!&|<>#=~",
    "j用户:北京",
];

/// What is offered after `rkv LINE`, with `…` after a stem.
fn offered(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let asked =
        sandbox.rkv(&["__complete", "--", "zsh", &format!("rkv {line}")]).assert().success().stderr("");
    let entry = |entry: &str| match entry.split('\t').collect::<Vec<_>>()[..] {
        ["word", text, _] => Some(text.to_owned()),
        ["stem", text, _] => Some(format!("{text}…")),
        _ => (entry == "files").then(|| "(files)".to_owned()),
    };
    stdout(&asked).lines().filter_map(entry).collect()
}

fn sample() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = "hset user:1 name Li nick L\nset user:count 1\nrpush queue a\nset \"un\\nsafe\" 1\n\
                  set useless 1 pxat 1\nxadd log * f v\nselect 2\nset other 1";
    sandbox.script(&[], script).success();
    sandbox
}

#[test]
fn each_place_gets_its_own_kind_of_word() {
    let sandbox = sample();
    for (line, expected) in [
        ("hgeta", "hgetall"),
        ("--json HGETA", "HGETALL"),
        ("pur", "purge"),
        ("__", ""),
        ("get --js", "--json"),
        ("purge db.redb x --dr", "--dry-run"),
        ("-n ", ""),
        ("get ", "(files)"),
        ("script db.redb ", "(files)"),
        ("get db.redb k > ", "(files)"),
        ("completions z", "zsh"),
        ("help sorted", "sorted-set"),
        ("each --from c", "csv"),
        ("set db.redb k v e", "ex exat"),
        ("set db.redb k v ex ", ""),
        ("set db.redb k e", ""),
        ("lmove db.redb a b ", "LEFT RIGHT"),
        ("object db.redb enc", "encoding"),
        ("get db.redb --js", ""),
        ("get db.redb ", "user:count"),
        ("hget db.redb ", "user:1"),
        ("del db.redb queue u", "user:1 user:count"),
        ("blpop db.redb ", "queue"),
        ("object db.redb encoding q", "queue"),
        ("sort db.redb q", "queue"),
        ("xgroup db.redb create ", "log"),
        ("xread db.redb count 1 streams l", "log"),
        ("ls db.redb q", "queue"),
        ("each db.redb hset u", "user:1"),
        ("-n 2 get db.redb ", "other"),
        ("get -n2 2>log 'db'.redb ", "other"),
        ("hget db.redb user:1 n", "name nick"),
        ("hset db.redb user:1 name ", ""),
        ("hset db.redb user:1 name Li ni", "nick"),
        ("hexpire db.redb user:1 60 fields 1 na", "name"),
        ("hget db.redb queue ", ""),
        ("-f ", "(files)"),
        ("-f db.redb hgeta", "hgetall"),
        ("-f db.redb --js", "--json"),
        ("-f db.redb hget ", "user:1"),
        ("-f db.redb get --js", ""),
        ("-fdb.redb -qn 2 get ", "other"),
        ("-f db.redb ls q", "queue"),
        ("-f db.redb ls --js", "--json"),
        ("-f db.redb backup ", "(files)"),
        ("-f db.redb each --from jsonl hset u", "user:1"),
        ("-f db.redb help sorted", "sorted-set"),
    ] {
        assert_eq!(offered(&sandbox, line).join(" "), expected, "rkv {line}");
    }
}

#[test]
fn too_many_names_become_stems() {
    let sandbox = Sandbox::new();
    let count = scale(12_000, 1_000_000);
    let script: String = (0..count).map(|n| format!("set cache:{n} 1\nhset wide f{n} 1\n")).collect();
    sandbox.script(&["-q"], script + "set zone 1\nhset user:1 f v\nhset user:2 f v").success();
    assert_eq!(offered(&sandbox, "del db.redb "), ["cache:…", "user:…", "wide", "zone"]);
    assert_eq!(offered(&sandbox, "hget db.redb "), ["user:…", "wide"]);
    assert_eq!(offered(&sandbox, "get db.redb c")[..3], ["cache:0", "cache:1…", "cache:2…"]);
    assert_eq!(offered(&sandbox, "get db.redb c").len(), 10);
    // Few names start like the last ten, so they are listed whole.
    let start = format!("cache:{}", count / 10 - 1);
    let last_ten = (count - 10..count).map(|n| format!("cache:{n}"));
    let whole: Vec<String> = [start.clone()].into_iter().chain(last_ten).collect();
    assert_eq!(offered(&sandbox, &format!("get db.redb {start}")), whole);
    assert_eq!(offered(&sandbox, "hget db.redb wide ")[..2], ["f0", "f1…"]);
}

#[test]
fn nothing_is_written_and_no_server_is_asked() {
    let sandbox = sample();
    std::fs::write(sandbox.path("notes.txt"), "text").unwrap();
    let listener = std::os::unix::net::UnixListener::bind(sandbox.path("socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    let url = format!("redis+unix://{}", sandbox.path("socket").display());
    for file in ["missing.redb", "notes.txt", ".", "'$(touch ran)'", "\"`touch ran`\"", &url] {
        assert_eq!(offered(&sandbox, &format!("get {file} ")), [""; 0], "{file}");
    }
    assert_eq!(offered(&sandbox, "get db.redb "), ["user:count"]);
    assert!(listener.accept().is_err());
    assert!(before == std::fs::read(sandbox.path(DB)).unwrap());
    assert_eq!(sandbox.files(), [DB, "notes.txt", "socket"]);
}

#[test]
fn the_printed_scripts_are_the_kept_ones() {
    for (shell, file) in [("bash", "rkv.bash"), ("zsh", "_rkv"), ("fish", "rkv.fish")] {
        let kept = std::fs::read_to_string(repository("completions").join(file)).unwrap();
        Sandbox::new().rkv(&["completions", shell]).assert().success().stdout(kept);
    }
}

fn with_awkward_keys() -> Sandbox {
    let sandbox = Sandbox::new();
    let set = |(at, name): (usize, &&str)| format!("set {} found-{at}.\n", quoted(name.as_bytes()));
    sandbox.script(&[], AWKWARD.iter().enumerate().map(set).collect::<String>()).success();
    sandbox
}

#[test]
fn bash_reads_back_what_it_is_offered() {
    let sandbox = with_awkward_keys();
    for (at, name) in AWKWARD.iter().enumerate() {
        let script = format!(
            r#"eval "$(rkv completions bash)"; file=db.redb
            for quote in '' \' \"; do
              COMP_LINE='rkv get "$file" '"$quote"{start}; COMP_POINT=${{#COMP_LINE}}
              _rkv rkv {start}
              eval "rkv get db.redb $quote${{COMPREPLY[0]}}"
            done"#,
            start = &name[..1]
        );
        sandbox.shell(&script).success().stdout(format!("found-{at}.\n").repeat(3));
    }
    assert_eq!(sandbox.files(), [DB]);
}

/// Presses Tab in a shell whose prompt is `ready>`.
fn completes_on_a_terminal(start_up_file: &str, start_up: &str, shell: &str) {
    let sandbox = with_awkward_keys();
    let many: String = (0..300).map(|n| format!("set many:{n} many-{n}.\n")).collect();
    let more =
        "hset user:1 'full name' Li-Na\nset 'pair one' 1\nset 'pair$two' second.\nset '~root' tilde.\n";
    sandbox.script(&[], many + more).success();
    std::fs::write(sandbox.path(start_up_file), start_up).unwrap();
    let terminal = Terminal::open(&sandbox, 120, shell);
    terminal.wait_at("ready>");
    let enter = |keys: &str, expected: &str| {
        terminal.press(&format!("{keys}\r"));
        terminal.wait_for(expected);
        terminal.wait_at("ready>");
        terminal.clear("ready>");
    };
    for (at, name) in AWKWARD.iter().enumerate() {
        for quote in ["", "'", "\""] {
            enter(&format!("rkv get db.redb {quote}{}\t", &name[..1]), &format!("found-{at}."));
        }
    }
    enter("rkv get db.redb a:b\t", "found-0.");
    enter("rkv get $file b\\ w\t", "found-1.");
    enter("rkv get ~/db.redb j用\t", "found-9.");
    enter("rkv get db.redb pair\\$\t", "second.");
    enter("rkv get db.redb '~r\t", "tilde.");
    enter("rkv hgeta\t--js\tdb.r\tu\t", r#"{"full name":"Li-Na"}"#);
    enter("true | rkv hget db.redb user:1 \t", "Li-Na");
    enter("rkv get db.redb m\t299", "many-299.");
    enter("rkv set db.redb k v keep\t", "OK");
    enter("kv --js\thgeta\tu\t", r#"{"full name":"Li-Na"}"#);
    enter("kv get b\t", "found-1.");
    assert!(!sandbox.path("ran").exists());
}

const BASH: &str =
    r#"PS1='ready> '; file=db.redb; alias kv='rkv -f ~/db.redb'; eval "$(rkv completions bash)""#;

#[test]
#[ignore = "needs tmux: run .ci/run"]
fn bash_completes() {
    completes_on_a_terminal("rc", BASH, "bash --noprofile --rcfile rc");
}

#[test]
#[ignore = "needs zsh and tmux: run .ci/run"]
fn zsh_completes() {
    let start_up =
        "PS1='ready> '; file=db.redb; bindkey -e; mkdir functions; rkv completions zsh >functions/_rkv
        fpath=(~/functions $fpath); autoload -U compinit; compinit -u -D; alias kv='rkv -f ~/db.redb'";
    completes_on_a_terminal(".zshrc", start_up, "zsh -d");
}

#[test]
#[ignore = "needs fish and tmux: run .ci/run"]
fn fish_completes() {
    let start_up = "function fish_prompt; echo 'ready> '; end; set -g fish_autosuggestion_enabled 0
        set file db.redb; alias kv='rkv -f ~/db.redb'; rkv completions fish | source";
    completes_on_a_terminal("rc.fish", start_up, "fish --no-config --private -C 'source rc.fish'");
}
