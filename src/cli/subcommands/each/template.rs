//! Commands with placeholders, which records fill.

use super::records::{Record, listed};
use crate::cli::hints;
use crate::cli::input::placeholders::{Braces, Piece, number, pieces};
use crate::commands::{self, Command};
use crate::engine::Batch;
use crate::error::{Error, LineOrigin, Result};
use crate::text::quote::printable;

#[derive(Debug)]
enum Part {
    Text(Vec<u8>),
    Whole,
    /// Becomes a `Column` once it is known what the input holds.
    Named(Vec<u8>),
    /// Counted from 0.
    Column(usize),
}

/// The commands that are run for each record.
pub struct Template {
    commands: Vec<(&'static Command, Vec<Vec<Part>>)>,
    /// How many columns a record needs to fill them.
    width: usize,
    uses_whole: bool,
}

impl Template {
    /// Each of `commands` is a name and its arguments.
    pub fn parse(commands: &[Vec<Vec<u8>>]) -> Result<Self> {
        let commands = commands.iter().map(|words| command(words)).collect::<Result<_>>()?;
        let mut template = Self { commands, width: 0, uses_whole: false };
        let uses_whole = template.parts().any(|part| matches!(part, Part::Whole));
        Ok(Self { uses_whole, ..template })
    }

    fn parts(&mut self) -> impl Iterator<Item = &mut Part> {
        self.commands.iter_mut().flat_map(|(_, args)| args).flatten()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn uses_whole(&self) -> bool {
        self.uses_whole
    }

    /// What stands between each placeholder's braces, until they are bound.
    pub fn names(&self) -> Vec<Vec<u8>> {
        let parts = self.commands.iter().flat_map(|(_, args)| args).flatten();
        parts
            .filter_map(|part| if let Part::Named(name) = part { Some(name.clone()) } else { None })
            .collect()
    }

    /// Gives each placeholder the column that `column_of` finds for its name, in their order.
    pub fn bind(&mut self, mut column_of: impl FnMut(&[u8]) -> Result<usize, String>) -> Result<(), String> {
        let mut width = 0;
        for part in self.parts() {
            if let Part::Named(name) = part {
                let column = column_of(name)?;
                (*part, width) = (Part::Column(column), width.max(column + 1));
            }
        }
        self.width = width;
        Ok(())
    }

    /// Adds all the record's commands to `batch`, or none if the record lacks a column.
    pub fn fill(&self, place: LineOrigin, record: &Record, batch: &mut Batch) -> Result<(), String> {
        let lacks = |what: &str| Err(format!("{what}; found {}", listed(record.columns)));
        if record.columns.len() < self.width {
            return lacks(&format!("there is no column {}", self.width));
        }
        if self.uses_whole && record.whole.is_none() {
            return lacks("{} needs a row of one column");
        }
        for (command, args) in &self.commands {
            batch.begin(place, command.name.as_bytes());
            match args.iter().try_for_each(|parts| add_arg(parts, record, batch)) {
                Ok(()) => batch.end(),
                Err(error) => batch.reject(place, &error.to_string()),
            }
        }
        Ok(())
    }
}

/// The column that a name such as the `1` of `{1}` stands for, where no header names them.
pub fn numbered_column(name: &[u8]) -> Result<usize, String> {
    let number = number(name).ok_or_else(|| {
        format!(
            "{{{}}} needs a header, from --from csv or tsv, or --from jsonl; for a plain brace write {{{{",
            printable(name)
        )
    })?;
    number.checked_sub(1).ok_or_else(|| "columns count from {1}".to_owned())
}

fn add_arg(parts: &[Part], record: &Record, batch: &mut Batch) -> Result {
    let text = |part| match part {
        &Part::Text(ref text) | &Part::Named(ref text) => &text[..],
        Part::Whole => record.whole.unwrap_or_default(),
        Part::Column(at) => record.columns[*at],
    };
    let mut texts = parts.iter().map(text);
    let first = texts.next().unwrap_or_default();
    batch.arg(first)?;
    texts.try_fold(first.len(), |len, more| batch.extend_arg(len, more).map(|()| len + more.len())).map(drop)
}

fn command(words: &[Vec<u8>]) -> Result<(&'static Command, Vec<Vec<Part>>)> {
    let (name, args) = words.split_first().ok_or_else(|| Error::usage("the template is empty"))?;
    let Some(command) = commands::find(name).filter(|command| command.accepts(args.len())) else {
        // The error is the one that running it would give.
        let error = Batch::of(words)?.lines().find_map(|line| line.command().err()).unwrap_or(Error::SYNTAX);
        return Err(Error::usage(format_args!("in the template: {}", hints::explained(&error.to_string()))));
    };
    Ok((command, args.iter().map(|word| parts(word)).collect::<Result<_>>()?))
}

fn parts(word: &[u8]) -> Result<Vec<Part>> {
    let part = |piece| match piece {
        Piece::Text(text) => Part::Text(text.to_vec()),
        Piece::Placeholder([]) => Part::Whole,
        Piece::Placeholder(name) => Part::Named(name.to_vec()),
    };
    pieces(word, Braces::All).map(|piece| piece.map(part)).collect()
}
