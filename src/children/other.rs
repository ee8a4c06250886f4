//! Where there are no process groups, children are started and awaited plainly.

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::process::{Child, Command, ExitStatus};

use super::Usage;

pub struct Group<'a>(PhantomData<&'a File>);

impl<'a> Group<'a> {
    pub fn inherited() -> Self {
        Self(PhantomData)
    }

    pub fn guarded(_lock: Option<&'a File>) -> Self {
        Self(PhantomData)
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn stop(&self) {}

    pub fn is_stopped(&self) -> bool {
        false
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
pub fn run_in_front(command: &mut Command) -> io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(1))
}
