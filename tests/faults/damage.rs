//! Flipped bits and truncations of a file that holds every type.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use fastrand::Rng;
use predicates::str::contains;

use crate::every_type::samples;
use crate::support::{DB, Sandbox, scale};
use crate::{confined, text};

const PAGE: usize = 4096;
/// Where a new file has its log, and the sectors that say where that is and how much of it is durable.
const LOG: Range<usize> = PAGE..PAGE + (128 << 10);
const LAYOUT_AND_MARK: [usize; 2] = [512, 1024];

fn large_write() -> String {
    format!("set large {}", "x".repeat(LOG.len()))
}

/// Where the records in the log end.
fn log_end(file: &[u8]) -> usize {
    LOG.start + u64::from_le_bytes(*file[LAYOUT_AND_MARK[1] + 8..].first_chunk().unwrap()) as usize
}

struct Victim {
    sandbox: Sandbox,
    bytes: Vec<u8>,
    replies: Vec<u8>,
    tally: BTreeMap<&'static str, u32>,
}

impl Victim {
    fn new() -> Self {
        let (sandbox, samples) = (Sandbox::new(), samples());
        // Earlier versions stay in the file's free pages, where a damaged pointer could find them.
        for (version, half) in samples.chunks(samples.len() / 2).enumerate() {
            let make: String = half.iter().map(|sample| &*sample.make).collect();
            sandbox.script(&["-q"], format!("{make}set version {version}\n")).success();
        }
        // The first commit made the file and the second is folded into redb here. The rest stay in the log.
        sandbox.script(&["-q"], format!("set version {}", "x".repeat(LOG.len()))).success();
        sandbox
            .script(&["-q"], samples.iter().map(|sample| &*sample.change).take(4).collect::<String>())
            .success();
        sandbox.run("set version earlier").success();
        sandbox.run("set version last").success();
        let reads: String = samples.iter().map(|sample| &*sample.read).collect();
        std::fs::write(sandbox.path("reads"), format!("get version\n{reads}")).unwrap();
        std::fs::write(sandbox.path("large-write"), large_write()).unwrap();
        let replies = sandbox.rkv(&["script", DB, "reads"]).assert().success().get_output().stdout.clone();
        Self { bytes: std::fs::read(sandbox.path(DB)).unwrap(), sandbox, replies, tally: BTreeMap::new() }
    }

    /// Whether the command worked. All that it may do otherwise is exit 3 with a plain message.
    fn run(&self, args: &[&str], replies: &[u8], damage: &str) -> bool {
        let output = confined(&self.sandbox, args);
        let error = text(&output.stderr);
        match output.status.code() {
            Some(0) => {
                assert!(output.stdout == replies && error.is_empty(), "{damage}: wrong replies {error}")
            }
            Some(3) => assert!(error.contains(DB) && !error.contains("panick"), "{damage}: {error}"),
            _ => panic!("{damage}: {args:?} ended with {}: {error}", output.status),
        }
        output.status.success()
    }

    /// A write must not make what could be read unreadable.
    fn suffer(&mut self, bytes: &[u8], damage: &str) {
        std::fs::write(self.sandbox.path(DB), bytes).unwrap();
        let read = || self.run(&["script", DB, "reads"], &self.replies, damage);
        let could_read = read();
        // One write goes to the log, and the other has it folded into redb.
        let logged = self.run(&["set", DB, "another", "x"], b"OK\n", damage);
        let wrote = self.run(&["script", DB, "large-write"], b"OK\n", damage) && logged;
        assert!(!could_read || read(), "{damage}: a write spread it");
        let outcome = match (could_read, wrote) {
            (true, true) => "harmless",
            (true, false) => "read rightly, write refused",
            (false, _) => "read refused",
        };
        *self.tally.entry(outcome).or_default() += 1;
    }

    fn flip(&mut self, offset: usize, bit: u8) {
        let mut bytes = self.bytes.clone();
        bytes[offset] ^= 1 << bit;
        self.suffer(&bytes, &format!("bit {bit} of byte {offset}"));
    }

