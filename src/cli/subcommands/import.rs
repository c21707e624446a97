//! `rkv import`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};

use crate::cli::input::{Stdin, decoded};
use crate::cli::options::Options;
use crate::cli::output::{report, report_omissions};
use crate::cli::status::Status;
use crate::codec::{Omissions, Sink, jsonl, rdb};
use crate::error::{Error, Result};
use crate::remote::is_server;
use crate::spill::spool::Spool;
use crate::store::{Intent, Writer};
use crate::sys::progress_bar::ProgressBar;
use crate::transfer::{Format, Loader, Loading, Tally, in_scratch, server};

const BUFFER_BYTES: usize = 64 << 10;

/// Read an export or an RDB file, as one transaction
///
/// Each key goes to the database that it came from, or to the one that -n names. Bad or cut-off
/// input stores nothing, and neither does input with a key that exists already.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  rkv import db.redb db.jsonl\n  rkv export db.redb | rkv import redis://localhost"
)]
pub struct Args {
    /// Overwrite keys that exist
    #[arg(long)]
    replace: bool,
    /// List what the database cannot hold and go on, instead of failing
    #[arg(long)]
    skip_unsupported: bool,
    /// The database, or a server's URL
    file: OsString,
    /// What `rkv export` wrote, or an RDB file [default: stdin]
    source: Option<PathBuf>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut omissions = Omissions::new(self.skip_unsupported);
        let Tally { stored, expired } =
            self.import(options, &mut omissions).map_err(|error| match error {
                Error::Usage(why) => Error::Usage(why + "\nnothing was stored"),
                other => other,
            })?;
        // The keys are stored, so the exit status must say so even if the list cannot be shown.
        report_omissions(&omissions).unwrap_or_else(report);
        if !options.quiet && io::stderr().is_terminal() {
            let left_out = if expired > 0 {
                format!(", and left out {expired} that had expired")
            } else {
                String::new()
            };
            report(format_args!("imported {stored} key{}{left_out}", if stored == 1 { "" } else { "s" }));
        }
        Ok(Status::DONE)
    }

    fn import(&self, options: &Options, omissions: &mut Omissions) -> Result<Tally> {
        let mut target = options.target(&self.file)?;
        let loading = Loading { replace: self.replace, into: options.only_database(&*target) };
        let source = Source::open(self.source.as_deref().filter(|path| path.as_os_str() != "-"))?;
        if !is_server(&self.file) {
            let load = |db: &mut Writer| source.load(db, loading, omissions);
            return Ok(options.database(&self.file).transact(Intent::Write, load)?.value);
        }
        in_scratch(|db| {
            let tally = source.load(db, loading, omissions)?;
            Ok(Tally { stored: server::upload(db, &mut *target, self.replace, omissions)?, ..tally })
        })
    }
}

/// All of the input, where reading it never waits for another process.
struct Source {
    /// What starts a message about it.
    label: String,
    format: Format,
    len: u64,
    bytes: Bytes,
}

enum Bytes {
    File(File),
    Spool(Spool),
}

impl Source {
    fn open(path: Option<&Path>) -> Result<Self> {
        if path.is_some_and(|path| is_server(path.as_os_str())) {
            return Err(Error::usage(
                "SOURCE must be a file; for a server, use `rkv export URL | rkv import FILE`",
            ));
        }
        let label = path.map_or(String::new(), |path| format!("{}: ", path.display()));
        let opened = match path.map(File::open) {
            None => Self::spool(Stdin::new("an export or an RDB file")),
            Some(file) => file.map_err(Error::usage).and_then(|mut file| match file.metadata() {
                Ok(about) if about.is_file() => Ok((sniff(&mut file)?.0, about.len(), Bytes::File(file))),
                _ => Self::spool(file),
            }),
        };
        let (format, len, bytes) = opened.map_err(|error| labelled(&label, error))?;
        Ok(Self { label, format, len, bytes })
    }

    fn spool(mut pipe: impl Read) -> Result<(Format, u64, Bytes)> {
        let ((format, mut block), mut spool) = (sniff(&mut pipe)?, Spool::default());
        while !block.is_empty() {
            spool.push(&block)?;
            // After a short block the end has been seen, and a terminal says so only once.
            block = if block.len() < BUFFER_BYTES { Vec::new() } else { next_block(&mut pipe)? };
        }
        Ok((format, spool.len(), Bytes::Spool(spool)))
    }

    fn load(&self, db: &mut Writer, loading: Loading, omissions: &mut Omissions) -> Result<Tally> {
        omissions.clear();
        let bytes: Box<dyn Read> = match &self.bytes {
            Bytes::File(file) => Box::new((&*file).rewind().map(|()| file).map_err(Error::usage)?),
            Bytes::Spool(spool) => Box::new(spool.reader()),
        };
        let bytes = Watched(bytes, ProgressBar::new("importing", Some(self.len)));
        let decode = |sink: &mut dyn Sink| match self.format {
            Format::Rdb => rdb::read(BufReader::with_capacity(BUFFER_BYTES, bytes), sink, omissions),
            Format::JsonLines => jsonl::read(BufReader::with_capacity(BUFFER_BYTES, decoded(bytes)), sink),
        };
        Loader::load(db, loading, decode).map_err(|error| labelled(&self.label, error))
    }
}

fn labelled(label: &str, error: Error) -> Error {
    match error {
        Error::Usage(why) => Error::usage(format_args!("{label}{why}")),
        other => other,
    }
}

fn next_block(source: impl Read) -> Result<Vec<u8>> {
    let mut block = Vec::with_capacity(BUFFER_BYTES);
    source.take(BUFFER_BYTES as u64).read_to_end(&mut block).map_err(Error::usage)?;
    Ok(block)
}

/// Reads the first block, so that input of neither format is refused without reading the rest.
fn sniff(source: impl Read) -> Result<(Format, Vec<u8>)> {
    let start = next_block(source)?;
    if rdb::is_rdb(&start) {
        return Ok((Format::Rdb, start));
    }
    jsonl::check_start(BufReader::new(decoded(&start[..])))?;
    Ok((Format::JsonLines, start))
}

/// A reader that moves a progress bar.
struct Watched<R>(R, ProgressBar);

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).inspect(|&len| self.1.advance(len as u64))
    }
}
