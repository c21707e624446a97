//! What `import` reads: a file, a pipe or a folder of append-only files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::cli::input::{Stdin, decoded};
use crate::codec::omissions::{Intake, Omissions};
use crate::codec::{jsonl, rdb};
use crate::error::{Error, Result};
use crate::remote::is_server;
use crate::spill::spool::Spool;
use crate::sys::progress_bar::ProgressBar;
use crate::transfer::Format;
use crate::transfer::append_only::{cut_off, manifest, starts_with_commands};

const BUFFER_BYTES: usize = 64 << 10;

pub enum Source {
    /// It gives whole keys, one after another.
    Keys(Format, Input),
    /// These must be replayed, in order.
    AppendOnly(Vec<Input>),
}

impl Source {
    /// With `may_be_cut`, the end of the input does not tell an append-only file from an RDB file.
    pub fn open(path: Option<&Path>, may_be_cut: bool) -> Result<Self> {
        let Some(path) = path else {
            return Self::of(Input::stdin()?, may_be_cut);
        };
        if is_server(path.as_os_str()) {
            return Err(Error::usage(
                "SOURCE must be a file; for a server, use `rkv export URL | rkv import FILE`",
            ));
        }
        let blame = |error| labelled(&label(path), error);
        if path.is_dir() {
            let why = match &manifest::all_in(path).map_err(blame)?[..] {
                [only] => return Self::listed_in(only),
                [] => "this folder has no manifest; give a file, or Redis's appendonlydir",
                _ => "this folder has several manifests; give one of them",
            };
            return Err(blame(Error::usage(why)));
        }
        if manifest::is_manifest(path) {
            return Self::listed_in(path);
        }
        if manifest::is_one_of_several(path) {
            return Err(blame(Error::usage(
                "this holds only a part of the data that the manifest beside it lists; \
                 give their folder, or give this file on stdin to load it alone",
            )));
        }
        Self::of(Input::open(path)?, may_be_cut)
    }

    /// All are opened before any is read, so that a server's rewrite cannot take one away.
    fn listed_in(path: &Path) -> Result<Self> {
        let files = manifest::files(path).map_err(|error| labelled(&label(path), error))?;
        files.iter().map(|file| Input::open(file)).collect::<Result<_>>().map(Self::AppendOnly)
    }

    fn of(input: Input, may_be_cut: bool) -> Result<Self> {
        let sniffed = next_block(input.bytes()?).and_then(|start| sniff(&start));
        Ok(match sniffed.map_err(|error| input.blame(error))? {
            // Commands end with CRLF. The rare checksum that does so too costs only time.
            Some(Format::Rdb) if may_be_cut || input.ends_with_crlf()? => Self::AppendOnly(vec![input]),
            Some(format) => Self::Keys(format, input),
            None => Self::AppendOnly(vec![input]),
        })
    }
}

/// One file or pipe, where reading it never waits for another process.
pub struct Input {
    /// What starts a message about it.
    label: String,
    /// What a server appends later is not read.
    len: u64,
    bytes: Bytes,
}

enum Bytes {
    File(File),
    Spool(Spool),
}

impl Input {
    fn open(path: &Path) -> Result<Self> {
        let label = label(path);
        let opened = File::open(path).map_err(Error::usage).and_then(|file| match file.metadata() {
            Ok(about) if about.is_file() => Ok((about.len(), Bytes::File(file))),
            _ => spool(file).map(|spool| (spool.len(), Bytes::Spool(spool))),
        });
        let (len, bytes) = opened.map_err(|error| labelled(&label, error))?;
        Ok(Self { label, len, bytes })
    }

    fn stdin() -> Result<Self> {
        let spool = spool(Stdin::new("an export, an RDB file or an append-only file"))?;
        Ok(Self { label: String::new(), len: spool.len(), bytes: Bytes::Spool(spool) })
    }

    fn bytes(&self) -> Result<Box<dyn Read + '_>> {
        Ok(match &self.bytes {
            Bytes::File(file) => {
                Box::new((&*file).rewind().map(|()| file.take(self.len)).map_err(Error::usage)?)
            }
            Bytes::Spool(spool) => Box::new(spool.reader()),
        })
    }

    fn ends_with_crlf(&self) -> Result<bool> {
        let (mut end, at) = ([0; 2], self.len.saturating_sub(2));
        match &self.bytes {
            Bytes::File(file) => file.read_exact_at(&mut end, at).map_err(Error::usage)?,
            Bytes::Spool(spool) => spool.read_at(at, &mut end)?,
        }
        Ok(end == *b"\r\n")
    }

    /// Reads from the start, and moves a progress bar.
    pub fn reader(&self) -> Result<impl BufRead> {
        let progress = ProgressBar::new("importing", Some(self.len));
        Ok(BufReader::with_capacity(BUFFER_BYTES, Watched(self.bytes()?, progress)))
    }

    pub fn decode(&self, format: Format, sink: &mut dyn Intake, omissions: &mut Omissions) -> Result {
        let mut bytes = self.reader()?;
        if format == Format::JsonLines {
            return jsonl::read(BufReader::with_capacity(BUFFER_BYTES, decoded(bytes)), sink);
        }
        rdb::read(&mut bytes, sink, omissions)?;
        match bytes.fill_buf().map_err(Error::usage)? {
            [] => Ok(()),
            _ => Err(cut_off("a command")),
        }
    }

    /// Names it in a complaint about its contents.
    pub fn blame(&self, error: Error) -> Error {
        labelled(&self.label, error)
    }
}

fn label(path: &Path) -> String {
    format!("{}: ", path.display())
}

fn labelled(label: &str, error: Error) -> Error {
    match error {
        Error::Usage(why) => Error::usage(format_args!("{label}{why}")),
        other => other,
    }
}

/// Input of no known format is refused without reading the rest.
fn spool(mut pipe: impl Read) -> Result<Spool> {
    let (mut block, mut spool) = (next_block(&mut pipe)?, Spool::default());
    sniff(&block)?;
    while !block.is_empty() {
        spool.push(&block)?;
        // After a short block the end has been seen, and a terminal says so only once.
        block = if block.len() < BUFFER_BYTES { Vec::new() } else { next_block(&mut pipe)? };
    }
    Ok(spool)
}

fn next_block(source: impl Read) -> Result<Vec<u8>> {
    let mut block = Vec::with_capacity(BUFFER_BYTES);
    source.take(BUFFER_BYTES as u64).read_to_end(&mut block).map_err(Error::usage)?;
    Ok(block)
}

/// The format that input starts in, or `None` for commands.
fn sniff(start: &[u8]) -> Result<Option<Format>> {
    if rdb::is_rdb(start) {
        return Ok(Some(Format::Rdb));
    }
    if starts_with_commands(start) {
        return Ok(None);
    }
    jsonl::check_start(BufReader::new(decoded(start))).map(|()| Some(Format::JsonLines))
}

/// A reader that moves a progress bar.
struct Watched<R>(R, ProgressBar);

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).inspect(|&len| self.1.advance(len as u64))
    }
}
