//! Gathers the facts of one artifact: its files, their models, and the toolchains that these call for.

use std::path::Path;
use std::sync::Arc;

use super::archs::{self, Resolver};
use super::choose::{Need, choose};
use super::facts::{ArtifactFacts, Group, Prebuilt, Toolchain};
use super::open_input::OpenInput;
use super::sources::FileKind;
use super::{Prober, lazy, libraries, pgo, sealing, stubs};
use crate::binary;
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Library, Link};
use crate::linker;
use crate::project::arch::{Archs, Vendor};
use crate::project::call::{Call, Sources};
use crate::project::{
    ArchList, Artifact, ArtifactKind, Format, Given, Language, Lto, Model, Origin, Relations, Settings, Spec,
};
use crate::text::unique;

pub struct Gatherer<'a> {
    pub prober: &'a Prober,
    pub spec: &'a Spec,
    pub artifact: &'a Artifact,
    pub earlier: &'a [ArtifactFacts],
    pub out: &'a Path,
}

impl Gatherer<'_> {
    pub fn gather(&self, relations: Relations) -> Result<ArtifactFacts> {
        let settings = self.spec.settings(self.artifact, &[])?;
        let mut facts = ArtifactFacts {
            name: self.artifact.name.clone(),
            kind: self.artifact.kind.clone(),
            call: self.artifact.call.clone(),
            policy: self.artifact.policy,
            relations,
            absorbs: Vec::new(),
            host: self.prober.host(settings.host_compiler.as_ref())?,
            launcher: self.prober.launcher(&settings)?,
            settings,
            groups: Vec::new(),
            left_out: Vec::new(),
            prebuilt: Vec::new(),
            toolchains: Vec::new(),
            library_toolkits: Vec::new(),
            package_flags: Vec::new(),
            links: Vec::new(),
            shims: Vec::new(),
            stubs: Vec::new(),
            profiling: pgo::Profiling::Off,
            named_files: Default::default(),
        };
        match &self.artifact.kind {
            ArtifactKind::Prebuilt { archive, .. } if facts.relations.is_open => {
                facts
                    .prebuilt
                    .push(self.read_prebuilt(&Given::new(archive.to_string_lossy(), &facts.name.origin))?);
            }
            ArtifactKind::Prebuilt { .. } => {}
            _ => self.add_files(&mut facts)?,
        }
        self.inherit_host(&mut facts)?;
        facts.absorbs = sealing::absorbed(&facts, self.earlier)?;
        if !matches!(facts.kind, ArtifactKind::Prebuilt { .. }) {
            self.add_toolchains(&mut facts)?;
            lazy::follow_dependencies(&mut facts, self.earlier);
            self.add_links(&mut facts)?;
            lazy::add_shims(self.prober, &mut facts, self.earlier)?;
            stubs::add(self.prober, &mut facts, self.earlier);
            pgo::add(self.prober, &mut facts, self.earlier)?;
        }
        facts.named_files = super::implicit::named_files(&self.prober.machine, &facts);
        Ok(facts)
    }

    /// Sorts the files into groups of sources and prebuilt inputs.
    fn add_files(&self, facts: &mut ArtifactFacts) -> Result<()> {
        if let Some(call) = &self.artifact.call {
            return self.add_named_files(call, facts);
        }
        let machine = &self.prober.machine;
        let (groups, others) = self.sort_files(&mut facts.settings, !facts.relations.opens.is_empty())?;
        facts.groups = groups;
        for file in others {
            if FileKind::of(&file.value) == Some(FileKind::Prebuilt) {
                facts.prebuilt.push(self.read_prebuilt(&file)?);
            } else {
                let path = disk::tidy(&machine.root.join(&file.value));
                facts.links.push(Link::Library(libraries::at(linker::name_of(&path), path.clone())));
            }
        }
        Ok(())
    }

    /// As in CMake, C has a compiler of its own, and nvcc's host compiler links unless there is plain C++.
    fn inherit_host(&self, facts: &mut ArtifactFacts) -> Result<()> {
        let inherited = &self.artifact.inherited;
        if inherited.compile.is_empty() {
            return Ok(());
        }
        if !facts.groups.iter().any(|group| group.model.is_none() && group.language == Language::Cxx) {
            facts.host = self.prober.host(facts.settings.host_compiler.as_ref())?;
        }
        let own = Settings::from_assignments(&self.artifact.assignments)?.host_compiler;
        let host = Arc::make_mut(&mut facts.host);
        if let (None, Some(compiler)) = (own, &inherited.c_compiler) {
            host.c = self.prober.host(Some(compiler))?.c.clone();
        }
        if let Some(archiver) = &inherited.archiver {
            host.archiver = super::host::named(&self.prober.machine, archiver)?;
        }
        host.archiver_flags.clone_from(&inherited.archiver_flags);
        Ok(())
    }

    /// A compiler-style call has sorted its files itself.
    fn add_named_files(&self, call: &Call, facts: &mut ArtifactFacts) -> Result<()> {
        for Sources { paths, language, model, settings } in &call.sources {
            let (settings, sources) = (self.spec.settings(self.artifact, &[settings])?, paths.clone());
            facts.groups.push(Group {
                settings,
                language: *language,
                model: *model,
                archs: Archs::default(),
                sources,
            });
        }
        for path in &call.open_inputs {
            facts.prebuilt.push(self.read_prebuilt(&Given::new(path, &Origin::Default))?);
        }
        Ok(())
    }

    fn read_prebuilt(&self, file: &Given<String>) -> Result<Prebuilt> {
        let machine = &self.prober.machine;
        let data = machine.bytes(&machine.root.join(&file.value))?;
        let members = binary::members(&data).map_err(|cause| {
            Error::input(format!("`{}` cannot be linked: {cause}", file.value))
                .at(&file.origin)
                .help("build it again as an ordinary object or archive for this target")
        })?;
        Ok(Prebuilt { path: file.value.clone(), is_archive: binary::is_archive(&data), members })
    }

    fn add_toolchains(&self, facts: &mut ArtifactFacts) -> Result<()> {
        let libraries: Vec<&ArtifactFacts> =
            facts.absorbs.iter().map(|&index| &self.earlier[index]).collect();
        let files = facts.prebuilt.iter().chain(libraries.iter().flat_map(|library| &library.prebuilt));
        let mut inputs: Vec<OpenInput> = files.flat_map(OpenInput::of_file).collect();
        inputs.extend(libraries.iter().flat_map(|library| OpenInput::of_library(library)));

        let own: Vec<Model> = unique(facts.groups.iter().filter_map(|group| group.model));
        let named = facts.call.iter().flat_map(|call| call.models.clone()).chain(facts.settings.model);
        let models = unique(own.iter().copied().chain(named).chain(inputs.iter().map(|input| input.model)));
        if !models.contains(&Model::OpenMp) {
            facts.groups.iter().try_for_each(|group| {
                let checked =
                    group.model.map_or(Ok(()), |model| archs::check_vendors(&group.settings, model));
                checked.map_err(|error| match (&self.artifact.kind, group.model) {
                    (ArtifactKind::Device(Format::Hsaco), Some(Model::Hip)) => error
                        .note("the format `hsaco` is for AMD GPUs, so its sources are built as HIP")
                        .help("for an NVIDIA GPU, choose the format ptx, cubin or fatbin"),
                    _ => error,
                })
            })?;
        }
        let settings = &mut facts.settings;
        if settings.lto.value == Lto::Off && inputs.iter().any(|input| input.needs_lto) {
            settings.lto.value = Lto::Full;
        }
        let relations = &facts.relations;
        settings.rdc |= settings.lto.value != Lto::Off
            || relations.is_open
            || !relations.opens.is_empty()
            || !inputs.is_empty();

        for model in models {
            let inputs: Vec<&OpenInput> = inputs.iter().filter(|input| input.model == model).collect();
            let requests = |settings: &Settings| -> Result<ArchList> {
                let asked = archs::requests(self.prober, settings, model)?;
                Ok(inputs.first().filter(|_| asked.is_empty()).map_or(asked, |input| input.requests()))
            };
            let clang_input = inputs.iter().find(|input| input.needs_clang).map(|input| input.name.clone());
            // Where overrides give all of a model's files other architectures, those are the ones to link for.
            let mut own =
                facts.groups.iter().filter(|group| group.model == Some(model)).map(|group| &group.settings);
            let first = own.next().filter(|first| own.all(|other| archs::are_alike(first, other)));
            let settings = first.unwrap_or(settings);
            let need =
                Need { model, settings, host: &facts.host, requests: &requests(settings)?, clang_input };
            let mut choice = choose(self.prober, &need)?;
            let resolver = Resolver { prober: self.prober, model, supported: &choice.supported };
            let narrowed = resolver.of_file(settings, need.requests)?;
            if !narrowed.passes().is_empty() {
                choice.toolchain.archs = narrowed;
            }
            for group in facts.groups.iter_mut().filter(|group| group.model == Some(model)) {
                group.archs = resolver.of_file(&group.settings, &requests(&group.settings)?)?;
                let overruled = archs::overruled_variable(self.prober, &group.settings, model);
                overruled.into_iter().for_each(|notice| self.prober.notice(notice));
                self.check_driver(&choice.toolchain, &group.archs);
                // CMake always gives nvcc this, so its projects count on it.
                let inherits =
                    !self.artifact.inherited.compile.is_empty() && !group.settings.flags.is_empty();
                if inherits && choice.toolchain.is_nvcc() {
                    group.settings.flags.insert(0, "-forward-unknown-to-host-compiler".to_owned());
                }
            }
            facts.toolchains.push(choice.toolchain);
        }
        facts.left_out = facts.groups.extract_if(.., |group| group.is_left_out()).collect();
        if own.is_empty()
            && facts.policy.advises_settings
            && self.artifact.assignments.iter().any(|assignment| assignment.key == crate::project::Key::Flags)
        {
            let name = &facts.name.value;
            self.prober.notice(format!(
                "`{name}` has no offload source for its `flags`; host sources take `host-flags`"
            ));
        }
        Ok(())
    }

    /// A driver runs machine code from a newer toolkit of its major version, but cannot read its PTX.
    fn check_driver(&self, toolchain: &Toolchain, archs: &Archs) {
        let Some(cuda) = toolchain.cuda.as_ref().filter(|_| !archs.ptx.is_empty()) else { return };
        for gpu in self.prober.gpus(Vendor::Nvidia) {
            let (Some(sm), Some(driver)) =
                (gpu.arch.sm(), gpu.driver.filter(|driver| *driver < cuda.version))
            else {
                continue;
            };
            let runs =
                |built: crate::project::arch::Sm| built.number == sm.number || built.machine_code_suits(sm);
            let only_ptx = self.artifact.kind == ArtifactKind::Device(Format::Ptx);
            if only_ptx || !archs.machine.iter().filter_map(|arch| arch.sm()).any(runs) {
                self.prober.notice(format!(
                    "this machine's {} ({sm}) would depend on PTX from CUDA {}, but its driver reads PTX only up to \
                     CUDA {driver}; build machine code for {sm}, or upgrade the driver",
                    gpu.name, cuda.version
                ));
            }
        }
    }

    fn add_links(&self, facts: &mut ArtifactFacts) -> Result<()> {
        let settings = &facts.settings;
        let (compile_flags, link_flags) = self.prober.packages(&settings.pkg_config)?;
        facts.package_flags = compile_flags;
        if matches!(facts.kind, ArtifactKind::Device(_)) {
            return Ok(());
        }
        let reached = facts.relations.reaches.iter().flat_map(|&index| &self.earlier[index].toolchains);
        let toolchains: Vec<&Toolchain> = facts.toolchains.iter().chain(reached).collect();
        facts.library_toolkits = libraries::toolkits(self.prober, &settings.libs, &toolchains);
        let finder = libraries::Finder::new(self.prober, settings, &toolchains).with(&facts.library_toolkits);
        let is_cxx = facts.groups.iter().any(|group| group.language == Language::Cxx)
            || !facts.prebuilt.is_empty()
            || facts.toolchains.iter().any(|toolchain| toolchain.model != Model::OpenMp);
        let inherited = &self.artifact.inherited;
        let inherited = if is_cxx { &inherited.cxx_link } else { &inherited.c_link };
        let flags = [&link_flags[..], inherited, &settings.link_flags].concat();
        facts.links.extend(self.prober.machine.awaiting(|| finder.links(&settings.libs, &flags)));
        for toolchain in &facts.toolchains {
            facts.links.extend(libraries::runtime(self.prober, toolchain, settings.runtime.as_ref())?);
        }
        if self.prober.target.is_msvc() {
            // With no sealing, the object of nvcc's device link may need this from the linker.
            let by_nvcc = facts.toolchains.iter().filter(|toolchain| toolchain.is_nvcc() && settings.rdc);
            let files = by_nvcc.filter_map(|toolchain| toolchain.cuda().device_runtime.clone());
            facts.links.extend(files.map(|file| Link::Library(libraries::at("cudadevrt", file))));
            // Its objects name the standard libraries that they need.
            return Ok(());
        }
        let host_flags = [&inherited[..], &settings.host_flags].concat();
        let standard = is_cxx.then(|| libraries::of_cxx(self.prober, &facts.host.cxx.flags, &host_flags));
        facts.links.extend(
            standard.iter().map(String::as_str).chain(["m"]).map(|name| Link::Library(Library::system(name))),
        );
        Ok(())
    }
}
