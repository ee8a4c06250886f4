//! The files that tools find by themselves and that no depfile lists: the programs and libraries behind a compiler,
//! its configuration, and what a linker's flags lead to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Machine;
use super::facts::{Compiler, Facts, Query};
use crate::disk;
use crate::graph::{Action, Arg, File, Graph, Job, Kind};
use crate::linker::{self, Search};
use crate::text::{after, unique};

const GCC_PROGRAMS: &[&str] = &["cc1", "cc1plus", "as", "ld"];
const LLVM_TOOLS: &[&str] = &["clang", "amdclang", "llvm-", "lld", "llc", "opt"];
const LLVM_LIBRARIES: &[&str] = &["libLLVM", "libclang-cpp"];

/// The linker's options whose value is a file that it reads.
const SCRIPT_OPTIONS: &[&str] = &[
    "--version-script",
    "--dynamic-list",
    "--export-dynamic-symbol-list",
    "--script",
    "-T",
    "-def:",
    "/DEF:",
    "@",
];

/// Makes them inputs of the jobs that use them.
pub fn add(machine: &Machine, facts: &Facts, graph: &mut Graph) {
    // A compiler-style call does all its work every time.
    if facts.artifacts.iter().any(|artifact| artifact.call.is_some()) {
        return;
    }
    let hosts = facts.artifacts.iter().flat_map(|artifact| {
        let of_nvcc = artifact.toolchains.iter().filter_map(|toolchain| match &toolchain.compiler {
            Compiler::Nvcc { host, .. } => Some(host),
            Compiler::Clang(_) => None,
        });
        [&artifact.host.c, &artifact.host.cxx].into_iter().chain(of_nvcc)
    });
    let is_clang: HashMap<&Path, bool> =
        hosts.filter(|host| !host.is_cl).map(|host| (&*host.path, host.is_clang)).collect();
    let mut known: HashMap<File, Vec<File>> = HashMap::new();
    for job in &mut graph.jobs {
        let Action::Tool(tool) = &job.action else { continue };
        let (path, host) = (Path::new(tool.text()), is_clang.get(Path::new(tool.text())));
        let parts = known.entry(tool.clone()).or_insert_with(|| {
            let paths = match host {
                Some(false) => of_gcc(machine, path),
                _ if host.is_some() || disk::file_name(path).contains("clang++") || is_named_clang(path) => {
                    of_clang(machine, path)
                }
                _ => of_llvm(machine, path),
            };
            paths.iter().map(File::given).collect()
        });
        let linked =
            if job.kind == Kind::Link { of_link(machine, job, host.map(|_| path)) } else { Vec::new() };
        job.inputs.reserve_exact(parts.len() + linked.len());
        job.inputs.extend(parts.iter().cloned().chain(linked));
    }
}

/// `clang` or `clang-22`, but not `clang-offload-bundler`.
fn is_named_clang(tool: &Path) -> bool {
    disk::file_name(tool).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').ends_with("clang")
}

/// One of the lists that gcc and clang search, `programs` or `libraries`.
fn search_path(machine: &Machine, compiler: &Path, list: &str) -> Vec<PathBuf> {
    let reply = machine.ask(&Query::new(compiler, ["-print-search-dirs"]));
    let line = after(&reply.text, &format!("{list}: =")).and_then(|rest| rest.lines().next());
    line.into_iter().flat_map(std::env::split_paths).filter(|folder| machine.is_dir(folder)).collect()
}

fn of_gcc(machine: &Machine, gcc: &Path) -> Vec<PathBuf> {
    let folders = search_path(machine, gcc, "programs");
    let find = |name: &&str| machine.find_program(&folders, name).or_else(|| machine.which(name));
    GCC_PROGRAMS.iter().filter_map(find).collect()
}

/// `tool` may be a wrapper, so clang is asked where it is. Its folder changes when a configuration file comes.
fn of_clang(machine: &Machine, tool: &Path) -> Vec<PathBuf> {
    let own = tool.canonicalize().ok();
    let folders = [Some(tool), own.as_deref()].into_iter().flatten().filter_map(Path::parent);
    let reply = machine.ask(&Query::new(tool, ["--version"]).depending_on(folders.map(Path::to_owned)));
    let named = |label: &'static str| {
        reply.text.lines().filter_map(move |line| line.strip_prefix(label)).map(PathBuf::from)
    };
    let installed: Vec<PathBuf> = named("InstalledDir: ").collect();
    let real = machine.find_program(&installed, "clang").and_then(|path| path.canonicalize().ok());
    let behind = real.filter(|real| Some(real) != own.as_ref());
    let libraries = of_llvm(machine, behind.as_deref().unwrap_or(tool));
    named("Configuration file: ").chain(behind).chain(libraries).collect()
}

fn of_llvm(machine: &Machine, tool: &Path) -> Vec<PathBuf> {
    let is_llvm = |real: &PathBuf| LLVM_TOOLS.iter().any(|name| disk::file_name(real).starts_with(name));
    let Some(real) = tool.canonicalize().ok().filter(is_llvm) else { return Vec::new() };
    let query = |ldd: PathBuf| Query::new(&ldd, [real.to_string_lossy()]).depending_on([real.clone()]);
    let reply = machine.which("ldd").map(|ldd| machine.ask(&query(ldd)));
    let lines = reply.iter().flat_map(|reply| reply.text.lines());
    let own = lines.filter(|line| LLVM_LIBRARIES.iter().any(|name| line.trim_start().starts_with(name)));
    own.filter_map(|line| Path::new(after(line, " => ")?.rsplit_once(" (")?.0).canonicalize().ok()).collect()
}

/// Scripts, objects and archives that are named in flags, and the libraries that `-l` finds.
fn of_link(machine: &Machine, job: &Job, driver: Option<&Path>) -> Vec<File> {
    let texts =
        job.args.iter().filter_map(|arg| if let Arg::Text(text) = arg { Some(&**text) } else { None });
    let words = linker::unwrapped(texts);
    let is_file = |path: &PathBuf| machine.is_file(&machine.root.join(path));
    let is_input = |(at, word): &(usize, &&str)| {
        let is_output = *at > 0 && words[at - 1].ends_with("-implib");
        !is_output
            && !word.starts_with('-')
            && [".a", ".o", ".lib", ".obj"].iter().any(|end| word.ends_with(end))
    };
    let named = words.iter().enumerate().filter(is_input).map(|(_, word)| *word);
    let named = named
        .chain(SCRIPT_OPTIONS.iter().flat_map(|option| linker::values(&words, option)))
        .map(PathBuf::from);
    let mut found: Vec<PathBuf> = named.filter(is_file).collect();

    let given = job.args.iter().filter_map(|arg| match arg {
        Arg::Path { prefix, file: File::Given(folder) } if &**prefix == "-L" => Some(&**folder),
        _ => None,
    });
    let mut search = Search::new(&words);
    search.folders.splice(0..0, given.map(PathBuf::from));
    search.folders.extend(driver.map(|driver| search_path(machine, driver, "libraries")).unwrap_or_default());
    search.folders.extend(machine.var_paths("LIBRARY_PATH").into_iter().chain(["/usr/local/lib".into()]));
    for (at, word) in words.iter().enumerate() {
        search.pass(word);
        let name = linker::value(&words[at..], "-l");
        found.extend(name.and_then(|name| search.library(name).into_iter().find(is_file)));
    }
    unique(found.iter().map(File::given).filter(|file| !job.inputs.contains(file)))
}
