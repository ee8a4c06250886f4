//! What `pgo` needs: the compilers' profile runtimes, or the profiles and the tools that merge them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::facts::{ArtifactFacts, Compiler, Group, HostCompiler, Query, Toolchain, Version};
use super::{Prober, libraries};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Library, Link};
use crate::project::{ArtifactKind, Language, Model, Pgo, Runtime};
use crate::text::package_advice;
use crate::text::unique;

/// Nothing refers to this symbol on Linux, yet only its object writes the counters out.
pub const RUNTIME_HOOK: &str = "__llvm_profile_runtime";

const HOST_ONLY: &str = "or set `pgo` to generate-host, which leaves device code as it is";

#[derive(Clone, Debug, Default)]
pub enum Profiling {
    #[default]
    Off,
    Generate {
        /// The clang whose runtime is linked, if any.
        clang: Option<Profiler>,
        /// The runtime for AMD GPUs. With it, HIP's device code is instrumented too.
        device_runtime: Option<PathBuf>,
    },
    Use(Profiles),
}

/// Paths are as the user gave them.
#[derive(Clone, Debug, Default)]
pub struct Profiles {
    pub dir: PathBuf,
    /// GCC's, by file name.
    pub counts: BTreeMap<String, PathBuf>,
    /// LLVM's, by AMD processor, or under the empty name for host code.
    pub llvm: BTreeMap<String, Vec<PathBuf>>,
    /// The `llvm-profdata` of each major version of clang that has something to merge.
    pub mergers: BTreeMap<u32, PathBuf>,
}

/// A compiler that generates host code, and so decides the format of its profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profiler {
    pub path: PathBuf,
    pub is_clang: bool,
    pub version: Version,
}

impl Profiler {
    pub fn of(artifact: &ArtifactFacts, group: &Group) -> Self {
        match (group.model, group.language) {
            (Some(model), _) => Self::of_toolchain(artifact.toolchain(model)),
            (None, Language::C) => Self::of_host(&artifact.host.c),
            (None, _) => Self::of_host(&artifact.host.cxx),
        }
    }

    fn of_toolchain(toolchain: &Toolchain) -> Self {
        match &toolchain.compiler {
            Compiler::Nvcc { host, .. } => Self::of_host(host),
            Compiler::Clang(clang) => {
                Self { path: clang.path.clone(), is_clang: true, version: clang.version }
            }
        }
    }

    fn of_host(host: &HostCompiler) -> Self {
        Self { path: host.path.clone(), is_clang: host.is_clang, version: host.version }
    }

    fn title(&self) -> String {
        format!("{} {} ({})", if self.is_clang { "clang" } else { "gcc" }, self.version, self.path.display())
    }
}

/// A lone merged profile is used as it is.
pub fn needs_merge(files: &[PathBuf]) -> bool {
    !matches!(files, [file] if file.extension().is_some_and(|end| end == "profdata"))
}

/// Fills in `facts.profiling`, and puts the runtimes ahead of the other libraries.
pub fn add(prober: &Prober, facts: &mut ArtifactFacts, earlier: &[ArtifactFacts]) -> Result<()> {
    let pgo = facts.settings.pgo.clone();
    if pgo.value == Pgo::Off || matches!(facts.kind, ArtifactKind::Device(_)) {
        return Ok(());
    }
    // Its calls with only host code go to the compiler as they are, so a program would be half instrumented.
    if !facts.policy.has_own_defaults {
        prober.notice(
            "`pgo` is ignored in compiler style; pass the compiler's -fprofile flags instead".to_owned(),
        );
        return Ok(());
    }
    let profilers: Vec<Profiler> = facts.groups.iter().map(|group| Profiler::of(facts, group)).collect();
    let search = Search { prober, profilers: &profilers };
    let found = search.check_compilers().and_then(|()| match &pgo.value {
        Pgo::Use(path) => search.profiles(&facts.name.value, Path::new(path)).map(Profiling::Use),
        _ => search.runtimes(facts, earlier),
    });
    facts.profiling = found.map_err(|error| error.at(&pgo.origin))?;
    Ok(())
}

struct Search<'a> {
    prober: &'a Prober,
    profilers: &'a [Profiler],
}

