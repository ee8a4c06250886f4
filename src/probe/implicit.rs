//! What tools use by themselves and no depfile lists: the programs and libraries behind a compiler, its configuration, the
//! directories that it searches unasked, and the files that the user's options name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Machine;
use super::facts::{ArtifactFacts, Compiler, Facts, Query};
use crate::disk;
use crate::graph::{File, Link};
use crate::options::{Analysis, Tool, split};
use crate::text::{Text, after, fingerprint, unique};

const GCC_PROGRAMS: &[&str] = &["cc1", "cc1plus", "as"];
const LLVM_TOOLS: &[&str] = &["clang", "amdclang", "llvm-", "lld", "llc", "opt"];
const LLVM_LIBRARIES: &[&str] = &["libLLVM", "libclang-cpp"];
pub const DEPENDENCY_FILE: &str = "--dependency-file";

/// A tool, as some jobs call it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ToolUse {
    pub program: File,
    /// The options that choose where it looks, or have it ask the machine.
    pub flags: Vec<String>,
    pub links: bool,
}

#[derive(Default)]
pub struct ToolFacts {
    pub files: Vec<File>,
    pub directories: Arc<[Text]>,
    pub has_dependency_file: bool,
    /// Stands for what `-march=native` means on this machine.
    pub processor: Option<Text>,
}

/// The files that an artifact's options name.
#[derive(Clone, Debug, Default)]
pub struct NamedFiles {
    pub of_compiles: Vec<File>,
    /// A linker's depfile leaves out some, such as its plugins and the driver's specs.
    pub of_links: Vec<File>,
    /// An option that searches for further ones.
    pub unlisted: Option<Text>,
}

pub fn named_files(machine: &Machine, artifact: &ArtifactFacts) -> NamedFiles {
    let flags =
        artifact.links.iter().filter_map(|link| if let Link::Flag(flag) = link { Some(flag) } else { None });
    let (of_links, _) = named(machine, vec![Analysis::of(Tool::Gnu, &Vec::from_iter(flags))]);
    let (of_compiles, unlisted) = named(machine, artifact.all_options().collect());
    NamedFiles { of_compiles, of_links, unlisted }
}

pub fn named(machine: &Machine, mut pending: Vec<Analysis>) -> (Vec<File>, Option<Text>) {
    let (mut files, mut unlisted) = (Vec::new(), None);
    let is_file = |path: &str| machine.is_file(&machine.root.join(path));
    while let Some(options) = pending.pop() {
        let searching = options.searching.iter().find(|(_, value)| !is_file(value));
        unlisted = unlisted.or(searching.map(|(option, _)| option.as_str().into()));
        for (tool, path) in
            options.option_files.iter().filter(|(_, path)| !files.contains(&File::given(path)))
        {
            let text = machine.read(&machine.root.join(path));
            pending.extend(text.map(|text| Analysis::of(*tool, &split::response_file(&text))));
        }
        files.extend(options.possible_inputs().filter(|path| is_file(path)).map(File::given));
    }
    (unique(files), unlisted)
}

/// `None` for a tool that is no driver of gcc or clang.
fn is_clang(facts: &Facts, path: &Path) -> Option<bool> {
    let mut hosts = facts.artifacts.iter().flat_map(|artifact| {
        let of_nvcc = artifact.toolchains.iter().filter_map(|toolchain| match &toolchain.compiler {
            Compiler::Nvcc { host, .. } => Some(host),
            Compiler::Clang(_) => None,
        });
        [&artifact.host.c, &artifact.host.cxx].into_iter().chain(of_nvcc)
    });
    let known = hosts.find(|host| !host.is_cl && host.path == path).map(|host| host.is_clang);
    known.or((disk::file_name(path).contains("clang++") || is_named_clang(path)).then_some(true))
}

pub fn examine(machine: &Machine, facts: &Facts, tool: &ToolUse) -> ToolFacts {
    examine_as(machine, is_clang(facts, Path::new(tool.program.text())), tool)
}

