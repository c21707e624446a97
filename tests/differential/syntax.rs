//! Reads the syntax that a command declares.

#[derive(Debug, Clone)]
pub enum Part {
    Keyword(String),
    Placeholder(String),
    Choice(Vec<Vec<Part>>),
    Optional(Vec<Part>),
    /// `[a b ...]`.
    Repeated(Vec<Part>),
}

type Tokens<'a> = std::slice::Iter<'a, &'a str>;

/// Phrases that a reader can group without brackets, and what they mean.
const GROUPINGS: [(&str, &str); 4] = [
    ("FROMMEMBER member|FROMLONLAT longitude latitude", "(FROMMEMBER member|FROMLONLAT longitude latitude)"),
    ("BYRADIUS radius M|KM|FT|MI|BYBOX width height", "(BYRADIUS radius|BYBOX width height)"),
    ("[GET type offset] [SET type offset value] [INCRBY", "[(GET type offset|SET type offset value|INCRBY"),
    ("] [OVERFLOW WRAP|SAT|FAIL] ...", "|OVERFLOW (WRAP|SAT|FAIL)) ...]"),
];

pub fn parse(form: &str) -> Vec<Part> {
    let form = GROUPINGS.iter().fold(form.to_owned(), |form, (loose, grouped)| form.replace(loose, grouped));
    const MARKS: [char; 6] = ['[', ']', '(', ')', '|', ' '];
    let pieces = form.split_inclusive(MARKS).flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(MARKS).len());
        [word, mark.trim()]
    });
    sequence(&mut pieces.filter(|token| !token.is_empty()).collect::<Vec<_>>().iter())
}

/// Up to the closing bracket. A bar parts whole phrases if one follows a placeholder, as in
/// `EX seconds|KEEPTTL`, and otherwise single words, as in `AGGREGATE SUM|MIN`.
fn sequence(tokens: &mut Tokens) -> Vec<Part> {
    let mut phrases = vec![Vec::new()];
    while let Some(&token) = tokens.next() {
        let part = match token {
            "]" | ")" => break,
            "|" => {
                phrases.push(Vec::new());
                continue;
            }
            "(" => Part::Choice(vec![sequence(tokens)]),
            "[" => match &sequence(tokens)[..] {
                [repeated @ .., Part::Keyword(dots)] if dots == "..." => Part::Repeated(repeated.to_vec()),
                parts => Part::Optional(parts.to_vec()),
            },
            _ if token.contains(|letter: char| letter.is_ascii_lowercase()) => {
                Part::Placeholder(token.into())
            }
            _ => Part::Keyword(token.into()),
        };
        phrases.last_mut().unwrap().push(part);
    }
    let parts_phrases = phrases.windows(2).any(|pair| {
        matches!(
            pair[0][..],
            [Part::Keyword(_), .., Part::Placeholder(_) | Part::Choice(_) | Part::Optional(_)]
        ) && matches!(&pair[1][0], Part::Keyword(word) if word.len() > 1)
    });
    if parts_phrases {
        return vec![Part::Choice(phrases)];
    }
    let mut parts = phrases.remove(0);
    for mut phrase in phrases {
        let mut choices = match parts.pop().unwrap() {
            Part::Choice(choices) => choices,
            word => vec![vec![word]],
        };
        choices.push(vec![phrase.remove(0)]);
        parts.push(Part::Choice(choices));
        parts.append(&mut phrase);
    }
    parts
}
