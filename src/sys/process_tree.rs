//! Everything that this process has started, directly or not.
//!
//! On Linux the process adopts their orphans, so no double fork or new session takes one out of
//! the tree. Elsewhere a process is known only if it was in the tree at some look.

use std::fs;
use std::process::{Command, Stdio};

use foldhash::HashMap;
use rustix::process::{Pid, WaitOptions, getpid, wait};

/// A process, by the numbers of the listing that it is from.
struct Entry {
    id: i32,
    parent: i32,
}

pub struct ProcessTree {
    adopts_orphans: bool,
    /// Without adoption, the members at the last look.
    known: Vec<i32>,
}

impl ProcessTree {
    /// Call before starting anything.
    pub fn adopt() -> Self {
        #[cfg(target_os = "linux")]
        let adopts_orphans = rustix::process::set_child_subreaper(Some(getpid())).is_ok();
        #[cfg(not(target_os = "linux"))]
        let adopts_orphans = false;
        Self { adopts_orphans, known: Vec::new() }
    }

    pub fn adopts_orphans(&self) -> bool {
        self.adopts_orphans
    }

    /// Shows `ended` each child that has ended, with its raw status, and says whether any process is left.
    pub fn reap(&mut self, mut ended: impl FnMut(Pid, i32)) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => ended(pid, status.as_raw()),
                Ok(None) => return true,
                Err(_) => return !self.known.is_empty() && !self.members(&[]).is_empty(),
            }
        }
    }

    /// Parents come before their children. The branches that start at `spared` are left out.
    pub fn members(&mut self, spared: &[Pid]) -> Vec<Pid> {
        match own_id_in_proc().filter(|_| self.adopts_orphans) {
            Some(own) => {
                // /proc may belong to an outer PID namespace, whose numbers mean others here.
                let level = numbers_of(own).len().saturating_sub(1);
                let local = |id| Pid::from_raw(if level == 0 { id } else { *numbers_of(id).get(level)? });
                descendants(&listed_in_proc(), own, |id| local(id).filter(|pid| !spared.contains(pid)))
            }
            None => self.members_below(getpid(), spared),
        }
    }

    fn members_below(&mut self, root: Pid, spared: &[Pid]) -> Vec<Pid> {
        let mut listing = listed_by_ps();
        for orphan in listing.iter_mut().filter(|entry| self.known.contains(&entry.id)) {
            orphan.parent = root.as_raw_pid();
        }
        let wanted = |id| Pid::from_raw(id).filter(|pid| !spared.contains(pid));
        let members = descendants(&listing, root.as_raw_pid(), wanted);
        self.known = members.iter().map(|pid| pid.as_raw_pid()).collect();
        members
    }
}

/// `wanted` gives a process's pid, or `None` to leave out its whole branch.
fn descendants(listing: &[Entry], root: i32, wanted: impl Fn(i32) -> Option<Pid>) -> Vec<Pid> {
    let mut children = HashMap::<i32, Vec<i32>>::default();
    listing.iter().for_each(|entry| children.entry(entry.parent).or_default().push(entry.id));
    let (mut parents, mut found) = (vec![root], Vec::new());
    while let Some(parent) = parents.pop() {
        for id in children.remove(&parent).unwrap_or_default() {
            if let Some(pid) = wanted(id) {
                found.push(pid);
                parents.push(id);
            }
        }
    }
    found
}

/// The names of this process and its ancestors, where /proc gives them.
pub fn ancestors_names() -> impl Iterator<Item = String> {
    std::iter::successors(own_id_in_proc().and_then(name_and_parent), |(_, parent)| name_and_parent(*parent))
        .map(|(name, _)| name)
}

fn own_id_in_proc() -> Option<i32> {
    fs::read_link("/proc/self").ok()?.to_str()?.parse().ok()
}

fn listed_in_proc() -> Vec<Entry> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = names.filter_map(|name| name.file_name().to_str()?.parse().ok());
    ids.filter_map(|id| Some(Entry { id, parent: name_and_parent(id)?.1 })).collect()
}

fn name_and_parent(id: i32) -> Option<(String, i32)> {
    // The line is `PID (NAME) STATE PARENT ...`, and the name may hold any byte.
    let line = fs::read(format!("/proc/{id}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let (name, rest) = line.split_once('(')?.1.rsplit_once(')')?;
    Some((name.to_owned(), rest.split_whitespace().nth(1)?.parse().ok()?))
}

/// A process's pid in each namespace that it is in, from that of /proc inwards.
fn numbers_of(id: i32) -> Vec<i32> {
    let status = fs::read(format!("/proc/{id}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:")).unwrap_or_default();
    numbers.split_whitespace().filter_map(|number| number.parse().ok()).collect()
}

/// Leaves out `ps` itself, and processes that have ended.
fn listed_by_ps() -> Vec<Entry> {
    let mut ps = Command::new("ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).stdout(Stdio::piped()).stderr(Stdio::null());
    let Ok((own, Ok(output))) = ps.spawn().map(|ps| (ps.id() as i32, ps.wait_with_output())) else {
        return Vec::new();
    };
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        let entry = Entry { id: words.next()?.parse().ok()?, parent: words.next()?.parse().ok()? };
        (entry.id != own && !words.next()?.starts_with('Z')).then_some(entry)
    };
    String::from_utf8_lossy(&output.stdout).lines().filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;
    use crate::sys::process::send;

    #[test]
    #[ignore = "needs ps: run .ci/run"]
    fn without_adoption_an_orphan_that_was_seen_stays_in_the_tree() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "sleep 60 & echo $!; wait"]).stdout(Stdio::piped());
        let mut shell = shell.spawn().unwrap();
        let sleeper = BufReader::new(shell.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (root, sleeper) = (Pid::from_child(&shell), Pid::from_raw(sleeper.parse().unwrap()).unwrap());
        let mut tree = ProcessTree { adopts_orphans: false, known: Vec::new() };
        assert_eq!(tree.members_below(root, &[]), [sleeper]);
        shell.kill().unwrap();
        shell.wait().unwrap();
        assert_eq!(tree.members_below(root, &[]), [sleeper]);
        send(sleeper, libc::SIGKILL);
        assert!((0..1000).any(|_| tree.members_below(root, &[]).is_empty()));
    }
}
