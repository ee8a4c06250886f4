//! Sealed, open and shared libraries, under every toolchain.

use super::kit::{FIRST, Family, Kit, SCALE, SECOND, each};
use crate::support::{Project, machine_code, recorder};

const BOTH: &[(&str, i32)] = &[("first", 7), ("second", 8)];

/// What pkg-config says about libraries of the project.
fn link_flags(project: &mut Project, libraries: &[&str]) -> Vec<String> {
    let dir = project.path("build");
    let run = project.env("PKG_CONFIG_PATH", dir).run("pkg-config", &[&["--libs"], libraries].concat());
    shlex::split(&run.ok().stdout).unwrap()
}

each!(two_sealed_ones_suit_any_linker: nvcc openmp; slow: clang hip);
fn two_sealed_ones_suit_any_linker(kit: &Kit) {
    let manifest = "[lib.one]\nsources = [\"first.cu\", \"scale.cu\"]\nrdc = true\n\
                    [lib.two]\nsources = [\"second.cu\", \"shift.cu\"]\nrdc = true\n\
                    [bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"one\", \"two\"]";
    let second = ("second.cu", "DEVICE(int shift(int);)\nKERNEL(second, shift(x))");
    let shift = ("shift.cu", "DEVICE(int shift(int x) { return x + 6; })");
    let mut project = kit.project(manifest, &[FIRST, SCALE, second, shift], &["first", "second"]);
    project.build(&[]);
    kit.check(&project, "build/app", BOTH);

    let flags = link_flags(&mut project, &["one", "two"]);
    let words: Vec<&str> = flags.iter().map(String::as_str).collect();
    project.run("g++", &[&["main.cpp", "-o", "by-gcc"], &words[..]].concat()).ok();
    kit.check(&project, "./by-gcc", BOTH);

    // rustc's linker drops unused sections, which registration must survive.
    project.write(
        "main.rs",
        "unsafe extern \"C\" { safe fn first(x: i32) -> i32; safe fn second(x: i32) -> i32; }\n\
         fn main() { println!(\"first={}\\nsecond={}\", first(2), second(2)); }",
    );
    let link_args = format!("-Clink-args={} -lc", flags.join(" "));
    project.run("rustc", &["main.rs", "-o", "by-rustc", &link_args]).ok();
    kit.check(&project, "./by-rustc", BOTH);
}

/// `left` and `right` both use a device function and a variable of `base`, which has a kernel too.
fn diamond(kit: &Kit, sides: &str) -> Project {
    let manifest = format!(
        "[lib.base]\nsources = [\"base.cu\"]\ndevice-link = \"later\"\n\
         [lib.left]\nsources = [\"first.cu\"]\ndeps = [\"base\"]\n{sides}\n\
         [lib.right]\nsources = [\"second.cu\"]\ndeps = [\"base\"]\n{sides}\n\
         [bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"left\", \"right\"]"
    );
    let base = format!("{}\nDEVICE(int offset = 2;)\nKERNEL(third, scale(x) + offset + 1)", SCALE.1);
    let second = "DEVICE(int scale(int);)\nDEVICE(extern int offset;)\nKERNEL(second, scale(x) + offset)";
    kit.project(&manifest, &[("base.cu", &base), FIRST, ("second.cu", second)], &["first", "second", "third"])
}

each!(an_open_diamond_is_linked_once: nvcc openmp; slow: clang hip);
fn an_open_diamond_is_linked_once(kit: &Kit) {
    let project = diamond(kit, "device-link = \"later\"");
    let run = project.build(&[]);
    let links: Vec<&str> = run.jobs().into_iter().filter(|job| job.starts_with("device-link ")).collect();
    assert!(!links.is_empty() && links.iter().all(|job| job.starts_with("device-link app:")), "{run}");
    kit.check(&project, "build/app", &[("first", 7), ("second", 8), ("third", 9)]);
    if kit.family != Family::OpenMp {
        assert_eq!(recorder::run(&project, "build/app").has_variables(&["offset"]).images(), 1);
    }
}

#[test]
fn sealing_one_library_twice_is_an_error() {
    for kit in [Kit::nvcc(), Kit::clang(), Kit::hip(), Kit::openmp()] {
        for sides in ["device-link = \"here\"", "kind = \"shared\""] {
            let run = diamond(&kit, sides).offcc(&["build"]).exits(2);
            assert_eq!(run.says(&["`left`", "`right`", "`base`", "device-link = \"later\""]).jobs(), [""; 0]);
        }
    }
}

