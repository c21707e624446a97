//! rkv's own commands that work on a database, in the sections that help lists them in.
//!
//! A subcommand is a module with a clap `Args`, which has `run(self, &Options)`. Its doc comment is
//! its help, and its positional argument called `file` is the one that `-f` fills. To add one,
//! declare its module and name it in a section below.

/// Declares a section: an enum of subcommands for clap, whose `run` runs the one that was chosen.
/// It stands above the modules so that `jobs` can use it too.
macro_rules! section {
    ($section:ident { $($(#[$setting:meta])* $name:ident($args:ty),)* }) => {
        #[derive(Debug, clap::Subcommand)]
        // Defining every subcommand's options would take a third of a quick one's time.
        #[command(defer = true)]
        pub enum $section {
            $($(#[$setting])* $name($args),)*
        }

        impl $section {
            pub fn run(self, options: &Options) -> Result<Status> {
                match self {
                    $(Self::$name(args) => args.run(options),)*
                }
            }
        }
    };
}

mod backup;
mod check;
mod compact;
mod each;
mod export;
mod follow;
mod grep;
mod import;
mod jobs;
mod ls;
mod purge;
mod script;
mod tree;

use self::jobs::Job;
use super::catalog::Section;
use super::options::Options;
use super::status::Status;
use crate::error::Result;

section!(Change {
    Script(script::Args),
    Each(each::Args),
    Update(jobs::update::Args),
    Edit(jobs::edit::Args),
    Purge(purge::Args),
});

section!(Browse {
    Ls(ls::Args),
    Tree(tree::Args),
    Grep(grep::Args),
    Follow(follow::Args),
});

section!(Upkeep {
    Export(export::Args),
    Import(import::Args),
    Backup(backup::Args),
    Check(check::Args),
    Compact(compact::Args),
});

section!(Subcommand {
    #[command(flatten)]
    Change(Change),
    #[command(flatten)]
    Browse(Browse),
    #[command(flatten)]
    Job(Job),
    #[command(flatten)]
    Upkeep(Upkeep),
});

pub fn sections() -> Vec<Section> {
    vec![
        Section::of::<Change>("Change data"),
        Section::of::<Browse>("Look at data"),
        Section::of::<Job>("Run jobs"),
        Section::of::<Upkeep>("Move data and keep the file"),
    ]
}
