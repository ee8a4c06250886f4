//! The builder. It only collects settings, each with the line that gave it; they are checked at `compile`.

use std::fmt::Display;
use std::path::Path;

use super::Selection;
use super::probe::{self, Probe};
use super::script::{self, OnFailure};
use crate::error::Error;
use crate::project::{
    Artifact, ArtifactKind, Assignment, DeviceLink, Format, Given, HeaderLibrary, Key, Lto, Model, Origin,
    Override,
};

/// The settings of one library or one set of device images.
///
/// Each method is named after the manifest's setting, or after `cc::Build`'s method where that has one.
/// Paths start at the crate's directory. The target, and `opt_level` and `debug` for host code, follow Cargo. `OFFCC_*`
/// variables, except `OFFCC_TARGET`, win over what is set here. A value that is given as text is spelt as in the
/// manifest, and a wrong one is reported by `compile`, with its line in the script.
///
/// Clone a `Build` to give several libraries the same settings.
#[derive(Clone, Debug, Default)]
pub struct Build {
    assignments: Vec<Assignment>,
    overrides: Vec<Override>,
    deps: Vec<Given<String>>,
    headers: Vec<HeaderLibrary>,
    prints_plan: bool,
}

/// Defines a method for each setting that takes one value.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) => $key:ident $(.$convert:ident())*;)+) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&mut self, $value: $type) -> &mut Self {
            self.set(Key::$key, [$value$(.$convert())*])
        }
    )+};
}

impl Build {
    /// Starts with the defaults, and no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Repeated calls build up one list, where a second assignment of `arch` would replace the first.
    #[track_caller]
    fn set(&mut self, key: Key, values: impl IntoIterator<Item = impl Display>) -> &mut Self {
        let new = Assignment::new(key, values.into_iter().map(|value| value.to_string()), &Origin::caller());
        match self.assignments.iter_mut().find(|old| old.key == key) {
            Some(old) => old.values.extend(new.values),
            None => self.assignments.push(new),
        }
        self
    }

