//! Objects from one call, linked by a later one.

use super::{HOST_DEVICE, call, quietly, sources};
use crate::support::{Project, cuda_root, machine_code, recorder, text};

/// Compiles with `flags`, archives, and links with nothing to tell what the inputs hold.
fn archive_and_link(project: &Project, extension: &str, flags: &str, link_flags: &str) {
    quietly(project, &format!("{flags} -c first.{extension} scale.{extension}"));
    project.run("ar", &["rc", "libkernels.a", "first.o", "scale.o"]).ok();
    quietly(project, &format!("main.c -L . -l kernels {link_flags} -o app"));
}

#[test]
fn the_one_line_lto_program_has_ptx() {
    let project = sources("cu");
    project.write("foo.cu", "#include \"alone.cu\"\nint main() { return first(2); }\n");
    quietly(&project, "foo.cu -foffload-lto -fgpu-rdc --offload-new-driver -lcudart");
    assert_eq!(machine_code::ptx_targets(project.path("a.out")), ["sm_75"]);
    assert!(recorder::run(&project, "./a.out").ran(&["first_kernel"]).ptx()[0].contains("first_kernel"));
    assert!(!project.exists("a.out.temps"));
}

#[test]
fn nvcc_objects_imply_a_device_link_and_dlink_serves_another_linker() {
    let project = sources("cu");
    archive_and_link(&project, "cu", "-dc -arch sm_80", "-cudart shared");
    recorder::run(&project, "./app").ran(&["first_kernel"]);
    assert_eq!(machine_code::archs(project.path("app")), ["sm_80"]);

    quietly(&project, "-dlink first.o scale.o");
    quietly(&project, "-c main.c");
    let runtime = text(recorder::library());
    project.run("g++", &["main.o", "first.o", "scale.o", "a_dlink.o", &runtime, "-o", "by-gcc"]).ok();
    quietly(&project, "main.o a_dlink.o libkernels.a -lcudadevrt -lcudart -o by-offcc");
    for program in ["./by-gcc", "./by-offcc"] {
        assert_eq!(recorder::run(&project, program).ran(&["first_kernel"]).images(), 1);
    }
    quietly(&project, "-dlink main.o -o empty.o");
    project.run("nm", &["empty.o"]).ok();
}

#[test]
fn dlto_inlines_across_objects() {
    let project = sources("cu");
    archive_and_link(&project, "cu", "-rdc=true -gencode arch=compute_80,code=lto_80", "-dlto");
    let code = machine_code::of(project.path("app"));
    assert!(code.keys().all(|(arch, name)| arch == "sm_80" && !name.contains("scale")), "{:?}", code.keys());
}

#[test]
fn clang_objects_keep_their_ptx_through_an_archive() {
    let project = sources("cu");
    archive_and_link(&project, "cu", "--offload-arch=sm_80 -fgpu-rdc", "-lcudart");
    recorder::run(&project, "./app").ran(&["first_kernel"]);
    assert_eq!(machine_code::ptx_targets(project.path("app")), ["sm_80"]);
    call(&project, "-dlink first.o scale.o").exits(2).says(&["first.o", "-r"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn hip_objects_of_one_name_from_two_directories_do_not_clash() {
    let project = sources("hip");
    for name in ["first", "second"] {
        project.write(format!("{name}/k.hip"), format!("#include \"../gpu.h\"\nKERNEL({name}, x)\n"));
        let mut command = project.command(crate::support::OFFCC);
        command.current_dir(project.path(name)).args(["-c", "k.hip", "-fgpu-rdc", "--offload-arch=gfx90a"]);
        crate::support::Run::of(&mut command).ok();
    }
    quietly(&project, "--hip-link main.c first/k.o second/k.o");
    assert_eq!(recorder::run(&project, "./a.out").kernels.len(), 2);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn openmp_objects_run_from_archives_shared_libraries_and_merged_objects() {
    let project = sources("cpp");
    let prints_seven = |program: &str| assert_eq!(project.run(program, &[]).ok().stdout, "7\n");
    archive_and_link(&project, "cpp", &format!("{HOST_DEVICE} -fPIC"), "-fopenmp ./libkernels.a");
    prints_seven("./app");

    project.write("extra.c", "int extra(void) { return 1; }\n");
    quietly(&project, "-fPIC -c extra.c");
    project.run("ar", &["r", "libkernels.a", "extra.o"]).ok();
    quietly(&project, "-shared -Wl,--whole-archive libkernels.a -Wl,--no-whole-archive -o libwhole.so");
    project.run("nm", &["-D", "libwhole.so"]).ok().says(&["T extra"]);
    project.run("gcc", &["main.c", "./libwhole.so", "-o", "shared"]).ok();
    prints_seven("./shared");

    project.write("sub/.keep", "").run("ar", &["rcT", "sub/libthin.a", "first.o", "scale.o"]).ok();
    quietly(&project, "main.c sub/libthin.a -Lsub -lthin -o thin");
    prints_seven("./thin");

    quietly(&project, "-r first.o scale.o -o merged.o");
    quietly(&project, "main.c merged.o -o merged");
    prints_seven("./merged");
}

#[test]
fn a_whole_object_brings_its_runtime_and_libraries_keep_their_order() {
    let project = sources("cu");
    quietly(&project, "-c alone.cu");
    project.write("main.c", "int first(int), pick(void);\nint main(void) { return first(2) + pick(); }\n");
    for (name, value) in [("one", 1), ("two", 2)] {
        project.write(format!("{name}.c"), format!("int pick(void) {{ return {value}; }}\n"));
        quietly(&project, &format!("-c {name}.c"));
        project.run("ar", &["rc", &format!("lib{name}.a"), &format!("{name}.o")]).ok();
    }
    for (libraries, status) in [("-lone libtwo.a", 1), ("libtwo.a -lone", 2)] {
        quietly(&project, &format!("main.c alone.o -L. {libraries}"));
        project.run("./a.out", &[]).exits(status);
    }
    call(&project, "-### main.c alone.o -lcurand").ok().says(&[&text(cuda_root().join("lib/libcurand.so"))]);
}

#[test]
fn a_missing_device_function_names_the_option_that_fixes_it() {
    let project = sources("cu");
    call(&project, "-c first.cu").exits(1).says(&["scale(int)", "-rdc=true"]);
    assert!(!project.exists("first.o") && !project.exists("first.o.temps"));
}
