//! `rkv ls`: a row for each key.

mod preview;

use self::preview::{PREVIEW_BYTES, Preview, Question, questions};
use crate::cli::options::Options;
use crate::cli::output::{Format, Printer, print_text, tsv_field};
use crate::cli::selection::{Selection, pipeline};
use crate::cli::status::Status;
use crate::codec::jsonl;
use crate::commands::{self, Handler};
use crate::engine::{Batch, Target};
use crate::error::{Error, LineOrigin, Result};
use crate::reply::{Replies, Reply, Shape};
use crate::store::{Kind, Millis, Reader, Record};
use crate::sys::progress_bar::ProgressBar;
use crate::text::quote::printable;
use crate::types::Value;
use crate::types::json::Document;

const COLUMNS: &str = "key type length ttl preview";
const KEYS_A_PIPELINE: usize = 1000;

/// List keys with their type, length, time left and a preview
///
/// The length is in bytes for a string, and in items for any other type. Into a pipe, each key is
/// one line of five columns separated by tabs, with the time left in seconds.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  rkv ls db.redb
  rkv ls db.redb 'user:*' --json")]
pub struct Args {
    #[command(flatten)]
    keys: Selection,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let mut listing = Listing { format: options.format()?, out: Replies::default(), rows: 0 };
        listing.out.columns(COLUMNS)?;
        let list = listing.out.open(Shape::Array)?;
        match self.keys.server(options)? {
            Some(mut server) => {
                let names = self.keys.names_on(&mut *server)?;
                let mut progress = ProgressBar::new("reading", Some(names.len() as u64));
                for names in names.chunks(KEYS_A_PIPELINE) {
                    list_from_server(&mut *server, names, &mut listing)?;
                    progress.advance(names.len() as u64);
                }
            }
            None => {
                let mut scratch = Replies::default();
                self.keys.each_in_file(options, |db, key, record| {
                    let preview = preview_in_file(db, key, record, &mut scratch)?;
                    listing.add(key, record.kind.name(), record.deadline.map(|at| at - db.now()), &preview)
                })?;
            }
        }
        listing.out.close(list, listing.rows)?;
        match (listing.format, listing.rows) {
            (Format::Terminal, 0) => print_text(&format!("{}\n", self.keys.why_empty()))?,
            // Each row has been made into its line already, which is quicker than laying it out.
            (Format::Lines | Format::Tsv, _) => {
                Printer::for_one_reply(Format::Raw).print(&listing.out, false)?
            }
            (format, _) => Printer::for_one_reply(format).print(&listing.out, false)?,
        }
        Ok(Status::DONE)
    }
}

fn arguments<'a>(key: &'a [u8], (_, rest): &Question) -> impl Iterator<Item = &'a [u8]> {
    [key].into_iter().chain(rest.iter().map(|word| word.as_bytes()))
}

fn preview_in_file(
    db: &mut Reader,
    key: &[u8],
    record: &Record<&[u8]>,
    out: &mut Replies,
) -> Result<Preview> {
    // Most keys are short strings, and those are whole in the record.
    if record.kind == Kind::String && record.trees.is_empty() {
        return Ok(Preview::of_string(record.bytes));
    }
    // No command gives just the start of a document.
    if record.kind == Kind::Json {
        let document = Document::from_record(record, db.now())?;
        return Ok(Preview::of_document(document.root(), &document.start(db, PREVIEW_BYTES)?));
    }
    let ask = |question @ (name, _): &Question| {
        let Some(Handler::Read(handler)) = commands::find(name.as_bytes()).map(|command| command.handler)
        else {
            return Err(Error::unusable(format_args!("{name} is not a command that reads")));
        };
        out.clear();
        handler(db, &mut commands::Args::new(name, &arguments(key, question).collect::<Vec<_>>()), out)?;
        Reply::read(&mut out.tokens())
    };
    let answers: Vec<Reply> = questions(record.kind).iter().map(ask).collect::<Result<_>>()?;
    Ok(Preview::from_answers(record.kind, &answers))
}

