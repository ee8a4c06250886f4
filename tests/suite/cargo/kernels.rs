//! `compile_device` describes each kernel, and a launch with other arguments does not compile.

use super::{output, program};
use crate::support::Project;

const SOURCE: &str = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif
struct Pair { short a; double b; };
namespace math { template <class T, int N> __global__ void scale(T* values, char tag, Pair pair, T by) { *values = by * pair.b + tag; } }
template __global__ void math::scale<float, 4>(float*, char, Pair, float);
extern \"C\" __global__ void nothing() {}
__global__ void twin(int* p) { *p = 1; }\n__global__ void twin(float* p) { *p = 2; }
";

const MAIN: &str = r#"mod k { include!(concat!(env!("OUT_DIR"), "/k.rs")); }
#[repr(C)] #[derive(Clone, Copy)] struct Pair(i16, f64);
const SCALE: k::Kernel<(u64, u8, Pair, f32)> = k::kernel("k", "math::scale<float, 4>");
const _: (k::Kernel<()>, k::Kernel<(u64,)>) = (k::kernel("k", "nothing"), k::kernel("k", "_Z4twinPf"));
fn main() {
    let args = (1, 2, Pair(3, 4.0), 5.0);
    assert_eq!(unsafe { *SCALE.params(&args)[3].cast::<f32>() }, 5.0);
    let scale = k::kernels().iter().find(|each| each.symbol == SCALE.symbol).unwrap();
    let params: Vec<_> = scale.params.iter().map(|each| (each.offset, each.size, each.align.unwrap_or(0))).collect();
    print!("{} {} {params:?}", k::kernels().len(), SCALE.symbol);
}"#;

const SYMBOL: &str = "_ZN4math5scaleIfLi4EEEvPT_c4PairS1_";
const ALIGNED: &str = "[(0, 8, 8), (8, 1, 1), (16, 16, 8), (32, 4, 4)]";
const UNALIGNED: &str = "[(0, 8, 0), (8, 1, 0), (16, 16, 0), (32, 4, 0)]";

fn script(settings: &str, format: &str) -> String {
    format!(
        "fn main() {{ offcc::Build::new().file(\"k.cu\"){settings}.compile_device(\"k\", offcc::Format::{format}); }}"
    )
}

fn launcher(name: &str) -> Project {
    let project = program(name, "", MAIN);
    project.write("k.cu", SOURCE).write("build.rs", script(".arch(\"sm_80\")", "Ptx"));
    project
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_wrong_argument_is_a_compile_error() {
    let mut project = launcher("wrong-argument");
    assert_eq!(output(&project), format!("4 {SYMBOL} {ALIGNED}"));
    let misfit = "do not fit `math::scale<float, 4>`, which takes (8 bytes aligned to 8, 1 bytes aligned to 1, 16 bytes";
    for (from, to, message) in [
        ("Pair, f32)>", "Pair, f64)>", misfit),
        ("Pair(i16, f64)", "Pair(i16, f32, f32, f32)", misfit),
        ("Kernel<()>", "Kernel<(u64,)>", "do not fit `nothing`, which takes ()"),
        ("_Z4twinPf", "twin", "several kernels have this name"),
        ("float, 4>", "float, 5>", "no kernel of this name"),
    ] {
        let declarations = MAIN.split_once("fn main").unwrap().0.replacen(from, to, 1);
        project
            .write("src/main.rs", declarations + "fn main() {}")
            .cargo(&["check"])
            .exits(101)
            .says(&[message]);
    }
    // With no code to hold them against, any arguments pass.
    project.env("OFFCC_CHECK_ONLY", "1").cargo(&["check"]).ok();
    project.unset("OFFCC_CHECK_ONLY").write("src/main.rs", MAIN).write("k.cu", SOURCE.replace("char", "int"));
    project.cargo(&["check"]).exits(101).says(&["4 bytes aligned to 4, 16 bytes"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn every_format_and_compiler_gives_the_layout() {
    let project = launcher("every-format");
    for (settings, format, params) in [
        (r#".archs(["sm_80", "sm_100"])"#, "Cubin", ALIGNED),
        (r#".arch("compute_80")"#, "Fatbin", ALIGNED),
        (r#".arch("sm_80").rdc(true)"#, "Fatbin", ALIGNED),
        (r#".arch("sm_90").lto(true)"#, "Cubin", ALIGNED),
        (r#".arch("sm_80").compiler("clang")"#, "Ptx", ALIGNED),
        (r#".arch("sm_80").compiler("clang").device_debug(true)"#, "Cubin", ALIGNED),
        (r#".arch("gfx90a").language("hip")"#, "Hsaco", UNALIGNED),
    ] {
        project.write("build.rs", script(settings, format));
        assert_eq!(output(&project), format!("4 {SYMBOL} {params}"), "{settings} {format}");
    }
    // A cubin has another record for parameters of more than 4 KiB.
    project.write("k.cu", SOURCE.replace("double b;", "double b, c[999];"));
    project.write(
        "src/main.rs",
        MAIN.replace("i16, f64)", "i16, f64, [f64; 999])").replace("3, 4.0", "3, 4.0, [0.0; 999]"),
    );
    project.write("build.rs", script(r#".arch("sm_90").lto(true)"#, "Cubin"));
    // A kernel would come twice if the cubin were read otherwise than the PTX.
    assert_eq!(output(&project), format!("4 {SYMBOL} [(0, 8, 8), (8, 1, 1), (16, 8008, 8), (8024, 4, 4)]"));
}
