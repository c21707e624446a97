//! Runs commands on Redis, and writes down what rkv must answer.

use crate::generator::Unit;
use crate::redis::Redis;
use crate::resp::Resp;
use crate::rules::{self, Plan, Rule};
use crate::{Words, words};

pub struct Step {
    pub words: Words,
    pub expected: Resp,
    pub rule: Rule,
}

pub struct Referee<'r> {
    redis: &'r mut Redis,
    /// Whether rkv will let blocking commands wait, as it does outside whole scripts.
    waits: bool,
    /// With its reply, unless that is still on its way.
    planned: Vec<(Words, Rule, Option<Resp>)>,
    /// How many of the commands came from the generator.
    pub generated: u64,
}

impl<'r> Referee<'r> {
    pub fn new(redis: &'r mut Redis, waits: bool) -> Self {
        // Each process of rkv starts there.
        redis.ask(&words("select 0"));
        Self { redis, waits, planned: Vec::new(), generated: 0 }
    }

    pub fn finish(self) -> Vec<Step> {
        let mut replies = self.redis.take_replies().into_iter();
        let step = |(words, rule, reply): (_, _, Option<Resp>)| Step {
            words,
            rule,
            expected: reply.or_else(|| replies.next()).unwrap(),
        };
        self.planned.into_iter().map(step).collect()
    }

    pub fn unit(&mut self, unit: Unit) {
        match unit {
            Unit::One(command) => self.generated += u64::from(self.command(command)),
            Unit::Transaction { mut before, queued, end } => {
                before.retain(|command| !rules::escapes_watch(command));
                for mut command in [before, vec![words("multi")], queued, vec![end]].concat() {
                    let is_exact =
                        matches!(rules::plan(&mut command, None), Some(Plan::Compare(Rule::Exact)));
                    if is_exact && !needs_stand_in(&command) {
                        self.push(command, Rule::Exact);
                        self.generated += 1;
                    }
                }
            }
        }
    }

    /// Reads back every key of every database: its value, deadlines and encoding.
    pub fn read_everything(&mut self) {
        for db in [15, 1, 2, 3, 0] {
            for line in [&format!("select {db}"), "dbsize", "keys *"] {
                self.command(words(line));
            }
            let mut keys = self.redis.ask(&words("keys *")).values().to_vec();
            keys.sort();
            for key in keys {
                self.read_back(key.bytes());
                self.command([words("object encoding"), vec![key.bytes().to_vec()]].concat());
            }
        }
    }

    fn read_back(&mut self, key: &[u8]) {
        let on_key = |command, rest: &str| [words(command), vec![key.to_vec()], words(rest)].concat();
        self.command(on_key("pexpiretime", ""));
        let contents = match self.redis.about("type", key).bytes() {
            b"none" => return,
            b"string" => on_key("get", ""),
            b"list" => on_key("lrange", "0 -1"),
            b"set" => on_key("smembers", ""),
            b"zset" => on_key("zrange", "0 -1 withscores"),
            b"stream" => on_key("xinfo stream", "full count 0"),
            b"hash" => {
                let mut fields: Words = self
                    .redis
                    .about("hkeys", key)
                    .values()
                    .iter()
                    .map(|name| name.bytes().to_vec())
                    .collect();
                fields.sort();
                self.command([on_key("hpexpiretime", &format!("fields {}", fields.len())), fields].concat());
                self.command(on_key("hlen", ""));
                on_key("hgetall", "")
            }
            other => panic!("unknown type {}", other.escape_ascii()),
        };
        self.command(contents);
    }

    /// Says whether the command was fit to run.
    fn command(&mut self, mut command: Words) -> bool {
        let (rule, afterwards) = match rules::plan(&mut command, Some(self.redis)).unwrap() {
            Plan::Skip => return false,
            Plan::Compare(rule) => (rule, Vec::new()),
            Plan::CompareThen(rule, afterwards) => (rule, afterwards),
        };
        if may_block(&command) {
            self.blocking(command);
        } else if needs_stand_in(&command) {
            self.count_a_copy(command);
        } else {
            self.push(command, rule);
        }
        afterwards.into_iter().for_each(|command| _ = self.command(command));
        true
    }

    fn push(&mut self, command: Words, rule: Rule) {
        self.redis.send(&command);
        self.planned.push((command, rule, None));
    }

    /// MULTI keeps Redis from waiting, and rkv too where it would.
    fn blocking(&mut self, command: Words) {
        let block = [words("multi"), command, words("exec")];
        let replies = self.redis.ask_all(&block);
        let reply = replies[2].values().first().unwrap_or(&replies[1]).clone();
        if self.waits && matches!(reply, Resp::Nil(_)) {
            self.planned.extend(
                block.into_iter().zip(replies).map(|(words, reply)| (words, Rule::Exact, Some(reply))),
            );
        } else {
            self.planned.push((block[1].clone(), Rule::Exact, Some(reply)));
        }
    }

    /// Redis's PFCOUNT writes its result into the value, and rkv's does not.
    fn count_a_copy(&mut self, command: Words) {
        let copy = vec!["copy".into(), command[1].clone(), "scratch".into()];
        let reply =
            self.redis.ask_all(&[copy, words("pfcount scratch"), words("del scratch")]).swap_remove(1);
        self.planned.push((command, Rule::Exact, Some(reply)));
    }
}

fn may_block(command: &Words) -> bool {
    rkv::commands::find(&command[0]).is_some_and(|command| command.may_block())
}

/// Whether Redis is given something other than the command itself.
fn needs_stand_in(command: &Words) -> bool {
    may_block(command) || command[0] == b"pfcount" && command.len() == 2
}