/// A server has no snapshot: a key that goes or changes its type meanwhile is left out.
fn list_from_server(server: &mut dyn Target, names: &[Vec<u8>], listing: &mut Listing) -> Result {
    let mut batch = Batch::default();
    for key in names {
        batch.push(LineOrigin::default(), &[b"type", &key[..]])?;
        batch.push(LineOrigin::default(), &[b"pttl", &key[..]])?;
    }
    let facts = server.run(&batch)?;
    let found = names.iter().zip(facts.as_chunks().0).filter_map(|(key, [kind, left])| {
        let type_name = kind.as_bytes().filter(|name| name != b"none")?;
        Some((key, type_name, Kind::from_name(type_name), left.as_int().filter(|&left| left >= 0)))
    });
    batch.clear();
    for (key, _, kind, _) in found.clone() {
        for question in kind.map_or(&[][..], questions) {
            let words: Vec<_> = [question.0.as_bytes()].into_iter().chain(arguments(key, question)).collect();
            batch.push(LineOrigin::default(), &words)?;
        }
    }
    let mut all_answers = pipeline(server, &batch)?.into_iter();
    for (key, type_name, kind, left) in found {
        let answers: Vec<Reply> =
            all_answers.by_ref().take(kind.map_or(0, |kind| questions(kind).len())).collect();
        match answers.iter().find(|answer| matches!(answer, Reply::Error(_))) {
            Some(Reply::Error(error))
                if error.starts_with("WRONGTYPE") || error.ends_with("wrong Redis type") =>
            {
                continue;
            }
            Some(Reply::Error(error)) => return Err(Error::prefixed(error)),
            _ => {}
        }
        let preview = kind.map(|kind| Preview::from_answers(kind, &answers)).unwrap_or_default();
        listing.add(key, &printable(type_name), left, &preview)?;
    }
    Ok(())
}

struct Listing {
    format: Format,
    out: Replies,
    rows: u64,
}

impl Listing {
    fn add(&mut self, key: &[u8], type_name: &str, left: Option<Millis>, preview: &Preview) -> Result {
        self.rows += 1;
        let type_name =
            Kind::from_name(type_name.as_bytes()).map_or(type_name, |kind| jsonl::type_name(kind));
        // Rounded as TTL rounds it.
        let seconds = left.map(|left| left.saturating_add(500) / 1000);
        let out = &mut self.out;
        if matches!(self.format, Format::Lines | Format::Tsv) {
            let (mut length, mut ttl) = (itoa::Buffer::new(), itoa::Buffer::new());
            let length = preview.length.map_or("", |number| length.format(number));
            let ttl = seconds.map_or("", |number| ttl.format(number));
            let [type_name, length, ttl, text] = [type_name, length, ttl, &preview.text].map(str::as_bytes);
            return out.bulk([&tsv_field(key), type_name, length, ttl, &tsv_field(text)].join(&b'\t'));
        }
        let number = |out: &mut Replies, number: Option<i64>| match number {
            Some(number) => out.int(number),
            None => out.nil(),
        };
        out.map(5)?;
        out.bulk("key").and_then(|()| out.bulk(key))?;
        out.bulk("type").and_then(|()| out.bulk(type_name))?;
        out.bulk("length").and_then(|()| number(out, preview.length))?;
        out.bulk("ttl")?;
        match (self.format, seconds) {
            (Format::Terminal | Format::Table, Some(seconds)) => out.bulk(span(seconds))?,
            _ => number(out, seconds)?,
        }
        out.bulk("preview").and_then(|()| out.bulk(&preview.text))
    }
}

/// A time in its two largest units, such as `2h05m`.
fn span(seconds: i64) -> String {
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{minutes}m{:02}s", seconds % 60),
        3600..86_400 => format!("{hours}h{:02}m", minutes % 60),
        _ => format!("{days}d{:02}h", hours % 24),
    }
}
