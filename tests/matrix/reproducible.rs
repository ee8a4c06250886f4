//! The same bytes in other directories, for each toolchain and kind of device link.

use crate::dirs::assert_reproducible;
use crate::kit::{Kit, each};

each!(plain: nvcc clang hip openmp);
fn plain(kit: &Kit) {
    assert_reproducible(kit, "");
}

each!(debug: nvcc clang hip);
fn debug(kit: &Kit) {
    assert_reproducible(kit, "debug = true");
}

each!(rdc_and_device_debug: nvcc clang);
fn rdc_and_device_debug(kit: &Kit) {
    assert_reproducible(kit, "rdc = true\ndevice-debug = true");
}

each!(lto: nvcc clang);
fn lto(kit: &Kit) {
    assert_reproducible(kit, "lto = true");
}

each!(lto_and_debug: nvcc clang hip openmp);
fn lto_and_debug(kit: &Kit) {
    assert_reproducible(kit, "lto = true\ndebug = true");
}

#[test]
fn hip_device_debug() {
    assert_reproducible(&Kit::hip(), "device-debug = true");
}

each!(open_library: nvcc clang hip);
fn open_library(kit: &Kit) {
    assert_reproducible(kit, "rdc = true\ndevice-link = 'later'");
}
