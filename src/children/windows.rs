//! Children in a job object, which ends them when its last handle closes.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::Usage;

const EXTENDED_LIMIT_INFORMATION: i32 = 9;
/// A program may start a server that outlives it.
const BREAKAWAY_OK: u32 = 0x800;
const KILL_ON_JOB_CLOSE: u32 = 0x2000;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateJobObjectW(attributes: *const c_void, name: *const u16) -> HandleOrNull;
    fn SetInformationJobObject(job: RawHandle, class: i32, info: *const Limits, size: u32) -> i32;
    fn AssignProcessToJobObject(job: RawHandle, process: RawHandle) -> i32;
    fn TerminateJobObject(job: RawHandle, status: u32) -> i32;
}

/// `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`
#[repr(C)]
#[derive(Default)]
struct Limits {
    times: [i64; 2],
    flags: u32,
    working_set: [usize; 2],
    processes: u32,
    affinity: usize,
    classes: [u32; 2],
    io: [u64; 6],
    memory: [usize; 4],
}

fn set_limits(job: &OwnedHandle, flags: u32) {
    let limits = Limits { flags: flags | BREAKAWAY_OK, ..Limits::default() };
    // SAFETY: the structure is the one that this class reads.
    unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            EXTENDED_LIMIT_INFORMATION,
            &limits,
            size_of::<Limits>() as u32,
        )
    };
}

pub struct Group<'a> {
    job: Option<OwnedHandle>,
    is_stopped: AtomicBool,
    lock: PhantomData<&'a File>,
}

impl<'a> Group<'a> {
    pub fn inherited() -> Self {
        Self { job: None, is_stopped: false.into(), lock: PhantomData }
    }

    pub fn guarded(_lock: Option<&'a File>) -> Self {
        // SAFETY: both may be null.
        let job = OwnedHandle::try_from(unsafe { CreateJobObjectW(std::ptr::null(), std::ptr::null()) }).ok();
        job.iter().for_each(|job| set_limits(job, KILL_ON_JOB_CLOSE));
        Self { job, is_stopped: false.into(), lock: PhantomData }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let child = command.spawn()?;
        if let Some(job) = &self.job {
            // SAFETY: both handles are open.
            unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
        }
        if self.is_stopped() {
            self.stop();
        }
        Ok(child)
    }

    /// Ends every child, and any that starts later.
    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
        if let Some(job) = &self.job {
            // SAFETY: the handle is open.
            unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(SeqCst)
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        // After a normal end, a launcher may have left a server for the next build.
        self.job.iter().filter(|_| !self.is_stopped()).for_each(|job| set_limits(job, 0));
    }
}

pub fn wait(mut child: Child) -> io::Result<(ExitStatus, Usage)> {
    Ok((child.wait()?, Usage::default()))
}

pub struct BorrowedSignal;

impl BorrowedSignal {
    pub fn new() -> Option<Self> {
        None
    }
}

pub fn catch_signals() {}

pub fn end_if_interrupted() {}

#[cfg(feature = "cli")]
pub fn run_in_front(command: &mut Command) -> io::Result<ExitStatus> {
    // The console sends Ctrl-C to the command too, and that decides what comes of it.
    extern "system" fn carry_on(_: u32) -> i32 {
        1
    }
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, is_added: i32) -> i32;
    }
    SetConsoleCtrlHandler(carry_on, 1);
    let group = Group::guarded(None);
    group.spawn(command)?.wait()
}

#[cfg(feature = "cli")]
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// Windows has no `exec`, so offcc waits for the command and takes its status.
#[cfg(feature = "cli")]
pub fn replace_with(command: &mut Command) -> io::Error {
    run_in_front(command).map_or_else(|cause| cause, |status| std::process::exit(exit_code(status)))
}
