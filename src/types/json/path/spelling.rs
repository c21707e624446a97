//! Writes paths that commands read back.

use std::fmt::Write;

use crate::error::Result;
use crate::types::json::{Type, scan};

/// The step to a member, whose name is canonical text: `.port`, or `["two words"]`.
pub fn member_step(name: &str) -> String {
    let bare = scan::inside(name);
    let is_bare = !bare.is_empty() && bare.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if is_bare { format!(".{bare}") } else { format!("[{name}]") }
}

/// Shows `visit` the `$` path and the text of each string, number, boolean and null in canonical
/// `text`, in order. [`scan::unquote`] gives what a string's text stands for.
pub fn each_scalar(text: &str, mut visit: impl FnMut(&str, &str) -> Result) -> Result {
    walk(text, &mut String::from("$"), &mut visit)
}

fn walk(text: &str, path: &mut String, visit: &mut impl FnMut(&str, &str) -> Result) -> Result {
    if !Type::of(text).is_container() {
        return visit(path, text);
    }
    let len = path.len();
    for (index, child) in scan::children(text).enumerate() {
        match child.name {
            "" => _ = write!(path, "[{index}]"),
            name => path.push_str(&member_step(name)),
        }
        walk(child.value, path, visit)?;
        path.truncate(len);
    }
    Ok(())
}
