//! The tree against a plain `Vec`, over many transactions and with a buffer small enough to spill.

use fastrand::Rng;

use super::{Database, Intent, Writer};
use crate::error::Result;
use crate::store::btree::cursor::Direction;
use crate::store::btree::tree::Tree;
use crate::store::file::disk::EVERY_ROW;

type Model = Vec<(Vec<u8>, Vec<u8>)>;

/// Mostly short, now and then longer than a node.
fn bytes(rng: &mut Rng) -> Vec<u8> {
    let padding = match rng.u8(..100) {
        0 => 5000,
        1..30 => 400,
        _ => 0,
    };
    [vec![b'p'; padding], rng.u16(..).to_string().into_bytes()].concat()
}

fn assert_same(db: &mut Writer, tree: &Tree, model: &Model, rng: &mut Rng) -> Result {
    assert_eq!(tree.len(), model.len() as u64);
    let start = rng.usize(..=model.len());
    let end = rng.usize(start..=model.len());
    for (range, direction) in [(0..model.len(), Direction::Forward), (start..end, Direction::Backward)] {
        let mut cursor = tree.cursor(range.start as u64..range.end as u64, direction);
        let mut seen = Model::new();
        while let Some((key, value)) = cursor.next(db)? {
            seen.push((key.to_vec(), value.to_vec()));
        }
        if direction == Direction::Backward {
            seen.reverse();
        }
        assert!(seen == model[range]);
    }
    Ok(())
}

/// Grows a tree with `insert`, then shrinks it to nothing.
fn exercise(insert: fn(&mut Writer, &mut Tree, &mut Model, &mut Rng) -> Result) {
    for seed in 0..3 {
        let folder = tempfile::tempdir().unwrap();
        let mut database = Database::new(folder.path().join("db"));
        database.buffer_bytes = [20_000, 300_000, 1 << 30][seed];
        let mut rng = Rng::with_seed(seed as u64);
        // Small transactions go through the log, and large ones through redb.
        let mut sizes = [400, 3, 20, 1].into_iter().cycle();
        let (mut tree, mut model) = (Tree::default(), Model::new());
        let mut round = 0;
        while round < 40 || !model.is_empty() {
            let removals = if round < 40 { 1 } else { 60 };
            let size = sizes.next().unwrap();
            round += 1;
            let work = |db: &mut Writer| {
                for _ in 0..size {
                    if rng.u8(..100) >= removals {
                        insert(db, &mut tree, &mut model, &mut rng)?;
                    } else if !model.is_empty() {
                        let start = rng.usize(..model.len());
                        let (key, value) = tree.at(db, start as u64)?;
                        assert!((key, value) == (&model[start].0[..], &model[start].1[..]));
                        let end = model.len().min(start + rng.usize(1..12));
                        tree.remove_range(db, start as u64..end as u64)?;
                        model.drain(start..end);
                    }
                }
                if round > 40 && model.len() < 20 {
                    tree.remove_range(db, 0..model.len() as u64)?;
                    model.clear();
                }
                assert_same(db, &tree, &model, &mut rng)
            };
            database.transact(Intent::Write, work).unwrap();
        }
        let mut rows_left = Vec::new();
        let list = |row, _| {
            rows_left.push(row);
            true
        };
        database.read(|db| db.buffer.pager.disk.scan(EVERY_ROW, true, list)).unwrap();
        assert_eq!(rows_left, [0], "only the manifest remains");
    }
}

#[test]
fn keyed_tree_matches_a_sorted_vec() {
    exercise(|db, tree, model, rng| {
        let (key, value) = (bytes(rng), bytes(rng));
        let found = model.binary_search_by(|(other, _)| other.cmp(&key));
        assert_eq!(tree.search(db, &key)?, found.map(|at| at as u64).map_err(|at| at as u64));
        match found {
            Ok(at) if rng.bool() => {
                assert_eq!(tree.get(db, &key)?, Some(&model[at].1[..]));
                assert!(tree.remove(db, &key)?);
                model.remove(at);
            }
            Ok(at) => {
                assert!(!tree.put(db, &key, &value)?);
                model[at].1 = value;
            }
            Err(at) => {
                assert!(tree.put(db, &key, &value)?);
                model.insert(at, (key, value));
            }
        }
        Ok(())
    });
}

#[test]
fn positional_tree_matches_a_vec() {
    exercise(|db, tree, model, rng| {
        let value = bytes(rng);
        let at = [0, model.len(), rng.usize(..=model.len())][rng.usize(..3)];
        if at < model.len() && rng.u8(..5) == 0 {
            tree.replace_at(db, at as u64, &value)?;
            model[at].1 = value;
        } else {
            tree.insert_at(db, at as u64, &value)?;
            model.insert(at, (Vec::new(), value));
        }
        Ok(())
    });
}
