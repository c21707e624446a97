//! Paths to the members of a JSON document.

use super::candidate::Candidate;
use super::names::{self, Source};
use crate::error::Result;
use crate::store::Reader;
use crate::types::Value;
use crate::types::json::{Document, Item, Path, Step, Type, member_step, scan};

/// A wildcard or a filter is followed only in a document this small.
const SEARCHED_BYTES: u64 = 1 << 20;
/// The most objects whose members are offered after one.
const OBJECTS: usize = 20;

/// A path whose last name is still being typed.
struct Unfinished<'t> {
    /// What leads to the object.
    parent: &'t str,
    /// What comes between that and the name: `.`, `["`, `.["` or nothing.
    opening: &'t str,
    name: &'t str,
}

impl<'t> Unfinished<'t> {
    fn of(typed: &'t str) -> Self {
        let open_bracket = typed.rfind("[\"").filter(|&at| !typed[at..].contains("\"]"));
        let (end, name_start) = match (open_bracket, typed.rfind('.')) {
            (Some(at), _) => (at - usize::from(typed[..at].ends_with('.')), at + 2),
            _ if typed == "$" || typed.ends_with(']') => (typed.len(), typed.len()),
            (None, Some(at)) => (at, at + 1),
            (None, None) => (0, 0),
        };
        Self { parent: &typed[..end], opening: &typed[end..name_start], name: &typed[name_start..] }
    }

    /// The path with this name, which is canonical text, in the spelling that has been started.
    fn with(&self, name: &str) -> String {
        let (Self { parent, opening, .. }, step) = (self, member_step(name));
        match (*opening, step.strip_prefix('.')) {
            ("", _) if self.name.is_empty() => format!("{parent}{step}"),
            ("" | ".", bare) => format!("{parent}{opening}{}", bare.unwrap_or(&step)),
            _ => format!("{parent}{opening}{}\"]", scan::inside(name)),
        }
    }
}

/// The ways to finish the last name in `typed`.
pub fn paths(source: &Source, key: &[u8], typed: &[u8]) -> Vec<Candidate> {
    let path = Unfinished::of(str::from_utf8(typed).unwrap_or_default());
    let mut found = source.peek(|db| {
        let mut parent = Path::parse(if path.parent.is_empty() { b"." } else { path.parent.as_bytes() })?;
        let is_quick = |document: &Document| parent.is_fixed() || document.size() <= SEARCHED_BYTES;
        let Some(document) = Document::open(db, key)?.filter(is_quick) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        let matches = parent.select(db, &document)?;
        for object in matches.iter().filter(|item| item.kind() == Type::Object).take(OBJECTS) {
            found.extend(members(db, &document, object, &path)?);
        }
        Ok(found)
    });
    found.retain(|candidate| candidate.text.starts_with(typed));
    found.sort_by(|a, b| a.text.cmp(&b.text));
    found.dedup_by(|a, b| a.text == b.text);
    found
}

fn members(db: &mut Reader, document: &Document, object: &Item, path: &Unfinished) -> Result<Vec<Candidate>> {
    // A path can go on after a container, so no space should follow one.
    let member = |name: &str, kind: Type| Candidate {
        is_stem: kind.is_container(),
        ..Candidate::word(path.with(name))
    };
    let Some((index, prefix)) = document.name_index(object) else {
        let children = scan::children(object.packed().unwrap_or_default());
        return Ok(children.map(|child| member(child.name, Type::of(child.value))).collect());
    };
    let mut found = Vec::new();
    for row in names::in_tree(db, index, &[&prefix[..], b"\"", path.name.as_bytes()].concat())? {
        let name = String::from_utf8_lossy(row.text.get(prefix.len()..).unwrap_or_default());
        found.push(match document.child(db, object, Step::Name(&name))? {
            Some(child) => member(&name, child.kind()),
            None => {
                let whole = path.with(&format!("{name}\""));
                Candidate::stem(whole.strip_suffix("\"]").unwrap_or(&whole).into())
            }
        });
    }
    Ok(found)
}
