//! A command line up to the cursor, split as the user's shell would split it. Nothing in it is run.

use std::iter::Peekable;
use std::str::Chars;

use crate::text::quote::is_plain;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Debug, Default)]
pub struct Line {
    /// The finished words, without quotes or redirections.
    pub words: Vec<String>,
    /// The word at the cursor.
    pub typed: String,
    /// Whether that word is the file of a redirection.
    pub is_redirection: bool,
    quote: Option<char>,
    pub ends_in_backslash: bool,
}

impl Line {
    pub fn split(text: &str, shell: Shell) -> Self {
        let (mut line, mut in_word, mut rest) = (Self::default(), false, text.chars().peekable());
        while let Some(character) = rest.next() {
            match (line.quote, character) {
                (None, ' ' | '\t' | '\n' | '<' | '>') => {
                    let redirects = matches!(character, '<' | '>');
                    let word = std::mem::take(&mut line.typed);
                    // The 2 of `2>` is no argument.
                    let is_descriptor = redirects && word.parse::<u8>().is_ok();
                    if std::mem::take(&mut in_word)
                        && !std::mem::take(&mut line.is_redirection)
                        && !is_descriptor
                    {
                        line.words.push(word);
                    }
                    line.is_redirection |= redirects;
                    continue;
                }
                (None, '\'' | '"') => line.quote = Some(character),
                (Some(quote), _) if quote == character => line.quote = None,
                (quote, '\\') if quote != Some('\'') || shell == Shell::Fish => {
                    let is_escaped = |next: &char| match quote {
                        None => true,
                        Some('"') => "\"\\$`\n".contains(*next),
                        Some(_) => "'\\".contains(*next),
                    };
                    match rest.next_if(is_escaped) {
                        Some('\n') => continue,
                        Some(escaped) => line.typed.push(escaped),
                        None if rest.peek().is_none() => line.ends_in_backslash = true,
                        None => line.typed.push('\\'),
                    }
                }
                (None, '~') if !in_word && rest.peek() == Some(&'/') => line.typed += &variable("HOME"),
                (None | Some('"'), '$') => match variable_name(&mut rest) {
                    name if name.is_empty() => line.typed.push('$'),
                    name => line.typed += &variable(&name),
                },
                _ => line.typed.push(character),
            }
            in_word = true;
        }
        line
    }

    /// What to type in bash after the line, so that its last word gains `text` as plain data.
    pub fn continued_in_bash(&self, text: &str, ends_word: bool) -> String {
        let mut typing = String::new();
        for character in text.chars() {
            match (self.quote, character) {
                (Some('\''), '\'') => typing += r"'\''",
                // Between double quotes, nothing keeps history expansion off it.
                (Some('"'), '!') => typing += r#""\!""#,
                (Some('"'), '"' | '\\' | '$' | '`') => typing.extend(['\\', character]),
                (None, _) if character.is_ascii() && !is_plain(character) => typing.extend(['\\', character]),
                _ => typing.push(character),
            }
        }
        typing.extend(self.quote.filter(|_| ends_word));
        typing
    }
}

fn variable_name(rest: &mut Peekable<Chars>) -> String {
    let has_brace = rest.next_if_eq(&'{').is_some();
    let name =
        std::iter::from_fn(|| rest.next_if(|next| next.is_ascii_alphanumeric() || *next == '_')).collect();
    rest.next_if(|next| has_brace && *next == '}');
    name
}

/// The completion scripts export the variables that the line names.
fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}
