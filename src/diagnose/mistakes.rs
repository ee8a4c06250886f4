//! The fixes for common mistakes in a manifest, which the tools report in their own terms.

use super::{Case, UNDEFINED};
use crate::error::Error;
use crate::graph::Link;
use crate::probe::facts::{ArtifactFacts, Toolkit};
use crate::project::Model;
use crate::project::vendor_library::VendorLibrary;
use crate::text::{after, list, number_after, unique};

/// What surrounds the name of a missing header in the messages of gcc, clang and cl.
const NO_HEADER: &[(&str, &str)] = &[
    ("fatal error: ", ": No such file"),
    ("fatal error: '", "' file not found"),
    ("Cannot open include file: '", "'"),
];
/// The same for a library, from GNU ld and lld.
const NO_LIBRARY: &[&str] = &["cannot find -l", "unable to find library -l"];
const DEVICE_WORDS: &[&str] = &["__global__", "__device__", "threadIdx", "blockIdx"];

impl Case<'_> {
    /// The fix for a compile that failed through one of them.
    pub(super) fn fix_compile(&self) -> Option<String> {
        self.missing_header()
            .or_else(|| self.specific_architecture())
            .or_else(|| self.old_architecture())
            .or_else(|| self.device_code_for_the_host())
    }

    /// Names the vendors' libraries that a host link lacks.
    pub(super) fn fix_libraries(&self, mut error: Error) -> Error {
        let absent =
            self.text.lines().filter_map(|line| NO_LIBRARY.iter().find_map(|marker| after(line, marker)));
        for library in absent.filter_map(|rest| VendorLibrary::named(rest.split([':', ' ']).next()?)) {
            error = error.help(self.how_to_install(library));
        }
        let preferred = if self.toolkit(Model::Hip).is_some() { Model::Hip } else { Model::Cuda };
        let wanted = self
            .symbols(UNDEFINED)
            .into_iter()
            .filter_map(|symbol| VendorLibrary::with_function(symbol, preferred));
        let names = unique(wanted.filter(|library| !self.links(library)).map(|library| library.name));
        if names.is_empty() {
            return error;
        }
        let options: Vec<String> = names.iter().map(|name| format!("-l{name}")).collect();
        if !self.artifact.policy.advises_settings {
            return error.help(format!("add {} to the link", options.join(" ")));
        }
        let settings = &self.artifact.settings;
        for (key, flags) in [("flags", &settings.flags), ("host-flags", &settings.host_flags)] {
            let misplaced = list(options.iter().filter(|option| flags.contains(option)));
            if !misplaced.is_empty() {
                error = error.note(format!("`{key}` has {misplaced}, but only compiles get `{key}`"));
            }
        }
        error.help(format!("name the library: libs = {names:?}"))
    }

    fn missing_header(&self) -> Option<String> {
        let mut headers = self.text.lines().flat_map(|line| {
            NO_HEADER
                .iter()
                .filter_map(move |(before, behind)| Some(after(line, before)?.split_once(behind)?.0))
        });
        let library = headers.find_map(VendorLibrary::with_header)?;
        Some(
            match self.toolkit(library.model).is_some()
                || self.links(library)
                || !self.artifact.policy.advises_settings
            {
                true => self.how_to_install(library),
                false => {
                    format!("set libs = [\"{}\"], which also brings the toolkit's headers", library.name)
                }
            },
        )
    }

    fn how_to_install(&self, library: &VendorLibrary) -> String {
        let VendorLibrary { name, package, .. } = library;
        let elsewhere = "or name its directories in `include` and `lib-dirs`";
        match (self.toolkit(library.model), library.model) {
            (None, model) => {
                format!(
                    "{name} needs a {} toolkit, and this build has none; see `offcc doctor`",
                    model.title()
                )
            }
            (Some(Toolkit::Rocm(rocm)), _) => {
                let advice = match rocm.root == std::path::Path::new("/usr")
                    && rocm.hip.as_ref().is_some_and(|(hip, _)| hip.0 >= 6)
                {
                    true => format!("apt install lib{package}-dev"),
                    // Debian 12 has few of them.
                    false => "from where that ROCm came, or with AMD's installer".to_owned(),
                };
                format!("{rocm} lacks {name}; install it ({advice}), {elsewhere}")
            }
            // These are released apart from the toolkit, and their wheels keep directories of their own.
            (Some(Toolkit::Cuda(cuda)), _) if ["cudnn", "nccl"].contains(name) => format!(
                "{cuda} lacks {name}; install it (pip install nvidia-{package}-cu{}), and name its directories in `include` and `lib-dirs`",
                cuda.version.0
            ),
            (Some(Toolkit::Cuda(cuda)), _) => {
                let command = cuda.command_to_add(&library.wheel(cuda.version.0));
                format!("{cuda} lacks {name}; install it there ({command}), {elsewhere}")
            }
        }
    }

    /// ptxas does not say that an instruction needs the `a` form of an architecture.
    fn specific_architecture(&self) -> Option<String> {
        let (line, target) =
            self.text.lines().find_map(|line| Some((line, after(line, "not supported on .target 'sm_")?)))?;
        let number = match line.contains("wgmma") {
            true => 90,
            false => target.split('\'').next()?.parse().ok().filter(|number: &u32| *number >= 90)?,
        };
        let is_sure = line.contains("wgmma") || line.contains("setmaxnreg");
        let cause = format!("this code {} sm_{number}a", if is_sure { "needs" } else { "may need" });
        Some(match self.artifact.policy.advises_settings {
            true => format!(
                "{cause}, which has instructions that sm_{number} and later GPUs lack; give the file only-arch = \
                 \"sm_{number}a\", or set `arch` to that"
            ),
            false => {
                format!("{cause}; ask for it, as with -gencode arch=compute_{number}a,code=sm_{number}a")
            }
        })
    }

    fn old_architecture(&self) -> Option<String> {
        let demands = self.text.lines().filter_map(|line| {
            let rest = after(line, "requires .target ").or_else(|| after(line, "needs target feature "))?;
            // clang lists every architecture that would do, the oldest first.
            let name = rest
                .trim_start_matches('(')
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()?;
            Some((number_after(name, "sm_")?, name))
        });
        match demands.max() {
            Some((_, name)) if !self.artifact.policy.advises_settings => {
                Some(format!("this code needs {name}; ask for it, as with -arch={name}"))
            }
            Some((_, name)) if name.ends_with(['a', 'f']) => {
                Some(format!("this code needs arch = \"{name}\""))
            }
            Some((_, name)) => Some(format!(
                "this code needs {name} or later; set `arch` to such GPUs, or say so with needs-arch = \">={name}\""
            )),
            None => (self.text.contains("needs target feature")
                && self.text.contains("when compiling for gfx"))
            .then(|| "set `arch` to processors that have this feature".to_owned()),
        }
    }

    /// Goes by the source lines that the compiler quotes, since its own words only speak of a stray `<`.
    fn device_code_for_the_host(&self) -> Option<String> {
        let source = self.job.subject.source.as_deref()?;
        let mut groups = self.artifact.groups.iter().filter(|group| group.model.is_none());
        groups.find(|group| group.sources.iter().any(|own| own == source))?;
        let is_device_code = |line: &str| {
            after(line, "<<<").is_some_and(|rest| rest.contains(">>>"))
                || line.contains("error") && DEVICE_WORDS.iter().any(|word| line.contains(word))
        };
        self.text.lines().find(|line| is_device_code(line))?;
        let (language, extension) =
            if self.toolkit(Model::Hip).is_some() { ("hip", "hip") } else { ("cuda", "cu") };
        let fix = match self.artifact.policy.advises_settings {
            false => format!("put -x {language} before it"),
            true => {
                format!("set language = \"{language}\" for it, or model = \"{language}\" for all C++ sources")
            }
        };
        Some(format!(
            "{source} has device code, but is compiled as host code; name it .{extension}, or {fix}"
        ))
    }

    fn with_dependencies(&self) -> impl Iterator<Item = &ArtifactFacts> {
        let reached = self.artifact.relations.reaches.iter().map(|&index| &self.facts.artifacts[index]);
        std::iter::once(self.artifact).chain(reached)
    }

    fn toolkit(&self, model: Model) -> Option<Toolkit> {
        self.with_dependencies().flat_map(ArtifactFacts::toolkits).find(|toolkit| toolkit.model() == model)
    }

    fn links(&self, library: &VendorLibrary) -> bool {
        self.with_dependencies().flat_map(|artifact| &artifact.links).any(|link| {
            matches!(link, Link::Library(own) if VendorLibrary::named(&own.name).is_some_and(|own| own.name == library.name))
        })
    }
}
