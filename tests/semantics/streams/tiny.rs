//! A stream in its key's record must answer as one in trees does, up to and past its move to trees.

use fastrand::Rng;

use crate::File;
use crate::support::{DB, scale};

fn has_trees(file: &File) -> bool {
    file.target.database.read(|db| Ok(!db.get(b"k")?.unwrap().trees.is_empty())).unwrap()
}

fn command(rng: &mut Rng, last_id: &mut u64) -> String {
    let (id, group, consumer) = (last_id.saturating_sub(rng.u64(..5)), rng.u8(..2), rng.u8(..3));
    let references = ["keepref", "delref", "acked"][rng.usize(..3)];
    match rng.u8(..16) {
        0..5 => {
            *last_id += 1;
            format!("xadd k {last_id} f {}", "v".repeat(rng.usize(1..40)))
        }
        5..8 => format!("xreadgroup group g{group} c{consumer} count 2 streams k >"),
        8 => format!("xreadgroup group g{group} c{consumer} claim 1 count 1 streams k >"),
        9 => format!("xack k g{group} {id}"),
        10 => format!("xdelex k {references} ids 1 {id}"),
        11 => format!("xtrim k maxlen {} {references}", rng.u8(..30)),
        12 => format!("xautoclaim k g{group} c{consumer} 1 0 count 2"),
        13 => format!("xnack k g{group} fail ids 1 {id}"),
        14 => format!("xgroup delconsumer k g{group} c{consumer}"),
        _ => format!("xgroup destroy k g{group}\nxgroup create k g{group} {id}"),
    }
}

#[test]
fn a_tiny_stream_answers_as_one_in_trees() {
    let (mut tiny, mut large, mut rng) = (File::new(), File::new(), Rng::with_seed(4));
    // A group that needs no entry. Its name alone keeps a stream in trees.
    let long_name = "z".repeat(3000);
    for _ in 0..scale(2, 60) {
        for (file, name) in [(&mut tiny, "z"), (&mut large, &long_name)] {
            let idle_group = format!("xgroup create k {name} 99999 mkstream");
            file.script(["del k", &idle_group, "xgroup create k g0 0", "xgroup create k g1 0"]);
        }
        assert!(!has_trees(&tiny) && has_trees(&large));
        let (mut last_id, mut rounds_in_trees) = (0, 0);
        for elapsed in 0..1000 {
            let lines: String = (0..4).map(|_| command(&mut rng, &mut last_id) + "\n").collect();
            let lines = format!("xinfo stream k full count 0\n{lines}xpending k g0\nxrevrange k + - count 3");
            let [got, expected] =
                [&mut tiny, &mut large].map(|file| file.at(elapsed).script(lines.lines()).join("\n"));
            assert_eq!(got, expected.replace(&long_name, "z"), "{lines}");
            assert!(elapsed > 1 || !has_trees(&tiny), "it left its record too soon");
            rounds_in_trees += u32::from(has_trees(&tiny));
            if rounds_in_trees == 3 {
                break;
            }
        }
        assert_eq!(rounds_in_trees, 3);
        tiny.sandbox.rkv(&["check", DB]).assert().success();
    }
}
