//! What stands in for Linux's own system calls on macOS. Here strace makes those calls fail, so
//! waiters have no bells, a guard adopts no orphans and finds its run with `ps`, and so on.

use assert_cmd::assert::Assert;

use crate::HELPERS;
use crate::support::{DB, Sandbox};

const LINUX_ONLY: &str = "bind,prctl,close_range,memfd_create,timer_create";

/// `refused CALL` says whether rkv has met that refusal, and so gone the other way.
fn without_linux(script: &str) -> Assert {
    let sandbox = Sandbox::new();
    let refused = r#"refused() { grep -q "$1.*INJECTED" calls; }"#;
    std::fs::write(sandbox.path("script"), format!("db={DB}{HELPERS}\n{refused}\n{script}")).unwrap();
    let strace =
        format!("strace -f --seccomp-bpf -o calls -e trace={LINUX_ONLY} -e inject={LINUX_ONLY}:error=ENOSYS");
    sandbox.shell(&format!("{strace} bash -euo pipefail script")).success()
}

#[test]
#[ignore = "needs strace: run .ci/run"]
fn waiters_are_served_in_order() {
    let script = r#"
        rkv lock "$db" l -- "${hold[@]}" & await test -e up
        for n in 1 2 3; do rkv lock "$db" l -- echo $n & in_line $!; done
        touch end; wait
        for n in 1 2 3; do rkv blpop "$db" q 0 > got$n & in_line $!; done
        rkv -q rpush "$db" q a b c; wait; cat got1 got2 got3 | paste -sd' '
        rkv work "$db" q -- echo {} & in_line $!
        rkv -q enqueue "$db" q item; rkv queue "$db" q --wait; kill $!; wait $!
        await refused bind"#;
    without_linux(script).stdout("1\n2\n3\nq a q b q c\nitem\n");
}

#[test]
#[ignore = "needs strace and ps: run .ci/run"]
fn the_lock_passes_on_only_when_everything_has_gone() {
    let script = r#"
        echo 'trap "" TERM; echo $$ >> pids; exec sleep 600' > child
        three() { [ -e pids ] && [ $(wc -l < pids) = 3 ]; }
        for signal in TERM KILL; do
            rkv lock "$db" l --grace 0.3 -- sh -c 'sh child & setsid sh child & sh child; true' & p=$!
            await three; kill -$signal $p
            rkv lock "$db" l -- sh -c 'for pid in $(cat pids); do grep -s "^State:.[^ZX]" /proc/$pid/status; done; true'
            status wait $p; rm pids
        done
        await refused PR_SET_CHILD_SUBREAPER"#;
    without_linux(script).stdout("143\n137\n");
}

#[test]
#[ignore = "needs strace and ps: run .ci/run"]
fn the_lock_passes_on_as_soon_as_an_orphan_ends() {
    let script = r#"
        rkv lock "$db" l --grace 1h -- sh -c 'sh -c "trap \"\" TERM; $0"; true' "${hold[2]}" &
        await test -e up; kill $!
        status rkv -q lock "$db" l --wait 0.3 -- true
        touch end; rkv lock "$db" l --wait 1m -- echo next; status wait $!"#;
    without_linux(script).stdout("75\nnext\n143\n");
}

#[test]
#[ignore = "needs strace and ps: run .ci/run"]
fn items_arrive_whole_and_a_daemon_keeps_nothing() {
    let script = r#"
        head -c 100000 /dev/zero | rkv -q -x rpush "$db" q; rkv -q rpush "$db" q short
        rkv work "$db" q -j 2 --drain -- wc -c | sort -n
        rkv lock "$db" l -- sh -c '"$@" &' sh "${hold[@]}"; await test -e up
        rkv lock "$db" l --wait 0 -- echo free; touch end
        await refused memfd_create; await refused close_range"#;
    without_linux(script).stdout("5\n100000\nfree\n");
}
