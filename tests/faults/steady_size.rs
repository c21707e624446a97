//! A file under steady use stays a steady size.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use rkv::engine::{FileTarget, OnError, Script, Target};
use rkv::store::{Clock, Database, DbIndex};

use crate::support::{DB, Sandbox, scale};

#[test]
fn rounds_of_write_expire_and_delete_do_not_grow_the_file() {
    let (sandbox, seconds) = (Sandbox::new(), Arc::new(AtomicI64::new(0)));
    let now = Arc::clone(&seconds);
    let clock = Clock::new(move || now.load(SeqCst) * 1_000_000);
    let mut target =
        FileTarget::new(Database { clock, ..Database::new(sandbox.path(DB)) }, DbIndex::default());
    let (rounds, value) = (scale(400, 100_000), "x".repeat(300));
    let mut largest = [0; 4];
    for round in 0..rounds {
        seconds.store(round, SeqCst);
        let text = format!(
            "set s{round} {value} ex 20\nhset h{round} f {value}\nexpire h{round} 10\nrpush q {value}\n\
             ltrim q -30 -1\nzadd z{round} 1 {value}\ndel z{}\n",
            round - 15
        );
        let mut script = Script::default();
        rkv::cli::input::read_commands(text.as_bytes(), 0, None, |lines| script.push(&lines)).unwrap();
        assert!(target.script(&script, OnError::Stop, &mut Default::default()).unwrap().wrote);
        let quarter = &mut largest[(4 * round / rounds) as usize];
        *quarter = sandbox.path(DB).metadata().unwrap().len().max(*quarter);
    }
    println!("the largest size in each quarter of {rounds} rounds: {largest:?}");
    assert!(largest[3] <= largest[0] * 5 / 4, "{largest:?}");
}
