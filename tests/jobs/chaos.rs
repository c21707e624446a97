//! Real shell scripts with children, under random signals, deleted keys and steps of the clock.
//!
//! Each round starts two rkv processes that compete, and does one harm. The scripts detect an
//! overlap without rkv: each takes a `flock` that its children inherit.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::thread::{self, sleep};
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::clock::SharedClock;
use crate::support::server::wait_until;
use crate::support::{DB, RKV, Sandbox, scale};

/// Rounds run in this many folders at once.
const LANES: u64 = 4;
const HOUR: i64 = 3_600_000;
const WHOLE_OUTPUT: &str = "1\n2\n3\n4\n";
const ITEMS: [&str; 3] = ["a", "b", "c"];

/// Its trap makes a run that is cut short look like a success. A run that finds the file `sabotage`
/// removes it and kills what it names.
const JOB: &str = r#"
    trap 'exit 0' TERM INT
    name=${RKV_ITEM-only}
    exec 9> "flock-$name"; flock -n 9 || [ $? != 1 ] || echo "$name" >> overlaps
    sh -c 'trap "" TERM INT; sleep 0.08' &
    setsid sh -c 'sleep 0.08; true' &
    for row in 1 2 3 4; do
        sleep 0.01; echo $row
        if [ -e sabotage ] && mv sabotage used; then eval "kill -9 $(cat used)"; sleep 600; fi
    done
    wait; echo "$name" >> finished"#;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Lock,
    Cache,
    Work,
}

struct Lane {
    sandbox: Sandbox,
    clock: SharedClock,
    rng: Rng,
}

impl Lane {
    fn start(&self, kind: Kind, output: &str) -> Child {
        let args: &[&str] = match kind {
            Kind::Lock => &["lock", DB, "l", "--ttl", "0.1"],
            Kind::Cache => &["cache", DB, "k", "--ttl", "1d"],
            Kind::Work => &["work", DB, "q", "--ttl", "0.1", "-j", "2", "--retries", "9", "--drain"],
        };
        let mut rkv = self.sandbox.program("env");
        rkv.args(["--default-signal", RKV]).args(args).args(["--grace", "0.05", "--", "sh", "-c", JOB]);
        rkv.process_group(0).stdout(File::create(self.sandbox.path(output)).unwrap()).stderr(Stdio::null());
        self.clock.govern(&mut rkv).spawn().unwrap()
    }

    fn call(&self, words: &[&str]) -> String {
        let output = self.clock.govern(&mut self.sandbox.process(words)).output().unwrap();
        assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.path(name)).unwrap_or_default()
    }

    fn pause(&mut self) {
        sleep(Duration::from_millis(self.rng.u64(..130)));
    }

    /// Does one harm, and says which.
    fn harm(&mut self, kind: Kind, victim: Pid) -> String {
        let send = if self.rng.bool() { kill_process } else { kill_process_group };
        let choice = self.rng.u8(..9);
        match choice {
            0..=3 => {
                _ = send(victim, [Signal::TERM, Signal::INT, Signal::KILL, Signal::KILL][choice as usize])
            }
            4 => {
                let _ = send(victim, Signal::STOP);
                sleep(Duration::from_millis(150));
                let _ = kill_process_group(victim, Signal::CONT);
            }
            5 if kind == Kind::Work => _ = self.call(&["purge", DB, "q:lease:*"]),
            5 => _ = self.call(&["flushall", DB]),
            6 => {
                let now = self.clock.now();
                self.clock.set(now + self.rng.i64(-HOUR..HOUR));
                self.pause();
                self.clock.set(now + HOUR);
            }
            _ => {
                fs::write(self.sandbox.path("new"), if choice == 7 { "$PPID" } else { "$$" }).unwrap();
                fs::rename(self.sandbox.path("new"), self.sandbox.path("sabotage")).unwrap();
            }
        }
        format!("harm {choice}")
    }

    /// Whether it succeeded. The clock moves meanwhile, so that retries come due.
    fn finish(&mut self, mut rkv: Child, round: &str) -> bool {
        let mut status = None;
        wait_until(&format!("rkv ends in {round}"), || {
            self.clock.set(self.clock.now() + 20);
            status = rkv.try_wait().unwrap();
            status.is_some()
        });
        let code = status.unwrap().code();
        assert!(matches!(code, None | Some(0 | 128..)), "{round}: exit {code:?}");
        code == Some(0)
    }

    fn round(&mut self, name: &str) {
        let kind = [Kind::Lock, Kind::Cache, Kind::Work][self.rng.usize(..3)];
        self.call(&["flushall", DB]);
        let _ = fs::remove_file(self.sandbox.path("finished"));
        if kind == Kind::Work {
            self.call(&[&["enqueue", DB, "q"], &ITEMS[..]].concat());
        }
        let rivals = ["first", "second"].map(|output| (self.start(kind, output), output));
        self.pause();
        let victim = Pid::from_child(&rivals[usize::from(self.rng.u8(..4) == 0)].0);
        let round = format!("{name}: {kind:?}, {}", self.harm(kind, victim));
        for (rkv, output) in rivals {
            if self.finish(rkv, &round) && kind != Kind::Work {
                assert_eq!(self.read(output), WHOLE_OUTPUT, "{round}: a success was cut short");
            }
        }
        let _ = fs::remove_file(self.sandbox.path("sabotage"));
        let last = self.start(kind, "last");
        assert!(self.finish(last, &round), "{round}: an unharmed run failed");
        assert_eq!(self.read("overlaps"), "", "{round}: two ran at once");
        if kind == Kind::Work {
            let finished = self.read("finished");
            assert!(ITEMS.iter().all(|item| finished.contains(item)), "{round}: only {finished:?} finished");
            let counts = self.call(&["--json", "queue", DB, "q"]);
            assert_eq!(
                counts.trim(),
                r#"{"waiting":0,"delayed":0,"running":0,"done":3,"failed":0}"#,
                "{round}"
            );
        } else {
            assert_eq!(self.read("last"), WHOLE_OUTPUT, "{round}: partial output was served");
        }
    }
}

#[test]
#[ignore = "needs a C compiler and util-linux: run .ci/run"]
fn no_overlap_no_lost_item_and_no_partial_output() {
    thread::scope(|scope| {
        for seed in 0..LANES {
            scope.spawn(move || {
                let mut lane =
                    Lane { sandbox: Sandbox::new(), clock: SharedClock::new(), rng: Rng::with_seed(seed) };
                for round in 0..scale(48, 1000) / LANES {
                    lane.round(&format!("round {round} of seed {seed}"));
                }
            });
        }
    });
}
