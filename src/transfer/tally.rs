//! What became of an import's keys.

/// Each key counts once, under the first reason here that applies to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub in_other_databases: u64,
    pub unmatched: u64,
    /// Keys whose deadlines have passed. They are neither stored nor replace any.
    pub expired: u64,
    pub unsupported: u64,
    /// Keys whose names were taken.
    pub existing: u64,
    pub stored: u64,
}

impl Tally {
    /// Such as `imported 5 keys, and left out 3: 2 had expired, 1 existed already`.
    pub fn summary(self) -> String {
        let mut text = format!("imported {} key{}", self.stored, if self.stored == 1 { "" } else { "s" });
        if self.left_out() > 0 {
            let reasons = self.reasons().into_iter().filter(|(count, _)| *count > 0);
            let reasons: Vec<_> = reasons.map(|(count, why)| format!("{count} {why}")).collect();
            text += &format!(", and left out {}: {}", self.left_out(), reasons.join(", "));
        }
        text
    }

    pub fn left_out(self) -> u64 {
        self.reasons().iter().map(|(count, _)| count).sum()
    }

    fn reasons(self) -> [(u64, &'static str); 5] {
        [
            (self.in_other_databases, "belonged to another database"),
            (self.unmatched, "did not match"),
            (self.expired, "had expired"),
            (self.unsupported, "could not be held"),
            (self.existing, "existed already"),
        ]
    }
}
