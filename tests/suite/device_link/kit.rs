//! A toolchain under test: how to ask offcc for it, and how to call its vendor's own driver.

// The default tests and the matrix each use a part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};

use crate::support::{Project, Run, cuda_root, recorder, text, tool};

/// `each!(check: nvcc hip)` makes the tests `check::nvcc` and `check::hip` of `fn check(&Kit)`.
/// In `each!(check: nvcc; slow: hip)`, `check::hip` is left to `scripts/test --matrix`.
macro_rules! each {
    ($check:ident $(: $($kit:ident)+)? $(; slow: $($slow:ident)+)?) => {
        mod $check {
            $($(#[test]
            fn $kit() {
                super::$check(&super::Kit::$kit());
            })+)?
            $($(#[test]
            #[ignore = "slow: scripts/test --matrix runs it"]
            fn $slow() {
                super::$check(&super::Kit::$slow());
            })+)?
        }
    };
}
pub(crate) use each;

/// A device function, and a kernel in another file that calls it: `first(2)` is 7.
pub const SCALE: (&str, &str) = ("scale.cu", "DEVICE(int scale(int x) { return 3 * x; })");
pub const FIRST: (&str, &str) = ("first.cu", "DEVICE(int scale(int);)\nKERNEL(first, scale(x) + 1)");
/// Another caller: `second(2)` is 8.
pub const SECOND: (&str, &str) = ("second.cu", "DEVICE(int scale(int);)\nKERNEL(second, scale(x) + 2)");

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Nvcc,
    ClangCuda,
    Hip,
    OpenMp,
}

