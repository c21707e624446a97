//! Keeps the passwords in servers' URLs out of sight.

use std::ops::Range;

use super::address::is_server;

const HIDDEN: &str = "***";

/// `text` with the password of every server's URL in it hidden, however malformed the URL.
pub fn redacted(text: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(at) = rest.find("://") {
        let (before, after) = rest.split_at(at + 3);
        shown += before;
        rest = after;
        let scheme =
            before[..at].rsplit(|c: char| !c.is_ascii_alphabetic() && c != '+').next().unwrap_or_default();
        if !["redis", "valkey", "unix"].iter().any(|name| scheme.to_ascii_lowercase().contains(name)) {
            continue;
        }
        if let Some(secret) = password_before_host(rest) {
            shown.extend([&rest[..secret.start], HIDDEN]);
            rest = &rest[secret.end..];
        }
        let url_end = rest.find(char::is_whitespace).unwrap_or(rest.len());
        if let Some(value) = password_among_options(&rest[..url_end]) {
            let closing = rest[value..url_end].trim_end_matches(['\'', '"']).len();
            shown.extend([&rest[..value], HIDDEN]);
            rest = &rest[value + closing..];
        }
    }
    shown + rest
}

/// [`redacted`] for one argument. If that is a URL, it goes on past any spaces.
pub fn redacted_argument(argument: &str) -> String {
    if !is_server(argument.as_ref()) {
        return redacted(argument);
    }
    let unbroken = argument.replace(char::is_whitespace, "%20");
    Some(redacted(&unbroken)).filter(|shown| *shown != unbroken).unwrap_or_else(|| argument.to_owned())
}

/// Where the value of the first option starts that could be a password, however its name is spelt.
fn password_among_options(url: &str) -> Option<usize> {
    let mut options = url.match_indices(['?', '&']).map(|(at, _)| &url[at + 1..]);
    let suspect = options.find(|option| !option.starts_with("db=") && !option.starts_with("user="))?;
    suspect.split_once('=').map(|(_, value)| url.len() - value.len())
}

/// Where the password is in what follows `://`. People leave `@`, `/` and spaces unescaped in it.
fn password_before_host(rest: &str) -> Option<Range<usize>> {
    let word = rest.split(char::is_whitespace).next()?;
    if word.starts_with('/') {
        return None;
    }
    if let Some(end) = word.rfind('@') {
        return Some(word[..end].find(':').map_or(0, |colon| colon + 1)..end);
    }
    let (host, port) = word.split_once(':')?;
    let after_port = port.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = !host.is_empty() && !after_port.starts_with(char::is_alphabetic);
    if is_port || host.starts_with('[') {
        return None;
    }
    let line = rest.lines().next()?;
    Some(host.len() + 1..line.rfind('@').unwrap_or(word.len()))
}

/// Overwrites the passwords in this process's arguments, which any user can read with `ps`.
#[cfg(target_os = "linux")]
pub(super) fn hide_from_other_users() -> Option<()> {
    use std::os::unix::fs::FileExt;

    // In proc_pid_stat(5), field 3 follows the program's name and field 48 is where the arguments are.
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let mut address: u64 = status.rsplit_once(") ")?.1.split(' ').nth(48 - 3)?.parse().ok()?;
    let memory = std::fs::OpenOptions::new().write(true).open("/proc/self/mem").ok()?;
    for argument in std::fs::read("/proc/self/cmdline").ok()?.split(|byte| *byte == 0) {
        if let Ok(text) = str::from_utf8(argument)
            && let shown = redacted_argument(text)
            && shown != text
        {
            let mut shown = shown.into_bytes();
            shown.resize(argument.len(), b' ');
            memory.write_all_at(&shown, address).ok()?;
        }
        address += argument.len() as u64 + 1;
    }
    Some(())
}

/// Other systems give no safe way to change a process's arguments.
#[cfg(not(target_os = "linux"))]
pub(super) fn hide_from_other_users() -> Option<()> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden() {
        for (text, shown) in [
            ("redis://:pw@host:1/2", "redis://:***@host:1/2"),
            ("rkv get 'REDISS://me:p@w/#@host' a@b", "rkv get 'REDISS://me:***@host' a@b"),
            ("redis://pw@host redis://:two words@other", "redis://***@host redis://:***@other"),
            ("redis://me:cut-off-pass", "redis://me:***"),
            ("'redis+unix:///s?db=1&pass=p&w' x", "'redis+unix:///s?db=1&pass=***' x"),
            ("redis+unix:///s,redis://:pw@host", "redis+unix:///s,redis://:***@host"),
            ("redis+unix:///s?user=me&p%61ss=pw", "redis+unix:///s?user=me&p%61ss=***"),
            ("redis+unix:///s?pwd=pw", "redis+unix:///s?pwd=***"),
            ("valkey://:pw@host", "valkey://:***@host"),
        ] {
            assert_eq!(redacted(text), shown);
        }
    }

    #[test]
    fn a_space_does_not_end_a_url_that_is_a_whole_argument() {
        for (argument, shown) in [
            ("redis://me:123 abc@host", "redis://me:***@host"),
            ("redis://two words@host", "redis://***@host"),
            ("redis+unix:///s?pass=a b", "redis+unix:///s?pass=***"),
            ("redis+unix:///my folder/s", "redis+unix:///my folder/s"),
            ("ping redis://host:6379 a@b", "ping redis://host:6379 a@b"),
        ] {
            assert_eq!(redacted_argument(argument), shown);
        }
    }

    #[test]
    fn other_text_is_kept() {
        for text in [
            "redis://host:6379/0 a@b",
            "redis://[::1]:1 a@b",
            "redis+unix:///a@b:c",
            "redis+unix:///s?db=1&user=me",
            "é:// ://",
            "https://host/@name",
        ] {
            assert_eq!(redacted(text), text);
        }
    }
}
