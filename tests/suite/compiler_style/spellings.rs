//! Which tool each option reaches, as `-###` shows it.

use super::{HOST_DEVICE, call, sources};
use crate::support::{Project, text, tool};

/// Each check is `TOOL: WORDS`: some command of a program whose name holds TOOL has all the words, and none of
/// those that start with `!`. A check that starts with `!` holds if there is no such command.
#[track_caller]
fn check(project: &Project, line: &str, checks: &[&str]) {
    let run = call(project, &format!("-### {line}")).ok();
    let commands = run.stderr.lines().filter_map(|line| shlex::split(line.rsplit(" && ").next()?));
    let commands: Vec<Vec<String>> = commands.filter(|words| !words.is_empty()).collect();
    for check in checks {
        let (program, wanted) = check.trim_start_matches('!').split_once(':').unwrap();
        let suits = |words: &Vec<String>| {
            let has = |part: &str| words[1..].iter().any(|word| word.starts_with(part));
            words[0].rsplit('/').next().unwrap().contains(program)
                && wanted
                    .split_whitespace()
                    .all(|word| word.strip_prefix('!').map_or_else(|| has(word), |word| !has(word)))
        };
        assert_eq!(commands.iter().any(suits), !check.starts_with('!'), "`{check}` fails for {run}");
    }
}

#[test]
fn nvcc_spellings() {
    let project = sources("cu");
    project.write("k.cpp", "").write("options", "-arch sm_86");
    let before = crate::fixtures::snapshot(project.root());
    let ccbin = format!("-c alone.cu -ccbin {}", text(tool("g++")));
    for (line, checks) in [
        ("-c alone.cu", &["cicc: compute_75", "c++: -c -O0 !-fPIC !-fno-pic !-g", "!nvlink:"][..]),
        ("-c alone.cu -arch=sm_80", &["fatbinary: --image3=kind=elf,sm=80 --image3=kind=ptx,sm=80"]),
        (
            "-c alone.cu -arch compute_80 -code sm_80",
            &["fatbinary: --image3=kind=elf,sm=80 !--image3=kind=ptx"],
        ),
        (
            "-c alone.cu -gencode arch=compute_80,code=sm_80 --generate-code=arch=compute_90,code=\"compute_90\"",
            &["fatbinary: --image3=kind=elf,sm=80 --image3=kind=ptx,sm=90 !--image3=kind=elf,sm=90"],
        ),
        ("-c alone.cu -optf options -t4", &["ptxas: -arch=sm_86"]),
        (
            "-c alone.cu -arch=sm_90a",
            &["fatbinary: --image3=kind=elf,sm=90a", "cicc: compute_90 !compute_90a"],
        ),
        ("-ptx alone.cu -arch=sm_90a", &["!cicc: !compute_90a"]),
        (
            r"-c alone.cu -DA,B -DC=1,D=2 -DE=1\,2 -DF=x,y -Ione,two -I=a\,one -O 2 -m 64 -Werror reorder",
            &["c++: -E -DB -DD=2 -DE=1,2 -DF=x -Dy !-DF=x,y -Itwo -Ia,one -O2"],
        ),
        ("-c alone.cu -e first_kernel -Werror=reorder", &["ptxas: -e=first_kernel", "cicc: --diag_error"]),
        ("-c alone.cu -DF=x,y --offload-arch=sm_80", &["clang: -DF=x,y"]),
        ("-dc alone.cu", &["ptxas: --compile-only", "!nvlink:"]),
        ("first.cu scale.cu -rdc true", &["nvlink: !-dlto"]),
        ("first.cu scale.cu -dlto", &["nvlink: -dlto"]),
        (&ccbin, &["g++: -c"]),
        ("-x cu -c k.cpp", &["cicc:"]),
        (
            "-c alone.cu -O2 -g -Wall -march=native -std c++20",
            &["c++: -S -O2 -g -Wall -march=native", "cicc: --c++20"],
        ),
        ("-c alone.cu -I inc -D A=1 -DB -UB", &["c++: -E -Iinc -DA=1 -UB !-DB", "!c++: -c -DA"]),
        ("alone.cu -Xcompiler -fPIC,-fopenmp -shared", &["c++: -c -fPIC -fopenmp", "c++: -shared -fopenmp"]),
        ("alone.cu -Xlinker -rpath,/x -L/y -lz", &["c++: -rpath /x -L/y -lz !-rpath,"]),
        (
            "-c alone.cu -Xptxas=-v,-warn-spills -maxrregcount 40",
            &["ptxas: -v -warn-spills -maxrregcount=40"],
        ),
        ("-c alone.cu -lineinfo --use_fast_math", &["ptxas: --generate-line-info", "cicc: -fast-math"]),
        ("-c alone.cu -G -Werror all-warnings", &["ptxas: -g --warning-as-error"]),
        ("-c alone.cu --no-compress", &["fatbinary: -compress=false"]),
        ("-c alone.cu --keep", &["nvdisasm:"]),
        ("-c alone.cu --keep --keep-dir=d -Xcompiler --coverage", &["nvcc: --keep --keep-dir=d"]),
        ("-c k.cpp -arch=sm_80 -lineinfo", &["nvcc: -lineinfo k.cpp"]),
    ] {
        check(&project, line, checks);
    }
    assert_eq!(crate::fixtures::snapshot(project.root()), before, "-### runs nothing");
}

