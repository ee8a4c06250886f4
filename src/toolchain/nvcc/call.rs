//! nvcc's command line for a goal, apart from the files that it works on.

use super::script::{DEFINES, DIR, HOST_FLAGS, OBJECTS, SEED, STEM};
use crate::binary::ImageKind;
use crate::graph::File;
use crate::options::{Analysis, Effects};
use crate::plan::unresolved;
use crate::probe::facts::{ArtifactFacts, Compiler, Group, HostCompiler, Query, Toolchain, Version};
use crate::project::arch::{Arch, Archs, Sm};
use crate::project::{ArtifactKind, Language, Lto, Model, Settings, Stream, offload_flags};
use crate::text::shell_line;
use crate::toolchain::host;
use crate::toolchain::threads;

/// The oldest toolkit whose dry runs the tests hold against nvcc's own results.
pub const OLDEST_SPLIT: Version = Version(12, 0);
/// From here on it has `--frandom-seed`.
pub const OLDEST_SEED: Version = Version(12, 9);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Object,
    Ptx(Sm),
    Cubin(Sm),
    Fatbin,
    DeviceLink,
}

impl Goal {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Object => ".o",
            Self::Ptx(_) => ".ptx",
            Self::Cubin(_) => ".cubin",
            Self::Fatbin => ".fatbin",
            Self::DeviceLink => ".dlink.o",
        }
    }

    pub fn arch(self) -> Option<Arch> {
        if let Self::Ptx(sm) | Self::Cubin(sm) = self { Some(Arch::Sm(sm)) } else { None }
    }
}

/// What an object holds for each real architecture. A `later` library cannot know how it will be linked.
pub fn object_code(artifact: &ArtifactFacts) -> &'static [ImageKind] {
    match (artifact.settings.lto.value, artifact.relations.is_open) {
        (Lto::Off, _) => &[ImageKind::Machine],
        (_, true) => &[ImageKind::Machine, ImageKind::Ir],
        (_, false) => &[ImageKind::Ir],
    }
}

/// Takes one argument to the host compiler. nvcc splits values at commas, and hands them to a shell.
pub fn host_option(arg: &str) -> String {
    let text = shell_line([arg]).replace('\\', r"\\").replace(',', r"\,");
    format!("-Xcompiler={}", text.replace('"', "\\\""))
}

pub struct Call<'a> {
    pub goal: Goal,
    pub toolchain: &'a Toolchain,
    artifact: &'a ArtifactFacts,
    pub settings: &'a Settings,
    archs: &'a Archs,
}

impl<'a> Call<'a> {
    pub fn compile(artifact: &'a ArtifactFacts, group: &'a Group, goal: Goal) -> Self {
        Self {
            goal,
            toolchain: artifact.toolchain(Model::Cuda),
            artifact,
            settings: &group.settings,
            archs: &group.archs,
        }
    }

    pub fn link(artifact: &'a ArtifactFacts) -> Self {
        let toolchain = artifact.toolchain(Model::Cuda);
        Self {
            goal: Goal::DeviceLink,
            toolchain,
            artifact,
            settings: &artifact.settings,
            archs: &toolchain.archs,
        }
    }

