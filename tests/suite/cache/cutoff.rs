//! The processes that each kind of edit starts under nvcc, counted by wrappers around the real tools.

use crate::fixtures::{library, linked_toolkit, wrap_tool};
use crate::support::{Project, tool};

const SOURCE: &str =
    "#include \"k.h\"\n__global__ void k(int* out) { *out = DEVICE; }\nint host() { return HOST; }\n";
const HEADER: &str = "#define DEVICE 1\n#define HOST 1\n";

fn counting(settings: &str) -> Project {
    let mut project = library(&format!("arch = 'sm_80'\n{settings}"));
    let (root, log) = (linked_toolkit(&project, "../cuda"), project.path("../log").display().to_string());
    for name in ["bin/ptxas", "bin/cudafe++", "nvvm/bin/cicc"] {
        wrap_tool(
            &project,
            "../cuda",
            name,
            &format!("echo \"${{0##*/}}\" >>'{log}'; exec \"$real\" \"$@\""),
        );
    }
    let note = format!(
        "case \"$*\" in *-E*k.cu*) echo cpp;; *.joined.s*) echo as;; *k.cu/*) echo c++;; esac >>'{log}'"
    );
    let host = project.script("../host/g++", &format!("{note}; exec '{}' \"$@\"", tool("g++").display()));
    project.env("CUDA_PATH", root).env("CXX", host).write("k.cu", SOURCE).write("k.h", HEADER).build(&[]);
    project
}

#[track_caller]
fn processes(project: &Project, args: &[&str]) -> String {
    project.write("../log", "").build(args);
    let log = project.read("../log");
    let mut names: Vec<&str> = log.lines().collect();
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn each_edit_runs_only_the_stages_that_it_reaches() {
    let project = counting("");
    let edited = |path: &str, text: String| processes(project.write(path, text), &[]);
    assert_eq!(processes(&project, &[]), "");
    assert_eq!(edited("k.h", format!("// A comment.\n{HEADER}")), "cpp cpp");
    assert_eq!(
        edited("k.cu", format!("/* Two\n   lines. */\n{}", SOURCE.replace('\n', "\n\n  "))),
        "cpp cpp"
    );
    assert_eq!(edited("k.h", HEADER.replace("HOST 1", "HOST 2")), "as c++ cicc cpp cpp cpp cudafe++");
    assert_eq!(edited("k.h", HEADER.replace('1', "2")), "as cicc cpp cpp cpp cudafe++ ptxas");
    // The first architecture is preprocessed again, for the new list.
    assert_eq!(processes(&project, &["--arch", "sm_80,sm_75"]), "as cicc cpp cpp cpp cpp ptxas");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_comment_that_moves_lines_counts_where_they_are_recorded() {
    let project = counting("debug = true");
    assert_eq!(processes(project.write("k.cu", format!("{SOURCE}// Moves nothing.")), &[]), "cpp cpp");
    assert_eq!(
        processes(project.write("k.cu", format!("\n{SOURCE}")), &[]),
        "as c++ cicc cpp cpp cudafe++ ptxas"
    );
}
