//! `rkv script`: many commands as one transaction, or as a stream.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use crate::cli::commit_mode::CommitMode;
use crate::cli::input::{Parameters, Stdin, Take, read_commands};
use crate::cli::options::Options;
use crate::cli::output::{Printer, Sources};
use crate::cli::status::Status;
use crate::error::{Error, Result};

/// Run many commands as one transaction
///
/// The commands come from stdin, from SCRIPT files or from -c, one a line.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  rkv script db.redb -c 'incr hits' -c 'expire hits 60 nx'")]
pub struct Args {
    /// Run this line, in place of any input; may be repeated
    #[arg(short = 'c', value_name = "LINE", conflicts_with = "scripts")]
    lines: Vec<OsString>,
    #[command(flatten)]
    mode: CommitMode,
    /// The database
    file: OsString,
    /// Files of commands; none, or -, reads stdin
    #[arg(value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Data for {1}, {2}... in the lines
    #[arg(last = true, value_name = "ARG")]
    parameters: Vec<OsString>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let sources = Sources::new(self.scripts.iter().map(|path| path.display().to_string()).collect());
        let mut printer = Printer::for_script(options.format()?, sources);
        // clap does not tell a `--` with nothing after it from none.
        let parameters =
            std::env::args_os().any(|word| word == "--").then(|| Parameters::new(&self.parameters));
        let readers = self.readers()?;
        let mut target = options.target(&self.file)?;
        if self.lines.is_empty() && self.scripts.is_empty() {
            // `rkv script batch.txt` should fail now, not after waiting for stdin.
            target.call(&[b"ping"])?;
        }
        let feed = move |take: &mut Take| {
            let mut readers = readers.into_iter().enumerate();
            readers.try_for_each(|(source, reader)| {
                read_commands(reader, source, parameters.as_ref(), &mut *take)
            })
        };
        self.mode.run(&self.file, &mut *target, &mut printer, feed)
    }

    fn readers(&self) -> Result<Vec<Box<dyn Read + Send>>> {
        let stdin = || Box::new(Stdin::new("commands, one a line"));
        if !self.lines.is_empty() {
            let lines: Vec<&[u8]> = self.lines.iter().map(|line| line.as_encoded_bytes()).collect();
            return Ok(vec![Box::new(std::io::Cursor::new(lines.join(&b'\n')))]);
        }
        if self.scripts.is_empty() {
            return Ok(vec![stdin()]);
        }
        let open = |path: &PathBuf| -> Result<Box<dyn Read + Send>> {
            if path.as_os_str() == "-" {
                return Ok(stdin());
            }
            let cannot = |error| Error::usage(format_args!("cannot read {}: {error}", path.display()));
            Ok(Box::new(File::open(path).map_err(cannot)?))
        };
        self.scripts.iter().map(open).collect()
    }
}
