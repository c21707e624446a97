//! Forked copies of rkv, and the descriptors that they and their programs get.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use rustix::process::{Pid, Resource, Signal, WaitOptions, getrlimit, kill_process, waitpid};

use super::signal_inbox::{self, CAUGHT};
use super::signals::change_mask;

/// Every pipe holds this much without a reader.
pub const PIPE_BYTES: usize = 4096;

/// Runs `child` in a copy of this process, which then ends without dropping anything. The copy
/// starts with the signals of an inbox blocked, until it opens one or resets them.
/// No other thread may be at work.
#[allow(unsafe_code)]
pub fn fork(child: impl FnOnce()) -> io::Result<Pid> {
    change_mask(libc::SIG_BLOCK, &CAUGHT);
    // SAFETY: with no other thread at work, the copy finds no lock held and nothing half changed.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let has_panicked = catch_unwind(AssertUnwindSafe(child)).is_err();
        // SAFETY: a system call that takes no pointers.
        unsafe { libc::_exit(has_panicked.into()) };
    }
    let forked = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
    change_mask(libc::SIG_UNBLOCK, &CAUGHT);
    forked
}

/// As [`fork`], for a copy that nobody waits for. It leaves the terminal, and keeps no descriptor
/// but those in `keep`, so it holds up no pipeline and no lock.
pub fn detach(keep: &[BorrowedFd], child: impl FnOnce()) -> io::Result<Pid> {
    fork(|| {
        let _ = rustix::process::setsid();
        keep_only(keep);
        signal_inbox::reset();
        child();
    })
}

/// In a forked copy, closes every descriptor but those in `keep`. Stdin, stdout and stderr become
/// /dev/null instead. The values that owned the others must never be used or dropped again.
#[allow(unsafe_code)]
pub fn keep_only(keep: &[BorrowedFd]) {
    let mut kept: Vec<i32> = keep.iter().map(AsRawFd::as_raw_fd).collect();
    if !(0..3).all(|stream| kept.contains(&stream))
        && let Ok(null) = File::options().read(true).write(true).open("/dev/null")
    {
        for stream in (0..3).filter(|stream| !kept.contains(stream)) {
            // SAFETY: a system call that takes no pointers, and leaves the stream open.
            unsafe { libc::dup2(null.as_raw_fd(), stream) };
        }
    }
    kept.push(i32::MAX);
    kept.sort_unstable();
    let mut first = 3;
    for next_kept in kept {
        if first < next_kept && !close_at_once(first, next_kept - 1) {
            close_each(first, next_kept - 1);
        }
        first = first.max(next_kept.saturating_add(1));
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn close_at_once(first: i32, last: i32) -> bool {
    // SAFETY: a system call that takes no pointers; see `keep_only` for the descriptors' owners.
    unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) == 0 }
}

#[cfg(not(target_os = "linux"))]
fn close_at_once(_: i32, _: i32) -> bool {
    false
}

#[allow(unsafe_code)]
fn close_each(first: i32, last: i32) {
    // The limit may be in the billions, and descriptors are given out from the lowest.
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 14) as i32;
    for descriptor in first..=last.min(limit) {
        // SAFETY: a system call that takes no pointers; see `keep_only` for the descriptors' owners.
        unsafe { libc::close(descriptor) };
    }
}

/// In a forked copy, sets a variable for the programs that it starts, or removes it. The value may
/// hold no NUL. [`Command::env`] would copy every other variable, and a forked copy pays for each
/// page that it writes to.
#[allow(unsafe_code)]
pub fn set_variable(name: &str, value: Option<&OsStr>) {
    // SAFETY: a forked copy has no other thread.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

/// Sends a signal, if the process is there and may be sent one.
pub fn send(pid: Pid, signal: i32) {
    if let Some(signal) = Signal::from_named_raw(signal) {
        let _ = kill_process(pid, signal);
    }
}

/// Waits for a child that is ending, unless it has been waited for.
pub fn reap(child: Pid) {
    let _ = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
}

/// A descriptor from which all of `bytes` can be read, whatever becomes of this process.
pub fn input_of(bytes: &[u8]) -> io::Result<OwnedFd> {
    if bytes.len() <= PIPE_BYTES {
        let (reader, mut writer) = io::pipe()?;
        return writer.write_all(bytes).map(|()| reader.into());
    }
    #[cfg(target_os = "linux")]
    if let Ok(memory) = rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC) {
        return filled(memory.into(), bytes);
    }
    filled(tempfile::tempfile()?, bytes)
}

fn filled(mut file: File, bytes: &[u8]) -> io::Result<OwnedFd> {
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file.into())
}

/// Sets the name that `ps` shows, where the system allows it.
pub fn set_name(name: &str) {
    #[cfg(target_os = "linux")]
    let _ = std::ffi::CString::new(name).map(|name| rustix::thread::set_name(&name));
    #[cfg(not(target_os = "linux"))]
    let _ = name;
}

/// Has the kernel kill the program if the process that starts it dies.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{getpid, getppid, set_parent_process_death_signal};

    let parent = getpid();
    let tie = move || {
        // A sandbox may refuse this, which leaves things as they are on other systems.
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        // The parent may have died before that took effect.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec this makes two system calls and allocates nothing.
    unsafe { command.pre_exec(tie) };
}

#[cfg(not(target_os = "linux"))]
pub fn die_with_parent(_: &mut Command) {}

#[cfg(test)]
mod tests {
    use std::os::fd::IntoRawFd;

    use super::*;

    #[test]
    fn a_temporary_file_stands_in_for_memory() {
        let input = filled(tempfile::tempfile().unwrap(), b"whole").unwrap();
        assert_eq!(io::read_to_string(File::from(input)).unwrap(), "whole");
    }

    #[test]
    fn descriptors_can_be_closed_one_by_one() {
        let (reader, writer) = io::pipe().unwrap();
        let writer = writer.into_raw_fd();
        close_each(writer, writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "");
    }
}
