//! Interrupts a thread's system calls at intervals. The kernel's wait for a lock wakes at once
//! when the lock is free, but has no timeout of its own.

use std::time::Duration;

pub struct Ticker(#[cfg(target_os = "linux")] libc::timer_t);

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
impl Ticker {
    /// Ignored by default, so that handling it changes nothing for whoever else sends it.
    const SIGNAL: i32 = libc::SIGURG;

    /// Ticks on this thread until dropped. `None` if the system has no timer to give.
    pub fn start(interval: Duration) -> Option<Self> {
        crate::sys::signals::interrupt_by(Self::SIGNAL);
        let interval =
            libc::timespec { tv_sec: interval.as_secs() as _, tv_nsec: interval.subsec_nanos() as _ };
        let times = libc::itimerspec { it_interval: interval, it_value: interval };
        // SAFETY: system calls on values that outlive them; all zeros is a valid event.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = rustix::thread::gettid().as_raw_pid();
            event.sigev_signo = Self::SIGNAL;
            let mut timer = std::ptr::null_mut();
            let made = libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0;
            made.then(|| Self(timer))
                .filter(|_| libc::timer_settime(timer, 0, &times, std::ptr::null_mut()) == 0)
        }
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
impl Drop for Ticker {
    fn drop(&mut self) {
        // SAFETY: a system call on the timer that this value alone owns.
        unsafe { libc::timer_delete(self.0) };
    }
}

#[cfg(not(target_os = "linux"))]
impl Ticker {
    pub fn start(_: Duration) -> Option<Self> {
        None
    }
}
