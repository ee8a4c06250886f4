//! Sorts an artifact's sources into groups that are compiled alike. It needs no toolchain.

use std::collections::BTreeMap;

use super::archs::{self, Resolver, Supported};
use super::artifact::Gatherer;
use super::facts::Group;
use super::sources::{self, FileKind, Matcher};
use crate::error::{Error, Result};
use crate::project::arch::{ArchRequest, Archs};
use crate::project::{ArtifactKind, Format, Given, Key, Language, Lto, Model, Override, Settings};

impl Gatherer<'_> {
    /// The groups with the architectures that the settings and variables ask for, whatever a toolchain could build.
    pub fn assumed_groups(&self) -> Result<Vec<Group>> {
        let mut settings = self.spec.settings(self.artifact, &[])?;
        let (mut groups, _) = self.sort_files(&mut settings, !self.artifact.deps.is_empty())?;
        for group in &mut groups {
            let Some(model) = group.model else { continue };
            let mut requests = archs::requests(self.prober, &group.settings, model)?;
            requests.retain(|request| request.value != ArchRequest::Native);
            let supported = &Supported::assumed(model, &group.settings, &requests);
            group.archs =
                Resolver { prober: self.prober, model, supported }.of_file(&group.settings, &requests)?;
        }
        Ok(groups)
    }

    /// Such a library gives its dependents headers and settings. An empty list of sources is more likely a mistake.
    fn has_only_headers(&self, settings: &Settings) -> bool {
        self.artifact.kind == ArtifactKind::Static
            && (settings.include_dirs().next().is_some() || !self.artifact.headers.is_empty())
            && settings.sources.is_empty()
            && self.artifact.assignments.iter().all(|assignment| assignment.key != Key::Sources)
    }

    /// The groups, and the files that are not sources. With `links_others`, the artifact has work without any.
    pub fn sort_files(
        &self,
        whole: &mut Settings,
        links_others: bool,
    ) -> Result<(Vec<Group>, Vec<Given<String>>)> {
        let (machine, overrides) = (&self.prober.machine, &self.artifact.overrides);
        let files = sources::gather(machine, whole, self.out)?;
        if files.is_empty() && !links_others && !self.has_only_headers(whole) {
            let cause =
                if whole.sources.is_empty() { "has no sources" } else { "has all its sources excluded" };
            return Err(Error::input(format!("`{}` {cause}", self.artifact.name.value))
                .at(&self.artifact.name.origin)
                .help("list files, directories or globs in `sources`, and check `exclude`"));
        }
        let mut matching: Vec<Vec<usize>> = vec![Vec::new(); files.len()];
        for (index, glob) in overrides
            .iter()
            .enumerate()
            .flat_map(|(index, each)| each.globs.iter().map(move |glob| (index, glob)))
        {
            let matcher = Matcher::new(machine, glob)?;
            let matched = files.iter().zip(&mut matching).filter(|(file, _)| matcher.matches(&file.value));
            if matched.map(|(_, indices)| indices.push(index)).count() == 0 {
                return Err(Error::input(format!(
                    "`{}` matches none of the sources of `{}`",
                    glob.value, self.artifact.name.value
                ))
                .at(&glob.origin)
                .help("fix the glob, or remove the override"));
            }
        }

        let (mut groups, mut others) = (Vec::<Group>::new(), Vec::new());
        let mut places: BTreeMap<(Vec<usize>, Option<Language>), usize> = BTreeMap::new();
        for (file, mut indices) in files.into_iter().zip(matching) {
            indices.dedup();
            let by_extension = match FileKind::of(&file.value) {
                Some(FileKind::Source(language)) => Some(language),
                None => None,
                Some(FileKind::Prebuilt | FileKind::SharedLibrary) => {
                    others.push(file);
                    continue;
                }
            };
            let key = (indices, by_extension);
            if !places.contains_key(&key) {
                let matching: Vec<_> = key.0.iter().map(|&at| &overrides[at]).collect();
                let mut group =
                    self.group(self.spec.settings(self.artifact, &matching)?, by_extension, &file)?;
                self.inherit(&mut group, &matching, whole)?;
                places.insert(key.clone(), groups.len());
                groups.push(group);
            }
            groups[places[&key]].sources.push(file.value);
        }
        Ok((groups, others))
    }

    /// Adds what the group's language inherits. An option such as `-rdc=true` there counts for the `whole` artifact.
    fn inherit(&self, group: &mut Group, overrides: &[&Override], whole: &mut Settings) -> Result<()> {
        let inherited = self.artifact.inherited.of(group.language, group.model);
        if inherited.is_empty() {
            return Ok(());
        }
        group.settings = self.spec.settings_over(&inherited, self.artifact, overrides)?;
        // CMake adds a target's architectures to those in its flags, where `arch` would replace them.
        for arch in Settings::from_assignments(&inherited)?.arch {
            if group.settings.arch.iter().all(|own| own.value != arch.value) {
                group.settings.arch.push(arch);
            }
        }
        if group.model == Some(Model::Cuda) {
            whole.host_compiler.clone_from(&group.settings.host_compiler);
        }
        whole.rdc |= group.settings.rdc;
        whole.runtime = whole.runtime.take().or(group.settings.runtime.clone());
        if whole.lto.value == Lto::Off {
            whole.lto = group.settings.lto.clone();
        }
        Ok(())
    }

    fn group(
        &self,
        settings: Settings,
        by_extension: Option<Language>,
        file: &Given<String>,
    ) -> Result<Group> {
        let language = settings.language.or(by_extension).ok_or_else(|| {
            Error::input(format!("the name of `{}` does not tell its language", file.value))
                .at(&file.origin)
                .help("set `language` for it; a header needs no entry in `sources`")
        })?;
        let of_cu = || match self.artifact.kind {
            ArtifactKind::Device(Format::Hsaco) => Model::Hip,
            _ => archs::model_of_cu(self.prober, &settings),
        };
        let (language, model) = language.treatment(settings.language.is_some(), settings.model, of_cu);
        Ok(Group { settings, language, model, archs: Archs::default(), sources: Vec::new() })
    }
}
