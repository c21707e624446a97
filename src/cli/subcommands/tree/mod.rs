//! `rkv tree`: key names folded by a separator.

mod fold;

use clap::builder::NonEmptyStringValueParser;
use indicatif::HumanCount;
use unicode_width::UnicodeWidthStr;

use self::fold::{DEEPEST, Folder, Node};
use crate::cli::options::Options;
use crate::cli::output::screen::{self, BOLD, DIM, paint};
use crate::cli::output::{Format, Printer, Stdout, print_text};
use crate::cli::selection::Selection;
use crate::cli::status::Status;
use crate::error::Result;
use crate::reply::{Replies, Shape};
use crate::text::quote::printable;

/// A name keeps this many columns however narrow the terminal is.
const SHORTEST_NAME: usize = 8;

/// Show keys folded by a separator, with counts
///
/// A large tree is cut to about two screens: each branch lists its largest children and counts
/// the rest, and deep levels are left out. Give a PATTERN to look into one branch. With an output
/// option such as --json, each name is a record of its prefix, its number of keys, and how many
/// of those are under no listed child.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  rkv tree db.redb
  rkv tree db.redb 'user:*' --depth 2
  rkv tree db.redb --separator /")]
pub struct Args {
    /// What separates the parts of a key's name
    #[arg(long, value_name = "TEXT", default_value = ":", allow_hyphen_values = true)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    separator: String,
    /// Show N levels, from 1 to 64 [default: as many as fit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=DEEPEST as i64))]
    depth: Option<u8>,
    /// List every child of every branch
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    keys: Selection,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<Status> {
        let format = options.format()?;
        let mut folder = Folder::new(self.separator.as_bytes(), self.depth.map(usize::from), self.all);
        self.keys.each_name(options, |name| {
            folder.add(name);
            Ok(())
        })?;
        let root = folder.finish();
        match format {
            Format::Terminal if root.keys == 0 => print_text(&format!("{}\n", self.keys.why_empty()))?,
            Format::Terminal | Format::Lines | Format::Human => {
                let mut out = Stdout::default();
                out.put(counted(root.keys) + "\n")?;
                draw_children(&root, "", screen::width().unwrap_or(usize::MAX), &mut out)?;
                out.flush()?;
            }
            _ => {
                let mut out = Replies::default();
                out.columns("prefix keys unlisted")?;
                let list = out.open(Shape::Array)?;
                let len = add_records(&root, &[], &mut out)?;
                out.close(list, len)?;
                Printer::for_one_reply(format).print(&out, false)?;
            }
        }
        Ok(Status::DONE)
    }
}

fn counted(keys: u64) -> String {
    format!("{} key{}", HumanCount(keys), if keys == 1 { "" } else { "s" })
}

fn draw_children(node: &Node, indent: &str, width: usize, out: &mut Stdout) -> Result {
    for (child, number) in node.children.iter().zip(1..) {
        let is_last = number == node.children.len() && node.omitted == 0;
        let (joint, below) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let count = if child.is_branch { format!(" ({})", HumanCount(child.keys)) } else { String::new() };
        let mut name = if child.name.is_empty() { "\"\"".to_owned() } else { printable(&child.name) };
        screen::cut(&mut name, width.saturating_sub(indent.width() + 3 + count.len()).max(SHORTEST_NAME));
        let name = if child.is_branch { paint(BOLD, &name) } else { name };
        out.put(format!("{indent}{joint}{name}{count}\n"))?;
        draw_children(child, &format!("{indent}{below}"), width, out)?;
    }
    if node.omitted > 0 {
        let mut rest = format!("… {} more", HumanCount(node.omitted));
        if node.unlisted_keys() != node.omitted {
            rest += &format!(" ({})", counted(node.unlisted_keys()));
        }
        screen::cut(&mut rest, width.saturating_sub(indent.width() + 3).max(SHORTEST_NAME));
        out.put(format!("{indent}└─ {}\n", paint(DIM, &rest)))?;
    }
    Ok(())
}

/// Adds the node and all below it, and says how many records that made.
fn add_records(node: &Node, above: &[u8], out: &mut Replies) -> Result<u64> {
    let prefix = [above, &node.name].concat();
    out.map(3)?;
    out.bulk("prefix").and_then(|()| out.bulk(&prefix))?;
    out.bulk("keys").and_then(|()| out.count(node.keys))?;
    out.bulk("unlisted").and_then(|()| out.count(node.unlisted_keys()))?;
    node.children.iter().try_fold(1, |records, child| Ok(records + add_records(child, &prefix, out)?))
}
