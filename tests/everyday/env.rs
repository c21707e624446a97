use predicates::str::contains;

use crate::support::DB;
use crate::{everywhere, on};

everywhere!(the_fields_become_variables, what_cannot_be_a_variable_is_refused);

fn the_fields_become_variables(db: &str) {
    let script = r#"
        kv -q hset h A $'two\nlines $(x)=\xff' _empty ''
        A=old B=kept kv env h -- sh -c 'printf "%s|" "$A" "${_empty-unset}" "$B"' > got
        printf 'two\nlines $(x)=\377||kept|' | cmp - got
        kv -q hset one A 1; kv env -i one -- /usr/bin/env
        echo input | status kv env one -- sh -c 'cat; exit 7'
        rkv env "$db" one -- sh -c 'echo $$' > pid & wait; is "$(cat pid)" $!"#;
    on(db, script).stdout("A=1\ninput\n7\n").stderr("");
}

fn what_cannot_be_a_variable_is_refused(db: &str) {
    let script = r#"
        for name in a=b '' 'a b' 1st a-b; do
            kv -q hset h GOOD 1 "$name" 1; status kv env h -- touch ran; kv -q hdel h "$name"
        done
        printf 'a\0b' | kv -q -x hset h NUL; status kv env h -- touch ran
        head -c 9000000 /dev/zero | tr '\0' x | kv -q -x hset long LONG; status kv env long -- touch ran
        kv -q set string 1; status kv env string -- touch ran
        status kv env absent -- touch ran
        kv -q hdel h NUL; status kv env h -- ./absent
        [ ! -e ran ]"#;
    on(db, script)
        .stdout("2\n".repeat(8) + "1\n127\n")
        .stderr(contains(r#"the field "a=b" cannot be a variable"#))
        .stderr(contains(r#"its longest field is "LONG""#));
}

#[test]
fn the_program_starts_with_the_usual_signals() {
    on(DB, "kv -q hset h A 1; kv env h -- yes | head -n 1 || echo ${PIPESTATUS[0]}").stdout("y\n141\n");
}
