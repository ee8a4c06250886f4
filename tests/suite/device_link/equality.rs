//! Splitting a build into stages must not change its machine code.

use super::checks::{Mode, equals_the_vendors_build};
use super::kit::{Kit, each};

each!(plain; slow: nvcc clang hip);
fn plain(kit: &Kit) {
    equals_the_vendors_build(kit, Mode::Plain);
}

each!(rdc: nvcc hip; slow: clang);
fn rdc(kit: &Kit) {
    equals_the_vendors_build(kit, Mode::Rdc);
}

each!(lto; slow: nvcc hip);
fn lto(kit: &Kit) {
    equals_the_vendors_build(kit, Mode::Lto);
}
