//! Reads the syntax that a command declares.

pub use rkv::text::syntax::Part;

/// Phrases that a reader can group without brackets, and what they mean.
const GROUPINGS: [(&str, &str); 4] = [
    ("FROMMEMBER member|FROMLONLAT longitude latitude", "(FROMMEMBER member|FROMLONLAT longitude latitude)"),
    ("BYRADIUS radius M|KM|FT|MI|BYBOX width height", "(BYRADIUS radius|BYBOX width height)"),
    ("[GET type offset] [SET type offset value] [INCRBY", "[(GET type offset|SET type offset value|INCRBY"),
    ("] [OVERFLOW WRAP|SAT|FAIL] ...", "|OVERFLOW (WRAP|SAT|FAIL)) ...]"),
];

pub fn parse(form: &str) -> Vec<Part> {
    let form = GROUPINGS.iter().fold(form.to_owned(), |form, (loose, grouped)| form.replace(loose, grouped));
    rkv::text::syntax::parse(&form)
}
