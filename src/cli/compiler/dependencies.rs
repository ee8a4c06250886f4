//! `-MD` and its relatives: one make rule with the headers of every pass.

use std::path::Path;

use super::system_headers::SystemHeaders;
use crate::disk::NULL;
use crate::driver::{self, Prepared};
use crate::error::Result;
use crate::graph::{Action, File, Kind, OWN_DIR};
use crate::incremental::records::{Records, from_depfile};
use crate::text::{make_path, unique};

#[derive(Clone, Default)]
pub struct Dependencies {
    pub is_wanted: bool,
    /// `-MMD`
    pub skips_system: bool,
    has_phony_rules: bool,
    file: Option<String>,
    targets: Vec<String>,
}

impl Dependencies {
    pub fn read(&mut self, name: &str, value: &str) {
        match name {
            "-MP" | "--generate-dependency-targets" => self.has_phony_rules = true,
            "-MF" | "--dependency-output" => self.file = Some(value.to_owned()),
            "-MT" | "--dependency-target-name" => self.targets.push(value.to_owned()),
            "-MQ" => self.targets.push(make_path(value)),
            _ => {
                self.is_wanted = true;
                self.skips_system = name.contains("MMD") || name.contains("nonsystem");
                self.file = self.file.take().or((!value.is_empty()).then(|| value.to_owned()));
            }
        }
    }

    pub fn named_file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The options that give a compile to a temporary file the rule of one to `output`.
    pub fn args_as_for(&self, output: &str) -> Vec<String> {
        let target = self.targets.is_empty().then(|| ["-MT".to_owned(), make_path(output)]);
        let file = self.file.is_none().then(|| ["-MF".to_owned(), self.file(output)]);
        target.into_iter().chain(file).flatten().filter(|_| self.is_wanted).collect()
    }

    pub fn file(&self, output: &str) -> String {
        self.file.clone().unwrap_or_else(|| Path::new(output).with_extension("d").display().to_string())
    }

    /// The rule for a graph that has just run. It is the same whether its jobs ran or came from the cache.
    pub fn rule(&self, output: &str, sources: &[&str], prepared: &Prepared) -> Result<String> {
        let Prepared { graph, dirs, facts, .. } = prepared;
        let records = Records::open(&dirs.out.join(OWN_DIR).join(driver::STATE))?;
        let compiles = graph.jobs.iter().filter(|job| {
            let reads_source = job.subject.source.is_some() || job.kind == Kind::Precompile;
            reads_source && job.depfile.is_some() && matches!(job.action, Action::Tool(_))
        });
        let mut headers = Vec::new();
        for job in compiles {
            let found = records.discovered(job).map_or_else(|| from_depfile(job, dirs), Ok)?;
            let given = found.files.iter().filter(|file| matches!(file, File::Given(_))).map(File::text);
            let mut system = self.skips_system.then(|| SystemHeaders::new(job, dirs, &found.lookups));
            let is_wanted = |path: &&str| !system.as_mut().is_some_and(|system| system.has(path));
            headers.extend(given.filter(is_wanted).map(String::from));
        }
        // No job discovers these, even where it includes them.
        let named = facts.artifacts.iter().flat_map(|artifact| &artifact.named_files.of_compiles);
        headers.extend(named.map(|file| file.text().to_owned()));
        let is_source = |path: &Path| sources.iter().any(|source| dirs.root.join(source) == path);
        headers.retain(|header| {
            let path = dirs.root.join(header);
            !path.starts_with(&dirs.out) && !is_source(&path) && header != NULL
        });
        Ok(self.listing(output, sources, &headers))
    }

    /// Whether any option for a depfile was given.
    pub fn has_options(&self) -> bool {
        self.is_wanted || self.has_phony_rules || self.file.is_some() || !self.targets.is_empty()
    }

    pub fn listing(&self, output: &str, sources: &[&str], headers: &[String]) -> String {
        let headers = unique(headers.iter().map(|header| make_path(header)));
        let mut rule = if self.targets.is_empty() { make_path(output) } else { self.targets.join(" ") } + ":";
        let prerequisites = sources.iter().map(|source| make_path(source)).chain(headers.iter().cloned());
        rule += &format!(" {}\n", prerequisites.collect::<Vec<_>>().join(" \\\n  "));
        rule.extend(headers.iter().filter(|_| self.has_phony_rules).map(|header| format!("{header}:\n")));
        rule
    }
}
