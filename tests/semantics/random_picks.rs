//! Every item of a collection is as likely to be picked as any other, in either form.

use std::collections::{BTreeMap, BTreeSet};

use crate::{File, spaced};

/// Packed, and a tree of several nodes: names are half as long as there are many.
const SIZES: [usize; 2] = [20, 130];
const PICKS_PER_ITEM: usize = 30;

/// Pearson's test, with a limit that a fair source passes all but once in a thousand million runs.
#[track_caller]
fn assert_uniform(what: &str, picks: &str, items: &BTreeSet<String>) {
    let mut counts: BTreeMap<&str, f64> = items.iter().map(|item| (&item[..], 0.0)).collect();
    for pick in picks.split(' ') {
        *counts.get_mut(pick).unwrap_or_else(|| panic!("{what} picked {pick}")) += 1.0;
    }
    let expected = counts.values().sum::<f64>() / items.len() as f64;
    assert!(expected >= PICKS_PER_ITEM as f64, "{what} picked too few");
    let statistic: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    // Laurent and Massart's bound on the tail of chi-squared, at e^-21.
    let freedom = items.len() as f64 - 1.0;
    let limit = freedom + 2.0 * (21.0 * freedom).sqrt() + 42.0;
    assert!(statistic < limit, "{what}: chi-squared is {statistic:.0} over {} items", items.len());
    assert!(counts.values().all(|&count| count > 0.0), "{what} never picks some item");
}

/// Makes `k` with `add`, and `before` or `after` around each name.
fn filled(add: &str, [before, after]: [&str; 2], size: usize) -> (File, BTreeSet<String>) {
    let (mut file, items) = (
        File::new(),
        (0..size).map(|at| format!("m{at:_<width$}", width = size / 2)).collect::<BTreeSet<_>>(),
    );
    file.run(&format!("{add} k {}", spaced(items.iter().map(|item| format!("{before} {item} {after}")))));
    (file, items)
}

fn check_every_way(file: &mut File, command: &str, items: &BTreeSet<String>) {
    let picks = items.len() * PICKS_PER_ITEM;
    assert_uniform("a lone pick", &spaced(file.script(vec![format!("{command} k"); picks])), items);
    assert_uniform("picks with repeats", &file.run(&format!("{command} k -{picks}")), items);
    for count in [3, items.len() * 3 / 4] {
        let replies = file.script(vec![format!("{command} k {count}"); picks.div_ceil(count)]);
        assert!(replies.iter().all(|reply| reply.split(' ').collect::<BTreeSet<_>>().len() == count));
        assert_uniform("different picks", &spaced(replies), items);
    }
}

#[test]
fn members_and_fields() {
    for (add, around, pick) in [
        ("sadd", ["", ""], "srandmember"),
        ("hset", ["", "v"], "hrandfield"),
        ("zadd", ["1", ""], "zrandmember"),
    ] {
        for size in SIZES {
            let (mut file, items) = filled(add, around, size);
            check_every_way(&mut file, pick, &items);
        }
    }
}

#[test]
fn fields_that_follow_expired_ones_gain_nothing() {
    for size in SIZES {
        let (mut file, mut items) = filled("hset", ["", "v"], size);
        let expired: Vec<_> =
            items.extract_if(.., |item| item.starts_with("m1") || item.contains('7')).collect();
        file.run(&format!("hpexpire k 10 fields {} {}", expired.len(), spaced(&expired)));
        check_every_way(file.at(11), "hrandfield", &items);
    }
}

#[test]
fn popped_members() {
    for size in [20, 200] {
        let (mut file, items) = filled("sadd", ["", ""], size);
        let count = size / 10;
        let round = ["copy k pool replace".to_owned(), format!("spop pool {count}"), "spop pool".to_owned()];
        let replies = file.script(round.iter().cycle().take(3 * 10 * PICKS_PER_ITEM));
        assert_uniform("SPOP", &spaced(replies.chunks(3).flat_map(|round| &round[1..])), &items);
    }
}

#[test]
fn transactions_do_not_share_a_seed() {
    let (mut file, items) = filled("sadd", ["", ""], 5);
    assert_uniform(
        "SRANDMEMBER",
        &spaced((0..5 * PICKS_PER_ITEM).map(|_| file.run("srandmember k"))),
        &items,
    );
}

#[test]
fn randomkey_reaches_every_live_key_and_no_other() {
    let mut file = File::new();
    file.script(["mset a 1 c 1 e 1", "msetex 3 b 1 d 1 f 1 px 10"]);
    let picked: BTreeSet<_> = file.at(11).script(["randomkey"; 500]).into_iter().collect();
    assert_eq!(spaced(picked), "a c e");
}
