//! Options and positional arguments, as help lists them.

use crate::cli::catalog::{Catalog, value_name};
use crate::cli::options::spellings;

/// The options that go with a Redis command.
pub fn root_options(catalog: &Catalog) -> Vec<(String, String)> {
    catalog.root.get_arguments().map(described).collect()
}

/// How an option or a positional argument is written, and what it means.
pub fn described(arg: &clap::Arg) -> (String, String) {
    let takes_value = arg.get_action().takes_values();
    let mut term = spellings(arg).join(", ");
    let mut meaning = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    if takes_value {
        term = format!("{term} {}", value_name(arg)).trim_start().to_owned();
        let choices: Vec<_> =
            arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        if !choices.is_empty() {
            meaning += &format!(": {}", choices.join(", "));
        }
        if let [default] = arg.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    (term, meaning)
}
