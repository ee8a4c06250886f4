//! The table of settings. The manifest, the flags and the `OFFCC_*` variables all come from it.

use super::{Given, Origin};
use crate::text::{Named, named_enum};

/// How a setting's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// True or false, and perhaps further words. Its flag needs no value.
    Switch,
    Word,
    /// A bare name, or a path if it has a slash.
    Program,
    /// A list whose entries hold no commas or spaces, so either may separate them.
    Names,
    /// A list of free text. A variable holds it as a shell would.
    Words,
    /// A variable separates these as `PATH` does.
    Paths,
}

macro_rules! keys {
    ($($variant:ident = $name:literal, $shape:ident, $per_file:literal, $help:literal;)+) => {
        named_enum! { pub enum Key { $($variant = $name,)+ } }

        impl Key {
            pub fn shape(self) -> Shape {
                match self { $(Self::$variant => Shape::$shape,)+ }
            }

            /// Whether it may differ between the files of one artifact.
            pub fn is_per_file(self) -> bool {
                match self { $(Self::$variant => $per_file,)+ }
            }

            #[cfg(feature = "cli")]
            pub fn help(self) -> &'static str {
                match self { $(Self::$variant => $help,)+ }
            }
        }
    };
}

keys! {
    Sources = "sources", Paths, false, "Files, directories and globs; also prebuilt objects and archives";
    Exclude = "exclude", Words, false, "Globs to leave out; one with no slash matches at any depth";
    Model = "model", Word, true, "The programming model: cuda, hip or openmp [default: by extension]";
    Language = "language", Word, true, "The language, whatever the extension says: c, c++, cuda or hip";
    Arch = "arch", Names, true, "What to build for, such as sm_80,sm_90 or gfx90a; also compute_80, host, native, all, all-major";
    DefaultArch = "default-arch", Names, false, "What to build for when no setting, variable or GPU names an architecture";
    OnlyArch = "only-arch", Names, true, "Build a file only for the chosen architectures that fit these, such as sm_90a or >=sm_80";
    NeedsArch = "needs-arch", Names, true, "What the code requires: a minimum such as >=sm_80, or a list that replaces arch";
    Compiler = "compiler", Program, false, "The offload compiler: nvcc, clang or a path [default: nvcc for CUDA, else clang]";
    HostCompiler = "host-compiler", Program, false, "The C++ compiler for host code";
    Ptx = "ptx", Switch, false, "Carry PTX for the newest portable architecture [default: true]";
    Rdc = "rdc", Switch, false, "Let device code refer to other files";
    Lto = "lto", Switch, false, "Device link-time optimisation: true or thin; implies rdc";
    DeviceLink = "device-link", Word, false, "Link a static library's device code here, or later in a dependent; for PTX, later is at run time [default: here]";
    SaveTemps = "save-temps", Switch, false, "Keep every stage under temps/NAME in the output directory";
    OptLevel = "opt-level", Word, true, "Optimisation of host code: 0, 1, 2, 3, s or z [default: 3]";
    Debug = "debug", Switch, true, "Host debug information and device line tables";
    DeviceDebug = "device-debug", Switch, true, "Full device debug information, without optimisation";
    Std = "std", Word, true, "The language standard, such as c++20";
    Include = "include", Paths, true, "A directory to search for headers";
    SystemInclude = "system-include", Paths, true, "A directory of headers whose warnings are not shown";
    Define = "define", Words, true, "A macro: NAME or NAME=VALUE";
    PublicDefine = "public-define", Words, false, "A macro for this artifact and all that depend on it";
    PublicFlags = "public-flags", Words, false, "A flag for the offload compiler, here and in all that depend on this";
    PublicModel = "public-model", Word, false, "The model of this artifact, and of all that depend on it and set none";
    Libs = "libs", Names, false, "Libraries to link; the toolkit is searched too";
    LibDirs = "lib-dirs", Paths, false, "A directory to search for libraries";
    PkgConfig = "pkg-config", Names, false, "Packages whose compile and link flags are added";
    DefaultStream = "default-stream", Word, true, "What the default stream is: legacy or per-thread [default: legacy]";
    Flags = "flags", Words, true, "A flag for the offload compiler";
    HostFlags = "host-flags", Words, true, "A flag for every compile of host code";
    DeviceFlags = "device-flags", Words, true, "A flag for every compile of device code";
    LinkFlags = "link-flags", Words, false, "A flag for the host link";
    Target = "target", Word, false, "The triple to build for, such as aarch64-unknown-linux-gnu";
    Crt = "crt", Word, false, "MSVC's C runtime: static, dynamic, static-debug or dynamic-debug";
    Pic = "pic", Switch, false, "Position-independent host code [default: true]";
    Cxx11Abi = "cxx11-abi", Switch, false, "libstdc++'s C++11 ABI, or its old one [default: the compiler's]";
    Check = "check", Switch, false, "Check prebuilt inputs before each link [default: true]";
    Runtime = "runtime", Word, false, "The GPU runtime: static, shared, lazy or none";
    Pgo = "pgo", Word, false, "Profile-guided optimisation: generate, generate-host, use=PATH or off";
    SplitCompile = "split-compile", Word, true, "Threads within one job of nvcc's front end, ptxas or ThinLTO [default: 1]";
    Launcher = "launcher", Word, false, "A command prefix for compile jobs, such as sccache; off for none";
    RemoteJobs = "remote-jobs", Word, false, "How many jobs the launcher runs at once on other machines [default: 0]";
}

impl Key {
    /// The setting that a public one stands for, in its artifact and in that one's dependents.
    pub fn made_public(self) -> Option<Self> {
        match self {
            Self::PublicDefine => Some(Self::Define),
            Self::PublicFlags => Some(Self::Flags),
            Self::PublicModel => Some(Self::Model),
            _ => None,
        }
    }

    pub fn variable(self) -> String {
        format!("OFFCC_{}", self.name().to_uppercase().replace('-', "_"))
    }
}

/// A setting as somebody wrote it, not yet checked.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: Key,
    pub values: Vec<Given<String>>,
}

impl Assignment {
    pub fn new<T: Into<String>>(key: Key, values: impl IntoIterator<Item = T>, origin: &Origin) -> Self {
        Self { key, values: values.into_iter().map(|value| Given::new(value, origin)).collect() }
    }

    /// The values, with each entry of a list of names on its own.
    pub fn entries(&self) -> Vec<Given<String>> {
        if self.key.shape() != Shape::Names {
            return self.values.clone();
        }
        let split = |given: &Given<String>| -> Vec<Given<String>> {
            let text = given.value.replace(">= ", ">=");
            let names = text.split([',', ';', ' ', '\t', '\n']).filter(|name| !name.is_empty());
            names.map(|name| Given::new(name, &given.origin)).collect()
        };
        self.values.iter().flat_map(split).collect()
    }
}
