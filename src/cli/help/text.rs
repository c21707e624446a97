//! A page as text for a terminal or a pipe.

use unicode_width::UnicodeWidthStr;

use super::document::{Block, Document};
use crate::cli::output::screen::{self, BOLD};

const DEFAULT_WIDTH: usize = 80;
const WIDEST: usize = 100;
/// A longer term has its meaning on the next line.
const LONGEST_TERM: usize = 20;

pub fn render(page: &Document, is_styled: bool) -> String {
    let width = screen::width().map_or(DEFAULT_WIDTH, |width| width.min(WIDEST));
    let bold = |text: &str| if is_styled { format!("{BOLD}{text}{BOLD:#}") } else { text.to_owned() };
    let (mut text, mut follows_label) = (String::new(), true);
    for block in &page.0 {
        if !follows_label {
            text.push('\n');
        }
        follows_label = matches!(block, Block::Label(_) | Block::Heading(..));
        match block {
            Block::Heading(_, title) => text += &(bold(title) + "\n"),
            Block::Label(name) => text += &(bold(&format!("{name}:")) + "\n"),
            Block::Paragraph(prose) => text += &wrapped(prose, 0, 0, width),
            Block::Usage(forms) => {
                text.extend(forms.iter().map(|form| format!("  {}", wrapped(form, 2, 6, width))))
            }
            Block::Code(lines) => text.extend(lines.iter().map(|line| format!("  {line}\n"))),
            Block::Definitions(entries) => {
                let fits = |term: &usize| *term <= LONGEST_TERM.min(width / 3);
                let short: Vec<usize> = entries.iter().map(|(term, _)| term.width()).filter(fits).collect();
                let mostly_short = short.len() * 3 > entries.len() * 2;
                let column = short.into_iter().max().filter(|_| mostly_short).unwrap_or(2) + 4;
                for (term, meaning) in entries {
                    let padding = match column.checked_sub(term.width() + 2) {
                        Some(gap @ 2..) => " ".repeat(gap),
                        _ => format!("\n{:column$}", ""),
                    };
                    let forms: Vec<_> = term.lines().map(|form| wrapped(form, 2, 10, width)).collect();
                    let term =
                        bold(&format!("{}{}", forms.join("  ").trim_end(), &term[term.trim_end().len()..]));
                    text += &format!("  {term}{padding}{}", wrapped(meaning, column, column, width));
                }
            }
        }
    }
    text
}

/// Fills lines with words. The first line has got as far as `column`, and the others are indented.
fn wrapped(prose: &str, mut column: usize, indent: usize, width: usize) -> String {
    let mut text = String::new();
    for word in prose.split_whitespace() {
        if !text.is_empty() {
            let fits = column + 1 + word.width() <= width;
            text += &if fits { " ".to_owned() } else { format!("\n{:indent$}", "") };
            column = if fits { column + 1 } else { indent };
        }
        text += word;
        column += word.width();
    }
    text + "\n"
}
