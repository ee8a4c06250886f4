//! What was asked for: artifacts, their settings and their dependencies.

pub mod arch;
pub mod arch_options;
pub mod call;
mod deps;
mod header_library;
mod inherited;
mod key;
#[cfg(feature = "cli")]
pub mod manifest;
pub mod offload_flags;
mod only_arch;
mod origin;
pub mod pgo;
mod policy;
mod settings;
pub mod target;
pub mod vendor_library;

use std::path::PathBuf;

pub use deps::Relations;
pub use header_library::HeaderLibrary;
pub use inherited::Inherited;
pub use key::{Assignment, Key, Shape};
pub use origin::{Given, Origin};
pub use pgo::Pgo;
pub use policy::Policy;
pub use settings::{ArchList, DeviceLink, Language, Lto, Model, Runtime, Settings, Stream};
pub use target::Crt;

use crate::error::{Error, Result};
use crate::text::named_enum;

named_enum! {
    /// The kind of image that [`Build::compile_device`](crate::Build::compile_device) makes.
    #[non_exhaustive]
    pub enum Format {
        /// PTX text, which the driver compiles when it is loaded.
        Ptx = "ptx",
        /// Machine code for one NVIDIA architecture.
        Cubin = "cubin",
        /// Every chosen NVIDIA architecture, and PTX, in one file.
        Fatbin = "fatbin",
        /// A code object for one AMD architecture.
        Hsaco = "hsaco",
    }
}

#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// Tells this project's artifacts from those of the same name in another.
    pub namespace: String,
    pub defaults: Vec<Assignment>,
    pub artifacts: Vec<Artifact>,
    /// From variables, then flags. They win over everything else.
    pub forced: Vec<Assignment>,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: Given<String>,
    pub kind: ArtifactKind,
    pub deps: Vec<Given<String>>,
    pub assignments: Vec<Assignment>,
    pub overrides: Vec<Override>,
    pub headers: Vec<HeaderLibrary>,
    /// What the `public-` settings of its dependencies and its own come to, once the spec is selected.
    pub shared: Vec<Assignment>,
    pub inherited: Inherited,
    /// Set in compiler style, where it takes the place of `sources`.
    pub call: Option<call::Call>,
    pub policy: Policy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArtifactKind {
    Program,
    Static,
    Shared,
    Device(Format),
    /// A static library that another build script made. Cargo links it.
    Prebuilt {
        archive: PathBuf,
        device_link: DeviceLink,
    },
}

/// Settings for the files of an artifact that match any of the globs.
#[derive(Clone, Debug)]
pub struct Override {
    pub globs: Vec<Given<String>>,
    pub assignments: Vec<Assignment>,
}

impl Artifact {
    pub fn new(name: Given<String>, kind: ArtifactKind) -> Self {
        let (deps, assignments, overrides, headers, shared, inherited) = Default::default();
        let (call, policy) = (None, Policy::PROJECT);
        Self { name, kind, deps, assignments, overrides, headers, shared, inherited, call, policy }
    }

    pub fn check_name(&self) -> Result<()> {
        if self.name.value == "temps" {
            return Err(Error::input("`temps` is reserved for the directory of `save-temps`")
                .at(&self.name.origin)
                .help("choose another name"));
        }
        check_name(&self.name, "an artifact")
    }

    /// Where file names have no case, it would share its objects with a namesake among `others`.
    pub fn check_case<'a>(&self, mut others: impl Iterator<Item = &'a String>) -> Result<()> {
        let Given { value: name, origin } = &self.name;
        if others.any(|other| other != name && other.eq_ignore_ascii_case(name)) {
            return Err(Error::input(format!("`{name}` differs from another artifact's name only in case"))
                .at(origin)
                .help("rename one of them"));
        }
        Ok(())
    }
}

/// A name becomes a file name, a linker option and a symbol, so it must be plain.
fn check_name(Given { value: name, origin }: &Given<String>, what: &str) -> Result<()> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c));
    is_plain.then_some(()).ok_or_else(|| {
        Error::input(format!("{name:?} cannot name {what}"))
            .at(origin)
            .help("start with a letter, digit or `_`, and go on with those, `-`, `.` and `+`")
    })
}

