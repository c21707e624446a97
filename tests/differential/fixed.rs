//! Differences that were found once, with the replies that Redis gave. These need no Redis.

use crate::support::Sandbox;

#[test]
fn the_last_of_seventeen_digits() {
    Sandbox::new().transcript(
        r#"
> zadd z 1.1920242630040061e-169 a -18973092559739593000 b 3645408877166862.5 c 3.7821587512192655e8 d
(integer) 4
> zrange z 0 -1 withscores
1) "b"
2) "-18973092559739593000"
3) "a"
4) "1.1920242630040061e-169"
5) "d"
6) "3.7821587512192655e+8"
7) "c"
8) "3645408877166862.5"
"#,
    );
}

#[test]
fn zscan_prints_a_large_sets_scores_in_full() {
    Sandbox::new().transcript(
        r#"
> zadd z 0.94 a 1e-5 b 1e17 c
(integer) 3
> zscan z 0 match a
1) "0"
2) 1) "a"
   2) "0.94"
> zadd z 1 xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
(integer) 1
> zscan z 0 match a
1) "0"
2) 1) "a"
   2) "0.93999999999999995"
> zscan z 0 match b
1) "0"
2) 1) "b"
   2) "1.0000000000000001e-05"
> zscan z 0 match c
1) "0"
2) 1) "c"
   2) "1e+17"
"#,
    );
}

#[test]
fn a_deadline_given_again_moves_a_field_ahead_of_its_equals() {
    Sandbox::new().transcript(
        r#"
> hsetex h exat 4102444800 fields 3 a 1 b 2 a 3
(integer) 1
> hkeys h
1) "a"
2) "b"
> hexpireat h 4102444800 fields 1 b
1) (integer) 1
> hkeys h
1) "b"
2) "a"
> hgetex h exat 4102444800 fields 1 a
1) "3"
> hkeys h
1) "a"
2) "b"
"#,
    );
}

#[test]
fn hsetex_stores_fields_before_a_past_deadline_deletes_them() {
    Sandbox::new().transcript(
        r#"
> hset h a 1
(integer) 1
> hsetex h exat 1 fields 1 b xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
(integer) 1
> object encoding h
"hashtable"
"#,
    );
}

#[test]
fn fields_with_nothing_after_the_number() {
    Sandbox::new().transcript(
        r#"
> hgetex h px 5 fields 1
(error) ERR wrong number of arguments
> hsetex h px 5 fnx fields 1
(error) ERR wrong number of arguments
"#,
    );
}

#[test]
fn sort_takes_no_empty_or_spaced_numbers() {
    Sandbox::new().transcript(
        r#"
> rpush empty ""
(integer) 1
> sort empty
(error) ERR One or more scores can't be converted into double
> rpush spaced " 1"
(integer) 1
> sort spaced
(error) ERR One or more scores can't be converted into double
"#,
    );
}

#[test]
fn zrangestore_by_rank_keeps_negative_zero_in_a_large_set() {
    let sandbox = Sandbox::new();
    sandbox.reply(&(1..130).fold("zadd z -0 zero".to_owned(), |line, at| format!("{line} {at} m{at}")));
    sandbox.transcript("> zrangestore copy z 0 -1\n(integer) 130\n> zscore copy zero\n\"-0\"");
}

#[test]
fn a_malformed_exec_ends_the_block() {
    Sandbox::new().transcript(
        r#"
> multi
OK
> set a 1
QUEUED
> exec now
(error) EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command
> get a
(nil)
"#,
    );
}

#[test]
fn an_error_drops_the_line_break_that_it_ends_with() {
    Sandbox::new().transcript(
        r#"
> expire k 1 "x\n"
(error) ERR Unsupported option x
"#,
    );
}

#[test]
fn encodings_that_the_random_test_passes_over() {
    Sandbox::new().transcript(
        r#"
> set s a
OK
> append s b
(integer) 2
> object encoding s
"raw"
> hsetex h ex 900 fields 1 a 1
(integer) 1
> object encoding h
"listpackex"
"#,
    );
}

#[test]
fn a_stored_intersection_keeps_its_sources_order() {
    Sandbox::new().transcript(
        r#"
> sadd s a 5 3 b
(integer) 4
> srem s a
(integer) 1
> sinterstore copy s
(integer) 3
> smembers copy
1) "5"
2) "3"
3) "b"
"#,
    );
}

#[test]
fn a_stored_union_with_a_long_member_keeps_negative_zero() {
    let sandbox = Sandbox::new();
    sandbox.reply(&format!("zadd z 0 zero -1 {}", "x".repeat(65)));
    sandbox.transcript("> zunionstore copy 1 z weights -1\n(integer) 2\n> zscore copy zero\n\"-0\"");
}

#[test]
fn hsetex_with_a_past_deadline_deletes_each_field_before_it_stores_the_next() {
    let sandbox = Sandbox::new();
    sandbox.reply(&(1..=512).fold("hset h".to_owned(), |line, at| format!("{line} {at} v")));
    sandbox.transcript(
        "> hsetex h exat 1 fields 3 1 x 2 x new x\n(integer) 1\n> object encoding h\n\"listpackex\"",
    );
}
