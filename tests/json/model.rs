//! Random changes to a document that is spread over rows, held against a plain tree.

use std::fmt;

use fastrand::Rng;

use crate::holding;
use crate::support::{DB, scale, stdout};

#[derive(Clone)]
enum Model {
    Number(i64),
    String(String),
    Array(Vec<Model>),
    Object(Vec<(String, Model)>),
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::String(string) => write!(f, "{}", serde_json::Value::from(&**string)),
            Self::Array(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(","))
            }
            Self::Object(members) => {
                let members = members.iter().map(|(name, value)| format!("\"{name}\":{value}"));
                write!(f, "{{{}}}", Vec::from_iter(members).join(","))
            }
        }
    }
}

/// Lengths fall on both sides of the one at which a value is spread.
fn string(rng: &mut Rng) -> String {
    let len = if rng.u8(..8) == 0 { rng.usize(..2500) } else { rng.usize(..30) };
    (0..len).map(|_| rng.choice(['a', '"', '\\', ',', ']', '\n', '名']).unwrap()).collect()
}

fn name(rng: &mut Rng) -> String {
    format!("m{}{}", rng.u64(..), if rng.u8(..50) == 0 { "x".repeat(5000) } else { String::new() })
}

fn value(rng: &mut Rng, levels: u8) -> Model {
    match rng.u8(..if levels == 0 { 2 } else { 4 }) {
        0 => Model::Number(rng.i64(-999..999)),
        1 => Model::String(string(rng)),
        2 => Model::Array((0..rng.u8(..8)).map(|_| value(rng, levels - 1)).collect()),
        _ => Model::Object((0..rng.u8(..8)).map(|_| (name(rng), value(rng, levels - 1))).collect()),
    }
}

/// Changes something at or below `path`, and returns the command that does the same.
fn change(rng: &mut Rng, model: &mut Model, path: String) -> String {
    let (new, choice) = (value(rng, 2), rng.u8(..12));
    match (&mut *model, choice) {
        (Model::Array(items), 5..) if !items.is_empty() => {
            let at = rng.usize(..items.len());
            change(rng, &mut items[at], format!("{path}[{at}]"))
        }
        (Model::Object(members), 5..) if !members.is_empty() => {
            let (name, member) = rng.choice(members).unwrap();
            change(rng, member, format!("{path}.{name}"))
        }
        (Model::Array(items), 0) if !items.is_empty() => {
            let at = rng.usize(..items.len());
            items.remove(at);
            format!("json.arrpop doc {path} {at}")
        }
        (Model::Array(items), 1) if items.len() > 4 => {
            *items = items[1..items.len() - 1].to_vec();
            format!("json.arrtrim doc {path} 1 -2")
        }
        (Model::Array(items), _) => {
            let at = rng.usize(..=items.len());
            items.insert(at, new.clone());
            format!("json.arrinsert doc {path} {at} '{new}'")
        }
        (Model::Object(members), 0) if members.len() > 1 => {
            format!("json.del doc {path}.{}", members.remove(rng.usize(..members.len())).0)
        }
        (Model::Object(members), 1) if !members.is_empty() => {
            let (name, member) = rng.choice(members).unwrap();
            *member = new;
            format!("json.set doc {path}.{name} '{member}'")
        }
        (Model::Object(members), _) => {
            let name = name(rng);
            members.push((name.clone(), new.clone()));
            format!("json.merge doc {path} '{{\"{name}\":{new}}}'")
        }
        (Model::Number(number), 3..) => {
            *number += 500;
            format!("json.numincrby doc {path} 500")
        }
        (Model::String(text), 3..) => {
            let suffix = string(rng);
            *text += &suffix;
            format!("json.strappend doc {path} '{}'", Model::String(suffix))
        }
        _ => {
            *model = new;
            format!("json.set doc {path} '{model}'")
        }
    }
}

#[test]
fn random_changes_agree_with_a_tree() {
    for seed in 0..scale(4, 200) {
        let (rng, mut model) = (&mut Rng::with_seed(seed), Model::Object(Vec::new()));
        let sandbox = holding("{}");
        for _ in 0..5 {
            let script: String = (0..200).map(|_| change(rng, &mut model, "$".into()) + "\n").collect();
            sandbox.script(&["-q"], script).success();
            assert!(sandbox.reply("json.get doc") == model.to_string(), "seed {seed}");
            sandbox.rkv(&["check", DB]).assert().success();
        }
        sandbox.script(&["-q"], "json.clear doc\njson.set doc .last 1").success();
        assert_eq!(sandbox.reply("json.get doc"), r#"{"last":1}"#);
        sandbox.rkv(&["check", DB]).assert().success();
    }
}

#[test]
fn insertions_at_one_spot_keep_their_order() {
    let mut numbers: Vec<i64> = (0..1000).collect();
    let sandbox = holding(&format!("{numbers:?}"));
    let mut script = String::new();
    for number in 1000..4000 {
        let at = [0, 500, numbers.len() / 2][number as usize % 3];
        numbers.insert(at, number);
        script += &format!("json.arrinsert doc $ {at} {number}\n");
    }
    sandbox.script(&["-q"], script).success();
    assert_eq!(serde_json::from_str::<Vec<i64>>(&sandbox.reply("json.get doc")).unwrap(), numbers);
    sandbox.rkv(&["check", DB]).assert().success();
}

#[test]
fn one_change_to_a_long_document_rewrites_little_of_the_file() {
    let sandbox = holding(&format!("[{}0]", r#"{"n":1,"text":"some words"},"#.repeat(50_000)));
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    assert_eq!(stdout(&sandbox.run("json.numincrby doc $[25000].n 1")), "[2]\n");
    let after = std::fs::read(sandbox.path(DB)).unwrap();
    assert_eq!(before.len(), after.len());
    assert!(before.iter().zip(&after).filter(|(old, new)| old != new).count() < 20_000);
}