    pub fn host_compiler(&self) -> &'a std::path::Path {
        &self.host().path
    }

    pub fn host(&self) -> &'a HostCompiler {
        match &self.toolchain.compiler {
            Compiler::Nvcc { host, .. } => host,
            Compiler::Clang(_) => unreachable!("only nvcc is called this way"),
        }
    }

    /// The programs that nvcc itself starts.
    pub fn tools(&self) -> Vec<File> {
        self.toolchain
            .cuda()
            .tools
            .values()
            .map(File::given)
            .chain([File::given(self.host_compiler())])
            .collect()
    }

    pub fn is_lto(&self) -> bool {
        self.artifact.settings.lto.value != Lto::Off
            && self.archs.passes().iter().any(|arch| self.is_linked(arch))
    }

    /// An image has no objects to keep PTX in, so its PTX comes from an LTO link for that architecture.
    pub fn is_linked(&self, arch: &Arch) -> bool {
        let is_image = matches!(self.artifact.kind, ArtifactKind::Device(_));
        self.archs.machine.contains(arch) || is_image && self.artifact.settings.lto.value != Lto::Off
    }

    /// Without this flag, nvlink drops the kernels that only other objects, or Rust, will launch.
    pub fn keeps_all_kernels(&self) -> Option<&'static str> {
        (self.goal == Goal::DeviceLink && self.toolchain.cuda().version >= Version(11, 7))
            .then_some("--ignore-host-info")
    }

    fn gencodes(&self) -> Vec<String> {
        let gencode = |sm: Sm, codes: &[&str]| {
            let codes: Vec<String> = codes.iter().map(|code| format!("{code}_{}", sm.digits())).collect();
            format!("-gencode=arch={},code=[{}]", sm.virtual_name(), codes.join(","))
        };
        let codes = |arch: &Arch| {
            let is_link = self.goal == Goal::DeviceLink;
            let kinds = if is_link { &[ImageKind::Machine] } else { object_code(self.artifact) };
            let machine = kinds
                .iter()
                .filter(|_| self.is_linked(arch))
                .map(|kind| if *kind == ImageKind::Ir { "lto" } else { "sm" });
            // Under RDC the PTX stays in each object, for the driver to link.
            let ptx =
                self.archs.has_ptx(arch) && (!is_link || self.archs.machine.is_empty() && !self.is_lto());
            let codes: Vec<&str> = machine.chain(ptx.then_some("compute")).collect();
            arch.sm().filter(|_| !codes.is_empty()).map(|sm| gencode(sm, &codes))
        };
        match self.goal {
            Goal::Ptx(sm) => vec![gencode(sm, &["compute"])],
            Goal::Cubin(sm) => vec![gencode(sm, &["sm"])],
            _ => self.archs.passes().iter().filter_map(codes).collect(),
        }
    }

    /// The preprocessor's options among `device-flags`, which nvcc would give to the host pass too, and the rest.
    pub fn device_flags(&self) -> (Vec<String>, Vec<String>) {
        self.settings.device_flags.iter().cloned().partition(|flag| host::is_for_preprocessor(flag))
    }

    pub fn args(&self) -> Vec<String> {
        [self.own_args(), self.users_args()].concat()
    }

    /// They come after all that offcc gives the host compiler, so that `-Xcompiler -O1` has the last word.
    pub fn users_args(&self) -> Vec<String> {
        let [leading, trailing] = self.toolchain.flags_under(self.settings, Language::Cxx);
        [leading, self.settings.flags.clone(), self.device_flags().1, trailing].concat()
    }

    pub fn own_args(&self) -> Vec<String> {
        let (settings, toolchain) = (self.settings, self.toolchain);
        let mut args: Vec<&str> = match self.goal {
            Goal::Object if self.artifact.settings.rdc => vec!["-dc"],
            Goal::Object => vec!["-c"],
            Goal::Ptx(_) => vec!["-ptx"],
            Goal::Cubin(_) => vec!["-cubin"],
            Goal::Fatbin => vec!["-fatbin"],
            Goal::DeviceLink if self.is_lto() => vec!["-dlink", "-dlto"],
            Goal::DeviceLink => vec!["-dlink"],
        };
        let is_image = matches!(self.goal, Goal::Ptx(_) | Goal::Fatbin);
        args.extend(
            (is_image && unresolved::is_linked_at_run_time(self.artifact, self.archs)).then_some("-rdc=true"),
        );
        args.extend(if settings.device_debug { Some("-G") } else { settings.debug.then_some("-lineinfo") });
        args.extend((settings.default_stream == Stream::PerThread).then_some("--default-stream=per-thread"));
        let mut args: Vec<String> = args.into_iter().map(String::from).collect();
        args.extend(["-ccbin".to_owned(), self.host_compiler().display().to_string()]);
        // nvcc would not know of a standard among them, and would parse in another than was preprocessed for.
        let host_flags = offload_flags::without_standard(&self.host().constant_flags);
        let headers = toolchain.cuda().search.flags_under_nvcc();
        args.extend(host_flags.iter().chain(&headers).map(|flag| host_option(flag)));
        args.extend(toolchain.cuda().target_dir.iter().map(|dir| format!("--target-directory={dir}")));
        args.extend(self.keeps_all_kernels().map(|flag| format!("-Xnvlink={flag}")));
        args.extend(self.gencodes());
        args.extend(threads::flag(settings, toolchain.cuda(), threads::OLDEST_NVCC));
        args.extend(settings.std_for(Language::Cxx).map(|std| format!("-std={}", std.replace("gnu", "c"))));
        args
    }

    /// The call with stand-ins for all that differs between sources, or that a shell could mangle.
    pub fn dry_run(&self) -> Option<Query> {
        let mut args = self.own_args();
        args.extend(["-Xcompiler", HOST_FLAGS].map(String::from));
        // nvcc asks the host compiler about its types, and flags such as -funsigned-char change the answer.
        let is_plain = |flag: &&String| {
            flag.starts_with("-f") && flag.chars().all(|c| c.is_ascii_alphanumeric() || "-=".contains(c))
        };
        args.extend(
            self.settings.host_flags.iter().filter(is_plain).map(|flag| format!("-Xcompiler={flag}")),
        );
        args.extend(self.users_args());
        args.extend(["--dryrun", "--keep", "--keep-dir", DIR].map(String::from));
        match self.goal {
            Goal::DeviceLink => args.push(OBJECTS.to_owned()),
            _ => {
                let has_seed = self.toolchain.cuda().version >= OLDEST_SEED;
                args.extend(has_seed.then(|| format!("--frandom-seed={SEED}")));
                args.extend([format!("-D{DEFINES}"), format!("{STEM}.cu")])
            }
        }
        args.extend(["-o".to_owned(), format!("{DIR}/{STEM}{}", self.goal.suffix())]);
        let (nvcc, cuda) = (self.toolchain.compiler_path(), self.toolchain.cuda());
        let depends_on = [self.host_compiler().to_owned(), nvcc.with_file_name("nvcc.profile")];
        let query =
            Query::new(nvcc, args).depending_on(depends_on.into_iter().chain(cuda.tools.values().cloned()));
        // It also shows whether nvcc takes an unknown option, but must not write a report in the real run's place.
        let options = self.options();
        let writes_report = options.unknown.is_some() && options.has(Effects::WRITES);
        (cuda.version >= OLDEST_SPLIT && !self.host().is_cl && !writes_report).then_some(query)
    }

    fn options(&self) -> Analysis {
        self.artifact.options_under(self.settings, Language::Cxx, Some(Model::Cuda))
    }

    /// Whether every nvcc has to run the stages itself.
    pub fn is_whole(&self) -> bool {
        self.host().is_cl || self.options().unknown.is_some()
    }
}