    /// Where the pages that start with this byte are: 1 for redb's leaves, 2 for its branches.
    fn pages(&self, kind: u8) -> Vec<usize> {
        (LOG.end..self.bytes.len()).step_by(PAGE).filter(|&page| self.bytes[page] == kind).collect()
    }

    /// Where the 8-byte page numbers in branches are.
    fn pointers(&self) -> Vec<usize> {
        let of_branch = |page: usize| {
            let children = usize::from(self.bytes[page + 2]) + 1;
            (0..children).map(move |child| page + 8 + 16 * children + 8 * child)
        };
        self.pages(2).into_iter().flat_map(of_branch).filter(|at| at + 8 <= self.bytes.len()).collect()
    }
}

#[test]
fn a_flipped_bit_or_a_truncation_never_gives_a_wrong_reply() {
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || damage_at_random(seed, scale(20, 2800)));
        }
    });
}

fn damage_at_random(seed: u64, rounds: u32) {
    let (mut victim, mut rng) = (Victim::new(), Rng::with_seed(seed));
    let (leaves, branches, pointers) = (victim.pages(1), victim.pages(2), victim.pointers());
    let len = victim.bytes.len();
    for round in 0..rounds {
        // Most bytes are data or free space, so most flips aim at redb's structures and the log.
        let offset = match round % 14 {
            0 => {
                let cut = if rng.bool() { rng.usize(1..len) } else { rng.usize(1..len / PAGE) * PAGE };
                let start = victim.bytes[..cut].to_vec();
                victim.suffer(&start, &format!("cut at {cut}"));
                continue;
            }
            1 => rng.usize(..320),
            2 => rng.choice(&pointers).unwrap() + rng.choice([0, 0, 7]).unwrap(),
            3 => rng.choice(&branches).unwrap() + rng.usize(..64),
            4 | 5 => rng.choice(&leaves).unwrap() + rng.usize(..128),
            6..9 => rng.usize(LOG.start..log_end(&victim.bytes)),
            9 => rng.choice(LAYOUT_AND_MARK).unwrap() + rng.usize(..32),
            _ => rng.usize(..len),
        };
        victim.flip(offset, rng.u8(..8));
    }
    println!("{len} bytes: {:?}", victim.tally);
    assert!(victim.tally.contains_key("read refused"));
}

#[test]
fn the_flags_in_the_header_never_bring_back_old_data() {
    let mut victim = Victim::new();
    (0..4).for_each(|bit| victim.flip(9, bit));
    assert!(!victim.tally.contains_key("read refused"));
}

#[test]
fn a_refused_write_leaves_the_file_readable_whichever_page_is_damaged() {
    let sandbox = Sandbox::new();
    sandbox.script(&["-q"], (0..600).map(|n| format!("set k{n} value\n")).collect::<String>()).success();
    sandbox.run("set k last").success();
    let (sound, mut refused) = (std::fs::read(sandbox.path(DB)).unwrap(), 0);
    for page in (LOG.end..sound.len()).step_by(PAGE) {
        let mut bytes = sound.clone();
        bytes[page] ^= 0x40;
        std::fs::write(sandbox.path(DB), bytes).unwrap();
        if sandbox.run("get k").try_success().is_ok() {
            refused += u32::from(sandbox.script(&["-q"], large_write()).try_success().is_err());
            sandbox.run("get k").success().stdout("last\n");
        }
    }
    assert!(refused > 0);
}

#[test]
fn pointers_that_claim_gigabytes_or_go_in_circles_are_survived() {
    let mut victim = Victim::new();
    for is_circle in [false, true] {
        let mut bytes = victim.bytes.clone();
        for at in victim.pointers().into_iter().skip(1).step_by(2) {
            let number = if is_circle { ((at - LOG.end) / PAGE) as u64 } else { 20 << 59 };
            bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
        }
        victim.suffer(&bytes, "pointers");
        for command in ["info", "check", "compact", "flushall"] {
            let output = confined(&victim.sandbox, &[command, DB]);
            assert_eq!(output.status.code(), Some(3), "{command}: {output:?}");
        }
    }
}

