//! The lines that a build script prints for Cargo.

use crate::error::{Error, Result};

/// Cargo reads a line at a time, so a line break in a value would start a directive of its own.
pub fn one_line(value: impl std::fmt::Display) -> Result<String> {
    let value = value.to_string();
    if value.contains(['\n', '\r']) {
        return Err(
            Error::input(format!("Cargo cannot express the line break in {value:?}")).help("remove it")
        );
    }
    Ok(value)
}

pub fn print(key: &str, value: impl std::fmt::Display) -> Result<()> {
    one_line(value).map(|value| println!("cargo:{key}={value}"))
}

/// Prints it once the script has succeeded. Cargo shows all that a failed script has printed, and runs it again anyway.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn print_on_success(key: &str, value: impl std::fmt::Display) -> Result<()> {
    use std::collections::BTreeSet;
    use std::ffi::{c_int, c_void};
    use std::io::Write;
    use std::sync::{Mutex, OnceLock, PoisonError};

    static LINES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    static IS_REGISTERED: OnceLock<bool> = OnceLock::new();
    unsafe extern "C" {
        fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn flush(status: c_int, _: *mut c_void) {
        let lines = std::mem::take(&mut *LINES.lock().unwrap_or_else(PoisonError::into_inner));
        if status == 0 {
            // The script's last line may lack its end.
            let mut out = std::io::stdout();
            let _ = write!(out, "\n{}", String::from_iter(lines)).and_then(|()| out.flush());
        }
    }
    // SAFETY: `flush` is a part of the program, and ignores its argument.
    if !*IS_REGISTERED.get_or_init(|| unsafe { on_exit(flush, std::ptr::null_mut()) } == 0) {
        return print(key, value);
    }
    let line = format!("cargo:{key}={}\n", one_line(value)?);
    LINES.lock().unwrap_or_else(PoisonError::into_inner).insert(line);
    Ok(())
}

/// Only glibc tells a handler how the program ends.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use print as print_on_success;

pub fn warn(text: &str) {
    text.lines().for_each(|line| println!("cargo:warning={line}"));
}
