//! One compiler call, made with and without offcc.

// The default tests and the matrix each use a part of this.
#![allow(dead_code)]

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::kit::{Family, Kit};
use crate::support::{OFFCC, Project, Run, cuda_root, machine_code, starts, text};

/// Gives the project a cache and a log of calls, both beside its directory.
pub fn cached(mut project: Project) -> Project {
    let [cache, log] = ["../cache", "../calls"].map(|path| project.path(path));
    project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "2G").env("OFFCC_LOG", log);
    project
}

/// With the wheels' nvcc on `PATH`, and their libraries where links find them.
pub fn with_nvcc(project: Project) -> Project {
    let mut project = cached(project);
    let data = project.path("../data");
    project
        .first_on_path(cuda_root().join("bin"))
        .env("LIBRARY_PATH", cuda_root().join("lib"))
        .env("XDG_DATA_HOME", data);
    project
}

pub fn outcomes(project: &Project) -> Vec<String> {
    let outcome = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["outcome"].as_str().unwrap().to_owned()
    };
    project.read("../calls").lines().map(outcome).collect()
}

pub fn prerequisites(project: &Project, depfile: &str) -> BTreeSet<PathBuf> {
    let rule = project.read(depfile).replace("\\\n", " ");
    let names = rule.lines().next().unwrap().split_once(':').unwrap().1.split_whitespace();
    project
        .run("realpath", &Vec::from_iter(["-e"].into_iter().chain(names)))
        .ok()
        .stdout
        .lines()
        .map(PathBuf::from)
        .collect()
}

pub struct Call<'a> {
    kit: &'a Kit,
    pub project: Project,
    words: Vec<String>,
}

impl<'a> Call<'a> {
    /// Compiles `k.cu`, which sees `gpu.h`, for the kit's first architecture.
    pub fn new(kit: &'a Kit, source: &str, flags: &str) -> Self {
        let project = cached(kit.project("", &[("k.cu", source)], &["first"]));
        let mut call = Self { kit, project, words: vec![text(&kit.driver)] };
        let is_overruled = |flag: &&String| flag.starts_with("-ccbin") && flags.contains("-ccbin");
        call.words.extend(kit.driver_flags.iter().filter(|flag| !is_overruled(flag)).cloned());
        call.add_arch(kit.archs[0]);
        call.words.extend(kit.spell(&format!("-O2 {flags} -c k.cu")).split_whitespace().map(String::from));
        call
    }

