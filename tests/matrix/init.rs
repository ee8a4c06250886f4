//! Every project that `offcc init` writes, and what it writes for shells and editors.

use crate::support::{OFFCC, Project, installed, machine_code, shared, text};

#[test]
fn every_model_builds_and_runs_as_a_manifest_and_as_a_crate() {
    for (model, arch, outcome) in [
        ("openmp", "host", "ok: the OpenMP device computed 1000 values"),
        ("cuda", "sm_80", "no NVIDIA GPU can be used here"),
        ("hip", "gfx90a", "no AMD GPU can be used here"),
    ] {
        let name = format!("init-{model}");
        let mut project = Project::named(&name);
        project.env("CUDA_VISIBLE_DEVICES", "-1").env("HIP_VISIBLE_DEVICES", "-1").env("OFFCC_ARCH", arch);
        project.offcc(&["init", "--model", model]).ok();
        project.offcc(&["run"]).ok().says(&[outcome]).never_says("warning");
        project.offcc(&["init", "--model", model, "--crate"]).ok();
        project.share_lock_file().cargo(&["run"]).ok().says(&[outcome]).never_says("warning");
        project.cargo(&["fmt", "--check"]).ok();
        for program in [project.path("build").join(&name), shared("cargo/debug").join(&name)] {
            if model != "openmp" {
                assert_eq!(machine_code::archs(&program), [arch]);
                // The loader asks for no GPU library, so that none can be missing.
                project
                    .run("readelf", &["-d", &text(program)])
                    .ok()
                    .never_says("libamdhip")
                    .never_says("libcuda");
            }
        }
    }
}

#[test]
fn taplo_follows_the_manifest_to_its_schema() {
    let (project, taplo) = (Project::new(), installed("matrix/taplo/bin/taplo"));
    project.offcc(&["init", "--model=hip"]).ok();
    project.run(&taplo, &["lint", "offcc.toml"]).ok();
    project.manifest(project.read("offcc.toml").replace("\"lazy\"", "\"idle\""));
    project.run(&taplo, &["lint", "offcc.toml"]).exits(1).says(&["idle"]);
}

#[test]
fn zsh_and_fish_read_their_completions() {
    let project = Project::new();
    let zsh = "autoload compinit; compinit -Du; eval \"$($0 completions zsh)\" && echo $_comps[offcc]";
    assert_eq!(project.run("zsh", &["-fc", zsh, OFFCC]).ok().stdout, "_offcc\n");
    let fish = "$argv[1] completions fish | source; complete -C 'offcc build --runtime l'";
    assert!(project.run("fish", &["--no-config", "-c", fish, OFFCC]).ok().stdout.starts_with("lazy"));
}
