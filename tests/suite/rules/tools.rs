//! The build tools that run exported rules.

use std::path::PathBuf;

use crate::support::{Project, Run, text, tool};

pub struct Tool {
    /// The directory of `cmake` and `ninja`.
    bin: PathBuf,
    /// CMake's generator, or `None` for offcc's own `build.ninja`.
    generator: Option<&'static str>,
    /// Where it builds.
    pub dir: String,
}

impl Tool {
    /// Ninja, CMake with Ninja, and CMake with make.
    pub fn all() -> [Self; 3] {
        Self::all_in(tool("cmake").parent().unwrap().to_owned())
    }

    pub fn all_in(bin: PathBuf) -> [Self; 3] {
        let kinds = [(None, "ninja"), (Some("Ninja"), "cmake ninja"), (Some("Unix Makefiles"), "cmake make")];
        // Outside the project, whose own name may be too awkward for CMake.
        kinds.map(|(generator, name)| Self { bin: bin.clone(), generator, dir: format!("../by {name}") })
    }

    /// The same CMake with the generator Ninja Multi-Config.
    pub fn multi_config(&self) -> Self {
        Self { bin: self.bin.clone(), generator: Some("Ninja Multi-Config"), dir: "../by many".to_owned() }
    }

    #[track_caller]
    pub fn build_configuration(&self, project: &Project, configuration: &str) -> Run {
        project.run(self.bin.join("cmake"), &["--build", &self.dir, "--config", configuration, "-j2"]).ok()
    }

    /// Exports the project with `flags`, and configures it.
    #[track_caller]
    pub fn export(&self, project: &Project, flags: &[&str]) {
        let (format, to) =
            if self.generator.is_some() { ("cmake", "../the rules @~,é") } else { ("ninja", &*self.dir) };
        let to = text(project.root().parent().unwrap().join(&to[3..]));
        project.offcc(&[&["export", format, "--out-dir", &to], flags].concat()).ok();
        if self.generator.is_some() {
            self.configure(project, &to, &[]).ok();
        }
    }

    pub fn configure(&self, project: &Project, source: &str, options: &[&str]) -> Run {
        let generator = self.generator.expect("only CMake configures");
        let program = if generator.starts_with("Ninja") { self.bin.join("ninja") } else { tool("make") };
        let program = format!("-DCMAKE_MAKE_PROGRAM={}", program.display());
        let args = ["-S", source, "-B", &self.dir, "-G", generator, "-Werror=dev", &program];
        project.run(self.bin.join("cmake"), &[&args, options].concat())
    }

    #[track_caller]
    pub fn build(&self, project: &Project) -> Run {
        match self.generator {
            Some(_) => project.run(self.bin.join("cmake"), &["--build", &self.dir, "-j2"]),
            None => project.run(self.bin.join("ninja"), &["-C", &self.dir, "-j2"]),
        }
        .ok()
    }

    /// Builds, and expects no job and no new export.
    #[track_caller]
    pub fn assert_idle(&self, project: &Project) {
        let run = self.build(project);
        match self.generator {
            Some("Unix Makefiles") => {
                // Older CMakes say when they read the depfiles.
                let is_idle = |line: &str| line.contains("Built target") || line.starts_with("Consolidate");
                assert!(run.stdout.lines().all(is_idle), "expected no job from {run}");
            }
            _ => drop(run.says(&["no work to do"]).never_says("wrote")),
        }
    }

    pub fn path(&self, project: &Project, name: &str) -> PathBuf {
        project.path(&self.dir).join(name)
    }

    /// What the program `name` prints.
    #[track_caller]
    pub fn output(&self, project: &Project, name: &str) -> String {
        project.run(self.path(project, name), &[]).ok().stdout
    }
}
