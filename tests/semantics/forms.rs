//! Each type against a model, while it grows from its small form into its large one and shrinks again.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use rkv::store::Database;

use crate::{File, sorted, spaced};

/// Commands on the key `k`, with the replies that the model predicts.
#[derive(Default)]
struct Plan {
    lines: Vec<String>,
    /// With whether its order counts.
    replies: Vec<(String, bool)>,
}

impl Plan {
    fn exact(&mut self, line: impl Into<String>, reply: impl ToString) {
        self.lines.push(line.into());
        self.replies.push((reply.to_string(), true));
    }

    fn or_nil(&mut self, line: impl Into<String>, reply: Option<impl ToString>) {
        self.exact(line, reply.map_or("nil".to_owned(), |reply| reply.to_string()));
    }

    fn flag(&mut self, line: String, reply: bool) {
        self.exact(line, u8::from(reply));
    }

    fn in_any_order(&mut self, line: impl Into<String>, reply: String) {
        self.lines.push(line.into());
        self.replies.push((sorted(&reply), false));
    }
}

trait Model: Default {
    fn size(&self) -> usize;
    fn add(&mut self, rng: &mut Rng, plan: &mut Plan);
    /// Only called while it holds something.
    fn remove(&mut self, rng: &mut Rng, plan: &mut Plan);
    fn read_some(&self, rng: &mut Rng, plan: &mut Plan);
    fn read_all(&self, plan: &mut Plan);
}

fn is_large(database: &Database) -> Option<bool> {
    database.read(|db| Ok(db.get(b"k")?.map(|record| !record.trees.is_empty()))).unwrap()
}

/// Grows the value to `peak` and empties it, over many transactions.
fn check<M: Model>(peak: usize) {
    let (mut file, mut model, mut rng) = (File::new(), M::default(), Rng::with_seed(1));
    let (mut grows, mut forms) = (true, Vec::new());
    while grows || model.size() > 0 {
        let mut plan = Plan::default();
        for _ in 0..rng.usize(5..40) {
            match rng.u8(..6) > 0 {
                _ if model.size() == 0 && !grows => break,
                usual if usual == grows || model.size() == 0 => model.add(&mut rng, &mut plan),
                _ => model.remove(&mut rng, &mut plan),
            }
            model.read_some(&mut rng, &mut plan);
            grows &= model.size() < peak;
        }
        // In a transaction of its own, so that it reads what was stored.
        let mut stored = Plan::default();
        model.read_all(&mut stored);
        for plan in [plan, stored] {
            let replies = file.script(&plan.lines);
            assert_eq!(replies.len(), plan.lines.len());
            for ((line, (expected, is_ordered)), reply) in plan.lines.iter().zip(plan.replies).zip(replies) {
                assert_eq!(if is_ordered { reply } else { sorted(&reply) }, expected, "{line}");
            }
        }
        forms.push(is_large(&file.target.database));
    }
    forms.dedup();
    assert_eq!(forms, [Some(false), Some(true), None], "small, then large, then gone");
}

/// Two positions in order, below `len` unless that is zero.
fn span(rng: &mut Rng, len: usize) -> (usize, usize) {
    let start = rng.usize(..len.max(1));
    (start, (start + rng.usize(..8)).min(len.max(1) - 1))
}

fn name(rng: &mut Rng) -> String {
    format!("m{}", rng.u16(..1500))
}

#[derive(Default)]
struct Hash(BTreeMap<String, i32>);

impl Model for Hash {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn add(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let (field, number) = (name(rng), rng.i32(-99..99));
        if rng.bool() {
            plan.flag(format!("hset k {field} {number}"), self.0.insert(field, number).is_none());
        } else {
            let line = format!("hincrby k {field} {number}");
            plan.exact(line, self.0.entry(field).and_modify(|sum| *sum += number).or_insert(number));
        }
    }

    fn remove(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let field = rng.choice(self.0.keys()).unwrap().clone();
        let value = self.0.remove(&field);
        match rng.bool() {
            true => plan.exact(format!("hdel k {field} missing"), 1),
            false => plan.or_nil(format!("hgetdel k fields 1 {field}"), value),
        }
    }

