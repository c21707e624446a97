//! Turns a server's RESP3 replies into the tokens that a file gives.

use redis::Value;

use crate::commands::Command;
use crate::error::Result;
use crate::reply::{Replies, Shape};

/// What RESP3 leaves unsaid about a command's reply.
#[derive(Debug, Clone, Copy)]
pub(super) struct Form {
    columns: &'static str,
    /// The depth at which nil stands for a list.
    nil_list_depth: Option<u8>,
    layout: Layout,
    pub has_decimals: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    Plain,
    /// A list of lists is [`Shape::Pairs`].
    Pairs,
    /// A map is [`Shape::Keyed`], and an entry that has been deleted has a nil list of fields.
    Streams,
    /// Of the nils in XPENDING's summary, only the last stands for a list.
    Pending,
    /// Key names, which a file gives in byte order.
    Keys,
}

impl Form {
    pub fn of(command: &Command, args: &[&[u8]]) -> Self {
        let nil_list_depth = match command.name {
            "blpop" | "brpop" | "bzpopmin" | "bzpopmax" | "lmpop" | "blmpop" | "zmpop" | "bzmpop" => Some(0),
            "xread" | "xreadgroup" | "xrange" | "xrevrange" => Some(0),
            "lpop" | "rpop" if args.len() > 1 => Some(0),
            "zrank" | "zrevrank" if args.len() > 2 => Some(0),
            "geopos" => Some(1),
            _ => None,
        };
        let layout = match command.name {
            "zrange" | "zrevrange" | "zrangebyscore" | "zrevrangebyscore" | "zunion" | "zinter" | "zdiff"
            | "zpopmin" | "zpopmax" | "zrandmember" | "hrandfield" => Layout::Pairs,
            "xread" | "xreadgroup" => Layout::Streams,
            "xpending" => Layout::Pending,
            "keys" | "scan" => Layout::Keys,
            _ => Layout::Plain,
        };
        let has_decimals =
            command.name == "increx" && args.iter().any(|arg| arg.eq_ignore_ascii_case(b"byfloat"));
        Self { columns: (command.columns)(args), nil_list_depth, layout, has_decimals }
    }

    pub fn write(&self, mut reply: Value, out: &mut Replies) -> Result {
        out.columns(self.columns)?;
        match (self.layout, &mut reply) {
            (Layout::Pairs, Value::Array(pairs)) if !pairs.is_empty() && pairs.iter().all(is_pair) => {
                out.aggregate(Shape::Pairs, pairs.len() as u64)?;
                return pairs.iter().flat_map(items).try_for_each(|value| self.value(value, 2, out));
            }
            (Layout::Pending, Value::Array(summary)) if matches!(summary[..], [_, _, _, Value::Nil]) => {
                out.array(4)?;
                summary[..3].iter().try_for_each(|value| self.value(value, 1, out))?;
                return out.nil_array();
            }
            (Layout::Keys, Value::Array(values)) => {
                let keys = if let [_, Value::Array(page)] = &mut values[..] { page } else { values };
                keys.sort_unstable_by(|one, other| bytes(one).cmp(bytes(other)));
            }
            _ => {}
        }
        self.value(&reply, 0, out)
    }

    fn value(&self, value: &Value, depth: u8, out: &mut Replies) -> Result {
        match value {
            Value::Nil
                if self.nil_list_depth == Some(depth) || self.layout == Layout::Streams && depth > 1 =>
            {
                out.nil_array()
            }
            Value::Nil => out.nil(),
            Value::Okay => out.ok(),
            Value::Int(number) => out.int(*number),
            Value::Boolean(truth) => out.boolean(*truth),
            Value::Double(number) => out.double(*number),
            Value::SimpleString(text) => out.status(text),
            Value::BulkString(digits) if self.has_decimals => out.decimal(&String::from_utf8_lossy(digits)),
            Value::BulkString(bytes) => out.bulk(bytes),
            Value::VerbatimString { text, .. } => out.text(text),
            Value::Array(values) | Value::Set(values) => {
                out.array(values.len() as u64)?;
                values.iter().try_for_each(|value| self.value(value, depth + 1, out))
            }
            Value::Map(pairs) => {
                let shape = if self.layout == Layout::Streams { Shape::Keyed } else { Shape::Map };
                out.aggregate(shape, pairs.len() as u64)?;
                let mut values = pairs.iter().flat_map(|(name, value)| [name, value]);
                values.try_for_each(|value| self.value(value, depth + 1, out))
            }
            other => {
                out.error(&error_text(other).unwrap_or_else(|| "ERR unknown kind of reply".into()), None)
            }
        }
    }
}

fn is_pair(value: &Value) -> bool {
    items(value).len() == 2
}

/// An array's values; none for anything else.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        _ => &[],
    }
}

/// A string's bytes; none for anything else.
pub(super) fn bytes(value: &Value) -> &[u8] {
    match value {
        Value::BulkString(bytes) => bytes,
        _ => &[],
    }
}

pub(super) fn is_error(value: &Value) -> bool {
    matches!(value, Value::ServerError(_))
}

/// The error's first word, such as `MOVED`; empty for anything but an error.
pub(super) fn error_code(value: &Value) -> &str {
    match value {
        Value::ServerError(error) => error.code(),
        _ => "",
    }
}

pub(super) fn error_text(value: &Value) -> Option<String> {
    let Value::ServerError(error) = value else { return None };
    Some(
        error
            .details()
            .map_or_else(|| error.code().to_owned(), |details| format!("{} {details}", error.code())),
    )
}

/// Whether the server did not run the command but may well do so in a moment.
pub(super) fn is_passing(value: &Value) -> bool {
    matches!(error_code(value), "LOADING" | "BUSY" | "TRYAGAIN" | "CLUSTERDOWN" | "MASTERDOWN")
}

/// Whether the fault is in the server's state and not in the command.
pub(super) fn is_outage(value: &Value) -> bool {
    let code = error_code(value);
    is_passing(value)
        || matches!(code, "MOVED" | "ASK" | "READONLY" | "OOM" | "MISCONF" | "NOREPLICAS" | "NOAUTH")
}
