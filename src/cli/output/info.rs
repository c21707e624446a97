//! INFO's text as fields, for the formats that programs read.

use super::stdout::Stdout;
use crate::error::Result;

/// Endings of the names whose values are hexadecimal, and so are digits only by chance.
const IDENTIFIERS: &[&str] = &["_sha1", "build_id", "run_id", "replid", "replid2"];

/// Each field's name and value, if `text` is laid out as INFO's reply is.
pub fn fields(text: &[u8]) -> Option<Vec<(&str, &str)>> {
    let text = str::from_utf8(text).ok().filter(|text| text.is_empty() || text.starts_with("# "))?;
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    Some(lines.map(|line| line.split_once(':').unwrap_or((line, ""))).collect())
}

/// One object of all the fields. A name that comes again, as `module` does, gets a list of its values.
pub fn print_json(fields: &[(&str, &str)], out: &mut Stdout) -> Result {
    let is_first = |at: &usize| fields[..*at].iter().all(|(name, _)| *name != fields[*at].0);
    let member = |at: usize| {
        let name = fields[at].0;
        let values: Vec<String> = fields.iter().filter(|field| field.0 == name).map(json_value).collect();
        let value = if let [only] = &values[..] { only.clone() } else { format!("[{}]", values.join(",")) };
        format!("{}:{value}", json_string(name))
    };
    out.put(object((0..fields.len()).filter(is_first).map(member)))
}

/// A number, an object for a value such as `keys=2,expires=0`, or else a string.
fn json_value(&(name, value): &(&str, &str)) -> String {
    let parts: Option<Vec<_>> = value.split(',').map(|part| part.split_once('=')).collect();
    match parts.filter(|parts| parts.iter().all(|(name, value)| !name.contains('/') && !value.contains('=')))
    {
        Some(parts) => {
            object(parts.iter().map(|part| format!("{}:{}", json_string(part.0), json_value(part))))
        }
        None if value.parse::<serde_json::Number>().is_ok()
            && !IDENTIFIERS.iter().any(|end| name.ends_with(end)) =>
        {
            value.to_owned()
        }
        None => json_string(value),
    }
}

fn object(members: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
