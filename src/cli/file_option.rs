//! `-f FILE`, which stands for the FILE argument of any command.
//!
//! FILE is put where it would have been typed, so no subcommand needs to know of the option.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::catalog::value_name;
use super::options::{is_option, option_with_value};

#[derive(Debug, Default, clap::Args)]
pub struct FileOption {
    /// Use this FILE, and leave it out after COMMAND
    #[arg(short = 'f', value_name = "FILE", overrides_with = "default_file", allow_hyphen_values = true)]
    pub default_file: Option<OsString>,
}

/// A file's name in a form that cannot pass for an option.
pub fn undashed(file: &OsStr) -> OsString {
    if file.as_encoded_bytes().starts_with(b"-") { Path::new(".").join(file).into() } else { file.into() }
}

/// The argument of a subcommand that is its database.
pub fn file_argument(subcommand: &clap::Command) -> Option<&clap::Arg> {
    subcommand.get_positionals().find(|arg| value_name(arg) == "FILE")
}

/// Where FILE belongs among `words`, which start with a subcommand of `parent`. `None` if that
/// takes no FILE. `parent` must have been built, so that its subcommands have its options.
pub fn place_of_file(parent: &clap::Command, words: &[impl AsRef<OsStr>]) -> Option<usize> {
    let subcommand = parent.find_subcommand(words.first()?)?;
    let mut end_of_options = 1;
    while let Some(word) = words.get(end_of_options).map(AsRef::as_ref).filter(|word| is_option(word)) {
        end_of_options += if matches!(option_with_value(subcommand, word), Some((_, None))) { 2 } else { 1 };
    }
    // An option that lacks its value must not take FILE for it.
    let rest = words.get(end_of_options..);
    match file_argument(subcommand) {
        // Such a FILE ends the options, so it goes after them.
        Some(file) if file.is_trailing_var_arg_set() => rest.map(|_| end_of_options),
        Some(_) => Some(1),
        None => place_of_file(subcommand, rest?).map(|at| end_of_options + at),
    }
}