/// A file whose last two commits are in the log.
fn with_logged_commits() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new();
    for line in ["mset a first z kept", "set a second", "set a third"] {
        sandbox.run(line).success();
    }
    let bytes = std::fs::read(sandbox.path(DB)).unwrap();
    (sandbox, bytes)
}

#[test]
fn no_flip_in_an_acknowledged_commit_takes_the_file_back_in_time() {
    let (sandbox, sound) = with_logged_commits();
    let database = rkv::store::Database::new(sandbox.path(DB));
    let file = std::fs::File::options().write(true).open(sandbox.path(DB)).unwrap();
    let (marks, mut refused) = (LAYOUT_AND_MARK.into_iter().flat_map(|at| at..at + 32), 0);
    for offset in (LOG.start..log_end(&sound)).chain(marks) {
        for bit in 0..8 {
            file.write_all_at(&[sound[offset] ^ 1 << bit], offset as u64).unwrap();
            match database.read(|db| Ok(db.get(b"a")?.map(|record| record.bytes.to_vec()))) {
                Ok(value) => assert_eq!(value.as_deref(), Some(&b"third"[..]), "bit {bit} of byte {offset}"),
                Err(error) => refused += u32::from(error.exit_status() == 3),
            }
        }
        file.write_all_at(&[sound[offset]], offset as u64).unwrap();
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn damage_that_covers_the_mark_and_the_log_is_no_step_back_in_time() {
    let (sandbox, sound) = with_logged_commits();
    for (filler, end, saved) in
        [(0, LOG.start + 512, "first"), (0x5a, LOG.start + 512, "first"), (0, 2048, "third")]
    {
        let mut bytes = sound.clone();
        bytes[LAYOUT_AND_MARK[1]..end].fill(filler);
        std::fs::write(sandbox.path(DB), bytes).unwrap();
        sandbox.run("get a").code(3);
        sandbox.rkv(&["check", DB]).assert().code(3);
        sandbox.rkv(&["export", "--salvage", DB]).assert().stdout(contains(saved));
    }
}

#[test]
fn salvage_goes_back_to_before_a_damaged_commit_and_says_so() {
    let (sandbox, sound) = with_logged_commits();
    // The last byte is the manifest's. A record's length follows its generation.
    let second = LOG.start + 32 + u32::from_le_bytes(*sound[LOG.start + 8..].first_chunk().unwrap()) as usize;
    for offset in [second + 8, log_end(&sound) - 1] {
        let mut bytes = sound.clone();
        bytes[offset] ^= 1;
        std::fs::write(sandbox.path(DB), bytes).unwrap();
        sandbox.run("get a").code(3);
        sandbox.run("set a new").code(3);
        sandbox.rkv(&["check", DB]).assert().code(3).stdout(contains("latest commits"));
        let saved = sandbox.rkv(&["export", "--salvage", DB]).assert().stderr(contains("latest commits"));
        saved.stdout(contains("second")).stdout(contains("kept"));
    }
}

#[test]
fn a_commit_behind_a_torn_one_does_not_come_back_when_that_is_written_again() {
    let sandbox = Sandbox::new();
    sandbox.run("set a first").success();
    let before = std::fs::read(sandbox.path(DB)).unwrap();
    sandbox.shell("rkv set db.redb a second; rkv set db.redb a third").success();
    // As after a power cut that kept the second record, and neither the head of the first nor the mark.
    let mut bytes = std::fs::read(sandbox.path(DB)).unwrap();
    bytes[..LOG.start + 32].copy_from_slice(&before[..LOG.start + 32]);
    std::fs::write(sandbox.path(DB), bytes).unwrap();
    assert_eq!(sandbox.reply("get a"), "first");
    sandbox.run("set a second").success();
    assert_eq!(sandbox.reply("get a"), "second");
}
