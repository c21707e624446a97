use crate::{File, START};

/// Runs a line at a moment in Unix milliseconds.
fn timed() -> impl FnMut(i64, &str) -> String {
    let mut file = File::new();
    move |millis, line| file.at(millis - START).run(line)
}

#[test]
fn ids_never_go_back() {
    let mut at = timed();
    assert_eq!(at(5000, "xadd s * f v"), "5000-0");
    assert_eq!(at(5000, "xadd s * f v"), "5000-1");
    assert_eq!(at(1000, "xadd s * f v"), "5000-2");
    assert_eq!(at(1000, "xtrim s maxlen 0"), "3");
    assert_eq!(at(1000, "xadd s * f v"), "5000-3");
    assert_eq!(at(6000, "xadd s * f v"), "6000-0");
    at(6000, "xsetid s 6000-18446744073709551615");
    assert_eq!(at(6000, "xadd s * f v"), "6001-0");
}

#[test]
fn entries_are_claimed_once_idle_long_enough_and_oldest_first() {
    let mut at = timed();
    for line in ["xadd s 1 f a", "xadd s 2 f b", "xgroup create s g 0", "xreadgroup group g ann streams s >"]
    {
        at(1000, line);
    }
    assert_eq!(at(1099, "xclaim s g bob 100 1 justid"), "");
    assert_eq!(at(1100, "xclaim s g bob 100 1 justid"), "1-0");
    assert_eq!(at(1150, "xpending s g - + 9"), "1-0 bob 50 1 2-0 ann 150 1");
    assert_eq!(at(1150, "xpending s g idle 51 - + 9"), "2-0 ann 150 1");
    assert_eq!(at(1200, "xreadgroup group g cy claim 100 streams s >"), "s 2-0 f b 200 1 1-0 f a 100 1");
    assert_eq!(at(900, "xpending s g - + 1"), "1-0 cy 0 2");
}
