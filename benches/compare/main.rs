//! Times rkv beside Redis, Valkey and sqlite3 at equal durability, and prints Markdown tables.
//! Run it through `benches/run`. Every result is checked; every time is a median.

mod data;
mod jobs;
mod json;
mod listing;
mod measure;
mod memory;
mod one_shot;
mod scale;
mod scripts;
#[allow(dead_code)]
#[path = "../../tests/support/server.rs"]
mod server;
mod shapes;
mod stage;
mod wide;

use stage::Stage;

type Section = (&'static str, fn(&Stage));

const SECTIONS: &[Section] = &[
    ("one-shot", one_shot::run),
    ("slow-flush", one_shot::with_slow_flushes),
    ("scripts", scripts::run),
    ("shapes", shapes::run),
    ("listing", listing::run),
    ("scale", scale::run),
    ("memory", memory::run),
    ("wide", wide::run),
    ("json", json::run),
    ("jobs", jobs::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for name in &wanted {
        assert!(SECTIONS.iter().any(|(known, _)| known == name), "there is no section {name}");
    }
    for (name, run) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run(&Stage::new());
        }
    }
}
