//! Runs a program for as long as a lease can be kept.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::process::{ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError::Timeout};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::lease::Lease;
use super::{Backoff, Keys, relay};
use crate::error::{Error, Result};
use crate::spill::spool::Spool;

/// How long a program whose lease is lost has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// What came of running a program.
#[derive(Debug)]
pub enum Ending {
    Exited(ExitStatus),
    NotStarted(io::Error),
    /// The program was stopped, unless it had ended by then.
    LeaseLost,
}

impl Ending {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

/// Which of the program's streams is not rkv's own.
pub(super) enum Plumbing<'a> {
    None,
    Stdin(Vec<u8>),
    Stdout(&'a mut Spool),
}

/// Call on the main thread, whose end is what kills the child, after [`relay::install`].
pub(super) fn run(
    keys: &mut Keys,
    lease: &mut Lease,
    words: &[OsString],
    plumbing: Plumbing,
) -> Result<Ending> {
    let (program, args) = words.split_first().ok_or_else(|| Error::usage("no program was given"))?;
    // Taking the lease may have been slow, and the program must not start on one that has lapsed.
    if lease.until_renewal().is_zero() && !lease.renew(keys)? {
        return Ok(Ending::LeaseLost);
    }
    let mut command = Command::new(program);
    die_with_parent(command.args(args));
    let (input, output) = match plumbing {
        Plumbing::None => (None, None),
        Plumbing::Stdin(input) => (Some(input), None),
        Plumbing::Stdout(output) => (None, Some(output)),
    };
    let pipe_if = |is_wanted| if is_wanted { Stdio::piped() } else { Stdio::inherit() };
    let mut child = match command.stdin(pipe_if(input.is_some())).stdout(pipe_if(output.is_some())).spawn() {
        Ok(child) => child,
        Err(error) => return Ok(Ending::NotStarted(error)),
    };
    relay::attach(child.id());
    if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
        // The program is free to leave its input unread.
        thread::spawn(move || stdin.write_all(&input));
    }
    let (pid, capture) = (Pid::from_child(&child), child.stdout.take().zip(output));
    let (is_lost, captured) = thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let waiter = scope.spawn(move || {
            let captured = capture.map_or(Ok(()), |(stdout, output)| collect(stdout, output));
            let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), unreaped));
            drop(running);
            captured
        });
        let (deadlines, updates) = mpsc::channel();
        let guard = scope.spawn(move || stop_when_due(&updates));
        keep(keys, lease, &ended, |deadline| _ = deadlines.send(deadline));
        drop(deadlines);
        (guard.join().unwrap_or(true), waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    relay::detach();
    let status = child
        .wait()
        .map_err(|error| Error::unusable(format_args!("cannot wait for the program: {error}")))?;
    captured.map(|()| if is_lost { Ending::LeaseLost } else { Ending::Exited(status) })
}

/// Renews the lease until the program has ended, and announces each moment at which it must stop.
fn keep(keys: &mut Keys, lease: &mut Lease, ended: &Receiver<()>, stop_at: impl Fn(Instant)) {
    let mut backoff = Backoff::default();
    loop {
        // On a file a renewal may be late. A silent server may give the lease to another.
        if keys.path.is_none() {
            stop_at(lease.deadline());
        }
        if ended.recv_timeout(lease.until_renewal()) != Err(Timeout) {
            return;
        }
        match lease.renew(keys) {
            Ok(true) => {}
            Ok(false) => break,
            Err(_) => backoff.pause(),
        }
    }
    stop_at(Instant::now());
    let _ = ended.recv();
}

/// Stops the program if the latest deadline passes before the channel closes, and says whether it did.
fn stop_when_due(deadlines: &Receiver<Instant>) -> bool {
    let wait_until =
        |moment: Instant| deadlines.recv_timeout(moment.saturating_duration_since(Instant::now()));
    let Ok(mut deadline) = deadlines.recv() else {
        return false;
    };
    loop {
        match wait_until(deadline) {
            Ok(later) => deadline = later,
            Err(Timeout) => break,
            Err(_) => return deadline <= Instant::now(),
        }
    }
    relay::send(libc::SIGTERM);
    let end_of_grace = Instant::now() + GRACE;
    while wait_until(end_of_grace).is_ok() {}
    relay::send(libc::SIGKILL);
    true
}

fn collect(mut stdout: ChildStdout, output: &mut Spool) -> Result {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match stdout.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(len) => output.push(&buffer[..len])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => {
                return Err(Error::unusable(format_args!("cannot read the program's output: {error}")));
            }
        }
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

    let parent = getpid();
    let tie = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before that took effect.
        if getppid() == Some(parent) { Ok(()) } else { Err(ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec this makes two system calls and allocates nothing.
    unsafe { command.pre_exec(tie) };
}

#[cfg(not(target_os = "linux"))]
fn die_with_parent(_: &mut Command) {}
