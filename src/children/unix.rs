//! The process group and its guard.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::{Usage, signals};

/// TERM comes first, so that compilers remove their temporary files and launchers cancel their remote work.
const GUARD: &str = include_str!("../../templates/guard.sh");

pub struct Group<'a> {
    lock: Option<&'a File>,
    /// Started with the first child, so a build with nothing to do starts no process.
    guard: OnceLock<Option<Guard>>,
    is_stopped: AtomicBool,
}

struct Guard {
    shell: Child,
    pipe: PipeWriter,
}

impl Guard {
    fn start(lock: Option<&File>) -> io::Result<Self> {
        let (reader, pipe) = io::pipe()?;
        let held = lock.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD]).stdin(reader).stdout(held).stderr(Stdio::null()).process_group(0);
        let guard = Self { shell: command.spawn()?, pipe };
        // Only a build has anything to tidy up after a signal.
        if lock.is_some() {
            signals::watch(guard.id(), guard.pipe.as_raw_fd());
        }
        Ok(guard)
    }

    fn id(&self) -> libc::pid_t {
        self.shell.id() as libc::pid_t
    }
}

impl<'a> Group<'a> {
    /// Leaves children in offcc's own group, for a caller such as Ninja that looks after it.
    pub fn inherited() -> Self {
        Self { lock: None, guard: None.into(), is_stopped: false.into() }
    }

    /// The guard shares `lock`, so whoever waits for that finds no child of a killed offcc still writing.
    pub fn guarded(lock: Option<&'a File>) -> Self {
        Self { lock, guard: OnceLock::new(), is_stopped: false.into() }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        // A system without a shell can still build.
        let guard = self.guard.get_or_init(|| Guard::start(self.lock).ok());
        let Some(guard) = guard else { return command.spawn() };
        let child = command.process_group(guard.id()).spawn()?;
        if self.is_stopped() {
            // It may have joined after the guard's last signal.
            // SAFETY: takes no pointer. The group's id is not reused until the guard is awaited.
            unsafe { libc::killpg(guard.id(), libc::SIGKILL) };
        }
        Ok(child)
    }

    /// Ends every child, and any that starts later.
    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
        if let Some(Some(guard)) = self.guard.get() {
            let _ = (&guard.pipe).write_all(b"\n");
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(SeqCst) || signals::interruption().is_some()
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        let Some(Some(Guard { mut shell, pipe })) = self.guard.take() else { return };
        signals::unwatch(shell.id() as libc::pid_t);
        // After a normal end only the guard goes: a launcher may have left a server for the next build.
        if !self.is_stopped() {
            let _ = shell.kill();
        }
        drop(pipe);
        let _ = shell.wait();
    }
}

pub fn wait(child: Child) -> io::Result<(ExitStatus, Usage)> {
    // SAFETY: all zeros are a valid `rusage`.
    let (mut status, mut used) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers lead to locals, and nothing else waits for this child.
    while unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut used) } < 0 {
        let cause = io::Error::last_os_error();
        if cause.kind() != io::ErrorKind::Interrupted {
            return Err(cause);
        }
    }
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    let usage = Usage { cpu: time(used.ru_utime) + time(used.ru_stime), peak: used.ru_maxrss as u64 * unit };
    Ok((ExitStatus::from_raw(status), usage))
}

/// Runs a command that has the terminal, and passes on a signal that was for offcc alone.
#[cfg(feature = "cli")]
pub fn run_in_front(command: &mut Command) -> io::Result<ExitStatus> {
    signals::forward_to(signals::STARTING);
    let mut child = command.spawn().inspect_err(|_| signals::forward_to(0))?;
    signals::forward_to(child.id() as libc::pid_t);
    let status = child.wait()?;
    signals::forward_to(0);
    Ok(status)
}

/// As a shell would give it.
#[cfg(feature = "cli")]
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Comes back only if the command cannot be started.
#[cfg(feature = "cli")]
pub fn replace_with(command: &mut Command) -> io::Error {
    command.exec()
}
