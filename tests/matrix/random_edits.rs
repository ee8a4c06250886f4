//! 500 random sequences of edits, over every toolchain. Most are for host code, which takes the same decisions sooner.

use std::ops::Range;

use crate::support::edits::{Build, check};

const CUDA: Build = Build { extension: "cu", archs: ["'sm_80'", "'sm_80', 'sm_90'"], ..Build::HOST };
const HIP: Build = Build { extension: "hip", archs: ["'gfx90a'", "'gfx90a', 'gfx908'"], ..Build::HOST };

fn sequences(build: Build, seeds: Range<u64>) {
    seeds.for_each(|seed| check(&build, seed, 5));
}

#[test]
fn c_under_gcc() {
    sequences(Build { extension: "c", ..Build::HOST }, 0..200);
}

#[test]
fn cxx_under_gcc() {
    sequences(Build::HOST, 200..280);
}

#[test]
fn cxx_under_clang() {
    sequences(Build { settings: "host-compiler = 'clang++-19'", ..Build::HOST }, 280..360);
}

#[test]
fn exported_rules() {
    sequences(Build { extension: "c", by_ninja: true, ..Build::HOST }, 360..460);
    sequences(Build { by_ninja: true, ..Build::PTX }, 460..463);
    sequences(Build { by_ninja: true, ..HIP }, 463..466);
}

#[test]
fn nvcc() {
    sequences(Build::PTX, 466..474);
    sequences(CUDA, 474..477);
    sequences(Build { settings: "lto = true", ..CUDA }, 477..479);
}

#[test]
fn clang_cuda() {
    sequences(Build { settings: "compiler = 'clang'", ..CUDA }, 479..483);
}

#[test]
fn hip() {
    sequences(HIP, 483..489);
    sequences(Build { settings: "rdc = true", ..HIP }, 489..492);
}

#[test]
fn openmp() {
    sequences(
        Build { settings: "model = 'openmp'", archs: ["'host'", "'host', 'gfx90a'"], ..Build::HOST },
        492..500,
    );
}
