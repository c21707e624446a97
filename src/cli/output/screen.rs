//! What the terminal on stdout can show.

use std::io::IsTerminal;

use clap::builder::styling::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// In columns; `None` if stdout is no terminal, or one that does not know its size.
pub fn width() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(rustix::stdio::stdout()).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}

pub fn is_styled() -> bool {
    std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// `text` in `style`, where styles are wanted.
pub fn paint(style: Style, text: &str) -> String {
    if is_styled() { format!("{style}{text}{style:#}") } else { text.to_owned() }
}

/// How many columns `text` takes. It must have no control characters.
pub fn columns(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Cuts `text` to `columns`, marking the cut with an ellipsis.
pub fn cut(text: &mut String, columns: usize) {
    if text.len() <= columns || text.width() <= columns {
        return;
    }
    let mut used = 0;
    let end = text.find(|character: char| {
        used += character.width().unwrap_or(0);
        used >= columns
    });
    text.truncate(end.unwrap_or(text.len()));
    // An emoji sequence can be wider than its characters.
    while text.width() >= columns && text.pop().is_some() {}
    text.push('…');
}
