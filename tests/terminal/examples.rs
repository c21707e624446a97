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
    for args in [&["--help"][..], &["help", "options"], &["help", "scripts"], &["help", "hash"]] {
        let sandbox = Sandbox::new();
        let example = example_in(&sandbox, args);
        assert!(example.contains("rkv "), "{args:?}");
        runs_cleanly(&sandbox, &example);
    }
}
