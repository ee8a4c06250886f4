//! One command with everything that it reads and writes.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Arg, Cwd, Dirs, File, Launcher};
use crate::text::{Named, Text, named_enum};

named_enum! {
    pub enum Kind {
        Generate = "generate",
        Extract = "extract",
        /// Raw profiles into one that a compiler reads.
        Merge = "merge",
        /// Headers that several sources share.
        Precompile = "precompile",
        Preprocess = "preprocess",
        /// nvcc's split of a source into its host part.
        Split = "split",
        FrontEnd = "front-end",
        Optimize = "optimize",
        Codegen = "codegen",
        Assemble = "assemble",
        Disassemble = "disassemble",
        DeviceLink = "device-link",
        Package = "package",
        HostCompile = "host-compile",
        /// The host's assembly and the fatbinary into an object.
        Embed = "embed",
        /// Every stage of a source in one call of the vendor's driver.
        Compile = "compile",
        /// Looks for what would make a link fail.
        Check = "check",
        Seal = "seal",
        Archive = "archive",
        Link = "link",
        Publish = "publish",
    }
}

named_enum! {
    /// Work that offcc does itself. `step` says what arguments each takes.
    pub enum Step {
        Write = "write",
        Copy = "copy",
        CopyResolvedPtx = "copy-resolved-ptx",
        Slice = "slice",
        Symlinks = "symlinks",
        MergeRegistrations = "merge-registrations",
        ApiFunctions = "api-functions",
        StubLibrary = "stub-library",
        HipSymbols = "hip-symbols",
        AddReference = "add-reference",
        DefinedSymbols = "defined-symbols",
        NeededMembers = "needed-members",
        VisibleSymbols = "visible-symbols",
        DropHostReferences = "drop-host-references",
        LtoAssembly = "lto-assembly",
        Check = "check",
        DropDeviceCode = "drop-device-code",
        OpenMpRegions = "openmp-regions",
        HollowFatbinary = "hollow-fatbinary",
        DropLineMarkers = "drop-line-markers",
        Signatures = "signatures",
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    Tool(File),
    Step(Step),
}

named_enum! {
    /// How a tool takes arguments from a file.
    pub enum Response {
        /// `@file`
        Gnu = "gnu",
        /// `--options-file file`
        Nvidia = "nvidia",
        /// `@file`, in UTF-16 and with Windows' quoting
        Msvc = "msvc",
    }
}

/// What a job is about, for people.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub artifact: Text,
    pub source: Option<Text>,
    pub arch: Option<Text>,
    /// The mode of a device link: `off`, `full` or `thin`.
    pub lto: Option<&'static str>,
}

impl Subject {
    pub fn arch(&self, arch: impl fmt::Display) -> Self {
        Self { arch: Some(arch.to_string().into()), ..self.clone() }
    }
}

/// How an editor should read a source, in clang's spelling. It has no bearing on what is built.
#[derive(Debug)]
pub struct Editor {
    /// The compiler and its flags, without the source, for the project's directory.
    pub argv: Vec<Arg>,
    /// Files that the flags lead to, and their text.
    pub headers: Vec<(File, String)>,
}

/// Which builds may take a job's result from the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// Any, unless the result turns out to name this build's directories.
    Anywhere,
    /// Those in the same directories, since the tool hashes or compresses their names.
    Here,
    /// None, since the tool reads or writes files that the job does not list.
    Never,
}

pub type Env = Arc<[(Text, Text)]>;

