//! Real kernels, from the `candle-kernels` crate.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Project, cuda_tool, installed, machine_code, repository, text};

const BUILD_SCRIPT: &str = r#"fn main() {
    offcc::Build::new()
        .files(["kernels/*.cu"])
        .exclude("mmvq_gguf.cu")
        .flag("--expt-relaxed-constexpr")
        .std("c++17")
        .arch("sm_80")
        .compile_device("kernels", offcc::Format::Ptx);
}"#;

const PROGRAM: &str = r#"mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

fn main() {
    assert_eq!(kernels::image("affine", "sm_86"), Some(kernels::AFFINE));
    for stem in std::env::args().skip(1) {
        std::fs::write(format!("{stem}.ours"), kernels::image(&stem, "sm_80").unwrap()).unwrap();
    }
}"#;

/// File-local names hold a hash of the source's path, as in `2c38aed8_12_quantized_cu`. offcc gives the
/// compiler a path that does not depend on the directory.
fn without_path_hash(ptx: &str, stem: &str) -> String {
    let file = format!("_{}_{stem}_cu", stem.len() + 3);
    ptx.find(&file).map_or_else(|| ptx.to_owned(), |at| ptx.replace(&ptx[at - 8..at + file.len()], &file))
}

#[test]
fn its_ptx_equals_nvccs_own() {
    let sources = installed("matrix/candle-kernels/src");
    let names = fs::read_dir(&sources).unwrap().map(|entry| text(entry.unwrap().file_name()));
    let stems: Vec<String> = names.filter_map(|name| Some(name.strip_suffix(".cu")?.to_owned())).collect();
    let stems: Vec<&str> = stems.iter().map(String::as_str).filter(|stem| *stem != "mmvq_gguf").collect();
    assert_eq!(stems.len(), 11, "{stems:?}");

    let manifest = format!(
        "[package]\nname = \"candle-ptx\"\nedition = \"2024\"\n\n\
         [build-dependencies]\noffcc = {{ path = {:?}, default-features = false }}\n",
        repository()
    );
    let project =
        Project::with(&[("Cargo.toml", &manifest), ("build.rs", BUILD_SCRIPT), ("src/main.rs", PROGRAM)]);
    project.write("Cargo.lock", fs::read(repository().join("Cargo.lock")).unwrap());
    project.run("cp", &["-r", &text(&sources), "kernels"]).ok();
    project.cargo(&[&["run", "--offline", "--"], &stems[..]].concat()).ok();

    for stem in stems {
        let (source, theirs) = (format!("kernels/{stem}.cu"), format!("{stem}.theirs"));
        let flags = ["-ptx", "--expt-relaxed-constexpr", "-std=c++17", "-O3", "-arch=sm_80"];
        project.run(cuda_tool("nvcc"), &[&flags[..], &[&source, "-o", &theirs]].concat()).ok();
        let [ours, theirs] =
            [format!("{stem}.ours"), theirs].map(|file| without_path_hash(&project.read(file), stem));
        assert!(ours.contains(".entry "), "{stem} has no kernel");
        assert_eq!(ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs), None, "in {stem}");
        assert_eq!(ours.len(), theirs.len(), "in {stem}");
    }
}

#[test]
fn the_whole_crate_is_ported_with_a_short_build_script() {
    let mut project = Project::new();
    project.env("OFFCC_CACHE_DIR", "").env("OFFCC_CACHE_SIZE", "");
    let run = project.run(repository().join("scripts/port-candle"), &["port"]).ok();
    run.says(&["linked 50 launchers, and 11 PTX modules"]);

    assert!(project.read("port/candle-kernels/build.rs").lines().count() <= 25);
    project
        .run("diff", &["-r", &text(installed("matrix/candle-kernels/src")), "port/candle-kernels/src"])
        .ok();
    let pattern = project.path("port/target/debug/build/candle-kernels-*/output");
    let told = glob::glob(&text(pattern)).unwrap().next().unwrap().unwrap();
    // The 26 of a default build, and one for the feature `cutile`.
    assert_eq!(
        project.read(&told).lines().filter(|line| line.ends_with(".cu")).collect::<BTreeSet<_>>().len(),
        27
    );
    let library = told.with_file_name("out/libmoe.a");
    // Each of the 16 sources that are not PTX modules, for each architecture.
    assert_eq!(machine_code::archs(library), [["sm_80"; 16], ["sm_90"; 16]].concat());
    project
        .cargo(&["build", "-v", "--manifest-path=port/Cargo.toml", "--target-dir=port/target"])
        .ok()
        .never_says("Compiling");
}