    fn read_some(&self, rng: &mut Rng, plan: &mut Plan) {
        let field = name(rng);
        plan.or_nil(format!("hget k {field}"), self.0.get(&field));
        plan.exact("hlen k", self.0.len());
    }

    fn read_all(&self, plan: &mut Plan) {
        plan.in_any_order("hkeys k", spaced(self.0.keys()));
        plan.in_any_order(
            "hgetall k",
            spaced(self.0.iter().map(|(field, value)| format!("{field} {value}"))),
        );
        if !self.0.is_empty() {
            plan.exact(format!("hmget k {}", spaced(self.0.keys())), spaced(self.0.values()));
        }
    }
}

#[derive(Default)]
struct List(Vec<u8>);

impl Model for List {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn add(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let (element, pivot) = (rng.u8(..), rng.u8(..));
        let (line, at) = match self.0.iter().position(|&other| other == pivot) {
            Some(at) => (format!("linsert k after {pivot} {element}"), at + 1),
            None if rng.bool() => (format!("lpush k {element}"), 0),
            None => (format!("rpush k {element}"), self.0.len()),
        };
        self.0.insert(at, element);
        plan.exact(line, self.0.len());
        let at = rng.usize(..self.0.len());
        self.0[at] = pivot;
        plan.exact(format!("lset k {at} {pivot}"), "OK");
    }

    fn remove(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let (element, len) = (*rng.choice(&self.0).unwrap(), self.0.len());
        match rng.u8(..4) {
            0 => plan.exact("lpop k", self.0.remove(0)),
            1 => plan.exact("rpop k 2", spaced(self.0.drain(len.saturating_sub(2)..).rev())),
            2 => {
                self.0.remove(0);
                plan.exact("ltrim k 1 -1", "OK");
            }
            _ => {
                self.0.retain(|&other| other != element);
                plan.exact(format!("lrem k 0 {element}"), len - self.0.len());
            }
        }
    }

    fn read_some(&self, rng: &mut Rng, plan: &mut Plan) {
        let ((start, stop), element) = (span(rng, self.0.len()), rng.u8(..));
        plan.or_nil(format!("lindex k -{}", start + 1), self.0.iter().nth_back(start));
        plan.exact(format!("lrange k {start} {stop}"), spaced(self.0.get(start..=stop).unwrap_or_default()));
        plan.or_nil(format!("lpos k {element} rank -1"), self.0.iter().rposition(|&other| other == element));
    }

    fn read_all(&self, plan: &mut Plan) {
        plan.exact("lrange k 0 -1", spaced(&self.0));
    }
}

/// A set of integers stays small for longer, and in another order.
#[derive(Default)]
struct Set<const NUMERIC: bool>(BTreeSet<String>);

impl<const NUMERIC: bool> Set<NUMERIC> {
    fn member(rng: &mut Rng) -> String {
        name(rng).split_off(NUMERIC.into())
    }
}

impl<const NUMERIC: bool> Model for Set<NUMERIC> {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn add(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let member = Self::member(rng);
        plan.flag(format!("sadd k {member}"), self.0.insert(member));
    }

    fn remove(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let member = rng.choice(&self.0).unwrap().clone();
        let command = if rng.bool() { "srem k" } else { "smove k moved" };
        plan.flag(format!("{command} {member}"), self.0.remove(&member));
    }

    fn read_some(&self, rng: &mut Rng, plan: &mut Plan) {
        let member = Self::member(rng);
        plan.flag(format!("sismember k {member}"), self.0.contains(&member));
        plan.exact("scard k", self.0.len());
    }

    fn read_all(&self, plan: &mut Plan) {
        for line in ["smembers k", "sinter k k", "sunion k missing"] {
            plan.in_any_order(line, spaced(&self.0));
        }
    }
}

/// Scores and members, in order.
#[derive(Default)]
struct SortedSet(Vec<(i32, String)>);

impl SortedSet {
    fn rank(&self, member: &str) -> Option<usize> {
        self.0.iter().position(|(_, other)| other == member)
    }
}

fn with_scores(members: &[(i32, String)]) -> String {
    spaced(members.iter().map(|(score, member)| format!("{member} {score}")))
}