#[derive(Clone, Debug)]
pub struct Job {
    pub kind: Kind,
    pub subject: Subject,
    pub action: Action,
    pub args: Vec<Arg>,
    pub env: Env,
    pub cwd: Cwd,
    /// The tool comes first.
    pub inputs: Vec<File>,
    /// Never empty. The first one identifies the job from one build to the next.
    pub outputs: Vec<File>,
    /// Files that the tool may leave behind and that nothing reads.
    pub scratch: Vec<File>,
    /// Where the tool lists the headers that it read, in make's syntax.
    pub depfile: Option<File>,
    /// The output that takes the tool's standard output.
    pub stdout: Option<File>,
    /// The output that names further outputs, one a line, whose number only the tool knows.
    pub listing: Option<File>,
    pub response: Option<Response>,
    /// The result depends on which files the inputs are, not only on their bytes.
    pub tracks_inodes: bool,
    /// How many threads the tool keeps busy. It takes that many job slots.
    pub slots: usize,
    /// Its tool works kernel by kernel, so the job may leave some out, or spread them over idle slots.
    pub by_kernel: bool,
    /// The option for which it may not.
    pub kept_whole_by: Option<Text>,
    /// The inputs that are a preprocessor's output. One that no argument names is a [stand-in](Self::stand_ins).
    pub preprocessed: Vec<File>,
    /// The input or output that holds a name made from the source's path. It counts only if the result shows that name.
    pub id_file: Option<File>,
    /// The output that the id is for. It counts only if the tool had to make the id unique with its process id, so that
    /// two objects of one source still link.
    pub id_owner: Option<Text>,
    /// Inputs that only save time. The others stand for all that they hold.
    pub order_only: Vec<File>,
    /// The names in the line markers of its outputs reach no result: their readers drop them, or take them as incidental.
    pub has_idle_markers: bool,
    /// Its flags let more of a source than its tokens reach its outputs.
    pub needs_lines: bool,
    /// It warns of indentation, or of what comments say.
    pub warns_of_layout: bool,
    /// The tool writes line numbers into the names of types, which `__PRETTY_FUNCTION__` shows.
    pub types_have_lines: bool,
    /// Where the tool looks for headers, or for libraries if it [links](Self::links), without being told.
    pub system_directories: Arc<[Text]>,
    /// An option with which the tool reads files that nothing names.
    pub unlisted_input: Option<Text>,
    pub sharing: Sharing,
    /// An option that is not in the table, for which the job takes no shortcut.
    pub unknown_option: Option<Text>,
    /// For the subject's source.
    pub editor: Option<Arc<Editor>>,
    /// It has no bearing on the result, so it is no part of [`Self::argv`], of freshness or of a cache key.
    pub launcher: Option<Arc<Launcher>>,
}

impl Job {
    fn new(kind: Kind, subject: &Subject, action: Action, inputs: Vec<File>) -> Self {
        Self {
            kind,
            subject: subject.clone(),
            action,
            args: Vec::new(),
            env: Env::default(),
            cwd: Cwd::Root,
            inputs,
            outputs: Vec::new(),
            scratch: Vec::new(),
            depfile: None,
            stdout: None,
            listing: None,
            response: None,
            tracks_inodes: false,
            slots: 1,
            by_kernel: false,
            kept_whole_by: None,
            preprocessed: Vec::new(),
            id_file: None,
            id_owner: None,
            order_only: Vec::new(),
            has_idle_markers: false,
            needs_lines: false,
            warns_of_layout: false,
            types_have_lines: false,
            system_directories: Arc::default(),
            unlisted_input: None,
            sharing: Sharing::Anywhere,
            unknown_option: None,
            editor: None,
            launcher: None,
        }
    }

    pub fn tool(kind: Kind, subject: &Subject, tool: impl AsRef<Path>) -> Self {
        let tool = File::given(tool);
        Self::new(kind, subject, Action::Tool(tool.clone()), vec![tool])
    }

    pub fn step(kind: Kind, subject: &Subject, step: Step) -> Self {
        Self::new(kind, subject, Action::Step(step), Vec::new())
    }

    pub fn arg(mut self, arg: impl Into<Arg>) -> Self {
        self.args.push(arg.into());
        self
    }

    pub fn args<A: Into<Arg>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// An input that is named on the command line, joined to `prefix`.
    pub fn input_as(self, prefix: &str, file: &File) -> Self {
        self.arg(Arg::path(prefix, file)).reads([file])
    }

    pub fn input(self, file: &File) -> Self {
        self.input_as("", file)
    }