impl Override {
    pub fn check(&self) -> Result<()> {
        let not_per_file = |assignment: &Assignment| match assignment.key {
            Key::Flags => {
                let taken = offload_flags::split(&assignment.values, false).1;
                let (key, value) = taken.into_iter().find(|(key, _)| !key.is_per_file())?;
                Some((key, Some(value), Some(format!("an option among these `flags` counts as `{key}`"))))
            }
            key if key.is_per_file() => None,
            key => Some((key, assignment.values.iter().chain(&self.globs).next().cloned(), None)),
        };
        let Some((key, given, note)) = self.assignments.iter().find_map(not_per_file) else { return Ok(()) };
        Err(Error::input(format!("`{key}` applies to a whole artifact, not to some of its files"))
            .at(&given.map(|given| given.origin).unwrap_or_default())
            .notes(note)
            .help("set it on the artifact, or move these files into a library of their own"))
    }
}

impl Spec {
    /// The settings of `artifact`, for a file that `overrides` match.
    pub fn settings(&self, artifact: &Artifact, overrides: &[&Override]) -> Result<Settings> {
        self.settings_over(&[], artifact, overrides)
    }

    /// The same, with `inherited` between the defaults and the artifact's own.
    pub fn settings_over(
        &self,
        inherited: &[Assignment],
        artifact: &Artifact,
        overrides: &[&Override],
    ) -> Result<Settings> {
        if let ArtifactKind::Prebuilt { device_link, .. } = artifact.kind {
            return Ok(Settings { device_link, ..Settings::from_assignments(&artifact.assignments)? });
        }
        let tables = [&self.defaults, inherited, &artifact.shared, &artifact.assignments].into_iter();
        let tables = tables.chain(overrides.iter().map(|matching| &matching.assignments[..]));
        // `arch` would wipe out what the `flags` before it had added, and the order within a table means nothing.
        let assignments = tables.flat_map(|table| {
            let (flags, others): (Vec<_>, Vec<_>) = table.iter().partition(|given| given.key == Key::Flags);
            others.into_iter().chain(flags)
        });
        let implies_ptx = artifact.kind != ArtifactKind::Device(Format::Ptx);
        Settings { implies_ptx, ..Settings::default() }.with(assignments.chain(&self.forced))
    }

    /// Settings with the `target` and `crt` that all artifacts must share, since they share an output directory.
    pub fn target_settings(&self) -> Result<Settings> {
        let is_about_target = |given: &&Assignment| matches!(given.key, Key::Target | Key::Crt);
        let with = |own: &[Assignment]| {
            let all = self.defaults.iter().chain(own).chain(&self.forced);
            Settings::from_assignments(all.filter(is_about_target))
        };
        let Some((first, others)) = self.artifacts.split_first() else { return with(&[]) };
        let shared = with(&first.assignments)?;
        let values =
            |of: &Settings| (of.target.clone().map(|it| it.value), of.crt.clone().map(|it| it.value));
        for other in others {
            if values(&with(&other.assignments)?) != values(&shared) {
                let (first, name) = (&first.name.value, &other.name.value);
                return Err(Error::input(format!("`{first}` and `{name}` differ in `target` or `crt`"))
                    .at(&other.name.origin)
                    .help("set these under [defaults], and build for another with --target and --out-dir"));
            }
        }
        Ok(shared)
    }

    pub fn index_of(&self, name: &Given<String>) -> Result<usize> {
        let names = || self.artifacts.iter().map(|artifact| artifact.name.value.as_str());
        names().position(|known| known == name.value).ok_or_else(|| {
            Error::input(format!("there is no artifact `{}`", name.value))
                .at(&name.origin)
                .suggest(&name.value, names())
        })
    }

    /// Checks every name, value and dependency, then keeps `wanted` and what they depend on, with
    /// dependencies first. No names means all.
    pub fn select(self, wanted: &[String]) -> Result<Self> {
        for artifact in &self.artifacts {
            artifact.overrides.iter().try_for_each(Override::check)?;
            artifact.headers.iter().try_for_each(HeaderLibrary::check)?;
            self.settings(artifact, &artifact.overrides.iter().collect::<Vec<_>>())?;
        }
        let mut order = deps::order(&self, 0..self.artifacts.len())?;
        if !wanted.is_empty() {
            let roots = wanted.iter().map(|name| self.index_of(&Given::new(name, &Origin::Default)));
            order = deps::order(&self, roots.collect::<Result<Vec<_>>>()?)?;
        }
        let artifacts = order.iter().map(|&index| self.artifacts[index].clone()).collect();
        deps::share_public(Self { artifacts, ..self })
    }
}
