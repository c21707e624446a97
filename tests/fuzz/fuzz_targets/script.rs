//! The reader of lines and RESP finds the same commands however its input is cut up.

#![no_main]

use std::io::Read;

use rkv::cli::input::read_commands;

fn commands(input: impl Read) -> (Vec<String>, bool) {
    let mut found = Vec::new();
    let ended = read_commands(input, 0, None, |lines| {
        found.extend(
            lines.map(|line| format!("{:?}", line.command().map(|command| (command.name, line.args())))),
        );
        Ok(())
    });
    (found, ended.is_ok())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, rest) = input.split_at(input.len() / 2);
    assert_eq!(commands(input), commands(first.chain(rest)));
});
