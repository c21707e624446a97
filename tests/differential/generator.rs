//! Random commands, made from the syntax that each declares and then sometimes spoiled.

use std::collections::HashMap;

use fastrand::Rng;
use rkv::commands::{Command, GROUPS, KeyArgs};
use rkv::store::Millis;

use crate::syntax::{self, Part};
use crate::values::{self, Context, FAMILIES};
use crate::{Words, words};

/// The commands to compare, each with its group. Bloom filters and JSON are modules that this
/// Redis lacks, and QUIT would end the run.
pub fn commands() -> impl Iterator<Item = (&'static str, &'static Command)> {
    let groups = GROUPS.iter().filter(|group| !["bloom", "json"].contains(&group.name));
    let all = groups.flat_map(|group| group.commands().map(|command| (group.name, command)));
    all.filter(|(_, command)| command.name != "quit")
}

/// Commands that belong together.
pub enum Unit {
    One(Words),
    /// WATCH and what may spoil it, then the commands inside MULTI, then EXEC or DISCARD.
    Transaction {
        before: Vec<Words>,
        queued: Vec<Words>,
        end: Words,
    },
}

/// What a stretch is made of. The last two are what rkv reorders when they go on for long.
#[derive(Clone, Copy)]
pub enum Mix {
    Usual,
    /// Commands on one key each, of many.
    ManyKeys,
    /// As that, with long runs of one command on the elements of one key.
    Streaks,
}

/// `{}` is an element and `#` a number. The key goes after the name.
const STREAKS: [(&str, &str); 14] = [
    ("set", "sadd {}"),
    ("set", "sadd m{}"),
    ("set", "sismember {}"),
    ("hash", "hset m{} #"),
    ("hash", "hsetnx m{} #"),
    ("hash", "hincrby m{} #"),
    ("hash", "hget m{}"),
    ("sorted-set", "zadd # m{}"),
    ("sorted-set", "zadd #.5 m{}"),
    ("sorted-set", "zincrby # m{}"),
    ("sorted-set", "zrank m{}"),
    ("bitmap", "setbit {}1 1"),
    ("bitmap", "setbit {}1 0"),
    ("bitmap", "getbit {}1"),
];

pub struct Generator {
    pub rng: Rng,
    pub now: Millis,
    forms: HashMap<&'static str, Vec<Vec<Part>>>,
    /// Each command as many times as it is likely.
    menu: Vec<(&'static str, &'static Command)>,
    /// The group that most commands come from, so that its values live long enough to get odd.
    focus: &'static str,
    /// One command in this many is spoiled.
    mutation_odds: u32,
}

impl Generator {
    pub fn new(seed: u64, now: Millis) -> Self {
        let mut rng = Rng::with_seed(seed);
        let focus = FAMILIES[seed as usize % FAMILIES.len()];
        let weight = |group, name| match name {
            "multi" | "watch" => 0,
            "flushall" | "flushdb" | "swapdb" | "select" | "info" | "exec" | "discard" => 1,
            "xinfo" | "bitfield" | "hset" | "zadd" | "sadd" | "rpush" | "lpush" | "set" | "xadd"
            | "xgroup" | "xreadgroup" | "geoadd" | "pfadd" => 12 * if group == focus { 40 } else { 2 },
            _ if group == focus => 120,
            _ if group == "generic" => 16,
            _ => 6,
        };
        let menu =
            commands().flat_map(|entry| std::iter::repeat_n(entry, weight(entry.0, entry.1.name))).collect();
        let forms = |command: &Command| command.syntax.split('\n').map(syntax::parse).collect();
        let forms = commands().map(|(_, command)| (command.name, forms(command))).collect();
        Self { mutation_odds: rng.choice([2, 5, 5, 20]).unwrap(), rng, now, forms, menu, focus }
    }

    pub fn units(&mut self, mix: Mix) -> Vec<Unit> {
        let suffix = match mix {
            Mix::Usual => return self.usual_units(),
            Mix::Streaks if self.rng.u8(..40) == 0 => return self.streak(),
            Mix::Streaks => String::new(),
            Mix::ManyKeys => ["\0", "."][self.rng.usize(..2)].repeat(self.rng.usize(..30)),
        };
        let on_one_key = |unit| {
            let Unit::One(mut words) = unit else { return None };
            let command = rkv::commands::find(&words[0])?;
            words.get_mut(1)?.extend(suffix.bytes());
            (command.keys == KeyArgs::First).then_some(Unit::One(words))
        };
        self.usual_units().into_iter().filter_map(on_one_key).collect()
    }

