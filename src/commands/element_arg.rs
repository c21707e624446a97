//! Which of a command's arguments names the one element of its collection that it touches.

use crate::text::number::parse_int;

/// Declared by commands that add that element or change nothing else, so that their uses on
/// different elements of a large collection commute. Removals do not: emptying a collection
/// drops its deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ElementArg {
    None,
    /// `key element`
    Alone,
    /// `key element value`
    BeforeValue,
    /// `key element integer`
    BeforeInteger,
    /// `key score element`
    AfterScore,
}

impl ElementArg {
    /// The element, if the arguments after the key have just that form. With a bad number a
    /// command adds nothing, so then it names none.
    #[inline]
    pub fn find<'a>(self, mut args: impl Iterator<Item = &'a [u8]>) -> Option<&'a [u8]> {
        if self == Self::None {
            return None;
        }
        match (self, args.next()?, args.next(), args.next()) {
            (Self::Alone, element, None, _) | (Self::BeforeValue, element, Some(_), None) => Some(element),
            (Self::BeforeInteger, element, Some(number), None) => parse_int(number).map(|_| element),
            (Self::AfterScore, score, Some(element), None) => is_plain_number(score).then_some(element),
            _ => None,
        }
    }
}

fn is_plain_number(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let mut others = digits.iter().filter(|byte| !byte.is_ascii_digit());
    let is_decimal = matches!((others.next(), others.next()), (None | Some(b'.'), None));
    is_decimal && digits.len() < 40 && digits.first().is_some_and(u8::is_ascii_digit)
}
