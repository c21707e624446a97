//! A progress bar on stderr, which appears only on a terminal and only once work has been long.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressFinish, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(700);

/// The bar is cleared when this is dropped.
pub struct ProgressBar {
    label: &'static str,
    total: Option<u64>,
    done: u64,
    /// When to decide about showing the bar; `None` once that is settled.
    show_at: Option<Instant>,
    bar: Option<indicatif::ProgressBar>,
}

impl ProgressBar {
    /// Without a total it shows a running count.
    pub fn new(label: &'static str, total: Option<u64>) -> Self {
        Self { label, total, done: 0, show_at: Some(Instant::now() + QUIET_START), bar: None }
    }

    /// Cheap enough to call for every item.
    #[inline]
    pub fn advance(&mut self, amount: u64) {
        let before = self.done;
        self.done += amount;
        if before >> 10 != self.done >> 10 {
            self.draw();
        }
    }

    /// For work whose items are few and slow, and whose total may change.
    pub fn set(&mut self, done: u64, total: u64) {
        (self.done, self.total) = (done, Some(total));
        self.bar.iter().for_each(|bar| bar.set_length(total));
        self.draw();
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn suspend(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    /// Takes the bar off the screen until the next progress.
    pub fn hide(&mut self) {
        if self.bar.take().is_some() {
            self.show_at = Some(Instant::now());
        }
    }

    #[cold]
    fn draw(&mut self) {
        if self.show_at.take_if(|at| Instant::now() >= *at).is_some() && std::io::stderr().is_terminal() {
            let (bar, template) = match self.total {
                Some(total) => {
                    (indicatif::ProgressBar::new(total), "{msg} {wide_bar} {percent}% ({eta} left)")
                }
                None => (indicatif::ProgressBar::no_length(), "{msg} {human_pos}"),
            };
            let style =
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            self.bar =
                Some(bar.with_style(style).with_message(self.label).with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(self.done);
        }
    }
}
