use std::ffi::{CStr, c_char};
use std::process::ExitCode;

const COUNT: u32 = 10_000;

unsafe extern "C" {
    /// Fills `steps` for the numbers from 1 to `count`. Returns null, or why it could not.
    fn survey(steps: *mut u32, count: u32) -> *const c_char;
}

fn steps_on_device() -> Result<Vec<u32>, &'static CStr> {
    let mut steps = vec![0; COUNT as usize];
    // SAFETY: `steps` has `COUNT` elements, and a message is a static C string.
    unsafe {
        let error = survey(steps.as_mut_ptr(), COUNT);
        if error.is_null() { Ok(steps) } else { Err(CStr::from_ptr(error)) }
    }
}

fn steps_on_host() -> Vec<u32> {
    (1..=COUNT).map(collatz::steps).collect()
}

fn main() -> ExitCode {
    match steps_on_device() {
        Ok(steps) => {
            assert!(steps == steps_on_host(), "the device and the host disagree");
            let longest = steps.iter().max().unwrap();
            println!("two-crates: ok, {COUNT} numbers ran on a device, and the longest took {longest} steps");
            ExitCode::SUCCESS
        }
        Err(reason) => {
            eprintln!("two-crates: could not run on a device ({})", reason.to_string_lossy());
            ExitCode::FAILURE
        }
    }
}

#[test]
fn the_device_agrees_with_the_host() {
    assert_eq!(steps_on_device(), Ok(steps_on_host()));
}