    setters! {
        /// Adds a source, a directory, a glob, or a prebuilt object or archive.
        file(path: impl AsRef<Path>) => Sources.as_ref().display();
        /// Leaves out the files that a glob matches. One with no slash matches at any depth.
        exclude(glob: impl AsRef<str>) => Exclude.as_ref();
        /// Sets the model, where the extensions and architectures do not tell it.
        model(model: Model) => Model;
        /// Sets the language, whatever the extension says: `c`, `c++`, `cuda` or `hip`.
        language(language: &str) => Language;
        /// Adds an architecture, such as `sm_90`, `compute_80`, `gfx90a:xnack+`, `host` or `native`.
        arch(arch: impl AsRef<str>) => Arch.as_ref();
        /// Adds an architecture for where no variable, such as `CUDA_COMPUTE_CAP`, and no GPU names one.
        default_arch(arch: impl AsRef<str>) => DefaultArch.as_ref();
        /// Builds the files only for the chosen architectures that fit, and leaves them out if none does. `sm_90a` fits a
        /// chosen `sm_90`, and `>=sm_80` is a minimum. It is mostly for [`override_for`](Self::override_for).
        only_arch(arch: impl AsRef<str>) => OnlyArch.as_ref();
        /// Adds what the code requires, whatever `arch` says: a minimum such as `>=sm_80`, or an architecture.
        needs_arch(arch: impl AsRef<str>) => NeedsArch.as_ref();
        /// Chooses the offload compiler: `nvcc`, `clang` or a path.
        compiler(compiler: impl AsRef<Path>) => Compiler.as_ref().display();
        /// Chooses the C++ compiler for host code.
        host_compiler(compiler: impl AsRef<Path>) => HostCompiler.as_ref().display();
        /// Carries PTX for the newest portable architecture. On by default.
        ptx(on: bool) => Ptx;
        /// Lets device code use functions and variables of other files.
        rdc(on: bool) => Rdc;
        /// Says whether dependents may use this library's device code.
        device_link(when: DeviceLink) => DeviceLink;
        /// Keeps every stage under `$OUT_DIR/temps/NAME`.
        save_temps(on: bool) => SaveTemps;
        /// Sets the optimisation level of host code: 0 to 3, `"s"` or `"z"`.
        opt_level(level: impl Display) => OptLevel;
        /// Emits debug information for host code, and line tables for device code.
        debug(on: bool) => Debug;
        /// Emits full debug information for device code, and turns its optimisation off.
        device_debug(on: bool) => DeviceDebug;
        /// Sets the language standard, such as `c++20`.
        std(standard: &str) => Std;
        /// Adds a directory of headers. Dependents see it too.
        include(dir: impl AsRef<Path>) => Include.as_ref().display();
        /// Like [`include`](Self::include), and the compiler shows no warning from there.
        system_include(dir: impl AsRef<Path>) => SystemInclude.as_ref().display();
        /// Adds a flag for the offload compiler, here and in all that name this library with [`dep`](Self::dep).
        public_flag(flag: impl AsRef<str>) => PublicFlags.as_ref();
        /// Sets the model of this library, and of all that name it with [`dep`](Self::dep) and set none.
        public_model(model: Model) => PublicModel;
        /// Links a library, which is also looked for in the toolkit and its stubs.
        lib(name: impl AsRef<str>) => Libs.as_ref();
        /// Adds a directory of libraries.
        lib_dir(dir: impl AsRef<Path>) => LibDirs.as_ref().display();
        /// Adds the compile and link flags of a pkg-config package.
        pkg_config(package: impl AsRef<str>) => PkgConfig.as_ref();
        /// Sets the default stream: `legacy` or `per-thread`.
        default_stream(stream: &str) => DefaultStream;
        /// Adds a flag for the offload compiler.
        flag(flag: impl AsRef<str>) => Flags.as_ref();
        /// Adds a flag for every compile of host code.
        host_flag(flag: impl AsRef<str>) => HostFlags.as_ref();
        /// Adds a flag for every compile of device code.
        device_flag(flag: impl AsRef<str>) => DeviceFlags.as_ref();
        /// Adds a flag for the final link. Of these, Cargo passes only libraries and their directories on to dependent crates.
        link_flag(flag: impl AsRef<str>) => LinkFlags.as_ref();
        /// Builds for another triple than Cargo's `TARGET`.
        target(triple: &str) => Target;
        /// Chooses MSVC's C runtime: `static`, `dynamic`, `static-debug` or `dynamic-debug`. By default it
        /// follows Cargo's `crt-static`.
        crt(mode: &str) => Crt;
        /// Sets the threads within one job of nvcc's front end, `ptxas` or ThinLTO. More than 1, the default, can
        /// change the code.
        split_compile(threads: usize) => SplitCompile;
        /// Puts a command, such as `sccache` or `srun -n1`, before compile jobs. By default that is sccache if
        /// `RUSTC_WRAPPER` names it, and `off` means none.
        launcher(command: &str) => Launcher;
        /// Says how many jobs the launcher runs at once on other machines. With 0, the default, its jobs count
        /// as local ones.
        remote_jobs(count: usize) => RemoteJobs;
        /// Makes host code position-independent. On by default.
        pic(on: bool) => Pic;
        /// Chooses libstdc++'s C++11 ABI, or its old one. Dependents that choose none follow it.
        cxx11_abi(on: bool) => Cxx11Abi;
        /// Checks prebuilt inputs against each other and against the link that rustc will do. On by default.
        check(on: bool) => Check;
        /// Chooses how the GPU runtime is linked: `static`, `shared`, `lazy` or `none`. With `lazy`, the program
        /// starts on a machine that lacks it.
        runtime(runtime: &str) => Runtime;
        /// Sets profile-guided optimisation: `generate`, `generate-host`, `use=PATH` or `off`.
        pgo(mode: &str) => Pgo;
    }

