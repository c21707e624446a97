//! Parses a command's syntax line, such as `key value [NX|XX] [EX seconds|KEEPTTL]`.

/// A part of a syntax line. The words of a line's parts are in the order in which they are written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// A word that is typed as it stands: one without small letters.
    Keyword(String),
    /// The name of a value.
    Placeholder(String),
    /// One of these phrases. Round brackets make a choice of one phrase.
    Choice(Vec<Vec<Part>>),
    /// `[a b]`.
    Optional(Vec<Part>),
    /// `[a b ...]`.
    Repeated(Vec<Part>),
}

pub const REPEAT: &str = "...";
const MARKS: [char; 6] = ['[', ']', '(', ')', '|', ' '];

pub fn parse(form: &str) -> Vec<Part> {
    let pieces = form.split_inclusive(MARKS).flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(MARKS).len());
        [word, mark.trim()]
    });
    sequence(&mut pieces.filter(|token| !token.is_empty()))
}

/// The parts up to the closing bracket.
fn sequence(tokens: &mut dyn Iterator<Item = &str>) -> Vec<Part> {
    let (mut phrases, mut phrase) = (Vec::new(), Vec::new());
    while let Some(token) = tokens.next() {
        match token {
            "]" | ")" => break,
            "|" => phrases.push(std::mem::take(&mut phrase)),
            "(" => phrase.push(Part::Choice(vec![sequence(tokens)])),
            "[" => phrase.push(match &sequence(tokens)[..] {
                [repeated @ .., Part::Keyword(dots)] if dots == REPEAT => Part::Repeated(repeated.to_vec()),
                parts => Part::Optional(parts.to_vec()),
            }),
            _ if token.contains(|letter: char| letter.is_ascii_lowercase()) => {
                phrase.push(Part::Placeholder(token.into()));
            }
            _ => phrase.push(Part::Keyword(token.into())),
        }
    }
    phrases.push(phrase);
    joined_by_bars(phrases)
}

/// A bar parts whole phrases if one follows a keyword's value, as in `EX seconds|KEEPTTL`, and
/// otherwise single words, as in `AGGREGATE SUM|MIN`.
fn joined_by_bars(phrases: Vec<Vec<Part>>) -> Vec<Part> {
    let parts_phrases = phrases.windows(2).any(|pair| {
        matches!(
            pair[0][..],
            [Part::Keyword(_), .., Part::Placeholder(_) | Part::Choice(_) | Part::Optional(_)]
        ) && matches!(&pair[1][..], [Part::Keyword(word), ..] if word.len() > 1)
    });
    if parts_phrases {
        return vec![Part::Choice(phrases)];
    }
    let mut phrases = phrases.into_iter();
    let mut parts = phrases.next().unwrap_or_default();
    for mut phrase in phrases.map(Vec::into_iter) {
        let mut choices = match parts.pop() {
            Some(Part::Choice(choices)) => choices,
            word => vec![Vec::from_iter(word)],
        };
        choices.push(Vec::from_iter(phrase.next()));
        parts.push(Part::Choice(choices));
        parts.extend(phrase);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::Part::*;
    use super::*;

    #[test]
    fn a_bar_parts_phrases_or_words() {
        let (keyword, name) = (|text: &str| Keyword(text.into()), |text: &str| Placeholder(text.into()));
        let expiry = Choice(vec![vec![keyword("EX"), name("seconds")], vec![keyword("KEEPTTL")]]);
        assert_eq!(
            parse("[EX seconds|KEEPTTL] [key ...]"),
            [Optional(vec![expiry]), Repeated(vec![name("key")])]
        );
        let side = Choice(vec![vec![keyword("BEFORE")], vec![keyword("AFTER")]]);
        assert_eq!(parse("key BEFORE|AFTER pivot"), [name("key"), side, name("pivot")]);
    }
}
