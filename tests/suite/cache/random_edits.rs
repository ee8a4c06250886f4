//! The short form. `tests/matrix` has longer sequences for every toolchain.

use crate::support::edits::{Build, check};

#[test]
fn host_code_always_equals_a_clean_build() {
    check(&Build { extension: "c", ..Build::HOST }, 1, 20);
    check(&Build { extension: "c", by_ninja: true, ..Build::HOST }, 2, 10);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn ptx_always_equals_a_clean_build() {
    check(&Build::PTX, 4, 8);
}
