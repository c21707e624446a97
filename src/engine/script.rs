//! A whole script, parsed and spooled before its transaction starts.

use super::batch::Lines;
use crate::error::Result;
use crate::progress::Progress;
use crate::spool::Spool;

#[derive(Debug, Default)]
pub struct Script {
    spool: Spool,
    /// The size of each run of lines in the spool.
    runs: Vec<usize>,
}

impl Script {
    pub fn push(&mut self, lines: &Lines) -> Result {
        self.runs.push(lines.as_bytes().len());
        self.spool.push(lines.as_bytes())
    }

    /// Hands over the lines in order, a run at a time, while `take` returns true.
    pub fn replay(&self, mut take: impl FnMut(Lines) -> Result<bool>) -> Result {
        let mut progress = Progress::new("running", Some(self.spool.len()));
        let mut reader = self.spool.reader();
        for &size in &self.runs {
            if !take(Lines::new(reader.next_bytes(size)?))? {
                break;
            }
            progress.advance(size as u64);
        }
        Ok(())
    }
}
