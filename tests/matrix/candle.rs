//! Real kernels, from the crates `candle-kernels` and `candle-flash-attn`.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Project, cuda_tool, installed, machine_code, repository, starts, text};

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
    project.env("OFFCC_CACHE_DIR", "").env("OFFCC_CACHE_SIZE", "").env("CUDA_COMPUTE_CAP", "86");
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
    // Each of the 16 sources that are not PTX modules, for the variable's architecture alone.
    assert_eq!(machine_code::archs(library), ["sm_86"; 16]);
    project
        .cargo(&["build", "-v", "--manifest-path=port/Cargo.toml", "--target-dir=port/target"])
        .ok()
        .never_says("Compiling");
}

/// Only the kernels are built: the crate's Rust code needs all of candle.
#[test]
fn flash_attention_is_ported_with_cutlass_pinned_and_two_kernels_build_once() {
    const BUILT: [&str; 2] = ["flash_fwd_hdim32_fp16_causal_sm80.cu", "flash_fwd_hdim32_bf16_causal_sm80.cu"];
    let (mut project, kernels) = (Project::new(), installed("matrix/candle-flash-attn/kernels"));
    let headers = installed("matrix/cutlass/cutlass_library/source/include");
    project.write("../cutlass/README.md", "").run("cp", &["-r", &text(headers), "../cutlass"]).ok();
    let rev = project.commit("../cutlass");
    let script = fs::read_to_string(repository().join("examples/candle-flash-attn-port/build.rs")).unwrap();
    assert!(script.lines().count() <= 20);
    let pinned = script.split('"').find(|text| text.len() == 40).unwrap();
    assert!(project.read(kernels.with_file_name("build.rs")).contains(pinned));
    let url = script.split('"').find(|text| text.starts_with("https:")).unwrap();
    project.write("build.rs", script.replace(pinned, &rev).replace(url, "../cutlass"));
    project.run("cp", &["-r", &text(&kernels), "."]).ok();
    let offcc = format!("offcc = {{ path = {:?}, default-features = false }}", repository());
    let package = "[package]\nname = 'flash-port'\nversion = '0.11.1'\nedition = '2024'";
    project.write("Cargo.toml", format!("{package}\n[build-dependencies]\n{offcc}")).share_lock_file();
    let launcher = |name, element| {
        let symbol =
            format!("_Z12run_mha_fwd_IN7cutlass{element}ELi32ELb1EEvR16Flash_fwd_paramsP11CUstream_st");
        format!("unsafe extern \"C\" {{ #[link_name = {symbol:?}] fn {name}(); }}\n")
    };
    let main = "fn main() { std::hint::black_box([half as *const (), brain as *const ()]); }";
    project.write("src/main.rs", launcher("half", "6half_t") + &launcher("brain", "10bfloat16_t") + main);

    let names = fs::read_dir(&kernels).unwrap().map(|entry| text(entry.unwrap().file_name()));
    let others = Vec::from_iter(names.filter(|name| name.ends_with(".cu") && !BUILT.contains(&&**name)));
    assert_eq!(others.len(), 51);
    let cache = project.path("../cache");
    project.env("OFFCC_EXCLUDE", others.join(" ")).env("CUDA_COMPUTE_CAP", "80").env("XDG_CACHE_HOME", cache);
    project.env("OFFCC_CACHE_DIR", "").env("OFFCC_CACHE_SIZE", "").env("CARGO_TARGET_DIR", "target");
    project.run(env!("CARGO"), &["run"]).ok().never_says("warning");
    assert_eq!(machine_code::archs(project.path("target/debug/flash-port")), ["sm_80"; 2]);

    project.write("Cargo.toml", project.read("Cargo.toml").replace("0.11.1", "0.12.0"));
    let header = "kernels/flash_fwd_kernel.h";
    for (comment, subcommand) in [("", "clippy"), ("// A comment.\n", "build")] {
        project.write(header, project.read(header) + comment);
        let stages = starts::compiles(&project, env!("CARGO"), &[subcommand, "--offline"]);
        assert_eq!(starts::of_device(&stages), [""; 0], "{subcommand}");
    }
    // Beside the objects and their library.
    for out in glob::glob(&text(project.path("target/debug/build/flash-port-*/out"))).unwrap() {
        let sizes = project.run("du", &["-ab", "--exclude=*.[ao]", &text(out.unwrap())]).ok().stdout;
        let total = sizes.lines().last().and_then(|line| line.split('\t').next()?.parse::<u64>().ok());
        assert!(total.unwrap() < 2 * 2_000_000, "{sizes}");
    }
}