    pub fn inputs<'a>(self, files: impl IntoIterator<Item = &'a File>) -> Self {
        files.into_iter().fold(self, Self::input)
    }

    /// Inputs that the tool finds by itself.
    pub fn reads<'a>(mut self, files: impl IntoIterator<Item = &'a File>) -> Self {
        self.inputs.extend(files.into_iter().cloned());
        self
    }

    pub fn reads_preprocessed(mut self, file: &File) -> Self {
        self.inputs.extend((!self.inputs.contains(file)).then(|| file.clone()));
        self.preprocessed.push(file.clone());
        self
    }

    /// An output that is named on the command line, joined to `prefix`.
    pub fn output_as(mut self, prefix: &str, file: &File) -> Self {
        self.outputs.push(file.clone());
        self.arg(Arg::path(prefix, file))
    }

    pub fn output(self, file: &File) -> Self {
        self.output_as("", file)
    }

    /// `-o file`
    pub fn to(self, file: &File) -> Self {
        self.arg("-o").output(file)
    }

    pub fn stdout_to(mut self, file: &File) -> Self {
        self.outputs.push(file.clone());
        self.stdout = Some(file.clone());
        self
    }

    /// `-MD -MF`, into a file beside the first output.
    pub fn tracking_headers(self) -> Self {
        self.tracking_headers_with(&["-MD", "-MT", "out", "-MF"])
    }

    /// The same through other `flags`, the last of which takes the file.
    pub fn tracking_headers_with(mut self, flags: &[&str]) -> Self {
        let depfile = self.outputs[0].with(".d");
        self.depfile = Some(depfile.clone());
        self.args(flags.iter().copied()).arg(Arg::path("", &depfile))
    }

    pub fn env(self, env: &Env) -> Self {
        Self { env: env.clone(), ..self }
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.env = self.env.iter().cloned().chain([(name.into(), value.into())]).collect();
    }

    pub fn in_out_dir(self) -> Self {
        Self { cwd: Cwd::Out, ..self }
    }

    pub fn response(self, style: Response) -> Self {
        Self { response: Some(style), ..self }
    }

    /// The preprocessor's outputs for the sources that the tool reads itself. Where they show all that counts, the
    /// sources need not stay the same.
    pub fn stand_ins(&self) -> impl Iterator<Item = &File> {
        let is_named =
            |input: &File| self.args.iter().any(|arg| matches!(arg, Arg::Path { file, .. } if file == input));
        self.preprocessed.iter().filter(move |file| !is_named(file))
    }

    pub fn incidental_args(&self) -> impl Iterator<Item = &Text> {
        self.args.iter().filter_map(|arg| if let Arg::Incidental(text) = arg { Some(text) } else { None })
    }

    /// Whether its arguments lead to libraries.
    pub fn links(&self) -> bool {
        matches!(self.kind, Kind::Link | Kind::Check)
            || matches!(self.action, Action::Step(Step::NeededMembers))
            || self.kind == Kind::DeviceLink && matches!(self.action, Action::Tool(_))
    }

    /// Whether it may read files beyond its inputs.
    pub fn discovers(&self) -> bool {
        self.depfile.is_some() || self.links()
    }

    pub fn written(&self) -> impl Iterator<Item = &File> + Clone {
        self.outputs.iter().chain(&self.scratch).chain(&self.depfile)
    }

    /// Whether its work happens on another machine.
    pub fn is_remote(&self) -> bool {
        self.launcher.as_ref().is_some_and(|launcher| launcher.is_remote)
    }

    /// The program and its arguments. For a step of offcc's, the program is `offcc:STEP`.
    pub fn argv(&self, dirs: &Dirs) -> Vec<Cow<'_, str>> {
        let program = match &self.action {
            Action::Tool(tool) => dirs.absolute(tool).to_string_lossy().into_owned(),
            Action::Step(step) => format!("offcc:{}", step.name()),
        };
        std::iter::once(program.into())
            .chain(self.args.iter().map(|arg| dirs.argument(arg, self.cwd)))
            .collect()
    }
}

/// `assemble sim: src/a.cu (sm_80)`
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Subject { artifact, source, arch, lto } = &self.subject;
        write!(f, "{} {artifact}: {}", self.kind, source.as_deref().unwrap_or(self.outputs[0].name()))?;
        match (arch, lto) {
            (Some(arch), Some(lto)) => write!(f, " ({arch}, lto {lto})"),
            (Some(arch), None) => write!(f, " ({arch})"),
            (None, Some(lto)) => write!(f, " (lto {lto})"),
            (None, None) => Ok(()),
        }
    }
}
