//! A command with placeholders. They are found once, in the template, so data never holds any.

use super::records::{Record, listed};
use crate::cli::hints::script_hint;
use crate::commands::{self, Command};
use crate::engine::Batch;
use crate::error::{Error, LineOrigin, Result};
use crate::text::quote::printable;

#[derive(Debug)]
enum Part {
    Text(Vec<u8>),
    Whole,
    /// Counted from 0.
    Column(usize),
    /// Becomes a `Column` once the header is known.
    Named(Vec<u8>),
}

/// What the placeholders can refer to.
pub enum Columns<'a> {
    /// A line and its words.
    Words,
    /// A table without a header.
    Unnamed,
    Header(&'a [&'a [u8]]),
}

pub struct Template {
    command: &'static Command,
    args: Vec<Vec<Part>>,
}

impl Template {
    pub fn parse(words: &[impl AsRef<[u8]>]) -> Result<Self> {
        let (name, args) = words.split_first().ok_or_else(|| Error::usage("the template is empty"))?;
        let command = commands::find(name.as_ref()).filter(|command| command.accepts(args.len()));
        let Some(command) = command else {
            // The error is the one that running it would give.
            let error =
                Batch::of(words)?.lines().find_map(|line| line.command().err()).unwrap_or(Error::SYNTAX);
            let hint = script_hint(&error.to_string()).map_or(String::new(), |hint| format!("\n{hint}"));
            return Err(Error::usage(format_args!("in the template: {error}{hint}")));
        };
        Ok(Self { command, args: args.iter().map(|word| parts(word.as_ref())).collect::<Result<_>>()? })
    }

    /// Checks that every placeholder means something, and turns names into numbers.
    pub fn bind(&mut self, columns: &Columns) -> Result {
        for part in self.args.iter_mut().flatten() {
            match (&*part, columns) {
                (Part::Named(name), Columns::Header(header)) => {
                    *part = Part::Column(find_column(name, header)?)
                }
                (Part::Named(name), _) => {
                    return Err(Error::usage(format_args!(
                        "{{{}}} needs a header, from --from csv or tsv; for a plain brace write {{{{",
                        printable(name)
                    )));
                }
                (Part::Whole, Columns::Header([_, _, ..])) => {
                    return Err(Error::usage("{} would be a whole row; pick a column, as in {1} or {name}"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn uses_columns(&self) -> bool {
        self.args.iter().flatten().any(|part| matches!(part, Part::Column(_)))
    }

    pub fn fill(&self, record: &Record, batch: &mut Batch) -> Result {
        let place = LineOrigin::new(0, record.line);
        batch.begin(place, self.command.name.as_bytes());
        let filled = self.args.iter().try_for_each(|parts| {
            batch.arg(&[])?;
            parts.iter().try_fold(0, |len, part| {
                let piece = piece(part, record)?;
                batch.extend_arg(len, piece).map(|()| len + piece.len())
            })?;
            Ok(())
        });
        filled.map(|()| batch.end()).map_err(|error: Error| Error::Line(place, error.to_string()))
    }
}

fn piece<'a>(part: &'a Part, record: &Record<'a>) -> Result<&'a [u8]> {
    let columns = record.columns;
    let lacks = |what: String| Error::usage(format_args!("{what}; found {}", listed(columns)));
    match part {
        Part::Text(text) => Ok(text),
        Part::Whole => record.whole.ok_or_else(|| lacks("{} needs a row of one column".to_owned())),
        Part::Column(index) => {
            columns.get(*index).copied().ok_or_else(|| lacks(format!("there is no column {}", index + 1)))
        }
        Part::Named(name) => Err(lacks(format!("there is no column {}", printable(name)))),
    }
}

/// `{{` and `}}` are braces. So is a `}` that closes nothing.
fn parts(mut word: &[u8]) -> Result<Vec<Part>> {
    let (mut parts, mut text) = (Vec::new(), Vec::new());
    loop {
        word = match word {
            [] => break,
            [brace @ b'{', b'{', rest @ ..] | [brace @ b'}', b'}', rest @ ..] => {
                text.push(*brace);
                rest
            }
            [b'{', rest @ ..] => {
                let unclosed =
                    || Error::usage("the template has a { that is not closed; for a plain brace write {{");
                let close = memchr::memchr(b'}', rest).ok_or_else(unclosed)?;
                parts.extend((!text.is_empty()).then(|| Part::Text(std::mem::take(&mut text))));
                parts.push(placeholder(&rest[..close])?);
                &rest[close + 1..]
            }
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
    parts.extend((!text.is_empty()).then_some(Part::Text(text)));
    Ok(parts)
}

fn placeholder(inside: &[u8]) -> Result<Part> {
    if inside.is_empty() {
        return Ok(Part::Whole);
    }
    match str::from_utf8(inside)
        .ok()
        .filter(|_| inside[0] != b'+')
        .and_then(|text| text.parse::<usize>().ok())
    {
        Some(number) => {
            number.checked_sub(1).map(Part::Column).ok_or_else(|| Error::usage("columns count from {1}"))
        }
        None => Ok(Part::Named(inside.to_vec())),
    }
}

/// An exact match wins; otherwise letter case and padding do not count.
fn find_column(name: &[u8], header: &[&[u8]]) -> Result<usize> {
    let folded = |name: &[u8]| String::from_utf8_lossy(name).trim().to_lowercase();
    let matching = |is_same: &dyn Fn(&[u8]) -> bool| -> Vec<usize> {
        (0..header.len()).filter(|&at| is_same(header[at])).collect()
    };
    let (exact, loose) =
        (matching(&|column| column == name), matching(&|column| folded(column) == folded(name)));
    match (&exact[..], &loose[..]) {
        ([only], _) | ([], [only]) => Ok(*only),
        ([], []) => Err(Error::usage(format_args!("there is no column '{}'", printable(name)))),
        _ => Err(Error::usage(format_args!(
            "several columns are called '{}'; pick one by number",
            printable(name)
        ))),
    }
}
