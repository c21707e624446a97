//! The output formats.

use std::io::IsTerminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The default into a pipe or file: raw, but a value among others is quoted if it could be misread.
    Lines,
    Raw,
    Exact,
    Nul,
    /// The default on a terminal: a table where there are columns, else as `Human`.
    Terminal,
    Human,
    Table,
    Json,
    Csv,
    Tsv,
    Resp,
    Quiet,
}

impl Format {
    pub fn default_for_stdout() -> Self {
        if std::io::stdout().is_terminal() { Self::Terminal } else { Self::Lines }
    }
}