    pub fn add_arch(&mut self, arch: &str) {
        self.words.push(match self.kit.family {
            Family::Nvcc => format!("-gencode=arch={},code={arch}", arch.replace("sm", "compute")),
            Family::OpenMp => format!("-fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH),
            _ => format!("--offload-arch={arch}"),
        });
    }

    /// The compiler and its arguments.
    pub fn argv(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    pub fn source(&self) -> String {
        self.kit.spell("k.cu")
    }

    pub fn prepend(&self, text: &str) {
        self.project.write(self.source(), format!("{text}{}", self.project.read(self.source())));
    }

    #[track_caller]
    pub fn compiles(&self) -> Vec<String> {
        starts::compiles(&self.project, OFFCC, &self.argv())
    }

    /// The compiler's run leaves `k.o` and `k.d` as `theirs.o` and `theirs.d`.
    pub fn without_offcc(&self) -> Run {
        let run = self.project.run(self.argv()[0], &self.argv()[1..]);
        for suffix in ["o", "d"] {
            let _ = fs::rename(
                self.project.path(format!("k.{suffix}")),
                self.project.path(format!("theirs.{suffix}")),
            );
        }
        run
    }

    /// Has offcc make the call, and expects the compiler's status, messages and code. Gives its run.
    #[track_caller]
    pub fn assert_like_the_compiler(&self) -> Run {
        let (project, theirs) = (&self.project, self.without_offcc());
        let ours = project.offcc(&self.argv());
        assert_eq!((ours.code, &ours.stdout, &ours.stderr), (theirs.code, &theirs.stdout, &theirs.stderr));
        match self.kit.family {
            _ if ours.code != Some(0) => assert!(!project.exists("k.o")),
            Family::OpenMp => assert!(project.bytes("k.o") == project.bytes("theirs.o")),
            _ => {
                let [ours, theirs] = ["k.o", "theirs.o"].map(|object| machine_code::of(project.path(object)));
                machine_code::assert_same(&ours, &theirs);
                let [ours, theirs] = ["k.o", "theirs.o"].map(|object| {
                    let listing = project.run("objdump", &["-dr", object]).ok().stdout;
                    // HIP's names hold the id.
                    let lines = listing.lines().skip(2).filter(|line| !line.contains("__hip_"));
                    lines.map(String::from).collect::<Vec<_>>()
                });
                assert_eq!(ours, theirs);
            }
        }
        ours
    }
}

pub fn equals_the_compilers(kit: &Kit) {
    let warnings = if kit.family == Family::Nvcc { "-Xcompiler=-Wall" } else { "-Wall" };
    let source = "DEVICE(int twice(int x) { int idle; return 2 * x; })\nKERNEL(first, twice(x))\n\
                  bool below(int a, unsigned b) { return a < b; }";
    let call = Call::new(kit, source, &format!("{warnings} -MD -MT target -MF k.d"));
    let project = &call.project;
    call.assert_like_the_compiler().says(&["idle"]);
    let (object, rule) = (project.bytes("k.o"), project.read("k.d"));
    let [ours, theirs] = ["k.d", "theirs.d"].map(|depfile| prerequisites(project, depfile));
    // clang lists only the headers of its host pass.
    assert!(
        ours == theirs || kit.family != Family::Nvcc && ours.is_superset(&theirs),
        "{:?}",
        ours.symmetric_difference(&theirs)
    );
    assert!(rule.starts_with("target: k."), "{rule}");

    let theirs = call.without_offcc();
    let (again, stages) = starts::traced(project, OFFCC, &call.argv());
    assert_eq!((stages, again.stderr), (vec![], theirs.stderr));
    assert!((project.bytes("k.o"), project.read("k.d")) == (object, rule));
    assert_eq!(outcomes(project), ["miss", "hit"]);
}

/// As CMake calls it: from a build directory, with absolute paths, and with that directory among the includes.
pub fn compiles_only_what_is_new(kit: &Kit) {
    let mut call = Call::new(kit, "KERNEL(first, 3 * x)", "");
    let in_dir = |call: &Call, checkout: &str, dir: &str| {
        let (project, source) = (&call.project, call.source());
        project.write(format!("{dir}/.keep"), "");
        let argv = call
            .argv()
            .join("' '")
            .replace(&format!("'{source}"), &format!("'{}", text(project.path(checkout).join(&source))));
        let line = format!("cd {dir} && '{OFFCC}' '{argv}' -I$PWD -I'{}'", text(project.path(checkout)));
        starts::compiles(project, "sh", &["-c", &line])
    };
    assert!(!starts::of_device(&in_dir(&call, "", "one")).is_empty());
    assert_eq!(in_dir(&call, "", "two"), [""; 0]);
    call.prepend("// A comment.\n");
    // OpenMP names its kernels after their lines, and after the source's inode.
    if kit.family == Family::OpenMp {
        assert_eq!(starts::of_device(&in_dir(&call, "", "two")).len(), 1);
        call.project.write(call.source(), call.project.read(call.source()) + "// Another.\n");
        return assert_eq!(in_dir(&call, "", "two"), [""; 0]);
    }
    assert_eq!(in_dir(&call, "", "two"), [""; 0]);

    for file in [&*call.source(), "gpu.h"] {
        call.project.write(format!("other/{file}"), call.project.bytes(file));
    }
    let expected: &[&str] = match kit.family {
        Family::Nvcc => &["cudafe++"],
        // Both passes define a symbol that is named after the source's path.
        Family::Hip => &[&format!("clang {}", kit.archs[0]), "clang host"],
        _ => &[],
    };
    assert_eq!(in_dir(&call, "other", "three"), expected);

    call.add_arch(kit.archs[1]);
    let stages = in_dir(&call, "", "two");
    let (own, assembler) = (format!("clang {}", kit.archs[1]), "ptxas");
    let expected: &[&str] = match kit.family {
        Family::Nvcc => &["cicc", assembler],
        Family::Hip => &[&own],
        _ => &[&own, assembler],
    };
    assert_eq!(starts::of_device(&stages), expected);
    call.without_offcc().ok();
    let [ours, theirs] = ["two/k.o", "theirs.o"].map(|object| machine_code::of(call.project.path(object)));
    machine_code::assert_same(&ours, &theirs);
}
