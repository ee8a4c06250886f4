//! What the table says of an option.

/// A program that takes options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tool {
    /// offcc as a compiler, which takes the options of gcc, clang and nvcc.
    Any,
    /// gcc or clang, and the preprocessor and front end behind them.
    Gnu,
    Nvcc,
    /// cl or clang-cl.
    Cl,
    Linker,
    Assembler,
    Ptxas,
    /// nvcc's other programs: cudafe++, cicc, fatbinary and nvlink.
    Nvidia,
    /// LLVM's back end, through `-mllvm`.
    Llvm,
}

/// The compiler that a spelling points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Nvcc,
    Clang,
}

/// How an option takes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// It has none.
    Flag,
    /// `NAME` or `NAME=VALUE`
    Switch,
    /// `NAME VALUE`
    Separate,
    /// `NAME VALUE` or `NAME=VALUE`
    Value,
    /// `NAMEVALUE` or `NAME VALUE`, and `NAME=VALUE` for a long name
    Joined,
    /// As `Value`, or with digits joined to it
    Number,
    /// `NAMEVALUE`, where the value may be empty. It can stand for a family of options.
    Prefix,
    /// `NAMESUFFIX VALUE`
    PrefixAndSeparate,
}

/// The stages that an option reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// GCC and clang, and under nvcc its host compiler.
    All,
    /// As `All`, but nvcc takes it itself.
    NvccToo,
    Host,
    Link,
    Nvcc,
    Clang,
    Ptxas,
    /// The compiler that does the work, whichever that is.
    Unknown,
    /// offcc acts on it, unless the whole call is handed on.
    Driver,
}

/// Where a call ends, if not with the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Compile,
    Relocatable,
    DeviceLink,
    Ptx,
    Cubin,
    Fatbin,
    /// A result that only the vendor's driver makes, such as a static library.
    Vendor,
    /// hipcc's name for a compile of the device code alone.
    CodeObject,
    /// A stage, or a question, that is the compiler's own business.
    Other,
}

/// A stage of device code after the front end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Linker,
    Fatbinary,
}

/// A set of the things that an option does beside changing the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u32);

impl Effects {
    pub const NONE: Self = Self(0);
    /// It is not in the table, or only in a family that says where it goes.
    pub const UNKNOWN: Self = Self(1);
    /// More of a source than its tokens reaches the result: lines, columns, comments, or which macro gave a token.
    pub const LINES: Self = Self(1 << 1);
    /// It changes what `-E` prints, or has the compiler read what that does not show.
    pub const PREPROCESSOR: Self = Self(1 << 2);
    /// The result describes declarations and macros, of which a precompiled header yields only the used ones.
    pub const DECLARATIONS: Self = Self(1 << 3);
    /// It warns of indentation, or of a missing `// fall through`.
    pub const LAYOUT: Self = Self(1 << 4);
    /// Its value is a file that the tool reads, and lists in no depfile.
    pub const READS: Self = Self(1 << 5);
    /// It has the tool search for files, unless its value is the path of one.
    pub const SEARCHES: Self = Self(1 << 6);
    /// It has the tool write files beside the output.
    pub const SIDE_FILES: Self = Self(1 << 7);
    /// Its value is a file that the tool writes.
    pub const WRITES: Self = Self(1 << 8);
    /// It brings in code or options that may do anything.
    pub const OPAQUE: Self = Self(1 << 9);
    /// It asks the machine.
    pub const MACHINE: Self = Self(1 << 10);
    /// It changes where the driver looks for headers, libraries or programs by itself.
    pub const SEARCH_PATHS: Self = Self(1 << 11);
    /// It chooses the target or its tools, so offcc's own code needs it too.
    pub const TARGET: Self = Self(1 << 12);
    /// Its value is a directory of headers.
    pub const INCLUDE_DIRECTORY: Self = Self(1 << 13);
    /// Its value is a header that comes before the source.
    pub const FORCED_INCLUDE: Self = Self(1 << 14);
    /// Its value is a macro.
    pub const MACRO: Self = Self(1 << 15);
    /// It changes what a source means, and clang has it too, so editors get it.
    pub const LANGUAGE: Self = Self(1 << 16);
    /// Bitcode records all that it does, so code generation can do without it.
    pub const IN_BITCODE: Self = Self(1 << 17);
    /// It only chooses messages.
    pub const DIAGNOSTIC: Self = Self(1 << 18);
    pub const DEBUG_INFO: Self = Self(1 << 19);
    /// The result holds the working directory, or the paths of counters.
    pub const PROFILE: Self = Self(1 << 20);
    /// The host's object is IR.
    pub const HOST_LTO: Self = Self(1 << 21);
    /// It leaves the names and the interface of device code as they are.
    pub const CODE_ONLY: Self = Self(1 << 22);
    /// The object needs a device link, though its code is not relocatable.
    pub const DEVICE_LINK: Self = Self(1 << 23);

