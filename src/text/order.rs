//! Comparing keys.

/// Byte order. Most keys differ early, which a comparison of whole words finds without a call.
#[inline(always)]
pub fn compare(a: &[u8], b: &[u8]) -> std::cmp::Ordering {
    let shared = a.len().min(b.len());
    let word =
        |bytes: &[u8], at: usize| u64::from_be_bytes(bytes[at..].first_chunk().copied().unwrap_or_default());
    if shared < 4 {
        let differing = a.iter().zip(b).find(|(x, y)| x != y);
        return differing.map_or(a.len().cmp(&b.len()), |(x, y)| x.cmp(y));
    }
    if shared < 8 {
        // The first four bytes and the last four, which overlap, cover all that is shared.
        let half = |bytes: &[u8], at: usize| {
            u64::from(u32::from_be_bytes(bytes[at..].first_chunk().copied().unwrap_or_default()))
        };
        let halves = |bytes| half(bytes, 0) << 32 | half(bytes, shared - 4);
        return (halves(a), a.len()).cmp(&(halves(b), b.len()));
    }
    if shared > 64 {
        return a.cmp(b);
    }
    let mut at = 0;
    while at + 8 < shared && word(a, at) == word(b, at) {
        at += 8;
    }
    // The last word may overlap bytes that are known to be equal.
    let at = at.min(shared - 8);
    (word(a, at), a.len()).cmp(&(word(b, at), b.len()))
}

/// How many bytes both start with.
pub fn shared_len(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn random_key(rng: &mut fastrand::Rng) -> Vec<u8> {
        let shared = vec![b'p'; [0, 3, 7, 14, 70][rng.usize(..5)]];
        [shared, (0..rng.usize(..5)).map(|_| [0, 1, b'p', 255][rng.usize(..4)]).collect()].concat()
    }

    #[test]
    fn compares_as_slices_do() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let (a, b) = (random_key(&mut rng), random_key(&mut rng));
            assert_eq!(compare(&a, &b), a.cmp(&b));
        }
    }
}
