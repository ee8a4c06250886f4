//! A project in a temporary directory, the commands that run in it, and what they printed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{OFFCC, shared, text};

/// Beginnings of the variables through which a developer's shell could change a test.
const FOREIGN_PREFIXES: &str = "OFFCC_ CUDA NVCC ROCM HIP HCC_ TORCH_ PYTORCH_ CONDA_ OMP_ LIBOMPTARGET_ \
    CARGO_PKG_ CARGO_MANIFEST_ CARGO_BUILD_ CARGO_PROFILE_ SCCACHE_ CCACHE_ CARGO_NET_OFFLINE GIT_";
const FOREIGN_VARIABLES: &str = "VIRTUAL_ENV PYTHONPATH CC CXX AR CFLAGS CXXFLAGS CPATH LIBRARY_PATH \
    LD_LIBRARY_PATH MAKEFLAGS MFLAGS CARGO_MAKEFLAGS MAX_JOBS DOCS_RS RUSTFLAGS RUSTC_WRAPPER OUT_DIR";

pub struct Project {
    root: PathBuf,
    /// What its commands see as `/usr`, if not the system's.
    pub usr: Option<PathBuf>,
    env: BTreeMap<String, OsString>,
    temp: tempfile::TempDir,
    _dir: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        Self::named("project")
    }

    /// An empty project whose directory has this name. Its parent is private to the test too.
    pub fn named(name: &str) -> Self {
        let dir = tempfile::Builder::new().prefix("offcc-test-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        let temp = tempfile::Builder::new().prefix("offcc-tmp-").tempdir().unwrap();
        Self { root, usr: None, env: BTreeMap::new(), temp, _dir: dir }
    }

    /// A project of these files, each a path and its text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        for (path, contents) in files {
            project.write(path, contents);
        }
        project
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    fn prepared(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.prepared(path), contents).unwrap();
        self
    }

    pub fn manifest(&self, contents: impl AsRef<[u8]>) -> &Self {
        self.write("offcc.toml", contents)
    }

    /// Writes a shell script, and gives its full path.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        // A child writes it: a file that this process held open while another test forked could not be run.
        let path = self.prepared(path);
        let writer =
            ["-c", "rm -f \"$1\"; printf '#!/bin/sh\\n%s\\n' \"$2\" >\"$1\"", "sh", &text(&path), body];
        self.run("sh", &writer).ok();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn symlink(&self, path: impl AsRef<Path>, to: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(to, self.prepared(path)).unwrap();
        self
    }

    #[track_caller]
    pub fn bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(path);
        fs::read(&path).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", path.display()))
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&self.bytes(path)).into_owned()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).exists()
    }

    /// Sets a variable for every later command. offcc takes an empty one as unset.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    /// Puts a directory of the project first on `PATH`.
    pub fn first_on_path(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        let rest = self.env.get("PATH").map_or_else(|| super::var("PATH").unwrap(), text);
        self.env("PATH", format!("{}:{rest}", self.path(dir).display()))
    }

    /// A command in the project's directory with a clean environment. `./x` names a file of the project.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let program = program.as_ref();
        let is_bare = program.components().count() == 1;
        let program = if is_bare { program.to_owned() } else { self.path(program) };
        let mut command = Command::new(self.usr.as_ref().map_or(program.clone(), |_| super::tool("bwrap")));
        if let Some(usr) = &self.usr {
            command.args(["--dev-bind", "/", "/", "--ro-bind"]).arg(usr).arg("/usr").arg(program);
        }
        command.current_dir(&self.root).stdin(Stdio::null());
        for (name, _) in std::env::vars_os() {
            let word = name.to_string_lossy();
            if FOREIGN_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
                || FOREIGN_VARIABLES.split(' ').any(|variable| word == variable)
            {
                command.env_remove(&name);
            }
        }
        command.env("OFFCC_CACHE_DIR", shared("cache")).env("CARGO_TARGET_DIR", shared("cargo"));
        // Tests would otherwise wait for each other's slots.
        command.env("TMPDIR", self.temp.path());
        // Tests share what tools said of themselves, but no results.
        command.env("OFFCC_CACHE_SIZE", "0");
        // Without this, an OpenMP program with no usable image would quietly pass on the host.
        command.env("OMP_TARGET_OFFLOAD", "mandatory").env("CARGO_TERM_COLOR", "never").envs(&self.env);
        command
    }

    #[track_caller]
    pub fn run(&self, program: impl AsRef<Path>, args: &[&str]) -> Run {
        Run::of(self.command(program).args(args))
    }

    #[track_caller]
    pub fn offcc(&self, args: &[&str]) -> Run {
        self.run(OFFCC, args)
    }

    /// `offcc build ARGS`, which must succeed.
    #[track_caller]
    pub fn build(&self, args: &[&str]) -> Run {
        self.offcc(&[&["build"], args].concat()).ok()
    }

    /// `offcc plan --format json ARGS`, which must succeed.
    #[track_caller]
    pub fn plan(&self, args: &[&str]) -> Plan {
        let run = self.offcc(&[&["plan", "--format", "json"], args].concat()).ok();
        let json = run.json();
        Plan { jobs: json["jobs"].as_array().unwrap().iter().map(Job::read).collect(), json, run }
    }

    /// Commits all that `dir` holds to a git repository there, and gives the commit's hash.
    #[track_caller]
    pub fn commit(&self, dir: &str) -> String {
        let author =
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgSign=false"];
        let git = |args: &[&str]| self.run("git", &[&["-C", dir], &author[..], args].concat()).ok();
        git(&["init", "--quiet"]);
        git(&["add", "--all"]);
        git(&["commit", "--quiet", "--message=Add headers"]);
        git(&["rev-parse", "HEAD"]).stdout.trim().to_owned()
    }

    /// Gives a crate offcc's own versions of its dependencies, which are at hand without a network.
    pub fn share_lock_file(&self) -> &Self {
        self.write("Cargo.lock", fs::read(super::repository().join("Cargo.lock")).unwrap())
    }

    /// Cargo, building into `shared("cargo")`, so that offcc is compiled once. Crates need distinct names.
    #[track_caller]
    pub fn cargo(&self, args: &[&str]) -> Run {
        self.run(env!("CARGO"), &[&["--offline"], args].concat())
    }
}

