//! A part of the manual that is about no single command.

use crate::cli::catalog::Catalog;
use crate::cli::help::document::Document;

pub struct Topic {
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    /// The subcommands whose help points here.
    pub subcommands: &'static [&'static str],
    pub page: fn(&Catalog) -> Document,
}