impl Search<'_> {
    fn first(&self, is_clang: bool) -> Option<&Profiler> {
        self.profilers.iter().find(|profiler| profiler.is_clang == is_clang)
    }

    fn check_compilers(&self) -> Result<()> {
        match self.first(false) {
            Some(cl) if self.prober.target.is_msvc() => {
                Err(Error::toolchain(format!("`pgo` does not work with {}", cl.path.display()))
                    .help("cl profiles only whole programs, at link time; set `host-compiler` to clang-cl"))
            }
            // An older one names its counts after the object's whole path.
            Some(gcc) if gcc.version.0 < 11 => {
                Err(Error::toolchain(format!("{} is too old for `pgo`", gcc.title()))
                    .help("set `host-compiler` to gcc 11 or newer, or to a clang"))
            }
            _ => Ok(()),
        }
    }

    fn runtimes(&self, facts: &mut ArtifactFacts, earlier: &[ArtifactFacts]) -> Result<Profiling> {
        let (mut links, mut device_runtime) = (Vec::new(), None);
        if let Some(clang) = self.first(true) {
            self.check_one_clang(clang, facts, earlier)?;
            let has_hip = facts.toolchains.iter().any(|toolchain| toolchain.model == Model::Hip);
            if has_hip && facts.settings.pgo.value == Pgo::Generate {
                let (collector, device) = self.device_runtimes(facts)?;
                links.push(Link::Library(collector));
                device_runtime = Some(device);
            }
            let runtime = self.compiler_rt(clang, "profile")?.map_err(|places| {
                Error::toolchain(format!("{} has no profile runtime (clang_rt.profile)", clang.title()))
                    .notes(places.iter().map(|place| format!("looked for {}", place.display())))
                    .help(format!(
                        "install compiler-rt ({})",
                        package_advice(&format!("libclang-rt-{}-dev", clang.version.0), "LLVM's installer")
                    ))
            })?;
            links.push(Link::Library(runtime));
            if !self.prober.target.is_windows() {
                links.push(Link::Flag(format!("-Wl,-u,{RUNTIME_HOOK}")));
                let system = ["dl", "pthread"].iter().filter(|_| device_runtime.is_some());
                links.extend(system.map(|name| Link::Library(Library::system(name))));
            }
        }
        if let Some(gcc) = self.first(false) {
            links.push(Link::Library(self.gcov(gcc)?));
        }
        facts.links.splice(0..0, links);
        Ok(Profiling::Generate { clang: self.first(true).cloned(), device_runtime })
    }

    /// A program has room for one runtime, and that reads only the counters of its own version.
    fn check_one_clang(
        &self,
        clang: &Profiler,
        facts: &ArtifactFacts,
        earlier: &[ArtifactFacts],
    ) -> Result<()> {
        let linked = facts.relations.reaches.iter().map(|&index| &earlier[index]);
        let theirs = linked.filter_map(|library| match &library.profiling {
            Profiling::Generate { clang, .. } if library.kind == ArtifactKind::Static => clang.as_ref(),
            _ => None,
        });
        let mut all = self.profilers.iter().chain(theirs);
        let Some(other) = all.find(|other| other.is_clang && other.version.0 != clang.version.0) else {
            return Ok(());
        };
        Err(Error::toolchain(format!("`{}` would hold the profile counters of two clangs", facts.name.value))
            .note(format!("one is {}, and the other {}", clang.title(), other.title()))
            .help("name the same version in `compiler` and `host-compiler`, or make the host compiler gcc"))
    }

    /// The host's library that collects the device's counters, and the device's own runtime.
    fn device_runtimes(&self, facts: &ArtifactFacts) -> Result<(Library, PathBuf)> {
        let (target, clang) = (&self.prober.target, Profiler::of_toolchain(facts.toolchain(Model::Hip)));
        if target.is_msvc() && target.crt.value.is_static() {
            return Err(Error::input(format!(
                "HIP device code cannot be profiled under {}: clang_rt.profile_rocm exists only for /MD",
                target.crt.value.option()
            ))
            .help(format!("set `crt` to dynamic, with Cargo's crt-static off, {HOST_ONLY}")));
        }
        if facts.settings.runtime.as_ref().is_some_and(|runtime| runtime.value == Runtime::Lazy) {
            return Err(Error::input("HIP device code cannot be profiled with the lazy runtime")
                .note("clang_rt.profile_rocm intercepts launches, which needs the HIP runtime to be linked")
                .help(format!("train with --runtime shared, {HOST_ONLY}")));
        }
        let device = self.resources(&clang)?.join("lib/amdgcn-amd-amdhsa/libclang_rt.profile.a");
        match (self.compiler_rt(&clang, "profile_rocm")?, self.prober.machine.exists(&device)) {
            (Ok(collector), true) => Ok((collector, device)),
            (collector, has_device) => {
                let collector = collector.err().map(|places| ("clang_rt.profile_rocm", places[0].clone()));
                let device = (!has_device).then_some(("the profile runtime for amdgcn", device));
                let missing = collector.into_iter().chain(device);
                Err(Error::toolchain(format!("{} cannot profile HIP device code", clang.title()))
                    .notes(missing.map(|(name, place)| format!("it lacks {name} ({})", place.display())))
                    .help(format!("use an LLVM 23 or newer whose compiler-rt has both, {HOST_ONLY}")))
            }
        }
    }

    fn resources(&self, clang: &Profiler) -> Result<PathBuf> {
        let answer = self.prober.machine.answer(&Query::new(&clang.path, ["-print-resource-dir"]))?;
        Ok(PathBuf::from(answer.lines().next().unwrap_or_default()))
    }

    /// A library of compiler-rt for the target, in either of its layouts, or else where it would be.
    fn compiler_rt(
        &self,
        clang: &Profiler,
        part: &str,
    ) -> Result<std::result::Result<Library, Vec<PathBuf>>> {
        let (target, name) = (&self.prober.target, format!("clang_rt.{part}"));
        let (start, end) = if target.is_msvc() { ("", "lib") } else { ("lib", "a") };
        let (system, dir) =
            (if target.is_windows() { "windows" } else { "linux" }, self.resources(clang)?.join("lib"));
        let mut triples = vec![target.triple.clone(), target.triple.replace("-unknown-", "-pc-")];
        triples
            .extend([target.triple.replace("-unknown-", "-redhat-"), target.triple.replace("-pc-", "-w64-")]);
        let by_triple =
            unique(triples).into_iter().map(|triple| dir.join(format!("{triple}/{start}{name}.{end}")));
        let by_system = dir.join(format!("{system}/{start}{name}-{}.{end}", target.cpu()));
        let places: Vec<PathBuf> = std::iter::once(by_system).chain(by_triple).collect();
        let found = places.iter().find(|place| self.prober.machine.exists(place)).cloned();
        Ok(found.map(|file| Library { rpath: None, ..libraries::at(&name, file) }).ok_or(places))
    }

    fn gcov(&self, gcc: &Profiler) -> Result<Library> {
        let answer = self.prober.machine.answer(&Query::new(&gcc.path, ["-print-file-name=libgcov.a"]))?;
        let file = Path::new(answer.trim());
        match file.is_absolute() && self.prober.machine.exists(file) {
            true => Ok(libraries::at("gcov", disk::tidy(file))),
            false => Err(Error::toolchain(format!("{} has no profile runtime (libgcov.a)", gcc.title()))
                .help(format!(
                    "install it ({})",
                    package_advice(&format!("libgcc-{}-dev", gcc.version.0), "MSYS2")
                ))),
        }
    }

    fn profiles(&self, artifact: &str, path: &Path) -> Result<Profiles> {
        let machine = &self.prober.machine;
        let (place, mut profiles) = (machine.root.join(path), Profiles::default());
        let files = if machine.is_dir(&place) {
            machine.record(|seen| seen.source_dirs.insert(disk::tidy(&place)));
            profiles.dir = path.to_owned();
            machine.list(&place, "").iter().map(|file| path.join(disk::file_name(file))).collect()
        } else {
            profiles.dir =
                path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(".".as_ref()).to_owned();
            machine.exists(&place).then(|| path.to_owned()).into_iter().collect::<Vec<_>>()
        };
        for file in files {
            let name = disk::file_name(&file).to_owned();
            match name.rsplit('.').next() {
                Some("gcda") => drop(profiles.counts.insert(name, file)),
                Some("profraw" | "profdata") => {
                    profiles.llvm.entry(processor(&name).to_owned()).or_default().push(file)
                }
                _ => {}
            }
        }
        if profiles.counts.is_empty() && profiles.llvm.is_empty() {
            return Err(Error::input(format!("there is no profile at `{}`", path.display()))
                .note("profiles end in .profraw, .profdata or .gcda")
                .help("build with --pgo generate and run the program, which writes the directory `profiles` where it runs"));
        }
        for profiler in self.profilers.iter().filter(|profiler| profiler.is_clang) {
            if !profiles.llvm.contains_key("") {
                self.prober.notice(format!(
                    "`{}` has no profile of clang's, so clang builds the host code of `{artifact}` without one",
                    path.display()
                ));
            }
            if profiles.llvm.values().any(|files| needs_merge(files)) {
                profiles.mergers.insert(profiler.version.0, self.merger(profiler)?);
            }
        }
        Ok(profiles)
    }

    /// Raw profiles can be read only by the tool of their own version.
    fn merger(&self, clang: &Profiler) -> Result<PathBuf> {
        let (machine, major, resources) = (&self.prober.machine, clang.version.0, self.resources(clang)?);
        let beside =
            resources.ancestors().nth(3).and_then(|home| machine.which(home.join("bin/llvm-profdata")));
        beside.or_else(|| machine.which(format!("llvm-profdata-{major}"))).ok_or_else(|| {
            Error::toolchain(format!("{} has no llvm-profdata, which merges raw profiles", clang.title()))
                .help(format!(
                    "install it ({}), or name a merged .profdata file",
                    package_advice(&format!("llvm-{major}"), "LLVM's installer")
                ))
        })
    }
}

/// The runtime puts the GPU before the name of a device's profile, as in `gfx90a:xnack-.default_1.profraw`.
fn processor(name: &str) -> &str {
    let first = name.split(['.', ':', '_']).next().unwrap_or_default();
    let is_gpu = first.strip_prefix("gfx").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    if is_gpu { first } else { "" }
}
