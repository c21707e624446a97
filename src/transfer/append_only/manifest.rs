//! The folder of append-only files that Redis 7 and later keep, with a manifest that lists them.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::text::quote::split;

/// A manifest has a short line for each of a few files.
const MANIFEST_BYTES: u64 = 1 << 20;

pub fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "manifest")
}

/// The manifests in a folder, but not one that the server is still writing.
pub fn all_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(Error::usage)? {
        let path = entry.map_err(Error::usage)?.path();
        if is_manifest(&path)
            && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"temp-"))
        {
            found.push(path);
        }
    }
    Ok(found)
}

/// The files to load, in order: the base, which a rewrite made, then the increments since.
pub fn files(manifest: &Path) -> Result<Vec<PathBuf>> {
    let mut text = Vec::new();
    let file = std::fs::File::open(manifest).map_err(Error::usage)?;
    if file.take(MANIFEST_BYTES).read_to_end(&mut text).map_err(Error::usage)? as u64 == MANIFEST_BYTES {
        return Err(Error::usage("this is too long for a manifest"));
    }
    let (mut files, mut has_base) = (Vec::new(), false);
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    for (line, number) in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).zip(1..) {
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let refusal = |why| Error::usage(format_args!("line {number}: {why}"));
        let words = split(line).unwrap_or_default();
        let value = |name: &[u8]| {
            words
                .as_chunks()
                .0
                .iter()
                .find(|[it, _]| it.eq_ignore_ascii_case(name))
                .map(|[_, value]| &value[..])
        };
        let (name, kind) =
            value(b"file").zip(value(b"type")).ok_or_else(|| refusal("it must give a file and its type"))?;
        if name.contains(&b'/') {
            return Err(refusal("a manifest may name only files beside it"));
        }
        let path = manifest.with_file_name(OsString::from_vec(name.to_vec()));
        match kind {
            // History: a rewrite has replaced it.
            b"h" => {}
            _ if files.contains(&path) => return Err(refusal("this file is listed twice")),
            b"b" if std::mem::replace(&mut has_base, true) => {
                return Err(refusal("there is a second base file"));
            }
            b"b" => files.insert(0, path),
            b"i" => files.push(path),
            _ => return Err(refusal("the type must be b, i or h")),
        }
    }
    if files.is_empty() { Err(Error::usage("the manifest lists no file")) } else { Ok(files) }
}

/// Whether a manifest beside `file` lists it with another file that has data.
pub fn is_one_of_several(file: &Path) -> bool {
    let file = Path::new(".").join(file);
    let manifests = file.parent().and_then(|folder| all_in(folder).ok()).unwrap_or_default();
    let listed =
        manifests.iter().filter_map(|manifest| files(manifest).ok()).find(|files| files.contains(&file));
    let has_data = |other: &PathBuf| *other != file && other.metadata().is_ok_and(|about| about.len() > 0);
    listed.is_some_and(|files| files.iter().any(has_data))
}
