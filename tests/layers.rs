//! Imports run one way. docs/architecture.md describes the layers.

use std::fs;
use std::path::{Path, PathBuf};

/// For each folder, its modules from the bottom up. A module may import only from earlier words,
/// so those that are joined by `+` know nothing of each other.
const LAYERS: &[(&str, &str)] = &[
    ("", "error+limits text sys spill reply store types codec commands engine remote+jobs transfer cli main"),
    ("store", "file btree keys maintenance"),
    (
        "cli",
        "status hints catalog output input panics new_file options file_option selection stream commit_mode \
         misuse one_shot subcommands help completion shell grammar dispatch",
    ),
];

/// Folders whose modules know nothing of each other.
const INDEPENDENT: &[&str] = &["cli/subcommands"];

struct Source {
    file: PathBuf,
    module: Vec<String>,
    /// Without comments, and without the inline modules at its end.
    code: String,
}

fn sources(folder: &Path, module: &[String]) -> Vec<Source> {
    let of_entry = |file: PathBuf| {
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let is_parent = name == "mod" || name == "lib";
        let module = module.iter().cloned().chain((!is_parent).then_some(name)).collect::<Vec<_>>();
        if file.is_dir() {
            return sources(&file, &module);
        }
        let text = fs::read_to_string(&file).ok().filter(|_| file.extension().is_some_and(|end| end == "rs"));
        let text = text.unwrap_or_default();
        let lines = text.lines().take_while(|line| !(line.contains("mod ") && line.ends_with(" {")));
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        vec![Source { file, module, code }]
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| of_entry(entry.unwrap().path())).collect()
}

fn all_sources() -> Vec<Source> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[])
}

/// The paths that `code` starts with, as seen from `from`, and the rest of it. Braces give several.
fn paths<'c>(code: &'c str, from: &[String]) -> (Vec<Vec<String>>, &'c str) {
    if let Some(mut rest) = code.trim_start().strip_prefix('{') {
        let mut found = Vec::new();
        loop {
            let (more, after) = paths(rest, from);
            found.extend(more);
            let (is_last, after) =
                after.find([',', '}']).map(|at| (&after[at..=at] == "}", &after[at + 1..])).unwrap();
            if is_last || after.trim_start().starts_with('}') {
                return (found, if is_last { after } else { &after.trim_start()[1..] });
            }
            rest = after;
        }
    }
    let code = code.trim_start();
    let (word, rest) =
        code.split_at(code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len()));
    let path = match word {
        "crate" => Vec::new(),
        "super" => from[..from.len() - 1].to_vec(),
        "self" | "" => from.to_vec(),
        _ => [from, &[word.to_owned()]].concat(),
    };
    rest.strip_prefix("::").map_or_else(|| (vec![path.clone()], rest), |rest| paths(rest, &path))
}

impl Source {
    fn imports(&self) -> Vec<Vec<String>> {
        let starts = ["crate::", "super::"].into_iter().flat_map(|word| self.code.match_indices(word));
        let is_import =
            |at: &usize| !["::", "pub(in ", "$"].iter().any(|before| self.code[..*at].ends_with(before));
        starts
            .map(|(at, _)| at)
            .filter(is_import)
            .flat_map(|at| paths(&self.code[at..], &self.module).0)
            .collect()
    }

    /// The imports from one module of `folder` to another: the names of the two.
    fn crossings(&self, folder: &str) -> Vec<(String, String)> {
        let folder: Vec<String> = folder.split_terminator('/').map(str::to_owned).collect();
        let child = |path: &[String]| path.strip_prefix(&folder[..])?.first().cloned();
        let pairs = self.imports().into_iter().filter_map(|import| child(&self.module).zip(child(&import)));
        pairs.filter(|(from, to)| from != to).collect()
    }
}

fn wrong_imports(source: &Source) -> Vec<String> {
    let mut wrong = Vec::new();
    for (folder, order) in LAYERS {
        let level = |name: &str| order.split(' ').position(|word| word.split('+').any(|known| known == name));
        // A name that is not listed is a new module, or a re-export that hides where it comes from.
        let runs_down = |(from, to): &(String, String)| level(to).is_some_and(|to| level(from) > Some(to));
        wrong.extend(source.crossings(folder).into_iter().filter(|pair| !runs_down(pair)));
    }
    INDEPENDENT.iter().for_each(|folder| wrong.extend(source.crossings(folder)));
    wrong.iter().map(|(from, to)| format!("{}: {from} imports {to}", source.file.display())).collect()
}

#[test]
fn each_module_imports_only_those_below_it() {
    let wrong: Vec<String> = all_sources().iter().flat_map(wrong_imports).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_import_that_runs_the_wrong_way_is_found_however_it_is_written() {
    let count = |code: &str| {
        let module = ["store", "btree", "node"].map(str::to_owned).to_vec();
        wrong_imports(&Source { file: PathBuf::new(), module, code: code.to_owned() }).len()
    };
    assert_eq!(
        count("use crate::{error::{Error, Result}, store::file::disk::Disk}; use super::tree::Tree;"),
        0
    );
    assert_eq!(count("use crate::{error::{self, Error}, types::Value as V,\n};"), 1);
    assert_eq!(
        count("use super::super::keys::Reader; use crate::store::Writer; fn f() { crate::cli::main(); }"),
        3
    );
}

#[test]
fn one_folder_knows_redb() {
    for source in
        all_sources().iter().filter(|source| !source.file.to_str().unwrap().contains("store/file/redb/"))
    {
        let names_crate =
            source.code.match_indices("redb::").any(|(at, _)| !source.code[..at].ends_with("::"));
        assert!(!names_crate, "{}", source.file.display());
    }
}
