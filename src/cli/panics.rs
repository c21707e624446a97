//! A panic in rkv's own code is a bug, and is reported as one.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::output::report;
use crate::store;

static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);

/// From now on, reports a panic on any thread. It leaves alone those of redb on a damaged page,
/// which the store catches and reports as damage.
pub fn report_as_bugs() {
    std::panic::set_hook(Box::new(|panic| {
        if store::is_catching_panics() {
            return;
        }
        HAS_HAPPENED.store(true, Relaxed);
        let why = panic.payload_as_str().unwrap_or("no reason was given");
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let version = env!("CARGO_PKG_VERSION");
        report(format_args!(
            "this is a bug in rkv {version}{place}: {why}\nplease report it, with the command that was run"
        ));
        let trace = Backtrace::capture();
        if trace.status() == BacktraceStatus::Captured {
            report(trace);
        }
    }));
}

/// Whether a bug was reported. A thread that nobody waits for leaves no other trace of it.
pub fn has_happened() -> bool {
    HAS_HAPPENED.load(Relaxed)
}
