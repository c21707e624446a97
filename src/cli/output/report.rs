//! Messages on stderr.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use crate::cli::hints;
use crate::codec::Omissions;
use crate::error::{Error, LineOrigin, Result};
use crate::remote::{is_server, redacted, redacted_argument};
use crate::text::quote::printable;

/// Only the command line says where a URL with a space in it ends.
static URLS_GIVEN: LazyLock<Vec<String>> = LazyLock::new(|| {
    std::env::args_os().filter(|word| is_server(word)).map(|url| url.to_string_lossy().into_owned()).collect()
});

/// Messages quote users' data, so control characters are escaped and URLs' passwords hidden.
pub fn report(message: impl Display) {
    let hide = |message: String, url: &String| message.replace(url, &redacted_argument(url));
    let message = URLS_GIVEN.iter().fold(message.to_string(), hide);
    let lines: Vec<String> = redacted(&message).split('\n').map(|line| printable(line.as_bytes())).collect();
    // With stderr gone there is nobody left to tell.
    let _ = std::io::stderr().write_all(format!("rkv: {}\n", lines.join("\n     ")).as_bytes());
}

/// Lists what an import or an export had to leave out.
pub fn report_omissions(omissions: &Omissions) -> Result {
    omissions.messages().try_for_each(|message| message.map(report))
}

/// The names of a script's inputs, for saying where a command stands.
#[derive(Debug, Default)]
pub struct Sources {
    names: Vec<String>,
}

impl Sources {
    /// With no names, places are bare line numbers.
    pub fn new(names: Vec<String>) -> Self {
        Self { names }
    }

    fn describe(&self, place: LineOrigin, error: &str) -> String {
        let name = self.names.get(place.source()).map_or(String::new(), |name| format!("{name}: "));
        format!("{name}line {}: {error}", place.line())
    }

    pub fn report(&self, place: LineOrigin, error: &str) {
        report(self.describe(place, &hints::explained(error)));
    }

    /// Names the input in an error about one of its lines, and adds `consequence`.
    pub fn locate(&self, error: Error, consequence: &str) -> Error {
        match error {
            Error::Line(place, why) => Error::Usage(self.describe(place, &why) + consequence),
            other => other,
        }
    }
}
