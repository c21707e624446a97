//! One seed's run: an empty file, then stretches of commands, each in a new process and at a later time.

use std::collections::{BTreeMap, BTreeSet};

use crate::driver::{Driver, Format, Rkv};
use crate::generator::{Generator, Mix};
use crate::redis::Redis;
use crate::referee::{Referee, Step};
use crate::resp::{Resp, shown};
use crate::rules::Rule;
use crate::support::{Sandbox, scale};

#[derive(Default)]
pub struct Tally {
    pub generated: u64,
    /// With the commands that read everything back.
    pub compared: u64,
    /// The commands that gave something other than an error.
    pub succeeded: BTreeSet<String>,
    /// A report for each command that differs, so that one fault does not hide the others.
    pub differences: BTreeMap<String, String>,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        if (self.generated + other.generated) / 250_000 > self.generated / 250_000 {
            println!("{} commands so far", self.generated + other.generated);
        }
        self.generated += other.generated;
        self.compared += other.compared;
        self.succeeded.extend(other.succeeded);
        for (command, report) in other.differences {
            self.differences.entry(command).or_insert_with(|| {
                println!("{report}\n");
                report
            });
        }
    }
}

pub fn run(seed: u64, redis: &mut Redis) -> Tally {
    let format = if seed % 4 == 3 { Format::Json } else { Format::Resp };
    redis.reset(if format == Format::Json { 3 } else { 2 });
    let (mut generator, sandbox) = (Generator::new(seed, redis.clock.now()), Sandbox::new());
    let (mut history, mut tally) = (Vec::new(), Tally::default());
    for stretch in 0..8 {
        let rng = &mut generator.rng;
        let long = [Mix::Usual, Mix::ManyKeys, Mix::Streaks].get(seed as usize % 61).filter(|_| stretch == 6);
        let (driver, len) = match rng.u8(..10) {
            way if long.is_some() => {
                let driver =
                    if way < 3 && format == Format::Resp { Driver::Library(1 << 16) } else { Driver::Script };
                (driver, rng.u64(6000..scale(9000, 40_000)))
            }
            0 => (Driver::OneShots, 12),
            1 | 2 => (Driver::Stream, rng.u64(1..600)),
            3..6 if format == Format::Resp => (Driver::Library(1 << rng.u8(10..18)), rng.u64(1..600)),
            _ => (Driver::Script, 3 << rng.u8(..10)),
        };
        generator.now = redis.advance_clock(rng.choice([0, 1, 499, 500, 1000, 1000, 2001, 60_000]).unwrap());
        let mut referee = Referee::new(redis, matches!(driver, Driver::Stream | Driver::OneShots));
        while referee.generated < len {
            generator
                .units(long.copied().unwrap_or(Mix::Usual))
                .into_iter()
                .for_each(|unit| referee.unit(unit));
        }
        tally.generated += referee.generated;
        let steps = referee.finish();
        // In a process of its own, so that it reads what was stored.
        let mut referee = Referee::new(redis, false);
        referee.read_everything();
        for (driver, steps) in [(driver, steps), (Driver::Script, referee.finish())] {
            let replies = Rkv { sandbox: &sandbox, clock: &redis.clock, format }.run(driver, &steps);
            let mut replies = replies.into_iter();
            for step in steps {
                tally.compared += 1;
                let (name, reply) =
                    (String::from_utf8_lossy(&step.words[0]), replies.next().unwrap_or(Resp::Nil(b'?')));
                if !step.expected.is_error() && !tally.succeeded.contains(&*name) {
                    tally.succeeded.insert(name.to_string());
                }
                if let Some(replies) = mismatch(&step, &reply, format) {
                    let report = format!(
                        "seed {seed}: {driver:?}, {format:?}\n{}> {}\n{replies}",
                        lead_up(&history, &step),
                        shown(&step.words)
                    );
                    tally.differences.insert(name.to_string(), report);
                    // Anything later would only follow from this.
                    if !(step.expected.is_error() && reply.is_error()) {
                        return tally;
                    }
                }
                history.push(step);
            }
            assert_eq!(replies.next(), None, "seed {seed}: a reply too many");
        }
    }
    tally
}

/// Both replies from about where they part, if they differ.
pub fn mismatch(step: &Step, reply: &Resp, format: Format) -> Option<String> {
    let both = match (format, step.rule) {
        (Format::Resp, Rule::Exact) if step.expected == *reply => return None,
        (Format::Resp, rule) => [&step.expected, reply].map(|reply| rule.normalised(reply)),
        (Format::Json, Rule::Exact) => [Resp::Scalar(b' ', step.expected.to_json().into()), reply.clone()],
        (Format::Json, rule) => [step.expected.to_json().as_bytes(), reply.bytes()]
            .map(|json| rule.normalised(&Resp::from_json(json))),
    };
    (both[0] != both[1]).then(|| {
        let [redis, rkv] = both.map(|reply| reply.to_string());
        let shared = redis.chars().zip(rkv.chars()).take_while(|(a, b)| a == b).count();
        let [redis, rkv] = [redis, rkv]
            .map(|text| text.chars().skip(shared.saturating_sub(100)).take(220).collect::<String>());
        format!("redis: {redis}\nrkv:   {rkv}")
    })
}

/// The latest writes that name one of the step's keys.
fn lead_up(history: &[Step], step: &Step) -> String {
    let args: Vec<&[u8]> = step.words[1..].iter().map(Vec::as_slice).collect();
    let positions =
        rkv::commands::find(&step.words[0]).into_iter().flat_map(|command| command.keys.positions(&args));
    let keys: Vec<&[u8]> = positions.map(|at| args[at]).collect();
    let matters = |earlier: &&Step| {
        let writes = rkv::commands::find(&earlier.words[0]).is_some_and(|command| command.may_write());
        keys.is_empty() && !earlier.expected.is_error()
            || writes
                && !earlier.expected.is_error()
                && earlier.words.iter().any(|word| keys.contains(&&word[..]))
    };
    let wanted =
        if step.expected.is_error() { 0 } else { crate::setting("RKV_TEST_HISTORY").unwrap_or(5) as usize };
    let line = |step: &Step| format!("  {} -> {:.60}\n", shown(&step.words), step.expected.to_string());
    let latest: Vec<_> = history.iter().rev().filter(matters).take(wanted).map(line).collect();
    latest.into_iter().rev().collect()
}
