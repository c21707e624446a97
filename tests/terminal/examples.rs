//! Runs every example as help shows it.

use crate::support::{Sandbox, stdout};

/// The lines under each "Example:" of a help page.
fn example_in(sandbox: &Sandbox, args: &[&str]) -> String {
    let page = stdout(&sandbox.rkv(args).assert().success());
    let mut examples = String::new();
    let mut is_example = false;
    for line in page.lines() {
        is_example = line.starts_with("Example") || is_example && line.starts_with("  ");
        if is_example && line.starts_with("  ") {
            examples += &format!("{line}\n");
        }
    }
    examples
}

/// Exit status 1 is an answer, such as nil. Anything worse, or any message, is a failure.
fn runs_cleanly(sandbox: &Sandbox, example: &str) {
    let mut bash = assert_cmd::Command::from_std(sandbox.program("bash"));
    let script = format!("set -o pipefail; trap '(($? == 1)) || exit 9' ERR\n{example}\nexit 0");
    let ran = bash.args(["-c", &script]).write_stdin("").timeout(std::time::Duration::from_secs(60)).assert();
    ran.append_context("example", example.to_owned()).success().stderr("");
}

#[test]
fn every_redis_command_has_an_example_that_runs() {
    let commands: Vec<_> = rkv::commands::all().map(|command| command.name).collect();
    std::thread::scope(|scope| {
        for names in commands.chunks(60) {
            scope.spawn(move || {
                for name in names {
                    let sandbox = Sandbox::new();
                    let example = example_in(&sandbox, &["help", name]);
                    assert!(example.to_lowercase().contains(name), "{name}: {example}");
                    runs_cleanly(&sandbox, &example);
                }
            });
        }
    });
}

#[test]
fn the_general_examples_run() {
    let topics =
        ["basics", "options", "output", "scripts", "records", "hash"].map(|topic| vec!["help", topic]);
    for args in topics.iter().chain([&vec!["--help"]]) {
        let sandbox = Sandbox::new();
        let example = example_in(&sandbox, args);
        assert!(example.contains("rkv "), "{args:?}");
        runs_cleanly(&sandbox, &example);
    }
}

/// The programs that examples may really run. Any other that one names is a stand-in that succeeds.
const REAL_PROGRAMS: &[&str] = &["bash", "cat", "date", "find", "rkv", "sh", "sleep", "wc"];

#[test]
fn every_own_command_has_an_example_that_runs() {
    let mut lacking = Vec::new();
    for command in rkv::cli::catalog().subcommands() {
        let sandbox = Sandbox::new();
        let example = example_in(&sandbox, &["help", command.get_name()]);
        if !example.contains(&format!("rkv {}", command.get_name())) {
            lacking.push(command.get_name().to_owned());
            continue;
        }
        let fixtures = r"rkv set db.redb user:1:name Li; rkv set old.redb old 1; rkv export old.redb >db.jsonl
            printf 'id,name\n7,Ana\n' >users.csv; mkdir bin appendonlydir
            rkv set a.redb user:2 Bo; rkv export a.redb --rdb >dump.rdb
            rkv set b.redb base 1; rkv export b.redb --rdb >appendonlydir/base.rdb
            echo 'file base.rdb seq 1 type b' >appendonlydir/appendonly.aof.manifest";
        sandbox.shell(fixtures).success();
        for program in REAL_PROGRAMS {
            sandbox.shell(&format!(r#"ln -s "$(type -P {program})" bin/"#)).success();
        }
        let words: Vec<&str> = example.split_whitespace().collect();
        for pair in words.windows(2).filter(|pair| ["--", "&&", "|"].contains(&pair[0])) {
            let path =
                if pair[1].starts_with("./") { pair[1].to_owned() } else { format!("bin/{}", pair[1]) };
            sandbox
                .shell(&format!("[ -e '{path}' ] || {{ echo '#!/bin/sh' >'{path}'; chmod +x '{path}'; }}"))
                .success();
        }
        // A second file plays the server, and a worker must not wait for more work.
        let urls = words.iter().filter(|word| word.starts_with("redis") && word.contains("://"));
        let example = urls.fold(example.clone(), |example, url| example.replace(url, "server.redb"));
        let example = example.replace(" --drain", "").replace("rkv work ", "rkv work --drain ");
        runs_cleanly(&sandbox, &format!("PATH=$PWD/bin\n{example}"));
    }
    assert!(lacking.is_empty(), "no example in the after_help of {lacking:?}");
}
