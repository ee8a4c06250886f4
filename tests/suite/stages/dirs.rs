//! Builds one project in two places, and compares the bytes.

use super::kit::{Family, Kit};
use crate::support::{Project, text};

/// Static and unnamed things get their names from the compiler, and `__FILE__` shows how a file was found.
const SOURCE: &str = "#include <generated.h>
namespace { DEVICE(int hidden(int x) { return x + GENERATED; }) }
#ifndef _OPENMP
static __device__ int count;
static __global__ void counter() { asm volatile(\"\"); count = on_device()[threadIdx.x]; }
void launch() { counter<<<1, 1>>>(); }
KERNEL(first, hidden(x))
#endif
const char* where() { return *origin() ? __FILE__ : origin(); }";

const HEADER: &str = "#define GENERATED 5
#ifdef __NVCC__
// nvcc's line tables would name the output directory.
#define on_device() __FILE__
#elif !defined(_OPENMP)
__device__ inline const char* on_device() { return __FILE__; }
#endif
inline const char* origin() { return __FILE__; }";

/// As a build script would have it, a header and a source lie in the output directory and are given by full paths.
fn build(kit: &Kit, settings: &str, out: &str) -> Vec<(&'static str, Vec<u8>)> {
    let project: Project = kit.project("", &[("k.cu", SOURCE)], &[]);
    let out = text(project.root().parent().unwrap().join(out));
    let generated = format!("{out}/made.{}", if kit.family == Family::OpenMp { "cpp" } else { "c" });
    project.write(format!("{out}/generated.h"), HEADER).write(&generated, "const char* made = __FILE__;");
    let library = format!("[lib.k]\nsources = ['k.cu', {generated:?}]\ninclude = {out:?}\n{settings}");
    let users = "[lib.s]\nkind = 'shared'\nsources = 'main.cpp'\ndeps = ['k']\n[bin.app]\nsources = 'main.cpp'\ndeps = ['k']";
    kit.manifest(&project, &format!("{library}\n{users}"));
    project.build(&["--out-dir", &out]);
    ["libk.a", "libs.so", "app"].map(|name| (name, project.bytes(format!("{out}/{name}")))).into()
}

#[track_caller]
pub fn assert_reproducible(kit: &Kit, settings: &str) {
    let (inside, outside) = (build(kit, settings, "project/target/one"), build(kit, settings, "elsewhere"));
    for ((name, one), (_, other)) in inside.iter().zip(&outside) {
        assert!(one == other, "{name} differs with {settings:?}");
    }
}
