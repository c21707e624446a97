//! The whole command line, as clap reads it.

use std::ffi::{OsStr, OsString};

use clap::{CommandFactory, Parser};

use super::catalog::{Catalog, Section, USAGE};
use super::file_option::FileOption;
use super::one_shot::OneShotOptions;
use super::options::Options;
use super::subcommands::{self, Subcommand};
use super::{completion, help, shell};

/// The options that may stand before any command.
#[derive(Debug, Default, clap::Args)]
pub struct Leading {
    #[command(flatten)]
    pub file: FileOption,
    #[command(flatten)]
    pub one_shot: OneShotOptions,
    #[command(flatten)]
    pub options: Options,
}

/// Options, and then words that are not looked into. This is all that a Redis command needs, and
/// is much quicker to set up than [`Cli`].
#[derive(Debug, Parser)]
#[command(name = "rkv", disable_help_flag = true, override_usage = USAGE)]
pub struct OptionsThenWords {
    #[command(flatten)]
    pub leading: Leading,
    #[arg(short, long)]
    pub help: bool,
    #[arg(trailing_var_arg = true, value_name = "ARG")]
    pub words: Vec<OsString>,
}

#[derive(Debug, Parser)]
#[command(name = "rkv", version, arg_required_else_help = true, disable_help_subcommand = true)]
#[command(override_usage = USAGE)]
pub struct Cli {
    #[command(flatten)]
    pub leading: Leading,
    #[command(subcommand)]
    pub chosen: Chosen,
}

#[derive(Debug, clap::Subcommand)]
pub enum Chosen {
    #[command(flatten)]
    Subcommand(Subcommand),
    #[command(flatten)]
    Guide(Guide),
    #[command(external_subcommand)]
    Unknown(Vec<OsString>),
}

/// The subcommands that tell of the others, and so need the [`Catalog`].
#[derive(Debug, clap::Subcommand)]
pub enum Guide {
    Shell(shell::Args),
    Help(help::Args),
    Completions(completion::Args),
    #[command(name = "__complete", hide = true)]
    Complete(completion::Query),
}

/// The definition of `rkv` with no subcommand but this one, if there is such a one. clap copies the
/// shared options into every subcommand that it is given, which is a quarter of a quick one's time.
pub fn root_for(name: &OsStr) -> clap::Command {
    let all = <Chosen as clap::Subcommand>::augment_subcommands(clap::Command::new("rkv"));
    let Some(only) = all.find_subcommand(name) else { return Cli::command() };
    // These two settings are those of `Cli` that decide how a line is read.
    let root = clap::Command::new("rkv").disable_help_subcommand(true).allow_external_subcommands(true);
    <Leading as clap::Args>::augment_args(root).subcommand(only.clone())
}

/// `root`, in which each subcommand has its own options and the shared ones.
pub fn built(mut root: clap::Command) -> clap::Command {
    root.build();
    root
}

pub fn catalog() -> Catalog {
    let mut sections = subcommands::sections();
    sections.push(Section::of::<Guide>("At the terminal"));
    Catalog { root: built(Cli::command()), sections }
}
