//! The sources that a directory holds before `init`, and what they seem to make.

use std::path::Path;

use super::name;
use crate::probe::Machine;
use crate::probe::sources::{self, FileKind};
use crate::project::{Given, Language, Model, Origin, Settings, manifest};
use crate::text::{list, unique};

/// Not at any depth, since the directory may be a home.
const PLACES: [&str; 4] = ["*", "src", "*/*", "*/*/*"];
const MOST_NAMED: usize = 5;

#[derive(Default)]
pub struct Existing {
    /// The sources with a `main`.
    pub programs: Vec<String>,
    others: Vec<String>,
    model_by_extension: Option<Model>,
    /// Set where the extensions alone would give another.
    pub model_by_text: Option<Model>,
    pub has_include_dir: bool,
}

impl Existing {
    pub fn find(root: &Path) -> Option<Self> {
        let mut found = Self { has_include_dir: root.join("include").is_dir(), ..Self::default() };
        let mut calls_cuda = false;
        for path in paths(root) {
            let Some(FileKind::Source(language)) = FileKind::of(&path) else { continue };
            let bytes = std::fs::read(root.join(&path)).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let words = words(&text);
            let has = |phrase: &[&str]| words.windows(phrase.len()).any(|window| window == phrase);
            match language {
                Language::Cuda => found.model_by_extension = Some(Model::Cuda),
                Language::Hip => found.model_by_extension = found.model_by_extension.or(Some(Model::Hip)),
                Language::C | Language::Cxx => calls_cuda |= has(&["include", "cuda_runtime", "h"]),
            }
            if has(&["pragma", "omp", "target"]) {
                found.model_by_text = Some(Model::OpenMp);
            } else if language != Language::Hip && has(&["include", "hip", "hip_runtime", "h"]) {
                // Portable code includes either header, and is CUDA unless an architecture says otherwise.
                let is_portable = has(&["include", "cuda_runtime", "h"]);
                found.model_by_text = found.model_by_text.or((!is_portable).then_some(Model::Hip));
            }
            let has_main = ["int", "auto", "void"].iter().any(|result| has(&[result, "main"]));
            if has_main { &mut found.programs } else { &mut found.others }.push(path);
        }
        if calls_cuda && found.model().is_none() {
            found.model_by_text = Some(Model::Cuda);
        }
        (!found.programs.is_empty() || !found.others.is_empty()).then_some(found)
    }

    pub fn model(&self) -> Option<Model> {
        self.model_by_text.or(self.model_by_extension)
    }

    pub fn summary(&self) -> String {
        let all = self.programs.iter().chain(&self.others);
        match (list(all.clone().take(MOST_NAMED)), all.skip(MOST_NAMED).count()) {
            (named, 0) => named,
            (named, rest) => format!("{named} and {rest} more"),
        }
    }

    /// The header of each table of the manifest, and its sources.
    pub fn artifacts(&self, project: &str) -> Vec<(String, Vec<&str>)> {
        let others = self.others.iter().map(String::as_str);
        if self.programs.is_empty() {
            return vec![(format!("lib.{project}"), others.collect())];
        }
        let mut tables: Vec<(String, Vec<&str>)> = Vec::new();
        for program in &self.programs {
            let stem = Path::new(program).file_stem().unwrap_or_default().to_string_lossy();
            let name = if self.programs.len() == 1 { project.to_owned() } else { name::of_dir(&stem) };
            let (mut header, mut count) = (format!("bin.{name}"), 1);
            while tables.iter().any(|(taken, _)| *taken == header) {
                count += 1;
                header = format!("bin.{name}-{count}");
            }
            tables.push((header, [program.as_str()].into_iter().chain(others.clone()).collect()));
        }
        tables
    }
}

/// Without those of build directories, and of projects further down.
fn paths(root: &Path) -> Vec<String> {
    let machine = Machine::new(root.to_owned());
    // A place with no source is an error there.
    let in_place = |place: &&str| {
        let settings =
            Settings { sources: vec![Given::new(*place, &Origin::Default)], ..Settings::default() };
        sources::gather(&machine, &settings, &root.join("build")).unwrap_or_default()
    };
    let is_project = |dir: &Path| {
        dir != Path::new("")
            && [manifest::FILE_NAME, "Cargo.toml", ".git"]
                .iter()
                .any(|mark| root.join(dir).join(mark).exists())
    };
    let mut paths = unique(PLACES.iter().flat_map(in_place).map(|path| path.value));
    // Reading a pipe would never end.
    paths.retain(|path| root.join(path).is_file() && !Path::new(path).ancestors().skip(1).any(is_project));
    paths
}

/// The identifiers of a source, without those of its plainest comments.
fn words(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("* "));
    let code = lines.filter_map(|line| line.split("//").next()?.split("/*").next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).collect()
}
