//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\` to quote.

/// Takes at most pattern length times text length steps: only the latest `*` is ever retried.
pub fn matches(pattern: &[u8], text: &[u8]) -> bool {
    if pattern == b"*" {
        return true;
    }
    // In Redis no other pattern matches the empty string, not even `**`.
    if text.is_empty() {
        return pattern.is_empty();
    }
    let (mut rest, mut at) = (pattern, 0);
    let mut last_star = None;
    while at < text.len() {
        if let [b'*', after @ ..] = rest {
            if after.is_empty() {
                return true;
            }
            rest = after;
            last_star = Some((after, at));
        } else if let Some(after) = match_byte(rest, text[at]) {
            rest = after;
            at += 1;
        } else if let Some((after_star, tried)) = last_star {
            (rest, at) = (after_star, tried + 1);
            last_star = Some((after_star, at));
        } else {
            return false;
        }
    }
    rest.iter().all(|&byte| byte == b'*')
}

/// The pattern after its first item, if that item accepts `byte`.
fn match_byte(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [] => None,
        [b'?', rest @ ..] => Some(rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = search_class(class, byte);
            (!found).then_some(rest)
        }
        [b'[', class @ ..] => {
            let (found, rest) = search_class(class, byte);
            found.then_some(rest)
        }
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
    }
}

fn search_class(mut class: &[u8], byte: u8) -> (bool, &[u8]) {
    let mut found = false;
    loop {
        class = match class {
            [] => return (found, class),
            [b']', rest @ ..] => return (found, rest),
            [low, b'-', high, rest @ ..] if *low != b'\\' => {
                // Redis compares C chars, which are signed on x86-64.
                let (low, high) = (*low as i8, *high as i8);
                found |= (low.min(high)..=low.max(high)).contains(&(byte as i8));
                rest
            }
            [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
                found |= *literal == byte;
                rest
            }
        }
    }
}

/// The bytes that every match starts with, so that a search can skip to them.
pub fn literal_prefix(mut pattern: &[u8]) -> Vec<u8> {
    let mut prefix = Vec::new();
    loop {
        match pattern {
            [] | [b'*' | b'?' | b'[', ..] => return prefix,
            [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
                prefix.push(*literal);
                pattern = rest;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_redis() {
        for (pattern, text, expected) in [
            ("h?llo", "hello", true),
            ("h*llo", "hllo", true),
            ("h[ae]llo", "hillo", false),
            ("h[^e]llo", "hallo", true),
            ("h[b-a]llo", "hallo", true),
            ("a\\*", "a*", true),
            ("a\\*", "ab", false),
            ("[abc", "b", true),
            ("a\\", "a\\", true),
            ("*", "", true),
            ("**", "", false),
            ("a**", "a", true),
        ] {
            assert_eq!(matches(pattern.as_bytes(), text.as_bytes()), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn many_stars_do_not_explode() {
        assert!(!matches(b"*a*a*a*a*a*a*a*a*a*a*b", &[b'a'; 100_000]));
    }

    #[test]
    fn a_prefix_runs_through_quoted_bytes_to_the_first_wildcard() {
        assert_eq!(literal_prefix(br"a\*\[b]\\\??"), br"a*[b]\?");
        assert_eq!(literal_prefix(b"user:*:name"), b"user:");
    }
}
