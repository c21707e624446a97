//! Tells a person when a command has created its file.
//!
//! With FILE forgotten, `rkv rpush jobs a b c` is a sound command that makes a database called `jobs`.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::path::Path;

use super::output::report;
use crate::remote::is_server;

/// Runs `work`, then says so if `file` has come into being. The file is looked at only when stderr
/// is a terminal.
pub fn noticing<T>(file: &OsStr, work: impl FnOnce() -> T) -> T {
    let was_absent = std::io::stderr().is_terminal() && !is_server(file) && !Path::new(file).exists();
    let result = work();
    if was_absent && Path::new(file).exists() {
        report(format_args!("created the database file '{}'", file.display()));
    }
    result
}