pub struct Kit {
    pub family: Family,
    /// Projects are built for the first, unless a test asks for both.
    pub archs: [&'static str; 2],
    /// Lines for `[defaults]`.
    pub settings: String,
    pub env: Vec<(&'static str, PathBuf)>,
    pub driver: PathBuf,
    pub driver_flags: Vec<String>,
    /// The toolkit's libraries.
    pub lib_dir: PathBuf,
    /// Another system's `/usr`, which has the toolchain.
    pub usr: Option<PathBuf>,
}

impl Kit {
    pub fn nvcc() -> Self {
        Self { env: vec![], ..Self::nvcc_at(&cuda_root(), &cuda_root().join("lib")) }
    }

    pub fn nvcc_at(root: &Path, lib_dir: &Path) -> Self {
        Self {
            family: Family::Nvcc,
            archs: ["sm_80", "sm_90"],
            settings: String::new(),
            env: vec![("CUDA_PATH", root.to_owned())],
            driver: root.join("bin/nvcc"),
            driver_flags: vec!["-ccbin=g++".into(), format!("-L{}", lib_dir.display())],
            lib_dir: lib_dir.to_owned(),
            usr: None,
        }
    }

    pub fn clang() -> Self {
        let root = text(cuda_root());
        Self {
            family: Family::ClangCuda,
            settings: "compiler = \"clang-22\"\n".into(),
            driver: tool("clang++-22"),
            driver_flags: vec![format!("--cuda-path={root}"), "-Wno-unknown-cuda-version".into()],
            ..Self::nvcc()
        }
    }

    pub fn hip() -> Self {
        let libraries = format!("/usr/lib/{}-linux-gnu/amdgcn/bitcode", std::env::consts::ARCH);
        Self {
            family: Family::Hip,
            archs: ["gfx90a", "gfx1030"],
            settings: String::new(),
            env: vec![],
            driver: tool("clang++-19"),
            driver_flags: vec![
                "--rocm-path=/usr".into(),
                format!("--rocm-device-lib-path={libraries}"),
                "-xhip".into(),
            ],
            lib_dir: PathBuf::new(),
            usr: None,
        }
    }

    pub fn openmp() -> Self {
        Self {
            family: Family::OpenMp,
            archs: ["host", "host"],
            settings: "model = \"openmp\"\n".into(),
            driver_flags: vec!["-fopenmp".into()],
            ..Self::hip()
        }
    }

    /// OpenMP's sources end in `.cpp`, wherever a test writes `.cu`.
    pub fn spell(&self, words: &str) -> String {
        if self.family == Family::OpenMp { words.replace(".cu", ".cpp") } else { words.to_owned() }
    }

    /// A project of these sources, which see `gpu.h`, with a `main.cpp` that prints `f(2)` for each of `calls`.
    pub fn project(&self, manifest: &str, sources: &[(&str, &str)], calls: &[&str]) -> Project {
        let mut project = Project::with(&[("gpu.h", include_str!("gpu.h"))]);
        project.usr.clone_from(&self.usr);
        for (name, value) in &self.env {
            project.env(name, value);
        }
        for (path, code) in sources {
            let up = "../".repeat(path.matches('/').count());
            project.write(self.spell(path), format!("#include \"{up}gpu.h\"\n{code}\n"));
        }
        let lines = |line: &str| calls.iter().map(|call| line.replace('@', call)).collect::<String>();
        let (declared, body) = (lines("extern \"C\" int @(int);\n"), lines("printf(\"@=%d\\n\", @(2));\n"));
        project.write("main.cpp", format!("#include <stdio.h>\n{declared}int main() {{\n{body}}}\n"));
        self.manifest(&project, manifest);
        project
    }

    /// Writes the manifest, after defaults that choose this toolchain and the recording runtime.
    pub fn manifest(&self, project: &Project, manifest: &str) {
        let runtime = if self.family == Family::OpenMp { String::new() } else { recorder::settings() };
        let (arch, settings) = (self.archs[0], &self.settings);
        project.manifest(format!(
            "[defaults]\narch = [\"{arch}\"]\n{settings}{runtime}\n{}",
            self.spell(manifest)
        ));
    }

    /// Runs a program. Under OpenMP each call must give its value; otherwise its kernel must be launched.
    #[track_caller]
    pub fn check(&self, project: &Project, program: &str, results: &[(&str, i32)]) {
        if self.family == Family::OpenMp {
            let expected: String = results.iter().map(|(call, value)| format!("{call}={value}\n")).collect();
            assert_eq!(project.run(program, &[]).ok().stdout, expected);
        } else {
            let kernels: Vec<String> = results.iter().map(|(call, _)| format!("{call}_kernel")).collect();
            recorder::run(project, program).ran(&kernels.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    /// Calls the vendor's driver for `archs`, with further arguments split at spaces.
    #[track_caller]
    pub fn vendor(&self, project: &Project, archs: &[&str], args: &str) -> Run {
        let target = |arch: &&str| match self.family {
            Family::Nvcc if archs.len() == 1 => format!("-arch={arch}"),
            Family::Nvcc => format!("-gencode=arch={},code={arch}", arch.replace("sm", "compute")),
            _ if *arch == "host" => format!("-fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH),
            _ => format!("--offload-arch={arch}"),
        };
        let driver = if args.contains("-dlto") { self.nvcc_with_lto(project) } else { self.driver.clone() };
        let mut command = project.command(driver);
        command.args(&self.driver_flags).args(archs.iter().map(target)).arg("-O3");
        Run::of(command.args(self.spell(args).split_whitespace())).ok()
    }

    /// The wheels keep libnvvm where nvcc does not look, so it runs from a directory of links that has it there.
    fn nvcc_with_lto(&self, project: &Project) -> PathBuf {
        let (root, library) = (self.lib_dir.parent().unwrap(), self.lib_dir.join("libnvvm.so.4"));
        if !library.exists() {
            return self.driver.clone();
        }
        if !project.exists("toolkit") {
            project.run("cp", &["-rs", &text(root), "toolkit"]).ok();
            project.symlink("toolkit/nvvm/lib64/libnvvm.so", &library);
            project.symlink("toolkit/nvvm/lib64/libnvvm.so.4", &library);
        }
        project.path("toolkit/bin/nvcc")
    }

    /// The driver's flags for relocatable, position-independent code.
    pub fn rdc_flags(&self) -> &'static str {
        match self.family {
            Family::Nvcc => "-rdc=true -Xcompiler=-fPIC",
            Family::ClangCuda | Family::Hip => "-fgpu-rdc -fPIC",
            Family::OpenMp => "-fPIC",
        }
    }
}

/// A program of `main.cpp`, `first.cu` and `scale.cu`, with further settings.
pub fn two_files(kit: &Kit, settings: &str) -> Project {
    let manifest = format!("[bin.app]\nsources = [\"main.cpp\", \"first.cu\", \"scale.cu\"]\n{settings}");
    kit.project(&manifest, &[FIRST, SCALE], &["first"])
}