/// The same where [`is_clang`] is known.
pub fn examine_as(
    machine: &Machine,
    is_clang: Option<bool>,
    ToolUse { program, flags, links }: &ToolUse,
) -> ToolFacts {
    let path = Path::new(program.text());
    let driver = Driver { machine, path, flags };
    let mut files = match is_clang {
        None => of_llvm(machine, path),
        Some(true) => of_clang(machine, path),
        Some(false) => GCC_PROGRAMS.iter().filter_map(|name| driver.program(name)).collect(),
    };
    let mut tool = ToolFacts::default();
    if is_clang.is_some() && *links {
        let chosen = flags.iter().rev().find_map(|flag| flag.strip_prefix("-fuse-ld="));
        let linker = driver.program(&chosen.map_or("ld".to_owned(), |name| format!("ld.{name}")));
        let help = machine.ask(&driver.query(&["-Wl,--help"]).depending_on(linker.clone()));
        tool.has_dependency_file = help.text.contains(DEPENDENCY_FILE);
        // ld searches that one after those of its driver.
        let directories = driver.search_path("libraries").into_iter().chain(["/usr/local/lib".into()]);
        tool.directories = directories.map(|directory| directory.to_string_lossy().into()).collect();
        files.extend(linker.iter().flat_map(|linker| of_llvm(machine, linker)).chain(linker.clone()));
    } else if is_clang.is_some() {
        tool.directories = driver.include_path().into();
        // An output directory on a shared file system can move to another processor.
        let macros = || machine.run(&driver.query(&["-E", "-dM", "-xc", disk::NULL])).text;
        tool.processor =
            flags.iter().any(|flag| flag.ends_with("=native")).then(|| fingerprint(&macros()).into());
    }
    ToolFacts { files: files.iter().map(File::given).collect(), ..tool }
}

/// gcc or clang, with the options that choose where it looks.
struct Driver<'a> {
    machine: &'a Machine,
    path: &'a Path,
    flags: &'a [String],
}

impl Driver<'_> {
    fn query(&self, args: &[&str]) -> Query {
        Query::new(self.path, self.flags.iter().map(String::as_str).chain(args.iter().copied()))
    }

    /// One of its lists, `programs` or `libraries`.
    fn search_path(&self, list: &str) -> Vec<PathBuf> {
        let reply = self.machine.ask(&self.query(&["-print-search-dirs"]));
        let line = after(&reply.text, &format!("{list}: =")).and_then(|rest| rest.lines().next());
        line.into_iter()
            .flat_map(std::env::split_paths)
            .map(|directory| self.machine.root.join(directory))
            .collect()
    }

    fn program(&self, name: &str) -> Option<PathBuf> {
        let mut directories = self.search_path("programs");
        directories.retain(|directory| self.machine.is_dir(directory));
        self.machine.find_program(&directories, name).or_else(|| self.machine.which_tool(name))
    }

    /// C++'s list holds C's, but a gcc can lack C++. The directories that do not exist yet count too.
    fn include_path(&self) -> Vec<Text> {
        let mut replies = ["-xc++", "-xc"]
            .into_iter()
            .map(|language| self.machine.ask(&self.query(&["-E", "-v", language, disk::NULL])));
        let text = replies.find(|reply| reply.success).map(|reply| reply.text).unwrap_or_default();
        let listed = after(&text, "search starts here:")
            .into_iter()
            .flat_map(|list| list.lines().take_while(|line| !line.starts_with("End of")));
        let absent = text
            .lines()
            .filter_map(|line| line.strip_prefix("ignoring nonexistent directory \"")?.strip_suffix('"'));
        listed.filter_map(|line| line.strip_prefix(' ')).chain(absent).map(Text::from).collect()
    }
}

/// `clang` or `clang-22`, but not `clang-offload-bundler`.
fn is_named_clang(tool: &Path) -> bool {
    disk::program_name(tool).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').ends_with("clang")
}

/// `tool` may be a wrapper, so clang is asked where it is. Its directory changes when a configuration file comes.
fn of_clang(machine: &Machine, tool: &Path) -> Vec<PathBuf> {
    let own = crate::disk::real(tool).ok();
    let dirs = [Some(tool), own.as_deref()].into_iter().flatten().filter_map(Path::parent);
    let reply = machine.ask(&Query::new(tool, ["--version"]).depending_on(dirs.map(Path::to_owned)));
    let named = |label: &'static str| {
        reply.text.lines().filter_map(move |line| line.strip_prefix(label)).map(PathBuf::from)
    };
    let installed: Vec<PathBuf> = named("InstalledDir: ").collect();
    let real = machine.find_program(&installed, "clang").and_then(|path| crate::disk::real(&path).ok());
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
