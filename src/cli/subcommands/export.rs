//! `rkv export`.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, IsTerminal};

use crate::cli::options::Options;
use crate::cli::output::{Format as Shown, Stdout, report_omissions};
use crate::cli::status::Status;
use crate::codec::{Omissions, each_block};
use crate::error::{Error, Result};
use crate::remote::is_server;
use crate::spill::spool::Spool;
use crate::store::Reader;
use crate::text::quote::is_control;
use crate::transfer::{Export, Format, Selection, in_scratch, server};

/// Write everything out as JSON Lines, or as an RDB file
///
/// Prints one snapshot of all databases, or of the one that -n names: sorted, and with nothing
/// lost. `rkv import` reads it back.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  rkv export db.redb > db.jsonl\n  rkv export db.redb --rdb > dump.rdb")]
pub struct Args {
    /// Only the keys that match this glob pattern
    #[arg(long = "match", value_name = "PATTERN", allow_hyphen_values = true)]
    pattern: Option<OsString>,
    /// Write an RDB file, which Redis can start from
    #[arg(long)]
    rdb: bool,
    /// List what the output cannot hold and go on, instead of failing
    #[arg(long)]
    skip_unsupported: bool,
    /// List the damaged keys of a file and write all the others
    #[arg(long)]
    salvage: bool,
    /// The database, or a server's URL
    file: OsString,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        if !matches!(
            options.format()?,
            Shown::Lines | Shown::Terminal | Shown::Raw | Shown::Json | Shown::Quiet
        ) {
            return Err(Error::usage(
                "export writes JSON Lines or, with --rdb, an RDB file, and no other format",
            ));
        }
        let is_terminal = std::io::stdout().is_terminal();
        if self.rdb && is_terminal {
            return Err(Error::usage("an RDB file is binary: redirect it, as in `--rdb > dump.rdb`"));
        }
        let mut omissions = Omissions::new(self.skip_unsupported);
        let output = self.spool(options, &mut omissions)?;
        report_omissions(&omissions)?;
        let mut stdout = Stdout::default();
        match is_terminal {
            true => show(&output, &mut stdout)?,
            false => each_block(&output, |block| stdout.put(block))?,
        }
        stdout.flush().map(|()| Status::DONE)
    }

    /// The whole output, so that the snapshot is over before a slow reader can hold it open.
    fn spool(&self, options: &Options, omissions: &mut Omissions) -> Result<Spool> {
        let selection =
            Selection { db: options.db, pattern: self.pattern.as_ref().map(|glob| glob.as_encoded_bytes()) };
        let format = if self.rdb { Format::Rdb } else { Format::JsonLines };
        let export = Export { format, selection, salvage: self.salvage };
        if !is_server(&self.file) {
            let database = options.database(&self.file);
            let write = |db: &mut Reader| export.write(db, omissions);
            return if self.salvage { database.read_damaged(write) } else { database.read_existing(write) };
        }
        if self.salvage {
            return Err(Error::usage("--salvage is for a file, not a server"));
        }
        let mut target = options.target(&self.file)?;
        let selection = Selection { db: options.only_database(&*target), ..selection };
        // A URL that is copied from a program's settings often names a database unnoticed.
        if let (None, Some(db)) = (options.db, selection.db)
            && server::has_keys_outside(&mut *target, db)?
        {
            omissions
                .note(format_args!("the URL names database {db}, so the others' keys are not exported"))?;
        }
        in_scratch(|db| {
            server::download(&mut *target, selection, db, omissions)?;
            export.write(db, omissions)
        })
    }
}

/// JSON leaves some characters as they are that a terminal would act on. They get escapes too.
fn show(lines: &Spool, stdout: &mut Stdout) -> Result {
    for line in BufReader::new(lines.reader()).lines() {
        for character in line.map_err(Error::unusable)?.chars() {
            match is_control(character) {
                true => stdout.put(format!("\\u{:04x}", u32::from(character)))?,
                false => stdout.put(character.encode_utf8(&mut [0; 4]))?,
            }
        }
        stdout.put("\n")?;
    }
    Ok(())
}
