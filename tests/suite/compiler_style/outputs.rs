//! The files that a call leaves, and the calls that are wrong.

use super::{HOST_DEVICE, call, quietly, sources};
use crate::support::machine_code;

#[test]
fn images_get_the_names_that_nvcc_gives_them() {
    let project = sources("cu");
    quietly(&project, "-ptx alone.cu");
    assert!(project.read("alone.ptx").contains(".target sm_75"));
    call(&project, "-cubin -arch=sm_80 -Xptxas -v alone.cu").ok().says(&["registers"]);
    assert!(project.bytes("alone.cubin").starts_with(b"\x7fELF"));
    quietly(&project, "-fatbin -gencode=arch=compute_90,code=[sm_90,compute_90] alone.cu -odir images");
    assert_eq!(machine_code::archs(project.path("images/alone.fatbin")), ["sm_90"]);
    assert_eq!(machine_code::ptx_targets(project.path("images/alone.fatbin")), ["sm_90"]);
    call(&project, "-ptx -rdc=true first.cu -o /dev/stdout").ok().says(&[".extern .func"]);
}

#[test]
fn the_depfile_lists_the_headers_of_every_pass_and_no_temporary() {
    let project = sources("cu");
    project.write("only device.h", "").write("host$.h", "").write("forced.h", "struct once {};\n");
    project.write(
        "k.cu",
        "#ifdef __CUDA_ARCH__\n#include \"only device.h\"\n#else\n#include \"host$.h\"\n#endif\n",
    );
    quietly(&project, "-c k.cu -include forced.h -MMD -MP -o out/k.o");
    let rule = project.read("out/k.d");
    assert!(rule.starts_with("out/k.o: k.cu "), "{rule}");
    assert!(
        ["\nonly\\ device.h:\n", "\nhost$$.h:\n", "forced.h:\n"].iter().all(|part| rule.contains(part)),
        "{rule}"
    );
    assert!(!rule.contains(".temps") && !rule.contains("/usr/include"), "{rule}");

    quietly(&project, &format!("{HOST_DEVICE} -c main.c -MD -MF named.mk -MT $(A) -MQ $b"));
    let rule = project.read("named.mk");
    assert!(rule.starts_with("$(A) $$b: main.c ") && rule.contains("/usr/include/stdio.h"), "{rule}");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn temporaries_stay_only_when_they_are_asked_for() {
    let project = sources("hip");
    project.write("k.hip", "__attribute__((device)) int f() { return 1; }\n");
    quietly(&project, "--offload-arch=gfx90a -c k.hip -save-temps");
    assert!(project.read("k.o.temps/k.hip/k.gfx90a.s").contains("gfx90a"));
    quietly(&project, "--offload-arch=gfx90a -c k.hip");
    assert!(project.exists("k.o") && !project.exists("k.o.temps"));
}

#[test]
fn streams_are_written_to_and_never_replaced() {
    let project = sources("cu");
    project.run("mkfifo", &["pipe"]).ok();
    let script = "cat pipe >copy & \"$0\" -ptx alone.cu -o pipe && wait && test -p pipe";
    project.run("sh", &["-c", script, crate::support::OFFCC]).ok();
    assert_eq!(call(&project, "-ptx alone.cu -o -").ok().count(".entry"), 1);
    assert!(project.read("copy").contains(".entry") && !project.exists("-") && !project.exists("pipe.temps"));
}

#[test]
fn early_stages_are_the_compilers_own() {
    let project = sources("cpp");
    project
        .write("v.cu", "int seen = VALUE + HOST;\n")
        .write("flags", "'-DVALUE=\"a, b\" #c' @more")
        .write("more", "-E");
    call(&project, "@flags v.cu -Xcompiler -DHOST=2").ok().says(&["int seen = \"a, b\" #c + 2;"]);
    call(&project, "-E -x hip v.cu -DVALUE=__HIP__ -Werror --offload-arch=gfx90a")
        .ok()
        .says(&["int seen = 1 +"]);
    call(&project, &format!("-M alone.cpp {HOST_DEVICE}")).ok().says(&["alone.o:", "gpu.h", "omp.h"]);
    quietly(&project, "-S -fopenmp --offload-arch=sm_80 --offload-device-only alone.cpp -o omp.ptx");
    assert!(project.read("omp.ptx").contains(".target sm_80"));
    quietly(&project, "-S v.cu -DVALUE=1 -DHOST=2");
    assert!(project.read("v.s").contains("seen:"));
}

#[test]
fn wrong_calls_name_their_cause_and_write_nothing() {
    let project = sources("cu");
    project.write("circle", "@circle");
    let before = crate::fixtures::snapshot(project.root());
    for (line, cause) in [
        ("biuld", "`build`"),
        ("missing.cu", "missing.cu"),
        ("alone.cu -o", "`-o` needs a value"),
        ("-c alone.cu -o ./alone.cu", "replace the input"),
        ("-c first.cu scale.cu -o both.o", "2 sources"),
        ("-c alone.cu -arch=sm_8", "sm_8"),
        ("-c alone.cu -gencode sm_80", "arch=compute_80,code=sm_80"),
        ("-cubin alone.cu -arch=all-major", "one architecture"),
        ("-Imy project/include -c alone.cu -o a.o", "project/include"),
        ("-c main.c -fopenmp -fopenmp-targets=spirv64", "spirv64"),
        ("-c alone.cu -Xclang -v -arch=compute_80 -code=sm_86", "sm_86 from compute_80"),
        ("-lib alone.cu --offload-arch=gfx90a", "--emit-static-lib"),
        ("@circle", "leads back"),
    ] {
        call(&project, line).exits(2).says(&[cause]);
    }
    assert_eq!(crate::fixtures::snapshot(project.root()), before);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn preprocessed_text_and_its_depfile_follow_the_headers_of_every_pass() {
    let source = "#if __CUDA_ARCH__ == 900 || __gfx1030__\n#include \"last.h\"\n\
                  #elif !defined __CUDA_ARCH__ && !__HIP_DEVICE_COMPILE__\n#include \"host.h\"\n#endif\n";
    let project = crate::support::Project::with(&[("k.cu", source), ("k.cpp", source)]);
    for options in [
        "k.cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -P",
        "k.cu --offload-arch=sm_80,sm_90 -nogpuinc",
        "k.cu --offload-arch=gfx1010,gfx1030 -nogpuinc",
        "k.cpp -fopenmp --offload-arch=sm_80,sm_90 -nogpuinc",
    ] {
        let text = || call(&project, &format!("-E {options}")).ok().stdout;
        project.write("host.h", "").write("last.h", "");
        quietly(&project, &format!("-E {options} -MMD -MT goal -o k.ii"));
        let (rule, before) = (project.read("k.d"), project.read("k.ii"));
        let has_all = ["goal: k.c", "host.h", "last.h"].iter().all(|part| rule.contains(part));
        assert!(has_all && !rule.contains("/usr"), "{options}: {rule}");
        assert_eq!(before.lines().last(), text().lines().last(), "{options}");
        for header in ["host.h", "last.h"] {
            project.write(header, "int more;");
            assert_ne!(before.lines().last(), text().lines().last(), "{options}: {header}");
            project.write(header, "");
        }
    }
}