#[test]
fn clang_spellings() {
    let mut project = sources("cu");
    project.write("k.cpp", "");
    let host_device = format!("-c main.c {HOST_DEVICE}");
    for (line, checks) in [
        (
            "-c alone.cu --offload-arch=sm_80,sm_90 --no-offload-arch=sm_90",
            &["clang: -xcuda --offload-arch=sm_80", "!ptxas: -arch=sm_90", "!cicc:"][..],
        ),
        (
            "-c alone.cu --offload-arch=gfx90a",
            &["clang: -xhip --offload-device-only -O3", "clang: --offload-host-only -O0"],
        ),
        (
            "-c -x hip k.cpp --offload-arch=gfx90a -O1 -g -Iinc -DA -std=c++20",
            &["clang: --offload-device-only -O1 -g -Iinc -DA -std=c++20"],
        ),
        ("-c alone.cu -fgpu-rdc -Xclang -one -mllvm -three -o k.o", &["clang: -c -fgpu-rdc -one -three"]),
        (
            "-x hip k.cpp -foffload-lto=thin --offload-arch=gfx90a",
            &["clang: -foffload-lto=thin", "lld:", "clang: --driver-mode=g++"],
        ),
        // The option that cannot be translated decides.
        (
            "-c alone.cu -arch=sm_80 -Xptxas -v -fcuda-flush-denormals-to-zero",
            &["clang: -xcuda", "ptxas: -v -arch=sm_80"],
        ),
        ("-c alone.cu -fgpu-rdc --use_fast_math", &["cicc:", "ptxas: --compile-only"]),
        (&host_device, &["clang: -xc --offload-device-only"]),
        (
            "-c k.cpp -fopenmp --offload-arch=gfx90a",
            &["clang: -fopenmp-targets=amdgcn-amd-amdhsa -march=gfx90a"],
        ),
        (
            "-c k.cpp -fopenmp -fopenmp-targets=nvptx64-nvidia-cuda -Xopenmp-target -march=sm_80 -march=native",
            &[
                "clang: --offload-device-only -march=sm_80 !-march=native",
                "clang: --offload-host-only -march=native !-march=sm_80",
            ],
        ),
        (
            "-c k.cpp -fopenmp -fopenmp-targets=nvptx64,amdgcn-amd-amdhsa -Xopenmp-target=nvptx64 -march=sm_80 \
             -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a",
            &["clang: -march=sm_80", "clang: -march=gfx90a"],
        ),
        ("-c k.cpp -fopenmp", &["c++: -fopenmp k.cpp", "!clang:"]),
        ("-c k.cpp --offload-arch=gfx90a", &["clang: -D__HIP_PLATFORM_AMD__ k.cpp !-xhip"]),
    ] {
        check(&project, line, checks);
    }
    call(&project, "-### main.c --hip-link").ok().says(&["libamdhip64"]);
    check(&project, "k.cpp -fopenmp --offload-arch=gfx90a --hip-link", &["clang: --offload-device-only"]);
    check(project.env("OFFCC_COMPILER", "clang"), "-dc alone.cu -arch=sm_80", &["clang: -xcuda -fgpu-rdc"]);
}

#[test]
fn the_vendors_variables_are_part_of_the_call() {
    let mut project = sources("cu");
    project.env("NVCC_PREPEND_FLAGS", "-O1 -DEARLY -arch=sm_75");
    project.env("NVCC_APPEND_FLAGS", "-std=c++20 -arch=sm_86 -rdc=true");
    project.env("HIPCC_COMPILE_FLAGS_APPEND", "-std=c++20 --offload-arch=gfx908");
    project.env("HIPCC_LINK_FLAGS_APPEND", "-lz");
    let nvcc =
        ["cicc: --c++20 compute_86", "!ptxas: -arch=sm_80", "ptxas: --compile-only", "c++: -E -DEARLY"];
    check(&project, "-c alone.cu -std=c++14 -arch=sm_80", &nvcc);
    let hipcc = ["clang: --offload-arch=gfx908 -std=c++20 !-std=c++14 !-DEARLY", "clang: -lz"];
    check(&project, "alone.cu -std=c++14 --offload-arch=gfx90a", &hipcc);
    check(&project, "-c main.c", &["c++: main.c !-DEARLY !-std"]);
}

#[test]
fn what_cannot_be_done_as_written_is_said() {
    let project = sources("cu");
    call(&project, "-c alone.cu --no-such-option 2 -o k.o")
        .exits(1)
        .says(&["Unknown option '--no-such-option'"]);
    call(&project, "-dc alone.cu -rdc=false").exits(2).says(&["-dc asks for relocatable"]);
    call(&project, "-### -c alone.cu libx.a").ok().says(&["note: `libx.a` is unused"]);
    call(&project, "-c alone.cu --offload-arch=gfx90a -fno-such-thing")
        .exits(1)
        .says(&["unknown argument: '-fno-such-thing'"]);
}

#[test]
fn an_archive_among_the_linkers_own_words_joins_the_device_link() {
    let project = sources("cu");
    call(&project, "-dc scale.cu").ok();
    project.run("ar", &["rc", "libs.a", "scale.o"]).ok();
    for words in ["-Wl,--whole-archive,libs.a,--no-whole-archive", "-Xlinker libs.a", "-Wl,-L,.,-ls"] {
        check(&project, &format!("main.c {words}"), &["nvlink:"]);
    }
    check(&project, "main.c -Wl,--exclude-libs,libs.a", &["!nvlink:"]);
}
