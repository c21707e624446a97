//! What the types mean, checked against plain models. None of it needs Redis.

#[path = "../support/mod.rs"]
mod support;

mod compact;
mod expiry;
mod forms;
mod layouts;
mod long_values;
mod random_picks;
mod streams;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use rkv::engine::{Batch, FileTarget, OnError, Script, Target};
use rkv::error::LineOrigin;
use rkv::reply::{Replies, Reply};
use rkv::store::{Clock, Database, DbIndex, Millis};
use support::{DB, Sandbox};

/// Where every test's clock starts.
const START: Millis = 1_000_000_000_000;

/// A file whose clock moves only when told to.
struct File {
    target: FileTarget,
    now: Arc<AtomicI64>,
    sandbox: Sandbox,
}

impl File {
    fn new() -> Self {
        let (sandbox, now) = (Sandbox::new(), Arc::new(AtomicI64::new(START)));
        let read = Arc::clone(&now);
        let clock = Clock::new(move || read.load(Ordering::Relaxed) * 1000);
        let target =
            FileTarget::new(Database { clock, ..Database::new(sandbox.path(DB)) }, DbIndex::default());
        Self { target, now, sandbox }
    }

    /// Sets the clock to this many milliseconds after [`START`].
    fn at(&mut self, elapsed: Millis) -> &mut Self {
        self.now.store(START + elapsed, Ordering::Relaxed);
        self
    }

    /// Runs the lines as one transaction, and returns each reply as words with spaces between.
    fn script(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        let (mut batch, mut script, mut out) = (Batch::default(), Script::default(), Replies::default());
        for line in lines {
            batch
                .push(LineOrigin::default(), &rkv::text::quote::split(line.as_ref().as_bytes()).unwrap())
                .unwrap();
        }
        script.push(&batch.lines()).unwrap();
        assert_eq!(self.target.script(&script, OnError::Stop, &mut out).unwrap().stopped, None);
        let mut tokens = out.tokens();
        std::iter::from_fn(|| (!tokens.is_done()).then(|| flat(&Reply::read(&mut tokens).unwrap()))).collect()
    }

    fn run(&mut self, line: &str) -> String {
        self.script([line]).remove(0)
    }

    /// Runs each command as a transaction of its own, and checks its reply.
    #[track_caller]
    fn expect(&mut self, pairs: &[(&str, &str)]) {
        for (line, reply) in pairs {
            assert_eq!(self.run(line), *reply, "{line}");
        }
    }
}

fn flat(reply: &Reply) -> String {
    match reply {
        Reply::Nil => "nil".to_owned(),
        Reply::Int(number) => number.to_string(),
        Reply::Double(number) => number.to_string(),
        Reply::Bytes(bytes) => String::from_utf8(bytes.clone()).unwrap(),
        Reply::Error(text) => text.clone(),
        Reply::Aggregate(_, values) => spaced(values.iter().map(flat)),
    }
}

fn spaced(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

/// For replies whose order depends on the form.
fn sorted(reply: &str) -> String {
    let mut words: Vec<_> = reply.split_whitespace().collect();
    words.sort_unstable();
    spaced(words)
}
