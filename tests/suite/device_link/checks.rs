//! Checks that the default tests run on the base toolchains, and the matrix on the others.

use std::fs;

use super::kit::{FIRST, Family, Kit, SCALE, two_files};
use crate::support::machine_code::{self, MachineCode};
use crate::support::{Project, cuda_tool, recorder, text};

/// Loops, shared memory and the device's maths library, so that any change of flags shows in the code.
const SMOOTH: &str = "
__device__ float weigh(float x);
__device__ float bias;
template <int N> __global__ void smooth_kernel(float *data, int count) {
    __shared__ float tile[N];
    tile[threadIdx.x] = data[threadIdx.x];
    float sum = bias;
    for (int at = 0; at < count; at++) sum += weigh(tile[at % N]) * data[at];
    data[threadIdx.x] = sum / sqrtf(tile[0]);
}
// nvcc's own link folds a variable that the host does not use, which offcc's keeps.
void *address_of_bias() { return &bias; }
extern \"C\" int smooth(int x) { smooth_kernel<64><<<1, 64>>>(nullptr, x); return 0; }";
const WEIGH: &str = "__device__ float weigh(float x) { return expf(x) * 0.5f + x; }";
const OTHER: &str = "KERNEL(other, x / (int)threadIdx.x)";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    Rdc,
    Lto,
}

/// offcc's split build for two architectures has the machine code of the driver's one-step build, and
/// registers all of it.
pub fn equals_the_vendors_build(kit: &Kit, mode: Mode) {
    let (setting, [smooth, other]) = match mode {
        Mode::Plain => ("", [format!("{SMOOTH}\n{WEIGH}"), OTHER.to_owned()]),
        Mode::Rdc => ("rdc = true", [SMOOTH.to_owned(), format!("{OTHER}\n{WEIGH}")]),
        Mode::Lto => ("lto = true", [SMOOTH.to_owned(), format!("{OTHER}\n{WEIGH}")]),
    };
    let sources = "sources = [\"main.cpp\", \"smooth.cu\", \"other.cu\"]";
    let manifest = format!("[bin.app]\n{sources}\narch = {:?}\n{setting}", kit.archs);
    let project =
        kit.project(&manifest, &[("smooth.cu", &smooth), ("other.cu", &other)], &["smooth", "other"]);
    project.build(&[]);

    let ours = machine_code::of(project.path("build/app"));
    for arch in kit.archs {
        assert!(
            ours.contains_key(&(arch.to_owned(), "_Z12other_kernelPii".to_owned())),
            "no code for {arch}"
        );
    }
    machine_code::assert_same(&ours, &vendors_code(kit, &project, mode));
    let record = recorder::run(&project, "build/app").ran(&["smooth_kernel", "other_kernel"]);
    assert_eq!(record.has_variables(&["bias"]).images(), if mode == Mode::Plain { 2 } else { 1 });
}

fn vendors_code(kit: &Kit, project: &Project, mode: Mode) -> MachineCode {
    let build = |archs: &[&str], flags: &str| {
        // A shared library needs neither `main` nor a runtime.
        kit.vendor(project, archs, &format!("{flags} smooth.cu other.cu -shared -o theirs"));
        machine_code::of(project.path("theirs"))
    };
    match (mode, kit.family) {
        (Mode::Plain, Family::Nvcc) => build(&kit.archs, "-Xcompiler=-fPIC"),
        (Mode::Plain, _) => build(&kit.archs, "-fPIC"),
        (Mode::Rdc, _) => build(&kit.archs, kit.rdc_flags()),
        (Mode::Lto, Family::Nvcc) => {
            // In one step nvcc does LTO for only one architecture.
            let flags = format!("{} -dlto", kit.rdc_flags());
            kit.archs.iter().flat_map(|arch| build(&[arch], &flags)).collect()
        }
        (Mode::Lto, _) => build(&kit.archs, &format!("{} -foffload-lto", kit.rdc_flags())),
    }
}

/// All that LTO leaves of two files, and the kernel that the same code gives in one file without `rdc`.
pub fn code_with_lto_and_of_one_file(kit: &Kit) -> (MachineCode, MachineCode) {
    let manifest = "[bin.split]\nsources = [\"main.cpp\", \"first.cu\", \"scale.cu\"]\nlto = true\n\
                    [bin.whole]\nsources = [\"main.cpp\", \"whole.cu\"]";
    let whole = ("whole.cu", "#include \"scale.cu\"\n#include \"first.cu\"");
    let project = kit.project(manifest, &[FIRST, SCALE, whole], &["first"]);
    project.build(&[]);
    let mut kernel = machine_code::of(project.path("build/whole"));
    kernel.retain(|(_, name), _| name.contains("first_kernel"));
    let mut linked = machine_code::of(project.path("build/split"));
    // HIP's headers force two traps for virtual calls into every relocatable build.
    linked.retain(|(_, name), _| !name.starts_with("__cxa_"));
    (linked, kernel)
}

