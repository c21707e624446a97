//! Follows a command's arguments through its syntax line, to say what may come next.
//!
//! A syntax line is written for people and is no strict grammar, so this errs toward offering more.

use crate::commands::Command;
use crate::text::syntax::{self, Part, REPEAT};

#[derive(Debug)]
struct Word {
    text: &'static str,
    /// Where it starts in the form, with the brackets that open before it.
    start: usize,
    /// How many brackets it is in.
    depth: usize,
    link: Link,
    is_placeholder: bool,
}

/// How a word relates to the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Link {
    Follows,
    Alternative,
    OpensBracket,
    AfterBracket,
}

impl Word {
    fn is_keyword(&self) -> bool {
        !self.is_placeholder && self.text != REPEAT
    }
}

/// A form's words in a row, which is how a position moves through them.
struct Flattened {
    form: &'static str,
    words: Vec<Word>,
    /// Where the latest word ends in the form.
    offset: usize,
    /// The link of the next word.
    link: Link,
}

impl Flattened {
    fn add(&mut self, parts: &[Part], depth: usize) {
        for part in parts {
            match part {
                Part::Keyword(text) => self.add_word(text, depth, false),
                Part::Placeholder(text) => self.add_word(text, depth, true),
                Part::Choice(phrases) => {
                    for (at, phrase) in phrases.iter().enumerate() {
                        self.link = if at > 0 { Link::Alternative } else { self.link };
                        self.add(phrase, depth);
                    }
                }
                Part::Optional(inside) | Part::Repeated(inside) => {
                    self.link = Link::OpensBracket;
                    self.add(inside, depth + 1);
                    if matches!(part, Part::Repeated(_)) {
                        self.add_word(REPEAT, depth + 1, false);
                    }
                    self.link = Link::AfterBracket;
                }
            }
        }
    }

    fn add_word(&mut self, text: &str, depth: usize, is_placeholder: bool) {
        let Some(at) = self.form[self.offset..].find(text).map(|at| self.offset + at) else { return };
        let start = self.form[..at].trim_end_matches('[').len();
        self.offset = at + text.len();
        let link = std::mem::replace(&mut self.link, Link::Follows);
        self.words.push(Word { text: &self.form[at..self.offset], start, depth, link, is_placeholder });
    }
}

/// One form of a command, and how far the arguments have got in it.
#[derive(Debug)]
pub struct Position {
    form: &'static str,
    words: Vec<Word>,
    at: usize,
    used: Vec<usize>,
}

impl Position {
    /// A position in each form that `args` could be the start of.
    pub fn after(command: &Command, args: &[impl AsRef<[u8]>]) -> Vec<Self> {
        let mut forms: Vec<Self> = command.syntax.lines().map(Self::start_of).collect();
        if let ([_, ..], [subcommand, ..]) = (command.subcommands, args) {
            forms.retain(|form| form.keyword(subcommand.as_ref()) == Some(0));
        }
        for form in &mut forms {
            args.iter().for_each(|arg| form.take(arg.as_ref()));
        }
        forms
    }

    fn start_of(form: &'static str) -> Self {
        let mut flat = Flattened { form, words: Vec::new(), offset: 0, link: Link::Follows };
        flat.add(&syntax::parse(form), 0);
        Self { form, words: flat.words, at: 0, used: Vec::new() }
    }

