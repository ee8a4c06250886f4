//! Reads the installed toolchains: which files they have, and what their tools answer.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use crate::replay::{Question, escape};
use crate::support::{Project, Run, cuda_root, installed, text};

/// Microsoft's tools cannot be installed on Linux, so this answer alone is not recorded but written.
const MSVC: &str = "/toolkit/Visual Studio/";
const CL_BANNER: &str = "Microsoft (R) C/C++ Optimizing Compiler Version 19.39.33523 for x64\n";

const CUDA: &str = "bin/nvcc* bin/ptxas* bin/nvlink* bin/fatbinary* bin/cudafe++* bin/crt/* nvvm/bin/* \
    nvvm/libdevice/* include/cuda.h include/cuda_runtime.h include/cuda_runtime_api.h include/crt/host_config.h \
    include/cccl/cuda/version";
const CUDA_LIBRARIES: &str = "lib/libcudart* lib/libcudadevrt.a";
const LLVM: &str = "bin/clang bin/clang++ bin/clang-cl bin/clang-offload-* bin/ld.lld bin/lld-link bin/opt \
    bin/llvm-link bin/llvm-lib bin/llvm-objcopy bin/llvm-objdump";
const OPENMP: &str = "lib/libomp.so lib/libomptarget.so lib/libomptarget.devicertl.a lib/libomptarget-*-sm_[89]0.bc \
    lib/libomptarget-*-gfx90a.bc lib/clang/*/include/omp.h";
const SYSTEM: &str = "bin/cc bin/c++ bin/gcc bin/g++ bin/ar bin/as bin/ld bin/objcopy bin/ldd \
    bin/aarch64-linux-gnu-g[c+][c+] bin/aarch64-linux-gnu-ar bin/aarch64-linux-gnu-objcopy \
    bin/x86_64-w64-mingw32-g[c+][c+] bin/x86_64-w64-mingw32-ar bin/x86_64-w64-mingw32-objcopy \
    lib/gcc/x86_64-linux-gnu/*/cc1* lib/gcc-cross/aarch64-linux-gnu/*/cc1* include/c++/*/cmath \
    aarch64-linux-gnu/include/c++/*/cmath lib/x86_64-linux-gnu/libLLVM.so.* lib/x86_64-linux-gnu/libclang-cpp.so.*";

/// Each directory of the sandbox, the real one that it imitates, and globs for the files to imitate.
fn mounts() -> Vec<(&'static str, String, String)> {
    let wheels = |name: &str| text(installed(&format!("matrix/{name}/nvidia/cu13")));
    let bitcode = "o[cp][mke]*.bc hip.bc oclc_[a-h,j-z]*.bc oclc_isa_version_90a.bc oclc_isa_version_1030.bc";
    vec![
        ("/toolkit/cuda-aarch64", wheels("cuda-aarch64"), CUDA_LIBRARIES.into()),
        ("/toolkit/cuda-windows", wheels("cuda-windows"), format!("{CUDA} lib/x64/cuda[rd]*.lib")),
        ("/toolkit/cuda", text(cuda_root()), format!("{CUDA} {CUDA_LIBRARIES} bin/nvdisasm lib/libnvvm.so*")),
        ("/toolkit/llvm-19", "/usr/lib/llvm-19".into(), format!("{LLVM} {OPENMP}")),
        ("/toolkit/llvm-22", "/usr/lib/llvm-22".into(), format!("{LLVM} bin/llvm-offload-binary")),
        // Debian spreads ROCm over /usr.
        ("/toolkit/rocm/amdgcn/bitcode", "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode".into(), bitcode.into()),
        ("/toolkit/rocm/lib", "/usr/lib/x86_64-linux-gnu".into(), "libamdhip64.so".into()),
        ("/toolkit/rocm", "/usr".into(), "include/hip/hip_version.h include/hip/hip_runtime.h".into()),
        ("/system", "/usr".into(), SYSTEM.into()),
    ]
}

pub fn layout() -> String {
    let mut lines = Vec::from(["cl", "lib", "link"].map(|name| format!("{MSVC}{name}.exe\ttool\n")));
    for (directory, real, globs) in mounts() {
        for pattern in globs.split(' ') {
            let found: Vec<_> =
                glob::glob(&format!("{real}/{pattern}")).unwrap().map(Result::unwrap).collect();
            assert!(!found.is_empty(), "{real}/{pattern} is missing; scripts/install --matrix installs it");
            for path in found.iter().filter(|path| path.is_file()) {
                let line = format!("{directory}{}\t{}", &text(path)[real.len()..], contents(path));
                lines.push(format!("{}\n", line.trim_end()));
            }
        }
    }
    lines.sort();
    lines.concat()
}