    /// With one of these a job does more than the graph says, so the cache cannot have it.
    pub const UNCACHED: Self = Self::UNKNOWN
        .and(Self::OPAQUE)
        .and(Self::SEARCHES)
        .and(Self::SIDE_FILES)
        .and(Self::WRITES)
        .and(Self::MACHINE);
    /// With one of these, the names of the output and of the temporaries may show in what a compile leaves.
    pub const BEYOND_OUTPUT: Self = Self::UNKNOWN.and(Self::SIDE_FILES).and(Self::WRITES).and(Self::PROFILE);
    /// With one of these, the preprocessor's tokens cannot stand in for a source.
    pub const BEYOND_TOKENS: Self =
        Self::UNKNOWN.and(Self::OPAQUE).and(Self::LINES).and(Self::PREPROCESSOR).and(Self::SIDE_FILES);
    /// With one of these, the code could differ with precompiled headers, or clang would refuse them.
    pub const AGAINST_PRECOMPILING: Self = Self::UNKNOWN
        .and(Self::OPAQUE)
        .and(Self::PREPROCESSOR)
        .and(Self::DECLARATIONS)
        .and(Self::FORCED_INCLUDE)
        .and(Self::SIDE_FILES);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has any of `these`.
    pub fn has(self, these: Self) -> bool {
        self.0 & these.0 != 0
    }
}

/// What offcc itself makes of an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It goes on as it was written.
    Pass,
    /// It goes on under this name, which every compiler knows.
    Respell(&'static str),
    /// Its value is one argument for another tool.
    Forward(Tool),
    /// Its value is a list of them.
    ForwardList(Tool),
    Stop(Phase),
    /// It gives this setting that value, or else its own.
    Set(&'static str, Option<&'static str>),
    /// It names a toolkit's directory, as this variable would.
    Variable(&'static str),
    /// It goes on as it was written, and its value is one argument for a stage that offcc may run itself.
    ForStage(Stage),
    /// It puts the PTX of an architecture, or of `all`, into the fatbinary, or keeps it out.
    IncludePtx(bool),
    /// It only says which compiler is meant, unless the whole call is handed on.
    Nothing,
    Output,
    OutputDirectory,
    TempsDirectory,
    Language,
    Library,
    OptionsFile,
    Threads,
    Verbose,
    DryRun,
    Version,
    HipLink,
    Target,
    MsvcRuntime,
    Arch,
    Code,
    Gencode,
    OffloadArch,
    NoOffloadArch,
    OpenMpTargets,
    OpenMpOption,
    Dependencies,
}

#[derive(Debug)]
pub struct Entry {
    /// Its spellings, with spaces between them. Options that differ only in their names share an entry.
    pub names: &'static str,
    pub syntax: Syntax,
    pub audience: Audience,
    pub effects: Effects,
    pub meaning: Meaning,
}

/// An option that only changes the code, and goes on as it was written.
pub const fn option(names: &'static str, syntax: Syntax, audience: Audience) -> Entry {
    Entry { names, syntax, audience, effects: Effects::NONE, meaning: Meaning::Pass }
}

/// An option that offcc acts on itself.
pub const fn own(names: &'static str, syntax: Syntax, meaning: Meaning) -> Entry {
    option(names, syntax, Audience::Driver).means(meaning)
}

impl Entry {
    pub const fn with(self, effects: &[Effects]) -> Self {
        match effects {
            [] => self,
            [first, rest @ ..] => Self { effects: self.effects.and(*first), ..self }.with(rest),
        }
    }

    pub const fn means(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }
}