    /// The name that the syntax gives to the next argument, if that may be data.
    pub fn placeholder(&self) -> Option<&'static str> {
        self.next_placeholder().map(|at| self.words[at].text)
    }

    pub fn keywords(&self) -> Vec<&'static str> {
        let next = self.words.get(self.at).filter(|word| word.link == Link::Follows && word.text != REPEAT);
        let is_value = self.at.checked_sub(1).is_none_or(|before| self.words[before].is_keyword());
        match next {
            Some(word) if word.is_placeholder => return Vec::new(),
            Some(_) if is_value => {
                return self.words[self.at..self.end_of_choice(self.at)]
                    .iter()
                    .map(|word| word.text)
                    .collect();
            }
            _ => {}
        }
        // Options come in any order, so those that were passed over are still open.
        let first = self.words[..self.at].iter().rposition(|word| word.depth == 0).map_or(0, |at| at + 1);
        let (mut keywords, mut at) = (Vec::new(), first);
        while let Some(word) = self.words.get(at) {
            // The values of an option, such as AGGREGATE's, come only right after it.
            let follows_keyword = word.link == Link::Follows && at > first && self.words[at - 1].is_keyword();
            if follows_keyword && word.is_keyword() {
                at = self.end_of_choice(at);
                continue;
            }
            let may_repeat = self.form.ends_with(REPEAT) && word.depth > 0;
            // ANY in `[COUNT count [ANY]]` is of use only once COUNT has been given.
            let opens_option = |word: &Word| word.depth == 1 && word.link == Link::OpensBracket;
            let is_shut = word.depth > 1
                && self.words.get(self.at..at).is_none_or(|between| between.iter().any(opens_option));
            if word.is_keyword() && !is_shut && (may_repeat || !self.used.contains(&at)) {
                keywords.push(word.text);
            }
            at += 1;
        }
        keywords
    }

    /// What is left of the syntax line.
    pub fn rest(&self) -> String {
        let (mut parts, mut at) = (Vec::new(), self.at);
        while let Some(word) = self.words.get(at)
            && word.depth > 0
            && word.link == Link::Follows
            && word.is_placeholder
        {
            parts.push(word.text);
            at += 1;
        }
        let is_outermost = |word: &&Word| match word.link {
            Link::OpensBracket => word.depth == 1,
            _ => word.depth == 0,
        };
        parts.extend(self.words[at..].iter().find(is_outermost).map(|word| &self.form[word.start..]));
        parts.join(" ")
    }

    fn take(&mut self, arg: &[u8]) {
        let must_be_data =
            self.words.get(self.at).is_some_and(|word| word.link == Link::Follows && word.is_placeholder);
        let keyword = if must_be_data { None } else { self.keyword(arg) };
        if let Some(at) = keyword.or_else(|| self.next_placeholder()) {
            self.used.push(at);
            self.at = self.past_alternatives(at);
            if self.words.get(self.at).is_some_and(|word| word.text == REPEAT && word.depth > 0) {
                let depth = self.words[self.at].depth;
                let opens = |word: &Word| word.link == Link::OpensBracket && word.depth == depth;
                self.at = self.words[..self.at].iter().rposition(opens).unwrap_or(self.at);
            }
        }
    }

    /// Where `arg` is among the keywords, looking ahead first.
    fn keyword(&self, arg: &[u8]) -> Option<usize> {
        (self.at..self.words.len()).chain(0..self.at).find(|&at| {
            self.words[at].is_keyword() && arg.eq_ignore_ascii_case(self.words[at].text.as_bytes())
        })
    }

    fn next_placeholder(&self) -> Option<usize> {
        let depth = self.at.checked_sub(1).map_or(0, |before| self.words[before].depth);
        for (at, word) in self.words.iter().enumerate().skip(self.at) {
            let is_reachable = match word.link {
                _ if at == self.at || word.depth == 0 => true,
                Link::OpensBracket => word.depth == 1,
                link => link == Link::AfterBracket && word.depth <= depth,
            };
            let choice = (at..self.end_of_choice(at)).find(|&at| self.words[at].is_placeholder);
            if is_reachable && (choice.is_some() || word.depth == 0 && word.is_keyword()) {
                return choice;
            }
        }
        None
    }

    /// The end of a run of words such as `SUM|MIN|MAX`.
    fn end_of_choice(&self, start: usize) -> usize {
        start + 1 + self.words[start + 1..].iter().take_while(|word| word.link == Link::Alternative).count()
    }

    /// Where to go on after the word at `taken`.
    fn past_alternatives(&self, taken: usize) -> usize {
        let (depth, end) = (self.words[taken].depth, self.end_of_choice(taken));
        if end == taken + 1 || self.words.get(end).is_some_and(|word| word.depth > depth) {
            return end;
        }
        // What follows the last alternative is its own in `[NX|IFEQ old]`, and shared in `BEFORE|AFTER pivot`.
        let is_theirs = |word: &&Word| match depth {
            0 => self.words[taken].is_placeholder && word.is_placeholder && word.link == Link::Follows,
            _ => word.depth > depth || word.depth == depth && word.link != Link::OpensBracket,
        };
        end + self.words[end..].iter().take_while(is_theirs).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_what_comes_next() {
        let set = "key value [NX|IFEQ old] [EX seconds|KEEPTTL]";
        let union = "numkeys key [key ...] [AGGREGATE SUM|MIN] [WITHSCORES]";
        let add = "key [NX|XX] score member [score member ...]";
        let append = "key [MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value";
        for (form, args, placeholder, keywords, rest) in [
            (set, "k", Some("value"), "", "value [NX|IFEQ old] [EX seconds|KEEPTTL]"),
            (set, "k nx", None, "NX IFEQ EX KEEPTTL", "[NX|IFEQ old] [EX seconds|KEEPTTL]"),
            (set, "k v nx", None, "IFEQ EX KEEPTTL", "[EX seconds|KEEPTTL]"),
            (set, "k v ex", Some("seconds"), "", "seconds"),
            (
                union,
                "2 a b",
                Some("key"),
                "AGGREGATE WITHSCORES",
                "[key ...] [AGGREGATE SUM|MIN] [WITHSCORES]",
            ),
            (union, "1 a aggregate", None, "SUM MIN", "[WITHSCORES]"),
            (union, "1 a withscores", None, "AGGREGATE", ""),
            (add, "k", Some("score"), "NX XX", "[NX|XX] score member [score member ...]"),
            (add, "k nx 1 a 2", Some("member"), "", "member"),
            (append, "k", Some("id"), "MAXLEN MINID *", &append[4..]),
            (append, "k maxlen 9", Some("id"), "MINID LIMIT *", "*|id field value"),
            (append, "k maxlen 9 1-1", Some("field"), "", "field value"),
            (append, "k minid ~ 9 *", Some("field"), "", "field value"),
            ("key BEFORE|AFTER pivot element", "k before", Some("pivot"), "", "pivot element"),
        ] {
            let mut position = Position::start_of(form);
            args.split(' ').for_each(|arg| position.take(arg.as_bytes()));
            let found = (position.placeholder(), position.keywords().join(" "), position.rest());
            assert_eq!(found, (placeholder, keywords.to_owned(), rest.to_owned()), "{form} after {args}");
        }
    }
}
