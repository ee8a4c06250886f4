//! Signal handlers. But for [`BorrowedSignal`], only the command has any.
//!
//! They let an interrupted build tidy up and give its jobserver tokens back, and pass Ctrl-Z on to children,
//! which the terminal does not reach in their own group.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use libc::{c_int, pid_t};

/// The group that the handlers act on, or 0, and the pipe to its guard.
static GROUP: AtomicI32 = AtomicI32::new(0);
static PIPE: AtomicI32 = AtomicI32::new(-1);
/// The child that has the terminal, or 0, or [`STARTING`].
static FRONT: AtomicI32 = AtomicI32::new(0);
pub(super) const STARTING: pid_t = -1;
static INTERRUPTION: AtomicI32 = AtomicI32::new(0);

/// Any further group is left to its guard.
pub(super) fn watch(group: pid_t, pipe: c_int) {
    if GROUP.compare_exchange(0, group, SeqCst, SeqCst).is_ok() {
        PIPE.store(pipe, SeqCst);
    }
}

pub(super) fn unwatch(group: pid_t) {
    if GROUP.load(SeqCst) == group {
        PIPE.store(-1, SeqCst);
        GROUP.store(0, SeqCst);
    }
}

#[cfg(feature = "cli")]
pub(super) fn forward_to(child: pid_t) {
    FRONT.store(child, SeqCst);
    if let Some(signal) = interruption().filter(|_| child > 0) {
        // It came while the child was starting.
        // SAFETY: takes no pointer.
        unsafe { libc::kill(child, signal) };
    }
}

pub(super) fn interruption() -> Option<c_int> {
    Some(INTERRUPTION.load(SeqCst)).filter(|&signal| signal != 0)
}

pub fn catch_signals() {
    let handlers: [(c_int, extern "C" fn(c_int)); 5] = [
        (libc::SIGINT, interrupt),
        (libc::SIGTERM, interrupt),
        (libc::SIGHUP, interrupt),
        (libc::SIGTSTP, suspend),
        // A write beyond `ulimit -f` then gives an error to report. Children would inherit an ignored signal.
        (libc::SIGXFSZ, only_interrupt),
    ];
    for (signal, handler) in handlers {
        // SAFETY: the handlers use only atomics and calls that are safe in one.
        unsafe {
            // As under nohup, a signal that the caller ignores stays ignored.
            if libc::signal(signal, handler as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// The jobserver crate wakes its thread with SIGUSR1, and installs a handler for good. This gives a build script
/// its own back. Without one of its own the crate's stays, as the crate's other users count on it.
pub struct BorrowedSignal(libc::sigaction);

impl BorrowedSignal {
    pub fn new() -> Option<Self> {
        // SAFETY: all zeros are a valid action, the pointers lead to locals, and the handler does nothing.
        unsafe {
            let (mut own, mut waking): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            waking.sa_sigaction = only_interrupt as extern "C" fn(c_int) as libc::sighandler_t;
            libc::sigaction(libc::SIGUSR1, &waking, &mut own);
            (own.sa_sigaction != libc::SIG_DFL).then(|| Self(own))
        }
    }
}

impl Drop for BorrowedSignal {
    fn drop(&mut self) {
        // SAFETY: the system gave this action.
        unsafe { libc::sigaction(libc::SIGUSR1, &self.0, std::ptr::null_mut()) };
    }
}

/// A shell goes on with its script after a command that merely exits, so an interrupted one dies of its signal.
pub fn end_if_interrupted() {
    interruption().into_iter().for_each(die_of);
}

fn die_of(signal: c_int) {
    // SAFETY: neither takes a pointer.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// With no child running, or on a second signal, offcc ends at once.
extern "C" fn interrupt(signal: c_int) {
    let (is_first, pipe) = (INTERRUPTION.swap(signal, SeqCst) == 0, PIPE.load(SeqCst));
    let child = FRONT.load(SeqCst);
    if child != 0 {
        // The terminal has sent it Ctrl-C too.
        // SAFETY: takes no pointer.
        let _ = (signal != libc::SIGINT && child != STARTING).then(|| unsafe { libc::kill(child, signal) });
        return;
    }
    // SAFETY: the buffer has the one byte.
    if !is_first || pipe < 0 || unsafe { libc::write(pipe, c"\n".as_ptr().cast(), 1) } != 1 {
        die_of(signal);
    }
}

extern "C" fn suspend(_: c_int) {
    let pass_on = |signal| match GROUP.load(SeqCst) {
        0 => 0,
        // SAFETY: takes no pointer.
        group => unsafe { libc::killpg(group, signal) },
    };
    pass_on(libc::SIGTSTP);
    // SAFETY: takes no pointer.
    unsafe { libc::raise(libc::SIGSTOP) };
    pass_on(libc::SIGCONT);
}

extern "C" fn only_interrupt(_: c_int) {}
