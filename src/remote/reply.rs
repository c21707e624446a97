//! Turns a server's RESP3 replies into the tokens that a file gives.

use super::resp::Value;
use crate::commands::{Command, ReplyForm, numbers_as_json};
use crate::error::Result;
use crate::reply::{Replies, Shape};
use crate::types::json::{Number, Syntax};

/// What RESP3 leaves unsaid about the reply to one use of a command.
#[derive(Debug, Clone, Copy)]
pub(super) struct Form {
    columns: &'static str,
    form: ReplyForm,
    /// How the argument after the key is written, if it is a JSON path.
    path: Syntax,
}

impl Form {
    pub fn of(command: &Command, args: &[&[u8]]) -> Self {
        let form = match command.reply_form {
            ReplyForm::ListOrNilWith(least) if args.len() >= least => ReplyForm::ListOrNil,
            form => form,
        };
        Self {
            columns: (command.columns)(args),
            form,
            path: args.get(1).map_or(Syntax::Dotted, |path| Syntax::of(path)),
        }
    }

    /// The reply as RESP2 has it, where RESP3 differs even in whether it is an error.
    pub fn settled(&self, reply: Value) -> Value {
        let (ReplyForm::JsonNumbers, Value::Array(results)) = (self.form, &reply) else {
            return reply;
        };
        let numbers = results.iter().map(|result| match result {
            Value::Int(number) => Some(number.to_string()),
            Value::Double(digits) => digits.parse().ok().map(|number| Number::Float(number).to_string()),
            _ => None,
        });
        match numbers_as_json(numbers.collect(), self.path) {
            Ok(text) => Value::Bulk(text.into()),
            Err(error) => Value::Error(error.to_string()),
        }
    }

    pub fn write(&self, mut reply: Value, out: &mut Replies) -> Result {
        out.columns(self.columns)?;
        let is_pair = |value: &Value| value.items().len() == 2;
        match (self.form, &mut reply) {
            (ReplyForm::Pairs, Value::Array(pairs)) if !pairs.is_empty() && pairs.iter().all(is_pair) => {
                out.aggregate(Shape::Pairs, pairs.len() as u64)?;
                return pairs.iter().flat_map(Value::items).try_for_each(|value| self.value(value, 2, out));
            }
            (ReplyForm::EndsWithListOrNil, Value::Array(values))
                if let [others @ .., Value::Nil] = &values[..] =>
            {
                out.array(values.len() as u64)?;
                others.iter().try_for_each(|value| self.value(value, 1, out))?;
                return out.nil_array();
            }
            (ReplyForm::LabelledIfAlone, Value::Map(pair))
                if let [Value::Status(name), value] = &pair[..] =>
            {
                out.labelled(name)?;
                return self.value(value, 1, out);
            }
            (ReplyForm::Wrapped, Value::Array(values)) if let [value] = &values[..] => {
                return self.value(value, 0, out);
            }
            (ReplyForm::KeyNames, Value::Array(values)) => {
                let keys = if let [_, Value::Array(page)] = &mut values[..] { page } else { values };
                keys.sort_unstable_by(|one, other| one.bytes().cmp(other.bytes()));
            }
            _ => {}
        }
        self.value(&reply, 0, out)
    }

    fn value(&self, value: &Value, depth: u8, out: &mut Replies) -> Result {
        match value {
            Value::Nil => match (self.form, depth) {
                (ReplyForm::ListOrNil, 0) | (ReplyForm::ListsOrNils, 1) | (ReplyForm::Streams, 0 | 2..) => {
                    out.nil_array()
                }
                _ => out.nil(),
            },
            Value::Int(number) => out.int(*number),
            Value::Bool(truth) => out.boolean(*truth),
            Value::Double(digits) => match digits.parse::<f64>() {
                Ok(_) if self.form == ReplyForm::Decimals => out.decimal(digits),
                Ok(number) => out.double(number),
                Err(_) => out.bulk(digits),
            },
            Value::Status(text) => out.status(text),
            Value::Bulk(text) if matches!(self.form, ReplyForm::Json | ReplyForm::JsonNumbers) => {
                out.json(text)
            }
            Value::Bulk(bytes) => out.bulk(bytes),
            Value::Text(text) => out.text(text),
            Value::Error(text) => out.error(text, None),
            Value::Array(values) => {
                out.array(values.len() as u64)?;
                values.iter().try_for_each(|value| self.value(value, depth + 1, out))
            }
            Value::Map(values) => {
                let shape = if self.form == ReplyForm::Streams { Shape::Keyed } else { Shape::Map };
                out.aggregate(shape, values.len() as u64 / 2)?;
                values.iter().try_for_each(|value| self.value(value, depth + 1, out))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reply::Token;

    fn form(name: &str, path: &str) -> Form {
        Form::of(crate::commands::find(name.as_bytes()).unwrap(), &[b"doc", path.as_bytes()])
    }

    #[test]
    fn json_replies_become_those_of_a_file() {
        let numbers = || Value::Array(vec![Value::Int(7), Value::Double("2".into()), Value::Nil]);
        for (form, reply, expected) in [
            (form("json.numincrby", "$.*"), numbers(), Token::Json(b"[7,2.0,null]")),
            (form("json.numincrby", ".*"), numbers(), Token::Json(b"2.0")),
            (form("json.get", "."), Value::Bulk("{}".into()), Token::Json(b"{}")),
            (form("json.type", "."), Value::Array(vec![Value::Bulk("null".into())]), Token::Bulk(b"null")),
        ] {
            let mut out = Replies::default();
            form.write(form.settled(reply), &mut out).unwrap();
            assert_eq!(out.tokens().next_token(), Ok(expected));
        }
        assert!(form("json.numincrby", ".a").settled(Value::Array(vec![Value::Nil])).is_error());
    }
}
