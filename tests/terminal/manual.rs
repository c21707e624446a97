use std::path::{Path, PathBuf};

use predicates::str::contains;
use rkv::cli::catalog;
use rkv::cli::help::{generated_files, subjects};

use crate::support::{RKV, Sandbox, stdout};

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn printed(args: &[&str]) -> String {
    stdout(&Sandbox::new().rkv(args).assert().success())
}

/// With RKV_REGENERATE set, it writes the files first.
#[test]
fn generated_files_are_fresh() {
    let files = generated_files(&catalog());
    if std::env::var_os("RKV_REGENERATE").is_some() {
        files.iter().for_each(|(path, text)| std::fs::write(repository(path), text).unwrap());
    }
    let advice = "run RKV_REGENERATE=1 cargo test --test terminal generated";
    for (path, text) in &files {
        assert!(
            std::fs::read_to_string(repository(path)).is_ok_and(|kept| kept == *text),
            "{path} is stale: {advice}"
        );
    }
    for page in std::fs::read_dir(repository("man")).unwrap() {
        let page = page.unwrap().path();
        assert!(files.iter().any(|(path, _)| repository(path) == page), "{} has no source", page.display());
    }
}

#[test]
#[ignore = "needs mandoc: run .ci/run"]
fn man_pages_are_clean() {
    let sandbox = Sandbox::new();
    for (path, text) in generated_files(&catalog()) {
        if let Some(name) = path.strip_prefix("man/") {
            std::fs::write(sandbox.path(name), text).unwrap();
        }
    }
    sandbox.shell("mandoc -Tlint -Wwarning *.1").success().stdout("");
    let page = stdout(&sandbox.shell(r"mandoc -Tascii rkv.1 | sed $'s/.\b//g'").success());
    for part in ["OPTIONS", "EXIT STATUS", "OUTPUT", "SCRIPTS", "rkv purge", "--dry-run", r#""\xF0\n""#] {
        assert!(page.contains(part), "rkv.1 lacks {part}");
    }
}

#[test]
fn the_overview_fits_two_screens() {
    let overview = printed(&["--help"]);
    assert!(overview.lines().count() <= 70, "{overview}");
    assert!(overview.lines().all(|line| line.chars().count() <= 80), "{overview}");
    assert_eq!(printed(&["-h"]), overview);
    Sandbox::new().rkv(&[""; 0]).assert().code(2).stdout("").stderr(overview);
}

#[test]
fn a_command_has_syntax_meaning_cost_and_example() {
    let page = printed(&["help", "hset"]);
    let summary = &rkv::commands::find(b"hset").unwrap().summary[..20];
    for part in ["rkv hset FILE key field value", summary, "Cost: O(", "rkv hset db.redb "] {
        assert!(page.contains(part), "{page}");
    }
    for args in [["hset", "--help"], ["HSet", "-h"], ["--help", "hset"], ["HELP", "HSET"]] {
        assert_eq!(printed(&args), page);
    }
    assert_eq!(printed(&["help", "zrevrangebyrank"]), printed(&["help", "zrevrange"]));
    assert_eq!(printed(&["help", "PURGE"]), printed(&["purge", "--help"]));
}

#[test]
fn a_group_is_reached_past_a_command_of_its_name() {
    assert!(printed(&["help", "set"]).contains("rkv help @set"));
    for name in ["@set", "Sets"] {
        assert!(printed(&["help", name]).contains("rkv sadd FILE"));
    }
    assert_eq!(printed(&["help", "zset"]), printed(&["help", "sorted-set"]));
}

#[test]
fn the_index_names_everything_and_each_has_a_page() {
    let (index, catalog) = (printed(&["help"]), catalog());
    let others = catalog.names().chain(subjects().map(|(name, _)| name as &str));
    for name in others {
        assert!(printed(&["help", name]).lines().count() > 2, "{name}");
        assert!(index.split_whitespace().any(|word| word == name), "{name}");
    }
    for command in rkv::commands::all() {
        assert!(index.split_whitespace().any(|word| word == command.name), "{}", command.name);
        assert!(![command.summary, command.cost, command.example].contains(&""), "{}", command.name);
    }
}

#[test]
fn an_unknown_topic_gets_a_pointer() {
    for (name, hint) in
        [("hgetal", "'hgetall'"), ("purg", "'purge'"), ("eval", "rkv script"), ("qqqqq", "rkv help")]
    {
        Sandbox::new().rkv(&["help", name]).assert().code(2).stderr(contains(hint));
    }
}

#[test]
#[ignore = "needs tar and gzip: run .ci/run"]
fn the_release_archive_unpacks_into_a_prefix() {
    let sandbox = Sandbox::new();
    let mut script =
        assert_cmd::Command::from_std(sandbox.program(repository(".ci/release-archive").to_str().unwrap()));
    let archive = stdout(&script.arg("dist").env("RKV_BINARY", RKV).assert().success());
    let unpack = format!("tar -xzf '{}' --strip-components=1 && bin/rkv ping db.redb", archive.trim_end());
    sandbox.shell(&unpack).success().stdout("PONG\n");
    for file in [
        "man/man1/rkv.1",
        "man/man1/rkv-hash.1",
        "bash-completion/completions/rkv.bash",
        "zsh/site-functions/_rkv",
        "fish/vendor_completions.d/rkv.fish",
        "doc/rkv/docs/commands.md",
    ] {
        assert!(sandbox.path("share").join(file).is_file(), "{file}");
    }
}
