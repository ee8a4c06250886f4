//! Which members of a prebuilt archive a link holds, against the vendor's own link.

use super::kit::{Family, Kit};
use crate::support::{Project, Run};

const NAMES: [&str; 4] = ["used", "unused", "asked", "broken"];

/// The members whose constructors a program holds.
fn held(project: &Project, program: &str) -> Vec<&'static str> {
    let symbols = project.run("nm", &[program]).ok().stdout;
    NAMES.into_iter().filter(|name| symbols.contains(&format!("starts_{name}"))).collect()
}

#[test]
fn of_openmp() {
    are_those_that_the_vendor_takes(&Kit::openmp());
}

#[test]
#[ignore = "slow"]
fn of_hip_and_nvcc() {
    [Kit::hip(), Kit::nvcc()].iter().for_each(are_those_that_the_vendor_takes);
}

fn are_those_that_the_vendor_takes(kit: &Kit) {
    let manifest = "[bin.app]\nsources = [\"main.o\", \"libk.a\"]";
    let project = kit.project(manifest, &[], &["used"]);
    for name in NAMES {
        let body = if name == "broken" { "void gone(); gone();" } else { "" };
        let code =
            format!("__attribute__((constructor)) void starts_{name}() {{ {body} }}\nKERNEL({name}, x + 1)");
        project.write(kit.spell(&format!("{name}.cu")), format!("#include \"gpu.h\"\n{code}\n"));
    }
    let vendor = |args: &str| kit.vendor(&project, &kit.archs[..1], &format!("{} {args}", kit.rdc_flags()));
    let words =
        |program: &str, line: &str| Run::of(project.command(program).args(line.split_whitespace())).ok();
    vendor("-c used.cu unused.cu asked.cu broken.cu");
    words("g++", "-c main.cpp");
    words("ar", "rcs libsound.a unused.o used.o asked.o");
    // nvcc's link would fail on the broken one.
    let broken = if kit.family == Family::Nvcc { "" } else { "broken.o" };
    words("ar", &format!("rcs libk.a unused.o {broken} used.o asked.o"));

    let own = if kit.family == Family::Hip { "--hip-link -xnone" } else { "" };
    project.write("needs.c", "int asked(int);\nint used(int x) { return asked(x); }\n");
    words("gcc", "-shared -fPIC needs.c -o libneeds.so");
    words("gcc", "-shared -fPIC needs.c -Dasked=abs -o libsame.so");
    for inputs in ["-Xlinker --undefined=asked libk.a", "libneeds.so libk.a", "libk.a libsame.so"] {
        vendor(&format!("{own} main.o {inputs} -o theirs"));
        words(crate::support::OFFCC, &format!("main.o {inputs} -o ours"));
        assert_eq!(held(&project, "ours"), held(&project, "theirs"), "{inputs}");
    }
    words(crate::support::OFFCC, "main.o -L. -Wl,--whole-archive -lsound -Wl,--no-whole-archive -o whole");
    assert_eq!(held(&project, "whole"), NAMES[..3]);

    project.build(&[]);
    if kit.family == Family::Nvcc {
        return assert_eq!(held(&project, "build/app"), NAMES[..3]);
    }
    assert_eq!(held(&project, "build/app"), ["used"]);
    kit.check(&project, "build/app", &[("used", 3)]);
}
