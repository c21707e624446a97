//! The rows that a search has found. They wait in a spool, so that a slow reader holds no snapshot open.

use std::borrow::Cow;

use crate::cli::output::{Format, Printer, Stdout, tsv_field};
use crate::codec::each_block;
use crate::error::Result;
use crate::reply::{Open, Replies, Shape};
use crate::spill::spool::Spool;
use crate::types::stream::Id;

const COLUMNS: [&str; 3] = ["key", "place", "text"];

/// Where in a value a line is.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    None,
    Number(u64),
    Name(&'a [u8]),
    InEntry(Id, &'a [u8]),
}

impl<'a> Place<'a> {
    fn text(self, digits: &'a mut itoa::Buffer) -> Cow<'a, [u8]> {
        match self {
            Self::None => Cow::Borrowed(&[]),
            Self::Number(number) => digits.format(number).as_bytes().into(),
            Self::Name(name) => name.into(),
            Self::InEntry(id, name) => [format!("{id} ").as_bytes(), name].concat().into(),
        }
    }
}

enum Rows {
    /// Finished lines, which is much quicker than laying replies out.
    Lines(Spool),
    Reply(Replies, Open),
}

pub struct Matches {
    format: Format,
    only_keys: bool,
    rows: Rows,
    count: u64,
}

impl Matches {
    pub fn new(format: Format, only_keys: bool) -> Result<Self> {
        let only_keys = only_keys || format == Format::Quiet;
        let rows = if !only_keys && matches!(format, Format::Lines | Format::Tsv) {
            Rows::Lines(Spool::default())
        } else {
            let mut out = Replies::default();
            out.columns(&COLUMNS[..if only_keys { 1 } else { COLUMNS.len() }].join(" "))?;
            let list = out.open(Shape::Array)?;
            Rows::Reply(out, list)
        };
        Ok(Self { format, only_keys, rows, count: 0 })
    }

    pub fn wants_only_keys(&self) -> bool {
        self.only_keys
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn add(&mut self, key: &[u8], place: Place, text: &[u8]) -> Result {
        self.count += 1;
        let mut digits = itoa::Buffer::new();
        match &mut self.rows {
            Rows::Lines(lines) => [(key, b"\t"), (&place.text(&mut digits), b"\t"), (text, b"\n")]
                .into_iter()
                .try_for_each(|(cell, end)| lines.push(&tsv_field(cell)).and_then(|()| lines.push(end))),
            Rows::Reply(out, _) if self.only_keys => out.bulk(key),
            Rows::Reply(out, _) => {
                // The formats that flatten a reply would print a map's names among its values.
                let is_map = self.format == Format::Json;
                let name = |out: &mut Replies, at: usize| if is_map { out.bulk(COLUMNS[at]) } else { Ok(()) };
                out.aggregate(if is_map { Shape::Map } else { Shape::Array }, COLUMNS.len() as u64)?;
                name(out, 0).and_then(|()| out.bulk(key))?;
                name(out, 1).and_then(|()| match place {
                    Place::None => out.nil(),
                    Place::Number(number) => out.count(number),
                    _ => out.bulk(place.text(&mut digits)),
                })?;
                name(out, 2).and_then(|()| out.bulk(text))
            }
        }
    }

    pub fn print(self) -> Result {
        match self.rows {
            Rows::Lines(lines) => {
                let mut stdout = Stdout::default();
                each_block(&lines, |block| stdout.put(block)).and_then(|()| stdout.flush())
            }
            Rows::Reply(..) if self.count == 0 && self.format == Format::Terminal => Ok(()),
            Rows::Reply(mut out, list) => {
                out.close(list, self.count)?;
                Printer::for_one_reply(self.format).print(&out, false)
            }
        }
    }
}