/// Does with the PTX that an `sm_80` program registers what the driver of an `sm_120` GPU would do.
pub fn ptx_links_for_a_newer_gpu(kit: &Kit, setting: &str) {
    let project = two_files(kit, setting);
    project.build(&[]);
    assert_eq!(machine_code::archs(project.path("build/app")), ["sm_80"]);
    let record = recorder::run(&project, "build/app").ran(&["first_kernel"]);
    let modules = record.ptx();
    let is_per_file = kit.family == Family::Nvcc;
    assert_eq!(modules.len(), if is_per_file { 2 } else { 1 });

    let mut link = vec!["-arch=sm_120".to_owned(), "-o".to_owned(), "linked.cubin".to_owned()];
    for (index, module) in modules.iter().enumerate() {
        assert!(module.contains(".target sm_80"), "{module}");
        let (ptx, cubin) = (format!("{index}.ptx"), format!("{index}.cubin"));
        project.write(&ptx, module).run(cuda_tool("ptxas"), &["-arch=sm_120", "-c", &ptx, "-o", &cubin]).ok();
        link.push(cubin);
    }
    project.run(cuda_tool("nvlink"), &link.iter().map(String::as_str).collect::<Vec<_>>()).ok();
    let linked = machine_code::of(project.path("linked.cubin"));
    assert!(linked.contains_key(&("sm_120".to_owned(), record.kernels[0].clone())), "{:?}", linked.keys());
    if !is_per_file {
        project.run(cuda_tool("ptxas"), &["-arch=sm_120", "0.ptx", "-o", "whole.cubin"]).ok();
    }
}

/// Checks the assembly that HIP leaves with `rdc` and `save-temps`, and gives the names of its files.
pub fn hip_assembly_is_the_shipped_code(kit: &Kit) -> Vec<String> {
    let manifest = "[bin.app]\nsources = [\"main.cpp\", \"smooth.cu\", \"other.cu\"]\nrdc = true";
    let sources = [("smooth.cu", SMOOTH), ("other.cu", &format!("{OTHER}\n{WEIGH}"))];
    let project = kit.project(manifest, &sources, &["smooth", "other"]);
    project.build(&["--out-dir", "usual"]);
    project.build(&["--save-temps"]);
    recorder::run(&project, "build/app").ran(&["smooth_kernel", "other_kernel"]);

    let arch = kit.archs[0];
    let names =
        fs::read_dir(project.path("build/temps/app")).unwrap().map(|entry| text(entry.unwrap().file_name()));
    let mut names: Vec<_> =
        names.filter(|name| name.starts_with(&format!("app.{arch}.")) && name.ends_with(".s")).collect();
    names.sort();
    let assembly: String = names.iter().map(|name| project.read(format!("build/temps/app/{name}"))).collect();
    for part in ["_Z12other_kernelPii:", "_Z13smooth_kernelILi64EEvPfi:", "; NumVgprs:", "; Occupancy:"] {
        assert!(assembly.contains(part), "no {part:?} in {names:?}");
    }

    let text_of = |file: &str| machine_code::images(project.path(file))[0].section(".text");
    assert!(text_of("build/app") == text_of("usual/app"), "save-temps changed the machine code");
    machine_code::assert_same(
        &machine_code::of(project.path("build/app")),
        &machine_code::of(project.path("usual/app")),
    );

    // Whatever reads bitcode and writes something else generates code.
    let is_bitcode =
        |path: &String| fs::read(project.path(path)).is_ok_and(|data| data.starts_with(b"BC\xc0\xde"));
    let plan = project.plan(&["--save-temps"]);
    let jobs = plan.jobs.iter().filter(|job| job.arch.as_deref() == Some(arch) && job.kind != "preprocess");
    let generators: Vec<_> =
        jobs.filter(|job| job.inputs.iter().any(is_bitcode) && !job.outputs.iter().any(is_bitcode)).collect();
    assert_eq!(generators.len(), 1, "{generators:#?}");
    assert!(generators[0].mentions("emit-asm"), "{generators:#?}");
    names
}

/// A `later` library for `theirs` and a caller for `ours`.
pub fn library_and_caller(kit: &Kit, theirs: &str, ours: &str) -> Project {
    let manifest = format!(
        "[lib.maths]\nsources = [\"scale.cu\"]\ndevice-link = \"later\"\narch = [\"{theirs}\"]\n\
         [bin.app]\nsources = [\"main.cpp\", \"first.cu\"]\ndeps = [\"maths\"]\narch = [\"{ours}\"]"
    );
    kit.project(&manifest, &[FIRST, SCALE], &["first"])
}

pub fn links_across_architectures(kit: &Kit, theirs: &str, ours: &str) {
    let project = library_and_caller(kit, theirs, ours);
    project.build(&[]);
    assert_eq!(machine_code::archs(project.path("build/app")), [ours]);
    kit.check(&project, "build/app", &[("first", 7)]);
}
