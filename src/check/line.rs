//! Reads the arguments of a host link: its inputs, and the flags that change what a linker lets through.

use std::path::{Path, PathBuf};

use super::{Input, Output, Source, Taking};
use crate::linker::{Item, Kind, Walk, msvc_option};

/// Among the arguments, each of these and a name for messages comes before a file, and says where that is from.
pub const OWN: &str = "--offcc-own=";
pub const LINKED: &str = "--offcc-linked=";

/// Their symbols are nobody else's, so that it does no harm to leave them unread.
const SYSTEM_LIBRARIES: &str = "c m dl rt pthread util gcc gcc_s stdc++ c++ c++abi atomic gomp omp omptarget \
    cuda cudart cudart_static cudadevrt amdhip64";
/// How the flags begin that bind a shared library's symbols to its own definitions.
const BINDING: &str = "Bsymbolic version-script dynamic-list exclude-libs export-dynamic-symbol";
/// With these, a link can succeed in spite of bad code or a missing symbol.
const LENIENT: &str = "gc-sections unresolved-symbols warn-unresolved noinhibit-exec defsym wrap script T \
    just-symbols noreloc-overflow specs";
const OFFLOADING: &str = "offload-link offload-arch hip-link fopenmp-targets fgpu-rdc";

pub fn is_system_library(name: &str) -> bool {
    is_among(SYSTEM_LIBRARIES, name)
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub inputs: Vec<Input>,
    /// What the flags choose, if they do.
    pub output: Option<Output>,
    pub binds_locally: bool,
    pub is_lenient: bool,
    pub allows_text_relocations: bool,
    /// What `/NODEFAULTLIB` names, in lower case and without `.lib`. An empty name stands for all.
    pub ignored_libraries: Vec<String>,
    /// A flag such as `-m32` makes the link one for another target than offcc's.
    pub chooses_machine: bool,
    /// The compiler's driver does a device link of its own.
    pub links_devices: bool,
    /// Any archive can serve any input.
    pub is_unordered: bool,
}

impl Line {
    /// Files alone, in no order.
    #[cfg(feature = "cli")]
    pub fn of_files(paths: &[PathBuf]) -> Self {
        let input = |path: &PathBuf| Input {
            path: Some(path.clone()),
            name: path.display().to_string(),
            source: Source::Outside,
            position: 0,
            taking: Taking::Usual,
        };
        Self { inputs: paths.iter().map(input).collect(), is_unordered: true, ..Self::default() }
    }

    /// The arguments are those for GCC, clang or MSVC's linker, and their paths start at `cwd`.
    pub fn read(argv: &[String], cwd: &Path, is_msvc: bool) -> Self {
        let mut walk = Walk::of(argv);
        let for_msvc =
            walk.items.iter().filter(|_| is_msvc).filter_map(|item| msvc_option(item.text, "libpath:"));
        walk.dirs.extend(for_msvc.map(PathBuf::from));
        let line = Self { is_unordered: is_msvc, ..Self::default() };
        let mut reader = Reader { cwd, is_msvc, line, walk: &walk, mode: Mode::default() };
        let mut items = walk.items.iter();
        while let Some(item) = items.next() {
            reader.item(item, &mut items);
        }
        reader.line
    }
}

fn is_among(list: &str, arg: &str) -> bool {
    list.split(' ').any(|entry| entry == arg)
}

/// How the inputs that follow are taken.
#[derive(Clone, Copy, Default)]
struct Mode {
    is_whole: bool,
    is_lazy: bool,
    /// After `-b binary`, even an object is only data.
    is_raw: bool,
    /// The position of an open group.
    group: Option<usize>,
}

struct Reader<'a> {
    cwd: &'a Path,
    is_msvc: bool,
    line: Line,
    walk: &'a Walk<'a>,
    mode: Mode,
}

