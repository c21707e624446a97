//! rkv's own commands: the list of them, and which module runs each.

mod backup;
mod check;
mod compact;
mod each;
mod export;
mod import;
mod jobs;
mod ls;
mod purge;
mod script;
mod tree;

use std::ffi::OsString;
use std::io::Write;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use super::one_shot::OneShotOptions;
use super::options::Options;
use super::{Status, help, hints, output};
use crate::error::{Error, Result};

/// Redis's data types and commands on one transactional file, with no server.
#[derive(Debug, Parser)]
#[command(name = "rkv", version, arg_required_else_help = true, disable_help_subcommand = true)]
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
    Each(each::Args),
    Shell(super::shell::Args),
    Ls(ls::Args),
    Tree(tree::Args),
    Purge(purge::Args),
    Export(export::Args),
    Import(import::Args),
    Backup(backup::Args),
    Check(check::Args),
    Compact(compact::Args),
    #[command(flatten)]
    Jobs(jobs::Job),
    Help(help::Args),
    Completions(super::completion::Args),
    #[command(name = "__complete", hide = true)]
    Complete(super::completion::Query),
    #[command(external_subcommand)]
    Other(Vec<OsString>),
}

pub fn run(argv: &[OsString]) -> Result<Status> {
    let Cli { one_shot, options, command } = match Cli::try_parse_from(argv) {
        Ok(cli) => cli,
        Err(error) => return not_run(&error, argv),
    };
    match command {
        Own::Other(words) => hints::not_a_command(argv, &words),
        _ if one_shot.is_used() => Err(Error::usage("-x, -X and --test are for a single Redis command")),
        Own::Script(args) => args.run(&options, argv),
        Own::Each(args) => args.run(&options),
        Own::Shell(args) => args.run(options),
        Own::Ls(args) => args.run(&options),
        Own::Tree(args) => args.run(&options),
        Own::Purge(args) => args.run(&options),
        Own::Export(args) => args.run(&options),
        Own::Import(args) => args.run(&options),
        Own::Backup(args) => args.run(&options),
        Own::Check(args) => args.run(&options),
        Own::Compact(args) => args.run(&options),
        Own::Jobs(job) => job.run(&options),
        Own::Help(args) => args.run(),
        Own::Completions(args) => args.run(),
        Own::Complete(query) => query.run(),
    }
}

/// Runs `ls` or `tree` for the shell. Its options apply, unless the line has some of its own.
pub fn browse(words: Vec<OsString>, shell_options: &Options) -> Result<Status> {
    let argv = [vec!["rkv".into()], words].concat();
    let Cli { mut options, command, .. } = match Cli::try_parse_from(&argv) {
        Ok(cli) => cli,
        Err(error) => return not_run(&error, &argv),
    };
    options.db = options.db.or(shell_options.db);
    options.timeout = options.timeout.or(shell_options.timeout);
    let has_format = options.format()? != output::Format::default_for_stdout();
    let options = if has_format || options.db != shell_options.db { &options } else { shell_options };
    match command {
        Own::Ls(args) => args.run(options),
        Own::Tree(args) => args.run(options),
        _ => Err(Error::usage("only ls and tree run inside the shell")),
    }
}

/// Answers a line that clap gave back, with the manual's pages in place of clap's help.
fn not_run(error: &clap::Error, argv: &[OsString]) -> Result<Status> {
    match error.kind() {
        ErrorKind::DisplayHelp => {
            let own = help::own_commands();
            match argv.iter().skip(1).find(|word| own.iter().any(|command| *word == command.get_name())) {
                Some(name) => help::help(Some(name.as_encoded_bytes())),
                None => {
                    output::print_text(&help::overview(output::screen::is_styled())).map(|()| Status::DONE)
                }
            }
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let _ = std::io::stderr().write_all(help::overview(false).as_bytes());
            Ok(Status::FAILED)
        }
        _ => Ok(clap_exit(error)),
    }
}

/// Prints clap's version or complaint.
pub fn clap_exit(error: &clap::Error) -> Status {
    let _ = error.print();
    if error.use_stderr() { Status::FAILED } else { Status::DONE }
}

pub fn help_on(name: &str) -> Result<Status> {
    help::help(Some(name.as_bytes()))
}