    fn streak(&mut self) -> Vec<Unit> {
        let rng = &mut self.rng;
        let (family, form) = rng.choice(STREAKS).unwrap();
        let (key, elements) = (values::key(rng, family), rng.u16(400..3000));
        let commands = (0..rng.u16(300..1800)).map(|_| {
            let line =
                form.replace("{}", &rng.u16(..elements).to_string()).replace('#', &rng.i8(-2..9).to_string());
            let mut command = words(&line);
            command.insert(1, key.clone());
            Unit::One(command)
        });
        commands.collect()
    }

    fn usual_units(&mut self) -> Vec<Unit> {
        match self.rng.u32(..100) {
            0..2 => vec![self.transaction()],
            2..4 => {
                let family =
                    if self.rng.u8(..4) > 0 { self.focus } else { self.rng.choice(FAMILIES).unwrap() };
                values::filling(&mut self.rng, family).into_iter().map(Unit::One).collect()
            }
            _ => vec![Unit::One(self.command())],
        }
    }

    pub fn well_formed(&mut self, group: &'static str, command: &'static Command) -> Words {
        let rng = &mut self.rng;
        let family = match group {
            _ if FAMILIES.contains(&group) => group,
            _ if command.name.starts_with("sort") => rng.choice(["list", "set", "sorted-set"]).unwrap(),
            _ if rng.bool() => self.focus,
            _ => rng.choice(FAMILIES).unwrap(),
        };
        let repeats = rng.choice([1, 1, 1, 1, 2, 2, 2, 3, 3, 6]).unwrap();
        let form = rng.choice(&self.forms[command.name]).unwrap();
        let words = vec![command.name.into()];
        let mut context = Context { rng, now: self.now, family, command: command.name, repeats, words };
        expand(form, &mut context);
        context.words
    }

    fn command(&mut self) -> Words {
        let (group, command) = *self.rng.choice(&self.menu).unwrap();
        let mut words = self.well_formed(group, command);
        while self.rng.u32(..self.mutation_odds) == 0 {
            let other = self.well_formed(group, command);
            mutate(&mut self.rng, &mut words, &other);
        }
        words
    }

    fn transaction(&mut self) -> Unit {
        let mut some = |most| {
            let mut commands: Vec<_> = (0..self.rng.u8(..=most)).map(|_| self.command()).collect();
            commands.retain(|words| ![&b"exec"[..], b"discard"].contains(&&words[0][..]));
            commands
        };
        let (mut before, mut queued) = (some(3), some(5));
        if self.rng.bool() {
            let keys = (0..self.rng.u8(1..3)).map(|_| values::key(&mut self.rng, self.focus));
            before.insert(0, words("watch").into_iter().chain(keys).collect());
        }
        let oddities = ["multi", "watch a", "unwatch", "nosuch a b", "multi x", "exec x", "discard x"];
        if let Some(oddity) = oddities.get(self.rng.usize(..40)) {
            queued.insert(self.rng.usize(..=queued.len()), words(oddity));
        }
        Unit::Transaction {
            before,
            queued,
            end: words(if self.rng.u8(..8) == 0 { "discard" } else { "exec" }),
        }
    }
}

fn expand(parts: &[Part], context: &mut Context) {
    for (at, part) in parts.iter().enumerate() {
        match part {
            Part::Keyword(word) if context.rng.bool() => context.words.push(word.as_bytes().into()),
            Part::Keyword(word) => context.words.push(word.to_lowercase().into()),
            Part::Placeholder(name) => context.fill(name),
            Part::Choice(choices) => expand(context.rng.choice(choices).unwrap(), context),
            Part::Optional(inner) if context.rng.u8(..5) < 2 => expand(inner, context),
            Part::Optional(_) => {}
            // After `a` comes `[a ...]`, and every such list in a command has the same length.
            Part::Repeated(inner) => {
                let is_further = at > 0 && matches!(inner[0], Part::Placeholder(_));
                let times = if is_further { context.repeats - 1 } else { context.rng.usize(..4) };
                (0..times).for_each(|_| expand(inner, context));
            }
        }
    }
}

/// `other` is another use of the same command, and lends its options.
fn mutate(rng: &mut Rng, words: &mut Words, other: &Words) {
    let gap = rng.usize(1..=words.len());
    let start = rng.usize(1..=other.len());
    let borrowed = &other[start..other.len().min(start + rng.usize(1..4))];
    match rng.u8(..10) {
        0 => words.truncate(gap),
        1 => words.insert(gap, values::oddity(rng)),
        2 => drop(words.splice(gap..gap, borrowed.to_vec())),
        3 => words.extend_from_slice(borrowed),
        4 => words.extend_from_slice(&other[start..]),
        _ if gap == words.len() => {}
        5 => drop(words.remove(gap)),
        6 => words[gap..].rotate_left(1),
        _ => words[gap] = values::oddity(rng),
    }
}
