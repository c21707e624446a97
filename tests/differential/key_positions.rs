//! The keys that each command declares are the ones that Redis finds in it.

use std::collections::BTreeSet;

use rkv::commands::{self, GROUPS, KeyArgs};

use crate::generator::{self, Generator};
use crate::redis::Redis;
use crate::resp::{Resp, shown};
use crate::{Words, clock, words};

/// Arguments that look like the keywords by which keys are found.
const LOOKALIKES: [&str; 5] = [
    "sort list by store get store",
    "sort list get store store real",
    "georadiusbymember places store 1 km",
    "xreadgroup group streams streams streams a b > >",
    "xread count 1 streams streams b 0 0",
];

fn declared_keys(command: &Words) -> BTreeSet<Vec<u8>> {
    let args: Vec<&[u8]> = command[1..].iter().map(Vec::as_slice).collect();
    commands::find(&command[0]).unwrap().keys.positions(&args).map(|at| args[at].to_vec()).collect()
}

#[test]
#[ignore = "needs Redis 8.8: run .ci/run"]
fn they_agree_with_command_getkeys() {
    let (mut generator, mut redis) = (Generator::new(1, clock::START), Redis::start());
    let mut samples = Vec::from(LOOKALIKES.map(words));
    for (group, command) in generator::commands() {
        samples.extend((0..100).map(|_| generator.well_formed(group, command)));
    }
    let questions: Vec<Words> =
        samples.iter().map(|sample| [words("command getkeys"), sample.clone()].concat()).collect();
    let mut confirmed = BTreeSet::new();
    for (sample, reply) in samples.iter().zip(redis.ask_all(&questions)) {
        let found: BTreeSet<_> = match &reply {
            Resp::List(_, keys) => keys.iter().map(|key| key.bytes().to_vec()).collect(),
            _ if reply.to_string().contains("no key arguments") => BTreeSet::new(),
            // The generator also makes counts of keys that do not add up.
            _ => continue,
        };
        assert_eq!(declared_keys(sample), found, "{}", shown(sample));
        confirmed.insert(&sample[0][..]);
    }
    for (_, command) in generator::commands() {
        assert!(confirmed.contains(command.name.as_bytes()), "{} was never compared", command.name);
    }
}

/// This Redis lacks Bloom filters, whose syntax has the one key first.
#[test]
fn bloom_filters_have_their_key_first() {
    for command in GROUPS.iter().find(|group| group.name == "bloom").unwrap().commands() {
        assert!(command.keys == KeyArgs::First && command.syntax.starts_with("key"), "{}", command.name);
    }
}