each!(a_sealed_one_takes_in_its_open_dependency: nvcc openmp; slow: clang hip);
fn a_sealed_one_takes_in_its_open_dependency(kit: &Kit) {
    let manifest = "[lib.base]\nsources = [\"scale.cu\"]\ndevice-link = \"later\"\n\
                    [lib.outer]\nsources = [\"first.cu\"]\ndeps = [\"base\"]\n\
                    [bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"outer\"]";
    let mut project = kit.project(manifest, &[FIRST, SCALE], &["first"]);
    project.build(&[]);
    kit.check(&project, "build/app", &[("first", 7)]);
    let flags = link_flags(&mut project, &["outer"]);
    let words: Vec<&str> = flags.iter().map(String::as_str).collect();
    project.run("g++", &[&["main.cpp", "-o", "by-gcc"], &words[..]].concat()).ok();
    kit.check(&project, "./by-gcc", &[("first", 7)]);
}

const LOADER: &str = "#include <dlfcn.h>
#include <stdio.h>
extern \"C\" int first(int);
int main() {
    printf(\"first=%d\\n\", first(2));
    void *plugin = dlopen(\"build/libplugin.so\", RTLD_NOW);
    if (!plugin) return puts(dlerror()), 1;
    printf(\"second=%d\\n\", ((int (*)(int))dlsym(plugin, \"second\"))(2));
    return dlclose(plugin);
}";

each!(shared_ones_work_linked_and_under_dlopen: openmp; slow: nvcc clang hip);
fn shared_ones_work_linked_and_under_dlopen(kit: &Kit) {
    // Both hold `scale.cu`, so the symbols that register it must not be shared between them.
    let manifest = "[lib.linked]\nkind = \"shared\"\nsources = [\"first.cu\", \"scale.cu\"]\nrdc = true\n\
                    [lib.plugin]\nkind = \"shared\"\nsources = [\"second.cu\", \"scale.cu\"]\nrdc = true\n\
                    [bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"linked\"]\nlibs = [\"dl\"]";
    let project = kit.project(manifest, &[FIRST, SECOND, SCALE], &[]);
    project.write("main.cpp", LOADER).build(&[]);
    kit.check(&project, "build/app", BOTH);
}

each!(a_member_that_only_registers_kernels_is_kept; slow: nvcc clang hip);
fn a_member_that_only_registers_kernels_is_kept(kit: &Kit) {
    let manifest = "[lib.quiet]\nsources = [\"used.cu\", \"unused.cu\"]\n\
                    [bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"quiet\"]";
    let sources = [("used.cu", "KERNEL(used, x)"), ("unused.cu", "KERNEL(idle, x)")];
    let project = kit.project(manifest, &sources, &["used"]);
    for args in [&[][..], &["--rdc"], &["--device-link", "later"]] {
        project.build(args);
        let mut kernels = recorder::run(&project, "build/app").kernels;
        kernels.sort();
        assert_eq!(kernels, ["_Z11idle_kernelPii", "_Z11used_kernelPii"], "with {args:?}");
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn hip_and_openmp_share_a_program() {
    let sources = [("first.hip", FIRST.1), ("scale.hip", SCALE.1), ("loop.cpp", "KERNEL(loop, x + 6)")];
    let project = Kit::hip().project("", &sources, &["first", "loop"]);
    project.manifest(
        "[bin.app]\nsources = [\"*.cpp\", \"*.hip\"]\nmodel = \"openmp\"\narch = [\"gfx90a\", \"host\"]\nrdc = true",
    );
    project.build(&[]);
    project.run("readelf", &["-d", "build/app"]).ok().says(&["libamdhip64", "libomptarget"]);
    assert_eq!(machine_code::archs(project.path("build/app")), ["gfx90a"; 2]);
    recorder::run(&project, "build/app").ran(&["first_kernel"]).run.says(&["loop=8"]);
}

#[test]
fn sealing_leaves_a_shared_static_library_to_the_final_link() {
    let source = |name: &str| {
        format!("int helper(); __global__ void {name}_kernel() {{}} int {name}() {{ return helper(); }}")
    };
    let (left, right) = (source("left"), source("right"));
    let project = crate::support::Project::with(&[
        ("left.cu", &left),
        ("right.cu", &right),
        ("helper.cpp", "int helper() { return 2; }"),
        ("main.cpp", "int left(), right(); int main() { return left() + right(); }"),
    ]);
    project.run("g++", &["-fPIC", "-c", "helper.cpp"]).ok();
    project.run("ar", &["rcs", "libhelper.a", "helper.o"]).ok();
    project.manifest(
        "[defaults]\narch = 'sm_80'\nrdc = true\nlibs = 'helper'\nlib-dirs = '.'\n\
         [lib.left]\nsources = 'left.cu'\n[lib.right]\nsources = 'right.cu'\n\
         [bin.app]\nsources = 'main.cpp'\ndeps = ['left', 'right']",
    );
    project.build(&[]);
    project.run("build/app", &[]).exits(4);
}
