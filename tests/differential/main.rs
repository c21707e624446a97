//! Random commands go to a real Redis 8.8 and to rkv, and every reply must be the same.
//!
//! Both read one frozen clock, so times are compared exactly. `rules` holds all that is not.
//! `RKV_TEST_SEED=N` runs one case alone.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod clock;
mod doubles;
mod driver;
mod fixed;
mod generator;
mod key_positions;
mod redis;
mod referee;
mod resp;
mod rules;
mod syntax;
mod values;

use std::collections::BTreeSet;
use std::sync::Mutex;

use case::Tally;
use generator::Generator;
use support::scale;

/// Each has a Redis of its own, and spends much of its time waiting for it or for the disk.
const WORKERS: usize = 4;

/// A command's name and arguments.
type Words = Vec<Vec<u8>>;

fn words(line: &str) -> Words {
    rkv::text::quote::split(line.as_bytes()).unwrap()
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

#[test]
#[ignore = "needs Redis 8.8: run .ci/run"]
fn random_commands_get_the_same_replies() {
    let wanted = setting("RKV_TEST_COMMANDS").unwrap_or(scale(60_000, 5_000_000));
    let only_seed = setting("RKV_TEST_SEED");
    let seeds = Mutex::new(only_seed.map_or(0..u64::MAX, |seed| seed..seed + 1));
    let total = Mutex::new(Tally::default());
    let next_seed = || seeds.lock().unwrap().next().filter(|_| total.lock().unwrap().generated < wanted);
    std::thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                let mut redis = redis::Redis::start();
                while let Some(seed) = next_seed() {
                    let tally = case::run(seed, &mut redis);
                    total.lock().unwrap().add(tally);
                }
            });
        }
    });
    let tally = total.into_inner().unwrap();
    println!("{} random commands, {} replies compared", tally.generated, tally.compared);
    assert!(tally.differences.is_empty(), "these differ from Redis: {:?}", tally.differences.keys());
    if only_seed.is_none() {
        let names = generator::commands().map(|(_, command)| command.name.to_owned());
        let untried: BTreeSet<_> = names.filter(|name| !tally.succeeded.contains(name)).collect();
        assert!(untried.is_empty(), "these never succeeded: {untried:?}");
    }
}

/// Fails on a placeholder that `values` does not know, or on a syntax that its arity contradicts.
#[test]
fn every_command_has_a_generator() {
    let mut generator = Generator::new(1, clock::START);
    for (group, command) in generator::commands() {
        for _ in 0..200 {
            let words = generator.well_formed(group, command);
            let args: Vec<&[u8]> = words[1..].iter().map(Vec::as_slice).collect();
            assert_eq!(command.check(&args), Ok(()), "{}", resp::shown(&words));
        }
    }
}