    /// Calls [`file`](Self::file) for each path.
    #[track_caller]
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.set(Key::Sources, paths.into_iter().map(|path| path.as_ref().display().to_string()))
    }

    /// Calls [`arch`](Self::arch) for each architecture.
    #[track_caller]
    pub fn archs(&mut self, archs: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        self.set(Key::Arch, archs.into_iter().map(|arch| arch.as_ref().to_owned()))
    }

    /// Calls [`include`](Self::include) for each directory.
    #[track_caller]
    pub fn includes(&mut self, dirs: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.set(Key::Include, dirs.into_iter().map(|dir| dir.as_ref().display().to_string()))
    }

    /// Calls [`flag`](Self::flag) for each flag.
    #[track_caller]
    pub fn flags(&mut self, flags: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        self.set(Key::Flags, flags.into_iter().map(|flag| flag.as_ref().to_owned()))
    }

    /// Defines a macro, with a value or with `None`.
    #[track_caller]
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.set(Key::Define, [definition(name, value.into())])
    }

    /// Defines a macro here, and in all that name this library with [`dep`](Self::dep).
    #[track_caller]
    pub fn public_define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.set(Key::PublicDefine, [definition(name, value.into())])
    }

    /// Adds the directories `include` of a `git` repository at the commit `rev`, as with
    /// [`system_include`](Self::system_include). They are fetched once for each user, unless the variable
    /// `OFFCC_HEADERS_<NAME>` names a local copy.
    #[track_caller]
    pub fn headers(
        &mut self,
        name: &str,
        git: &str,
        rev: &str,
        include: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> &mut Self {
        let origin = Origin::caller();
        let [name, git, rev] = [name, git, rev].map(|text| Given::new(text, &origin));
        let include = include.into_iter().map(|dir| Given::new(dir.as_ref(), &origin)).collect();
        self.headers.push(HeaderLibrary { name, git, rev, include });
        self
    }

    /// Shows each job and its command among Cargo's warnings, before any runs. So does `OFFCC_PLAN=1`.
    pub fn print_plan(&mut self, on: bool) -> &mut Self {
        self.prints_plan = on;
        self
    }

    /// Sets device link-time optimisation: `true`, `false` or an [`Lto`]. It implies [`rdc`](Self::rdc).
    #[track_caller]
    pub fn lto(&mut self, mode: impl Into<Lto>) -> &mut Self {
        self.set(Key::Lto, [mode.into()])
    }

    /// Depends on the libraries of a direct dependency, by its `links` value, or on a library that this
    /// script compiled earlier, by its name. Their headers become visible, and so does the device code of
    /// those with [`DeviceLink::Later`].
    #[track_caller]
    pub fn dep(&mut self, name: &str) -> &mut Self {
        self.deps.push(Given::new(name, &Origin::caller()));
        self
    }

    /// Gives the files that `glob` matches further settings.
    ///
    /// ```no_run
    /// offcc::Build::new()
    ///     .file("src")
    ///     .override_for("src/hopper/*.cu", |files| {
    ///         files.needs_arch("sm_90a").define("USE_TMA", None);
    ///     })
    ///     .compile("kernels");
    /// ```
    #[track_caller]
    pub fn override_for(&mut self, glob: &str, settings: impl FnOnce(&mut Self)) -> &mut Self {
        let mut inner = Self::new();
        settings(&mut inner);
        self.overrides.push(Override {
            globs: vec![Given::new(glob, &Origin::caller())],
            assignments: inner.assignments,
        });
        self.overrides.append(&mut inner.overrides);
        self.deps.append(&mut inner.deps);
        self.headers.append(&mut inner.headers);
        self
    }

    #[track_caller]
    fn artifact(&self, name: &str, kind: ArtifactKind) -> Artifact {
        let Self { assignments, overrides, deps, headers, .. } = self.clone();
        Artifact {
            deps,
            assignments,
            overrides,
            headers,
            ..Artifact::new(Given::new(name, &Origin::caller()), kind)
        }
    }

    /// Builds the static library `name` in `$OUT_DIR`, and tells Cargo how to link it and when to build it again.
    /// On failure it prints the error and ends the script.
    ///
    /// The crate gets the `cfg`s `NAME_arch`, `NAME_min_arch` and `NAME_source`, as from `compile_device`. A library with
    /// directories of headers and no [`file`](Self::file) is only for its dependents.
    #[track_caller]
    pub fn compile(&self, name: &str) {
        script::compile(self.artifact(name, ArtifactKind::Static), self.prints_plan, OnFailure::End)
            .unwrap_or_else(|error| fail(&error));
    }

    /// [`compile`](Self::compile), which returns its error.
    ///
    /// Cargo is told what to watch after a failure too, so a script may go on without its GPU code.
    #[track_caller]
    pub fn try_compile(&self, name: &str) -> Result<(), Error> {
        script::compile(self.artifact(name, ArtifactKind::Static), self.prints_plan, OnFailure::GoOn)
    }

    /// Builds an image of each source for each architecture, and writes `$OUT_DIR/NAME.rs` for `include!`.
    ///
    /// That file has a constant for each source, named after its stem in capitals, with the image for the
    /// oldest architecture: `&str` for PTX and `&[u8]` otherwise. Its `image(source, gpu)` gives the best
    /// image for a GPU, as in `image("reduce", "sm_86")`. With `rdc` there is one source, called `name`.
    /// Its `kernels()` describes each kernel, and `kernel(source, name)` holds a tuple of arguments against one.
    /// On failure it prints the error and ends the script.
    #[track_caller]
    pub fn compile_device(&self, name: &str, format: Format) {
        script::compile(self.artifact(name, ArtifactKind::Device(format)), self.prints_plan, OnFailure::End)
            .unwrap_or_else(|error| fail(&error));
    }

    /// [`compile_device`](Self::compile_device), which returns its error.
    #[track_caller]
    pub fn try_compile_device(&self, name: &str, format: Format) -> Result<(), Error> {
        script::compile(self.artifact(name, ArtifactKind::Device(format)), self.prints_plan, OnFailure::GoOn)
    }

    /// Prepares the CMake project in the directory `project` with a toolchain file for these settings, and
    /// tells Cargo when to build it again. On failure it prints the error and ends the script.
    ///
    /// Link what it installs with [`file`](Self::file) and [`compile`](Self::compile), which do any device
    /// link that is still due and add the runtime of the [`model`](Self::model). Needs the feature `cmake`.
    ///
    /// ```no_run
    /// let mut build = offcc::Build::new();
    /// build.model(offcc::Model::Cuda).arch("sm_80");
    /// let installed = build.cmake("solver").define("SOLVER_TESTS", "OFF").build();
    /// build.file(installed.join("lib/libsolver.a")).compile("solver");
    /// ```
    #[cfg(feature = "cmake")]
    #[track_caller]
    pub fn cmake(&self, project: impl AsRef<Path>) -> cmake::Config {
        super::cmake::config(
            &self.assignments,
            &self.headers,
            project.as_ref(),
            &Origin::caller(),
            OnFailure::End,
        )
        .unwrap_or_else(|error| fail(&error))
    }

    /// [`cmake`](Self::cmake), which returns its error.
    #[cfg(feature = "cmake")]
    #[track_caller]
    pub fn try_cmake(&self, project: impl AsRef<Path>) -> Result<cmake::Config, Error> {
        super::cmake::config(
            &self.assignments,
            &self.headers,
            project.as_ref(),
            &Origin::caller(),
            OnFailure::GoOn,
        )
    }

    /// A bindgen builder that reads headers as this build's host code does: as C++, with its includes and those of its
    /// dependencies and toolkits, its defines, standard and target. Cargo watches the headers that it reads. On failure it
    /// prints the error and ends the script. Needs the feature `bindgen`, and libclang.
    ///
    /// ```no_run
    /// let mut build = offcc::Build::new();
    /// build.file("sim.cu").include("include").compile("sim");
    /// let bindings = build.bindgen().header("include/sim.h").allowlist_function("sim_.*").generate().unwrap();
    /// bindings.write_to_file(std::env::var("OUT_DIR").unwrap() + "/sim.rs").unwrap();
    /// ```
    #[cfg(feature = "bindgen")]
    #[track_caller]
    pub fn bindgen(&self) -> bindgen::Builder {
        super::bindgen::builder(self.artifact("bindings", ArtifactKind::Static), OnFailure::End)
            .unwrap_or_else(|error| fail(&error))
    }

    /// [`bindgen`](Self::bindgen), which returns its error.
    #[cfg(feature = "bindgen")]
    #[track_caller]
    pub fn try_bindgen(&self) -> Result<bindgen::Builder, Error> {
        super::bindgen::builder(self.artifact("bindings", ArtifactKind::Static), OnFailure::GoOn)
    }

    /// The architectures and files that a compile with these settings builds, whether it comes before or after. On
    /// failure it prints the error and ends the script.
    #[track_caller]
    pub fn selection(&self) -> Selection {
        script::selection(self.unlinked(), OnFailure::End).unwrap_or_else(|error| fail(&error))
    }

    /// [`selection`](Self::selection), which returns its error.
    #[track_caller]
    pub fn try_selection(&self) -> Result<Selection, Error> {
        script::selection(self.unlinked(), OnFailure::GoOn)
    }

    /// Device images ask the least of the machine.
    #[track_caller]
    fn unlinked(&self) -> Artifact {
        self.artifact("selection", ArtifactKind::Device(Format::Fatbin))
    }

    /// Finds out what these settings could build here, without building any source. It never fails: a
    /// toolkit that is missing or unusable is left out. The script runs again when that changes.
    pub fn probe(&self) -> Probe {
        probe::probe(&self.assignments)
    }
}

fn definition(name: &str, value: Option<&str>) -> String {
    value.map_or_else(|| name.to_owned(), |value| format!("{name}={value}"))
}

fn fail(error: &Error) -> ! {
    eprintln!("\nerror: {error}\n");
    std::process::exit(1)
}
