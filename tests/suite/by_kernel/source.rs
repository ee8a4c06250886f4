//! A source that is edited, and compiled to PTX both by nvcc alone and through offcc.

// The default tests and the matrix each use a part of this.
#![allow(dead_code)]

use crate::support::{Project, cuda_tool, text};

/// Enough code that offcc keeps its PTX.
pub const WEIGHT: &str = "__device__ float weight(float* p) {\n float x = 0;\n#pragma unroll\n \
                          for (int i = 0; i < 400; ++i) x = x * p[i] + i;\n return x;\n}\n";

pub struct Source {
    pub project: Project,
    flags: String,
}

impl Source {
    pub fn project(code: &str, env: &[(&str, &str)]) -> Project {
        let mut project = Project::with(&[("k.cu", &format!("{WEIGHT}{code}"))]);
        let [cache, log] = ["../cache", "../calls"].map(|path| project.path(path));
        project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "2G").env("OFFCC_LOG", log);
        env.iter().for_each(|(name, value)| _ = project.env(name, value));
        project
    }

    #[track_caller]
    pub fn new(code: &str, flags: &str) -> Self {
        let source = Self { project: Self::project(code, &[]), flags: flags.to_owned() };
        let nvcc = text(cuda_tool("nvcc"));
        source.project.offcc(&[&[&*nvcc], &Self::args(flags)[..]].concat()).ok();
        source
    }

    /// Without a seed, a module that has no external kernel is named after a process id.
    fn args(flags: &str) -> Vec<&str> {
        ["-arch=sm_80", "--frandom-seed=1", "-ptx", "k.cu"]
            .into_iter()
            .chain(flags.split_whitespace())
            .collect()
    }

    /// Expects nvcc's status, messages and PTX, and that offcc has `told` this of its kernels. Gives all that it told.
    #[track_caller]
    pub fn check(project: &Project, flags: &str, told: &str) -> String {
        let (nvcc, args) = (text(cuda_tool("nvcc")), Self::args(flags));
        let theirs = project.run(&nvcc, &[&args[..], &["-o", "theirs.ptx"]].concat());
        let ours = project.offcc(&[&[&*nvcc], &args[..]].concat());
        let last: serde_json::Value =
            serde_json::from_str(project.read("../calls").lines().last().unwrap()).unwrap();
        let notes = format!("{} {}", last["outcome"], last["kernels"]);
        assert_eq!((ours.code, &ours.stderr), (theirs.code, &theirs.stderr), "{notes}");
        if ours.code == Some(0) && project.bytes("k.ptx") != project.bytes("theirs.ptx") {
            panic!(
                "{notes}\n{}\n{}",
                project.read("k.cu"),
                project.run("diff", &["theirs.ptx", "k.ptx"]).stdout
            );
        }
        assert!(notes.contains(told), "expected {told:?} in {notes}");
        notes
    }

    #[track_caller]
    pub fn edit(&self, from: &str, to: &str, told: &str) -> String {
        let code = self.project.read("k.cu");
        assert!(code.contains(from), "{from}");
        Self::check(self.project.write("k.cu", code.replacen(from, to, 1)), &self.flags, told)
    }
}
