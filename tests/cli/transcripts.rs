//! Everyday uses of each type, with the replies that Redis 8.8 gave.

use crate::support::Sandbox;

macro_rules! transcripts {
    ($($name:ident: $file:literal,)*) => {$(
        #[test]
        fn $name() {
            Sandbox::new().transcript(include_str!(concat!("../transcripts/", $file, ".txt")));
        }
    )*};
}

transcripts! {
    strings: "strings",
    keys: "keys",
    hashes: "hashes",
    lists: "lists",
    sets: "sets",
    sorted_sets: "sorted-sets",
    bits: "bits",
    geo: "geo",
    hyperloglog: "hyperloglog",
    streams: "streams",
}
