//! `rkv each`: a command for each record of stdin, with the record as data.

mod json;
mod records;
mod table;
mod template;

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};

use clap::Args as _;

use self::json::JsonRecords;
use self::records::{Record, Sink, is_blank, read_lines};
use self::table::{Layout, Quoting, Table};
use self::template::{Template, numbered_column};
use crate::cli::commit_mode::CommitMode;
use crate::cli::input::lines::{LineReader, at_line};
use crate::cli::input::{Stdin, Take};
use crate::cli::options::{Options, named_option};
use crate::cli::output::{Printer, Sources};
use crate::cli::status::Status;
use crate::engine::Batch;
use crate::error::{Error, LineOrigin, Result};
use crate::text::quote;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Source {
    /// A record is a line; {1} is its first word
    Lines,
    /// A record ends with NUL, as from find -print0
    Nul,
    /// Comma-separated, with quotes, under a header
    Csv,
    /// Tab-separated, a row a line, under a header
    Tsv,
    /// A JSON value a line, or one array of them
    #[value(alias = "json", alias = "ndjson")]
    Jsonl,
}

/// Run a command for each line, CSV row or JSON record of stdin
///
/// Everything after FILE is the template: a command with placeholders. In it {} is the whole record,
/// {1} a column by number, {name} a column by its header, {req.url} a member of a JSON record, and
/// {{ a brace. Data is never read as a command or a placeholder. All the commands are one
/// transaction, so on the first error nothing is stored.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "rkv each [OPTIONS] FILE COMMAND [ARG]...\n       rkv each [OPTIONS] -c TEMPLATE... FILE",
    after_help = r#"Examples:
  find . -print0 | rkv each --from nul db.redb sadd files {}
  rkv each --from csv db.redb hset 'user:{id}' name '{name}' < users.csv
  echo '{"req":{"url":"/"}}' | rkv each --from jsonl db.redb incr '{req.url}'"#
)]
pub struct Args {
    /// What stdin holds
    #[arg(long, value_enum, default_value = "lines", value_name = "FORMAT", ignore_case = true)]
    from: Source,
    /// What separates columns, such as ';' or '\t'
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Whether quote marks in CSV or TSV enclose fields, or are text
    #[arg(long, value_enum, value_name = "RULE", ignore_case = true)]
    quoting: Option<Quoting>,
    /// The first row of CSV or TSV is data
    #[arg(long)]
    no_header: bool,
    /// A template quoted as a script's line; repeat it for several commands a record
    #[arg(short = 'c', value_name = "TEMPLATE")]
    lines: Vec<OsString>,
    #[command(flatten)]
    mode: CommitMode,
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
        let template = self.template(without_options(words)?)?;
        if self.quoting.is_some() && !matches!(self.from, Source::Csv | Source::Tsv) {
            return Err(Error::usage("--quoting goes with --from csv or --from tsv"));
        }
        let mut target = options.target(file)?;
        // A FILE that cannot be used should fail now, not after waiting for stdin.
        target.call(&[b"ping"])?;
        let (file, mode) = (file.clone(), self.mode);
        mode.run(&file, &mut *target, &mut printer, move |take: &mut Take| self.feed(template, take))
    }

    fn template(&self, words: &[OsString]) -> Result<Template> {
        let split = |line: &OsString| quote::split(line.as_encoded_bytes()).map_err(Error::usage);
        Template::parse(&match (words, &self.lines[..]) {
            ([], []) => Err(Error::usage("the command is missing, as in: rkv each FILE sadd seen {}")),
            ([], lines) => lines.iter().map(split).collect(),
            (words, []) => Ok(vec![words.iter().map(|word| word.as_encoded_bytes().to_vec()).collect()]),
            _ => Err(Error::usage("give the template either with -c or after FILE, not both")),
        }?)
    }

    /// Reads all of stdin, and hands `take` the commands so far before each wait for more.
    fn feed(&self, template: Template, take: &mut Take) -> Result {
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
        let read = self.read(stdin, template, &batch);
        hand_over().and(read)
    }

    fn read(&self, stdin: impl Read, mut template: Template, batch: &RefCell<Batch>) -> Result {
        let (lines, is_empty): (_, fn(&[u8]) -> bool) = match self.from {
            Source::Nul => (LineReader::nul_ended(stdin), <[u8]>::is_empty),
            _ => (LineReader::of_text(stdin), is_blank),
        };
        match self.from {
            Source::Lines | Source::Nul => {
                template.bind(numbered_column).map_err(Error::usage)?;
                read_lines(lines, is_empty, self.delimiter, template.width(), self.sink(&template, batch))
            }
            Source::Csv | Source::Tsv => {
                let usual_delimiter = if self.from == Source::Csv { b',' } else { b'\t' };
                let Self { delimiter, quoting, no_header, .. } = *self;
                let layout = Layout { usual_delimiter, delimiter, quoting, has_header: !no_header };
                Table::open(lines, layout, &mut template)?.read(self.sink(&template, batch))
            }
            Source::Jsonl => JsonRecords::new(&mut template)?.read(lines, self.sink(&template, batch)),
        }
    }

    /// Turns records into commands. With --keep-going a bad record becomes a command that fails.
    fn sink(&self, template: &Template, batch: &RefCell<Batch>) -> impl Sink {
        move |line, record: Result<Record, String>| {
            let (place, batch) = (LineOrigin::new(0, line), &mut *batch.borrow_mut());
            match record.and_then(|record| template.fill(place, &record, batch)) {
                Ok(()) => {}
                Err(why) if self.mode.keep_going => {
                    batch.reject(place, &format!("ERR {}", why.replace('\n', "; ")))
                }
                Err(why) => return Err(at_line(line, why)),
            }
            Ok(())
        }
    }
}

/// The template among the words after FILE. An option there would be stored as data, which is
/// refused unless `--` came before the template.
fn without_options(words: &[OsString]) -> Result<&[OsString]> {
    let before = std::env::args_os().rev().skip(words.len());
    match words {
        [dashes, template @ ..] if dashes == "--" => return Ok(template),
        _ if !words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-")) => return Ok(words),
        _ if before.into_iter().any(|word| word == "--") => return Ok(words),
        _ => {}
    }
    let each = Options::augment_args(Args::augment_args(clap::Command::new("each")));
    let is_option = |word: &&OsString| {
        [OsStr::new("-h"), OsStr::new("--help")].contains(&word.as_os_str())
            || named_option(&each, word).is_some()
    };
    words.iter().find(is_option).map_or(Ok(words), |option| {
        Err(Error::usage(format_args!(
            "{} is an option, and options go before FILE and the template\n\
             to use it as data, put -- before the template's command",
            option.display()
        )))
    })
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
