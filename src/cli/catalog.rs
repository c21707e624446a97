//! What the command line accepts, as data for help, completion and the shell.
//!
//! Those are subcommands themselves, so they are handed the list rather than importing it.

use std::ffi::OsStr;

pub const USAGE: &str = "rkv [OPTIONS] COMMAND FILE [ARG...]";

pub struct Catalog {
    /// The definition of `rkv`: its options and its subcommands.
    pub root: clap::Command,
    pub sections: Vec<Section>,
}

/// Subcommands that help lists together.
pub struct Section {
    pub title: &'static str,
    /// Each has its own options only, not those that all commands share.
    pub subcommands: Vec<clap::Command>,
}

impl Section {
    /// The section of the subcommands that `S` lists, without the hidden ones.
    pub fn of<S: clap::Subcommand>(title: &'static str) -> Self {
        let mut parent = S::augment_subcommands(clap::Command::new("rkv"));
        // A subcommand gets its summary and options only when it is built.
        parent = parent.disable_help_flag(true).disable_help_subcommand(true);
        parent.build();
        let shown = parent.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
        Self { title, subcommands: shown.cloned().collect() }
    }
}

impl Catalog {
    pub fn subcommands(&self) -> impl Iterator<Item = &clap::Command> {
        self.sections.iter().flat_map(|section| &section.subcommands)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.subcommands().map(clap::Command::get_name)
    }

    /// The subcommand of this name, in any letter case.
    pub fn find(&self, name: &OsStr) -> Option<&clap::Command> {
        self.subcommands().find(|subcommand| name.eq_ignore_ascii_case(subcommand.get_name()))
    }
}

/// A subcommand's summary.
pub fn summary(subcommand: &clap::Command) -> String {
    subcommand.get_about().map(ToString::to_string).unwrap_or_default()
}

/// What help calls an argument's value, such as FILE.
pub fn value_name(arg: &clap::Arg) -> String {
    match arg.get_value_names() {
        Some([name, ..]) => name.to_string(),
        _ => arg.get_id().as_str().to_uppercase(),
    }
}
