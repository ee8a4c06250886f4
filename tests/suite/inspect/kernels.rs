//! Kernels and their resources, held against the vendors' tools.

use super::{made, outline};
use crate::support::resources::{agrees_with_cuobjdump, agrees_with_readobj, images, inspect, items};
use crate::support::{Project, cuda_root, cuda_tool, example, text};

const HUNGRY: &str = r#"
template <class T> KERNEL tile(T *p) { volatile __attribute__((shared)) T s[64]; s[(int)p[1]] = p[2]; *p = s[3]; }
template KERNEL tile<float>(float *);
extern "C" KERNEL stack(int *p) { volatile int a[100]; a[p[1]] = 1; *p = a[p[2]]; }
#ifdef __HIP__
__attribute__((amdgpu_num_vgpr(24)))
#else
__attribute__((launch_bounds(1024, 2)))
#endif
KERNEL spill(volatile float *p) {
    float a[60];
    _Pragma("unroll") for (int i = 0; i < 60; i++) a[i] = p[i];
    _Pragma("unroll") for (int i = 0; i < 60; i++) p[i] = a[59 - i];
}
#ifdef RECURSION
__attribute__((device, noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) * fib(n - 2) + 1; }
extern "C" KERNEL recursive(int *p) { *p = fib(*p); }
#endif
"#;

#[track_caller]
fn kernel(project: &Project, file: &str, name: &str) -> serde_json::Value {
    let report = inspect(project, file);
    let found =
        images(&report).flat_map(|image| items(image, "kernels")).find(|kernel| kernel["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report:#}")).clone()
}

#[test]
fn nvidia_resources_are_those_of_cuobjdump_and_spills_those_of_the_machine_code() {
    let project = made(
        &[("more", HUNGRY)],
        "cat more >>k.cu
         cuda --offload-arch=sm_80 --offload-device-only -S -o k.ptx
         for n in 80 100a; do ptxas -arch=sm_$n k.ptx -o $n.cubin; done
         fatbinary --create=k.fatbin --compress-all --image3=kind=elf,sm=80,file=80.cubin \
             --image3=kind=elf,sm=100a,file=100a.cubin --image3=kind=ptx,sm=80,file=k.ptx
         cuda --offload-arch=sm_80 --offload-device-only -S -DRECURSION -o r.ptx
         ptxas -arch=sm_80 -c r.ptx -o r.cubin; nvlink -arch=sm_80 r.cubin -o linked.cubin",
    );
    assert_eq!(agrees_with_cuobjdump(&project, "k.fatbin"), 8);
    let code = project.run(cuda_tool("cuobjdump"), &["-sass", "-fun", "_Z5spillPVf", "80.cubin"]).ok();
    let spills = code.count(" STL") + code.count(" LDL");
    assert!(spills > 0);
    assert_eq!(kernel(&project, "80.cubin", "spill(float volatile*)")["spill_instructions"], spills);
    let stack = kernel(&project, "linked.cubin", "stack");
    assert_eq!((&stack["stack"], &stack["spill_instructions"]), (&400.into(), &0.into()));
    assert_eq!(stack["stack_may_grow"], false);
    assert_eq!(kernel(&project, "linked.cubin", "recursive")["stack_may_grow"], true);
    assert!(kernel(&project, "k.ptx", "stack")["registers"].is_null());

    let table = project.offcc(&["inspect", "k.fatbin"]).ok().says(&["k.fatbin: 3 images, 4 kernels"]).stdout;
    let lines: Vec<String> =
        table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let at = lines.iter().position(|line| line == "void tile<float>(float*)").expect(&table);
    let registers = &kernel(&project, "80.cubin", "void tile<float>(float*)")["registers"];
    assert_eq!(lines[at + 1], format!("{registers} 0 256 0 sm_80"), "{table}");
    assert!(lines.contains(&"REGISTERS SPILLS SHARED STACK ARCH".to_owned()), "{table}");
}

#[test]
fn amd_resources_are_those_of_llvm_readobj() {
    let project = made(
        &[("more", HUNGRY)],
        "cat more >>k.cu; hip --offload-arch=gfx90a:xnack- --offload-arch=gfx1030 -DRECURSION -o k.o",
    );
    assert_eq!(agrees_with_readobj(&project, "k.o"), 10);
    assert_ne!(kernel(&project, "k.o", "spill(float volatile*)")["spilled_registers"], 0);
    assert_eq!(kernel(&project, "k.o", "recursive")["stack_may_grow"], true);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn nbody_agrees_with_both_vendors_tools() {
    let mut project = example("nbody");
    project.env("CUDAARCHS", "80").env("PYTORCH_ROCM_ARCH", "gfx90a").build(&["nbody-cuda", "nbody-hip"]);
    for file in ["build/nbody-cuda", "build/libgravity-cuda.a"] {
        agrees_with_cuobjdump(&project, file);
        // The linked image has no PTX, but the objects that went into it have.
        project.offcc(&["inspect", file, "--runs-on", "sm_90"]).ok().says(&["gets JIT", "links anew"]);
        project.offcc(&["inspect", file, "--runs-on", "sm_75"]).exits(1);
    }
    agrees_with_readobj(&project, "build/nbody-hip");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn heat_has_its_target_regions_for_each_device() {
    let project = example("heat");
    project.build(&["--arch", "host,sm_80,gfx90a"]);
    let regions = agrees_with_readobj(&project, "build/heat");
    let outline = outline(&project, "build/heat");
    let [container] = &outline[..] else { panic!("{outline:?}") };
    assert_eq!(container.matches("target region in diffuse, line ").count(), 3 * regions, "{container}");
    for gpu in ["host", "sm_86", "gfx90a"] {
        project.offcc(&["inspect", "build/heat", "--runs-on", gpu]).ok().says(&["gets machine code"]);
    }
    project.offcc(&["inspect", "build/heat", "--runs-on", "sm_90"]).exits(1);
}

#[test]
fn a_vendors_library_agrees_with_cuobjdump() {
    let (project, library) = (Project::new(), text(cuda_root().join("lib/libcurand.so.10")));
    assert!(agrees_with_cuobjdump(&project, &library) > 1000);
    let verdict = project.offcc(&["inspect", &library, "--runs-on", "sm_70"]).exits(1);
    assert!(verdict.stdout.lines().count() < 20, "{verdict}");
}
