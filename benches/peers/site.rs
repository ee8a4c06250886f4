//! The tools, and a temporary directory for one of them to build in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const OFFCC: &str = env!("CARGO_BIN_EXE_offcc");

pub struct Tools {
    pub cores: usize,
    pub nvcc: String,
    /// Where `scripts/install --matrix` puts things.
    matrix: PathBuf,
}

impl Tools {
    #[allow(clippy::disallowed_methods)]
    pub fn find() -> Self {
        let home = || std::env::home_dir().expect("a home directory").join(".local/share");
        let data = std::env::var_os("XDG_DATA_HOME").map_or_else(home, PathBuf::from);
        let report = Site::new().json(&["doctor", "--json"]);
        let cuda =
            report["toolchains"].as_array().unwrap().iter().find(|each| each["name"] == "cuda").unwrap();
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            nvcc: cuda["compiler"]["path"].as_str().expect("scripts/install installs nvcc").to_owned(),
            matrix: data.join("offcc/matrix"),
        }
    }

    pub fn ccache(&self) -> PathBuf {
        self.installed("ccache/bin/ccache")
    }

    pub fn installed(&self, name: &str) -> PathBuf {
        let path = self.matrix.join(name);
        assert!(path.exists(), "{} is missing; run scripts/install --matrix", path.display());
        path
    }
}

pub struct Site(tempfile::TempDir);

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
        self
    }

    pub fn remove(&self, dir: &str) -> &Self {
        if self.path(dir).exists() {
            fs::remove_dir_all(self.path(dir)).unwrap();
        }
        self
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path());
        for name in ["CARGO_MAKEFLAGS", "MAKEFLAGS", "RUSTC_WRAPPER", "CARGO_TARGET_DIR", "OFFCC_CACHE"] {
            command.env_remove(name);
        }
        command
    }

    /// With a cache of the site's own, so a new site is cold: offcc probes, and stores every result.
    pub fn offcc(&self, args: &[&str]) -> Command {
        let mut command = self.command(OFFCC);
        command.args(args).env("OFFCC_CACHE_DIR", self.path("cache"));
        command
    }

    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_slice(&self.offcc(args).output().unwrap().stdout).unwrap()
    }

    /// Rules that run `command`, with `$in`, `$out` and a depfile, for each source.
    pub fn write_ninja(&self, command: &str, sources: &[String], suffix: &str) -> &Self {
        let rules: String =
            sources.iter().map(|source| format!("build out/{source}{suffix}: each {source}\n")).collect();
        let rule = format!(
            "rule each\n  command = {command} $in -o $out -MD -MF $out.d\n  depfile = $out.d\n  deps = gcc\n"
        );
        self.write("build.ninja", format!("builddir = out\n{rule}{rules}"))
    }

    pub fn ninja(&self, tools: &Tools) -> Command {
        let mut command = self.command("ninja");
        command.arg(format!("-j{}", tools.cores));
        command
    }
}

pub fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let output = command.stdin(Stdio::null()).output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let seconds = start.elapsed().as_secs_f64();
    assert!(
        output.status.success(),
        "{command:?}\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    seconds
}

#[allow(clippy::zombie_processes)]
pub fn peak_mebibytes(command: &mut Command) -> f64 {
    let child = command.stdout(Stdio::null()).spawn().unwrap();
    // SAFETY: `rusage` is plain numbers, and the child is ours to wait for.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?}");
    usage.ru_maxrss as f64 / 1024.0
}