/// A finished command. Its checks can be chained, and print all of it when they fail.
pub struct Run {
    pub command: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let output = command.output().unwrap_or_else(|cause| panic!("cannot run {line}: {cause}"));
        // Ninja and make cannot see an edit in the same tick of the file system's clock as their last output.
        std::thread::sleep(std::time::Duration::from_millis(11));
        let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            command: line,
            code: output.status.code(),
            stdout: lossy(&output.stdout),
            stderr: lossy(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit status {code} from {self}");
        self
    }

    /// Each of `parts` is on stdout or stderr.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.count(part) > 0, "expected {part:?} from {self}");
        }
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(self.count(part) == 0, "did not expect {part:?} from {self}");
        self
    }

    pub fn count(&self, part: &str) -> usize {
        self.stdout.matches(part).count() + self.stderr.matches(part).count()
    }

    /// The jobs that ran, each as `assemble sim: src/a.cu (sm_80)`.
    pub fn jobs(&self) -> Vec<&str> {
        let is_count = |count: &str| count.split('/').all(|number| number.trim().parse::<u32>().is_ok());
        let lines = self.stderr.lines().filter_map(|line| line.strip_prefix('[')?.split_once("] "));
        lines.filter(|(count, _)| is_count(count)).map(|(_, job)| job).collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("bad JSON ({cause}) from {self}"))
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "`{command}`\n--- status: {code:?}\n--- stdout:\n{stdout}\n--- stderr:\n{stderr}")
    }
}

pub struct Plan {
    pub jobs: Vec<Job>,
    pub json: Value,
    /// For the notices on stderr.
    pub run: Run,
}

impl Plan {
    pub fn of_kind(&self, kind: &str) -> Vec<&Job> {
        self.jobs.iter().filter(|job| job.kind == kind).collect()
    }

    /// The jobs that run a program whose file name holds `name`.
    pub fn using(&self, name: &str) -> Vec<&Job> {
        self.jobs.iter().filter(|job| job.program().contains(name)).collect()
    }

    /// Whether any argument of any job holds `part`.
    pub fn mentions(&self, part: &str) -> bool {
        self.jobs.iter().any(|job| job.mentions(part))
    }
}

#[derive(Debug)]
pub struct Job {
    pub kind: String,
    pub artifact: String,
    pub source: Option<String>,
    pub arch: Option<String>,
    pub lto: Option<String>,
    pub command: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub after: Vec<usize>,
}

impl Job {
    fn read(json: &Value) -> Self {
        let word = |key: &str| json[key].as_str().map(str::to_owned);
        let words = |key: &str| serde_json::from_value(json[key].clone()).unwrap();
        Self {
            kind: word("kind").unwrap(),
            artifact: word("artifact").unwrap(),
            source: word("source"),
            arch: word("arch"),
            lto: word("lto"),
            command: words("command"),
            inputs: words("inputs"),
            outputs: words("outputs"),
            after: serde_json::from_value(json["after"].clone()).unwrap(),
        }
    }

    /// The file name of the program, or `offcc:STEP`.
    pub fn program(&self) -> &str {
        self.command[0].rsplit('/').next().unwrap()
    }

    pub fn has(&self, argument: &str) -> bool {
        self.command.iter().any(|word| word == argument)
    }

    pub fn mentions(&self, part: &str) -> bool {
        self.command.iter().any(|word| word.contains(part))
    }
}