impl Model for SortedSet {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn add(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let (member, mut score) = (name(rng), rng.i32(-50..50));
        let old = self.rank(&member).map(|rank| self.0.remove(rank).0);
        if rng.bool() {
            plan.flag(format!("zadd k {score} {member}"), old.is_none());
        } else {
            plan.exact(format!("zincrby k {score} {member}"), score + old.unwrap_or(0));
            score += old.unwrap_or(0);
        }
        self.0.push((score, member));
        self.0.sort();
    }

    fn remove(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let (start, stop) = span(rng, self.0.len());
        match rng.u8(..4) {
            0 => plan.exact("zpopmax k", with_scores(self.0.pop().as_slice())),
            1 => plan.exact(format!("zremrangebyrank k {start} {stop}"), self.0.drain(start..=stop).count()),
            _ => plan.exact(format!("zrem k {}", self.0.remove(start).1), 1),
        }
    }

    fn read_some(&self, rng: &mut Rng, plan: &mut Plan) {
        let (member, low) = (name(rng), rng.i32(-50..50));
        plan.or_nil(format!("zrank k {member}"), self.rank(&member));
        plan.or_nil(format!("zscore k {member}"), self.rank(&member).map(|rank| self.0[rank].0));
        let within = self.0.iter().filter(|(score, _)| (low + 1..=low + 3).contains(score));
        let line = format!("zrange k {} ({low} byscore rev", low + 3);
        plan.exact(line, spaced(within.rev().map(|(_, member)| member)));
    }

    fn read_all(&self, plan: &mut Plan) {
        plan.exact("zrange k 0 -1 withscores", with_scores(&self.0));
    }
}

#[derive(Default)]
struct Text(String);

impl Model for Text {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn add(&mut self, rng: &mut Rng, plan: &mut Plan) {
        let part: String = (0..rng.usize(1..90)).map(|_| rng.alphabetic()).collect();
        let (line, offset) = match rng.usize(..self.0.len() + 50) {
            _ if rng.bool() => (format!("append k {part}"), self.0.len()),
            offset => (format!("setrange k {offset} {part}"), offset),
        };
        self.0 += &"\0".repeat((offset + part.len()).saturating_sub(self.0.len()));
        self.0.replace_range(offset..offset + part.len(), &part);
        plan.exact(line, self.0.len());
    }

    /// A string cannot shrink, so it is deleted once it is long.
    fn remove(&mut self, _: &mut Rng, plan: &mut Plan) {
        if self.0.len() >= LONG_TEXT {
            plan.exact("getdel k", std::mem::take(&mut self.0));
        }
    }

    fn read_some(&self, rng: &mut Rng, plan: &mut Plan) {
        let start = rng.usize(..=self.0.len());
        let part = &self.0[start..self.0.len().min(start + 1500)];
        plan.exact(format!("getrange k {start} {}", start + 1499), part);
        plan.exact("strlen k", self.0.len());
    }

    fn read_all(&self, plan: &mut Plan) {
        plan.or_nil("get k", Some(&self.0).filter(|text| !text.is_empty()));
    }
}

const LONG_TEXT: usize = 12_000;

#[test]
fn hashes() {
    check::<Hash>(700);
}

#[test]
fn lists() {
    check::<List>(1500);
}

#[test]
fn sets() {
    check::<Set<false>>(600);
}

#[test]
fn sets_of_integers() {
    check::<Set<true>>(700);
}

#[test]
fn sorted_sets() {
    check::<SortedSet>(500);
}

#[test]
fn strings() {
    check::<Text>(LONG_TEXT);
}

#[test]
fn one_long_element_makes_a_collection_large() {
    for (add, read, expected) in
        [("hset k a", "hkeys k", "a"), ("sadd k", "scard k", "2"), ("zadd k 1", "zcard k", "2")]
    {
        let mut file = File::new();
        for len in [64, 65] {
            file.run(&format!("{add} {}", "x".repeat(len)));
            assert_eq!(is_large(&file.target.database), Some(len > 64), "{add}");
        }
        file.expect(&[(read, expected)]);
    }
}
