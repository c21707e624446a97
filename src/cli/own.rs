//! rkv's own commands: the list of them, and which module runs each.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use super::one_shot::OneShotOptions;
use super::options::Options;
use super::{Status, output, script, slips};
use crate::error::{Error, Result};

/// Redis's data types and commands on one transactional file, with no server.
#[derive(Debug, Parser)]
#[command(name = "rkv", version, arg_required_else_help = true)]
#[command(override_usage = "rkv [OPTIONS] COMMAND FILE [ARG...]")]
pub struct Cli {
    #[command(flatten)]
    one_shot: OneShotOptions,
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Own,
}

#[derive(Debug, Subcommand)]
enum Own {
    Script(script::Args),
    Each(super::each::Args),
    Shell(super::shell::Args),
    Ls(super::ls::Args),
    Tree(super::tree::Args),
    Purge(super::purge::Args),
    Export(super::export::Args),
    Import(super::import::Args),
    Backup(super::backup::Args),
    Check(super::check::Args),
    Compact(super::compact::Args),
    Lock(super::lock::Args),
    Cache(super::cache::Args),
    Work(super::work::Args),
    Limit(super::limit::Args),
    Completions(super::completions::Args),
    #[command(external_subcommand)]
    Other(Vec<OsString>),
}

pub fn run(argv: &[OsString]) -> Result<Status> {
    let Cli { one_shot, options, command } = match Cli::try_parse_from(argv) {
        Ok(cli) => cli,
        Err(error) => return Ok(clap_exit(&error)),
    };
    match command {
        Own::Other(words) => slips::not_a_command(argv, &words),
        _ if one_shot.is_used() => Err(Error::usage("-x, -X and --test are for a single Redis command")),
        Own::Script(args) => args.run(&options, argv),
        Own::Each(args) => args.run(&options),
        Own::Shell(args) => args.run(&options),
        Own::Ls(args) => args.run(&options),
        Own::Tree(args) => args.run(&options),
        Own::Purge(args) => args.run(&options),
        Own::Export(args) => args.run(&options),
        Own::Import(args) => args.run(&options),
        Own::Backup(args) => args.run(&options),
        Own::Check(args) => args.run(&options),
        Own::Compact(args) => args.run(&options),
        Own::Lock(args) => args.run(&options),
        Own::Cache(args) => args.run(&options),
        Own::Work(args) => args.run(&options),
        Own::Limit(args) => args.run(&options),
        Own::Completions(args) => args.run(&options),
    }
}

/// Prints clap's help, version or complaint.
pub fn clap_exit(error: &clap::Error) -> Status {
    let _ = error.print();
    if error.use_stderr() { Status::FAILED } else { Status::DONE }
}

pub fn help_on(name: &str) -> Result<Status> {
    let command = crate::commands::find(name.as_bytes()).ok_or_else(|| Error::usage("no such command"))?;
    output::print_text(&format!("{}\n\n{}\n", slips::usage(command), command.summary))?;
    Ok(Status::DONE)
}
