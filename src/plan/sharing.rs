//! Keeps out of the cache the jobs whose result it could get wrong.

use std::collections::HashMap;

use crate::graph::{Job, Kind, Sharing};
use crate::options::{Analysis, Effects};
use crate::probe::facts::Facts;
use crate::text::Text;

pub fn restrict(facts: &Facts, jobs: &mut [Job]) {
    // By artifact and source, with the unknown option if that is why. A job of no source may serve any.
    let mut uncached: HashMap<(&str, Option<&str>), Option<Text>> = HashMap::new();
    for artifact in &facts.artifacts {
        let name = &*artifact.name.value;
        // `save-temps` is for every file that the tools leave.
        let is_private = artifact.settings.save_temps;
        let is_uncached = |options: &Analysis| is_private || options.has(Effects::UNCACHED);
        for group in &artifact.groups {
            let Some(options) = Some(artifact.options(group)).filter(is_uncached) else { continue };
            let unknown = options.unknown.map(Text::from);
            uncached.extend(group.sources.iter().map(|path| ((name, Some(&**path)), unknown.clone())));
        }
        if is_private || artifact.all_options().any(|options| is_uncached(&options)) {
            uncached.insert((name, None), None);
        }
    }
    let maps_directories = facts.artifacts.iter().all(|artifact| artifact.policy.names_files);
    for job in jobs {
        let unknown = uncached.get(&(&*job.subject.artifact, job.subject.source.as_deref())).cloned();
        job.sharing = job.sharing.max(match job.kind {
            _ if unknown.is_some() => Sharing::Never,
            // A linker finds libraries by itself.
            Kind::Link => Sharing::Never,
            // A vendor's driver hashes the source's full path.
            Kind::Compile => Sharing::Here,
            // Debug information names the working directory, where compression can hide it.
            Kind::FrontEnd | Kind::HostCompile
                if !maps_directories && super::effects(&job.args).has(Effects::DEBUG_INFO) =>
            {
                Sharing::Here
            }
            _ => Sharing::Anywhere,
        });
        job.unknown_option = unknown.flatten().filter(|_| job.kind != Kind::Generate);
    }
}
