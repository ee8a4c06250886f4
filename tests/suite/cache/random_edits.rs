//! The short form. `tests/matrix` has longer sequences for every toolchain.

use crate::support::edits::{Build, check};

#[test]
fn host_code_always_equals_a_clean_build() {
    check(&Build::HOST, 1, 20);
}

#[test]
fn ptx_always_equals_a_clean_build() {
    check(&Build::PTX, 4, 8);
}
