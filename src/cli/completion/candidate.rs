//! A word that Tab may offer.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub text: Vec<u8>,
    pub description: String,
    /// Whether it is only the start of several names, so that no space should follow it.
    pub is_stem: bool,
}

impl Candidate {
    pub fn word(text: impl AsRef<[u8]>) -> Self {
        Self { text: text.as_ref().to_vec(), description: String::new(), is_stem: false }
    }

    pub(super) fn described(text: &str, description: &str) -> Self {
        Self { description: description.to_owned(), ..Self::word(text) }
    }

    pub(super) fn stem(text: Vec<u8>) -> Self {
        Self { is_stem: true, ..Self::word(text) }
    }
}