/// As much of a file as planning reads.
fn contents(path: &Path) -> String {
    let name = path.file_name().unwrap().to_str().unwrap();
    let lines = |parts: &[&str]| escape(keep(&fs::read_to_string(path).unwrap(), parts).as_bytes());
    let is_in_bin = path.parent().unwrap().ends_with("bin");
    match name {
        "host_config.h" => lines(&["gcc versions later than", "clang version must be less than"]),
        "hip_version.h" => lines(&["define HIP_VERSION_M"]),
        "nvcc.profile" => String::new(),
        _ if is_in_bin && !name.ends_with(".dll") => "tool".to_owned(),
        // An ELF header's start says which machine a library is for.
        _ if name.contains(".so") => {
            let mut head = [0; 20];
            fs::File::open(path).unwrap().read_exact(&mut head).unwrap();
            escape(&head)
        }
        _ if name.ends_with(".a") || name.ends_with(".lib") => escape(b"!<arch>\n"),
        _ => String::new(),
    }
}

fn keep(text: &str, parts: &[&str]) -> String {
    text.split_inclusive('\n').filter(|line| parts.iter().any(|part| line.contains(part))).collect()
}

/// Puts a question to the real tool.
pub fn answer(question: &Question) -> (i32, String) {
    if question[0].starts_with(MSVC) {
        return (0, CL_BANNER.to_owned());
    }
    let (mounts, project) = (mounts(), Project::with(crate::cases::FILES));
    let real = |argument: &String| {
        // The Linux tools of the same release answer for those of Windows.
        let argument = match argument.strip_prefix("/toolkit/cuda-windows/bin/") {
            Some(tool) => format!("/toolkit/cuda/bin/{}", tool.trim_end_matches(".exe")),
            None => argument.replace("/project", &text(project.root())),
        };
        mounts.iter().fold(argument, |argument, (directory, real, _)| argument.replace(directory, real))
    };
    let mut command = Command::new(real(&question[0]));
    command.args(question[1..].iter().map(real)).current_dir(project.root());
    let run = Run::of(command.env_clear().env("PATH", "/usr/bin").env("LC_ALL", "C"));

    let mut output = [run.stdout, run.stderr].concat().replace(&text(project.root()), "/project");
    // /lib is a link to /usr/lib.
    for before in [" ", ":", "="] {
        output = output.replace(&format!("{before}/lib/"), &format!("{before}/usr/lib/"));
    }
    // What a tool says of the directories that ROCm shares with the system is about the system.
    let is_shared = |directory: &str| ["/toolkit/rocm", "/toolkit/rocm/lib"].contains(&directory);
    for (directory, real, _) in mounts.iter().filter(|(directory, ..)| !is_shared(directory)) {
        output = output.replace(real, directory);
    }
    (run.code.unwrap(), shorten(question, output))
}

/// Leaves out the pages of help and of macros that no plan depends on, and what differs from run to run.
fn shorten(question: &Question, output: String) -> String {
    let has = |argument: &str| question.iter().any(|other| other == argument);
    if has("-dM") {
        keep(&output, &["__GNUC", "__clang", "__GLIBC", "__PI", "_WIN", "__linux", "__x86_64", "__aarch64"])
    } else if has("--help") {
        keep(&output, &["'sm_"])
    } else if has("-Wl,--help") {
        keep(&output, &["--dependency-file"])
    } else if has("/system/bin/ldd") {
        let without_address = |line: &str| format!("{} (0x0)\n", line.rsplit_once(" (").unwrap().0);
        keep(&output, &["libLLVM", "libclang"]).lines().map(without_address).collect()
    } else if has("-###") {
        let fixed = |argument: &str| match argument.strip_prefix("\"/tmp/") {
            Some(name) => format!("\"temporary.{}", name.rsplit_once('.').unwrap().1),
            None => argument.to_owned(),
        };
        Vec::from_iter(keep(&output, &["lld\"", "error: "]).split(' ').map(fixed)).join(" ")
    } else {
        output.split_inclusive('\n').filter(|line| !line.starts_with("Configured with:")).collect()
    }
}
