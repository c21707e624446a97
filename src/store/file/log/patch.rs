//! A row's new bytes, told as pieces of its old bytes with literal bytes in between.
//!
//! A commit changes a few bytes in each of a few 4 KiB rows. Patches keep the log small enough for
//! every reader to take all of it at once. The steps are kept apart from the literals so that they
//! can have a checksum of their own: damage to a literal then spoils only what it is part of.

use integer_encoding::VarInt;

/// A match must be this long to be looked for.
const WINDOW: usize = 32;
/// After this many searches in vain the rest is taken to be new, which bounds the time.
const MOST_MISSES: usize = 160;
/// A row starts with its checksum, by which a patch knows the version that it was made for.
const TAG_BYTES: usize = 4;

#[derive(Debug, Default)]
pub struct Patch<B = Vec<u8>> {
    /// Empty if the literals are the whole row. Otherwise the old row's tag, then three varints a
    /// step: how many literals come first, and the start and length of the old piece that follows.
    pub steps: B,
    pub literals: B,
}

impl Patch {
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let mut patch = Self::default();
        let (mut done, mut at, mut misses) = (0, 0, 0);
        // Where in `old` the piece before ended.
        let mut old_done = 0;
        while let Some(window) = new.get(at..at + WINDOW).filter(|_| misses < MOST_MISSES) {
            // Most changes keep their length, and what repeats itself is best matched in step.
            let in_step =
                Some(old_done + at - done).filter(|&from| old.get(from..from + WINDOW) == Some(window));
            let Some(from) = in_step.or_else(|| memchr::memmem::find(old, window)) else {
                (at, misses) = (at + WINDOW, misses + 1);
                continue;
            };
            let before =
                new[done..at].iter().rev().zip(old[..from].iter().rev()).take_while(|(a, b)| a == b).count();
            let len = before + crate::text::order::shared_len(&old[from..], &new[at..]);
            if patch.steps.is_empty() {
                patch.steps.extend_from_slice(&old[..TAG_BYTES]);
            }
            patch.literals.extend_from_slice(&new[done..at - before]);
            push_numbers(
                &mut patch.steps,
                [at - before - done, from - before, len].map(|number| number as u64),
            );
            (done, old_done) = (at - before + len, from - before + len);
            at = done;
        }
        patch.literals.extend_from_slice(&new[done..]);
        patch
    }
}

impl Patch<&[u8]> {
    /// Puts the new row in `new`. `None` if the patch does not fit `old`, or gives other than `len` bytes.
    pub fn apply(&self, old: &[u8], len: usize, new: &mut Vec<u8>) -> Option<()> {
        let (mut steps, mut literals) = (self.steps, self.literals);
        new.clear();
        if !steps.is_empty() && steps.split_off(..TAG_BYTES)? != old.get(..TAG_BYTES)? {
            return None;
        }
        while !steps.is_empty() && new.len() <= len {
            let [literal_len, from, piece_len] = take_numbers(&mut steps)?.map(|number| number as usize);
            new.extend_from_slice(literals.split_off(..literal_len)?);
            new.extend_from_slice(old.get(from..)?.get(..piece_len)?);
        }
        new.extend_from_slice(literals);
        (new.len() == len).then_some(())
    }
}

pub fn push_numbers<const N: usize>(bytes: &mut Vec<u8>, numbers: [u64; N]) {
    for number in numbers {
        let mut encoded = [0; 10];
        let len = number.encode_var(&mut encoded);
        bytes.extend_from_slice(&encoded[..len]);
    }
}

#[inline]
pub fn take_numbers<const N: usize>(bytes: &mut &[u8]) -> Option<[u64; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        let len;
        (*number, len) = u64::decode_var(bytes)?;
        bytes.split_off(..len)?;
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn applied(patch: &Patch, old: &[u8], len: usize) -> Option<Vec<u8>> {
        let mut new = Vec::new();
        Patch { steps: &patch.steps[..], literals: &patch.literals[..] }
            .apply(old, len, &mut new)
            .map(|()| new)
    }

    #[test]
    fn a_few_edits_make_a_small_patch_that_gives_the_new_row() {
        let mut rng = Rng::with_seed(1);
        for round in 0..2000 {
            let largest = [0, 1, u8::MAX][round % 3];
            let old: Vec<u8> = (0..rng.usize(..5000)).map(|_| rng.u8(..=largest)).collect();
            let (mut new, edits) = (old.clone(), rng.usize(..4));
            for _ in 0..edits {
                let start = rng.usize(..=new.len());
                let end = new.len().min(start + rng.usize(..40));
                new.splice(start..end, (0..rng.usize(..40)).map(|_| rng.u8(..)).collect::<Vec<_>>());
            }
            let patch = Patch::between(&old, &new);
            assert_eq!(applied(&patch, &old, new.len()).as_ref(), Some(&new));
            assert!(patch.steps.len() + patch.literals.len() <= 80 + 130 * edits, "round {round}");
        }
    }

    #[test]
    fn a_patch_refuses_another_version_of_its_row() {
        let old: Vec<u8> = (0..=u8::MAX).collect();
        let patch = Patch::between(&old, &old[1..]);
        assert_eq!(applied(&patch, &[&[9], &old[1..]].concat(), old.len() - 1), None);
        assert_eq!(applied(&patch, &[], old.len() - 1), None);
    }
}