impl Reader<'_> {
    fn item(&mut self, item: &Item, rest: &mut std::slice::Iter<Item>) {
        let arg = item.text;
        self.mode.is_whole = item.mode.is_whole;
        for (marker, source) in [(OWN, Source::Own), (LINKED, Source::Linked)] {
            if let Some(name) = arg.strip_prefix(marker) {
                return self.add(rest.next().map(|file| file.text.into()), name, source);
            }
        }
        if self.is_msvc && self.msvc_arg(arg) {
            return;
        }
        match item.kind {
            Kind::Library(name) => self.library(name, item),
            Kind::File => {
                // A response file may hold anything.
                self.line.is_lenient |= arg.starts_with('@');
                self.file(arg);
            }
            Kind::Option("-z", keyword) => self.flag(keyword),
            Kind::Option(..) => self.flag(arg.trim_start_matches('-')),
            Kind::Directory(_) | Kind::Mode => {}
        }
    }

    fn flag(&mut self, name: &str) {
        let (next, line, mode) = (self.line.inputs.len(), &mut self.line, &mut self.mode);
        let begins = |list: &str| list.split(' ').any(|start| name.starts_with(start));
        line.binds_locally |= begins(BINDING);
        line.is_lenient |= begins(LENIENT);
        line.links_devices |= begins(OFFLOADING);
        line.chooses_machine |= begins("m32 mx32 m16 mabi=ilp32 melf maarch64 target") || name == "m";
        match name {
            "shared" => line.output = Some(Output::Shared),
            "r" | "relocatable" => line.output = Some(Output::Archive),
            _ if matches!(line.output, Some(Output::Shared | Output::Archive)) => {}
            "pie" | "static-pie" => line.output = Some(Output::Pie),
            "no-pie" | "nopie" | "static" => line.output = Some(Output::Fixed),
            _ => {}
        }
        match name {
            "b" | "bbinary" | "format" | "format=binary" => mode.is_raw = true,
            "notext" => line.allows_text_relocations = true,
            "start-lib" => (mode.is_lazy, mode.group) = (true, Some(next)),
            "start-group" | "(" => mode.group = Some(next),
            "end-lib" | "end-group" | ")" => (mode.is_lazy, mode.group) = (false, None),
            _ => {}
        }
    }

    /// Whether it is an option of MSVC's. An absolute path can look like one.
    fn msvc_arg(&mut self, arg: &str) -> bool {
        let ignored =
            msvc_option(arg, "nodefaultlib").map(|rest| rest.trim_start_matches(':').to_lowercase());
        self.line.ignored_libraries.extend(ignored.map(|name| name.trim_end_matches(".lib").to_owned()));
        if let Some(path) = msvc_option(arg, "wholearchive:") {
            self.mode.is_whole = true;
            self.file(path);
            return true;
        }
        arg.starts_with('/') && !self.cwd.join(arg).is_file() || msvc_option(arg, "libpath:").is_some()
    }

    fn file(&mut self, arg: &str) {
        let name = crate::disk::file_name(Path::new(arg));
        let stem = name.strip_prefix("lib").filter(|_| !self.is_msvc).unwrap_or(name).split('.').next();
        let is_object = name.ends_with(".o") || name.ends_with(".obj");
        // The runtimes suit every link, and NVIDIA's name the static C runtime on Windows without needing it.
        if !is_object && stem.is_some_and(|stem| stem.starts_with("cuda") && is_system_library(stem)) {
            return;
        }
        let searched = (self.is_msvc && !self.cwd.join(arg).is_file())
            .then(|| self.first(self.walk.paths(&[arg.to_owned()])));
        // MSVC's linker finds the system's libraries by itself.
        if let Some(path) = searched.unwrap_or(Some(arg.into())) {
            self.add(Some(path), arg, Source::Outside);
        }
    }

    fn first(&self, paths: Vec<PathBuf>) -> Option<PathBuf> {
        paths.into_iter().find(|path| self.cwd.join(path).is_file())
    }

    fn library(&mut self, name: &str, item: &Item) {
        if is_system_library(name) {
            return;
        }
        let path = self.first(self.walk.paths(&match self.is_msvc && !name.starts_with(':') {
            true => vec![format!("{name}.lib")],
            false => item.mode.file_names(name),
        }));
        let name = path.as_ref().map_or(format!("-l{name}"), |path| path.display().to_string());
        self.add(path, &name, Source::Searched);
    }

    fn add(&mut self, path: Option<PathBuf>, name: &str, source: Source) {
        let path = path.filter(|_| !self.mode.is_raw);
        let taking = match self.mode {
            Mode { is_whole: true, .. } => Taking::Whole,
            Mode { is_lazy: true, .. } => Taking::Lazy,
            _ => Taking::Usual,
        };
        let position = self.mode.group.unwrap_or(self.line.inputs.len());
        self.line.inputs.push(Input { path, name: name.to_owned(), source, position, taking });
    }
}
