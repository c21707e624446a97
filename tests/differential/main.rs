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
mod redis;
mod referee;
mod resp;
mod rules;
mod syntax;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use case::Tally;
use generator::Generator;
use support::scale;

/// A command's name and arguments.
type Words = Vec<Vec<u8>>;

fn words(line: &str) -> Words {
    rkv::quote::split(line.as_bytes()).unwrap()
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

#[test]
#[ignore = "needs Redis 8.8: run .ci/run"]
fn random_commands_get_the_same_replies() {
    let (mut redis, mut tally) = (redis::Redis::start(), Tally::default());
    // One for each command, so that a single fault does not hide the others.
    let mut differences = BTreeMap::new();
    let wanted = setting("RKV_TEST_COMMANDS").unwrap_or(scale(100_000, 5_000_000));
    let only_seed = setting("RKV_TEST_SEED");
    for seed in only_seed.map_or(0..u64::MAX, |seed| seed..seed + 1) {
        for difference in case::run(seed, &mut redis, &mut tally) {
            differences.entry(difference.command.clone()).or_insert_with(|| {
                println!("seed {seed}: {}\n", difference.report);
            });
        }
        if tally.generated >= wanted {
            break;
        }
    }
    println!("{} random commands, {} replies compared", tally.generated, tally.compared);
    assert!(differences.is_empty(), "these differ from Redis: {:?}", differences.keys());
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
