//! `rkv each`: a command for each record of stdin, with the record as data.

mod records;
mod template;

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Read};

use records::{Layout, read_delimited, read_table};
use template::{Columns, Template};

use crate::cli::Status;
use crate::cli::input::{Stdin, Take};
use crate::cli::mode::Mode;
use crate::cli::options::Options;
use crate::cli::output::{Printer, Sources};
use crate::engine::Batch;
use crate::error::{Error, Result};
use crate::text::quote;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum From {
    /// A record is a line; {1} is its first word
    Lines,
    /// A record ends with NUL, as from find -print0
    Nul,
    /// Comma-separated, with quotes, under a header
    Csv,
    /// Tab-separated, with quotes, under a header
    Tsv,
}

/// Run a command for each line or CSV record of stdin, as one transaction
///
/// Everything after FILE is the template. In it {} is the whole record, {1} a column by number,
/// {name} a column by its header, and {{ a brace. Data is never read as a command or a placeholder.
/// Empty records are skipped. On the first error nothing is stored.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "rkv each [OPTIONS] FILE COMMAND [ARG]...\n       rkv each [OPTIONS] -c TEMPLATE... FILE",
    after_help = "Example:\n  find . -print0 | rkv each --from nul db.redb sadd files {}\n  \
                  rkv each --from csv db.redb hset 'user:{id}' name '{name}' < users.csv"
)]
pub struct Args {
    /// What stdin holds
    #[arg(long, value_enum, default_value = "lines", value_name = "FORMAT", ignore_case = true)]
    from: From,
    /// What separates columns, such as ';' or '\t'
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The first row of CSV or TSV is data
    #[arg(long)]
    no_header: bool,
    /// A template quoted as a script's line; repeat it for several commands a record
    #[arg(short = 'c', value_name = "TEMPLATE")]
    lines: Vec<OsString>,
    #[command(flatten)]
    mode: Mode,
    /// The database, then the template
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    file_and_template: Vec<OsString>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        br"\t" | b"tab" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("give one ASCII character, such as ';'"),
    }
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut printer = Printer::for_script(options.format()?, Sources::default());
        let (file, words) =
            self.file_and_template.split_first().ok_or_else(|| Error::usage("FILE is missing"))?;
        let templates = self.templates(words)?;
        let mut target = options.target(file)?;
        target.call(&[b"ping"])?;
        let (file, mode) = (file.clone(), self.mode);
        mode.run(&file, &mut *target, &mut printer, move |take: &mut Take| self.read(templates, take))
    }

    fn templates(&self, words: &[OsString]) -> Result<Vec<Template>> {
        match (words, &self.lines[..]) {
            ([], []) => Err(Error::usage("the command is missing, as in: rkv each FILE sadd seen {}")),
            ([], lines) => lines
                .iter()
                .map(|line| Template::parse(&quote::split(line.as_encoded_bytes()).map_err(Error::usage)?))
                .collect(),
            (words, []) => Ok(vec![Template::parse(
                &words.iter().map(|word| word.as_encoded_bytes()).collect::<Vec<_>>(),
            )?]),
            _ => Err(Error::usage("give the template either with -c or after FILE, not both")),
        }
    }

    fn read(&self, templates: Vec<Template>, take: &mut Take) -> Result {
        let batch = RefCell::new(Batch::default());
        let mut taken = Ok(());
        let mut hand_over = || {
            let mut batch = batch.borrow_mut();
            if batch.bytes() > 0 && taken.is_ok() {
                taken = take(batch.lines());
                batch.clear();
            }
            taken.clone()
        };
        let stdin = BeforeEachRead { input: Stdin::new("records"), call: &mut hand_over };
        let read = self.fill(stdin, templates, &batch);
        hand_over().and(read)
    }

    fn fill(&self, stdin: impl Read, mut templates: Vec<Template>, batch: &RefCell<Batch>) -> Result {
        let take = |templates: &[Template], record: &records::Record| {
            templates.iter().try_for_each(|template| template.fill(record, &mut batch.borrow_mut()))
        };
        match self.from {
            From::Lines | From::Nul => {
                templates.iter_mut().try_for_each(|template| template.bind(&Columns::Words))?;
                let end = if self.from == From::Nul { 0 } else { b'\n' };
                read_delimited(stdin, end, self.delimiter, &templates, take)?;
            }
            From::Csv | From::Tsv => {
                let delimiter = self.delimiter.unwrap_or(if self.from == From::Csv { b',' } else { b'\t' });
                let layout =
                    Layout { delimiter, has_header: !self.no_header, is_guessed: self.delimiter.is_none() };
                read_table(stdin, layout, &mut templates, take)?;
            }
        }
        Ok(())
    }
}

/// Gives a stream the records so far before stdin can keep it waiting.
struct BeforeEachRead<R, F> {
    input: R,
    call: F,
}

impl<R: Read, F: FnMut() -> Result> Read for BeforeEachRead<R, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        (self.call)().map_err(io::Error::other)?;
        self.input.read(into)
    }
}
