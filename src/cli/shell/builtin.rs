//! The words that the shell itself answers to.

#[derive(Debug, Clone, Copy)]
pub enum Builtin {
    Clear,
    Exit,
    Help,
    Ls,
    Tree,
}

impl Builtin {
    pub const ALL: [(&str, Self); 5] = [
        ("clear", Self::Clear),
        ("exit", Self::Exit),
        ("help", Self::Help),
        ("ls", Self::Ls),
        ("tree", Self::Tree),
    ];

    pub fn find(word: &[u8]) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))
            .map(|(_, builtin)| *builtin)
    }
}
