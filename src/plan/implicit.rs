//! Gives each job what its tool uses by itself, and the files that the user's options name.

use std::collections::HashMap;

use crate::graph::{Action, Arg, File, Job, Kind};
use crate::options::{Effects, Tool, having};
use crate::probe::facts::Facts;
use crate::probe::implicit::{DEPENDENCY_FILE, ToolFacts, ToolUse};

pub fn add(facts: &Facts, jobs: &mut [Job], examine: &dyn Fn(&ToolUse) -> ToolFacts) {
    let artifacts: HashMap<&str, _> =
        facts.artifacts.iter().map(|artifact| (&*artifact.name.value, artifact)).collect();
    let mut tools: HashMap<ToolUse, ToolFacts> = HashMap::new();
    for job in jobs {
        let (Action::Tool(_), Some(artifact)) = (&job.action, artifacts.get(&*job.subject.artifact)) else {
            continue;
        };
        // A compiler-style call links every time.
        if job.kind == Kind::Link && artifact.call.is_some() {
            continue;
        }
        let tool = add_tools_own(job, &mut tools, examine);
        if job.kind != Kind::Archive {
            add_inputs(job, &artifact.named_files.of_compiles);
            job.unlisted_input = artifact.named_files.unlisted.clone().filter(|_| job.depfile.is_some());
        }
        if job.kind == Kind::Link {
            let libraries = artifact.relations.reaches.iter().map(|&index| &facts.artifacts[index]);
            libraries.chain([*artifact]).for_each(|each| add_inputs(job, &each.named_files.of_links));
        }
        if tool.has_dependency_file && !job.args.iter().any(|arg| arg.flag().contains(DEPENDENCY_FILE)) {
            let depfile = job.outputs[0].with(".d");
            job.args.extend(["-Xlinker".into(), Arg::path(&format!("{DEPENDENCY_FILE}="), &depfile)]);
            job.depfile = Some(depfile);
        }
    }
}

/// `tools` keeps what `examine` has said.
pub fn add_tools_own<'t>(
    job: &mut Job,
    tools: &'t mut HashMap<ToolUse, ToolFacts>,
    examine: &dyn Fn(&ToolUse) -> ToolFacts,
) -> &'t ToolFacts {
    let args = Vec::from_iter(job.args.iter().filter(|_| job.discovers()).map(Arg::as_option));
    let flags = having(Tool::Any, &args, Effects::SEARCH_PATHS.and(Effects::MACHINE));
    let tool = tools
        .entry(ToolUse { program: job.inputs[0].clone(), flags, links: job.links() })
        .or_insert_with_key(examine);
    job.system_directories = tool.directories.clone();
    add_inputs(job, &tool.files);
    if let Some(processor) = &tool.processor {
        job.set_variable("_OFFCC_PROCESSOR", processor);
    }
    tool
}

pub fn add_inputs(job: &mut Job, files: &[File]) {
    let new: Vec<File> = files.iter().filter(|file| !job.inputs.contains(file)).cloned().collect();
    job.inputs.reserve_exact(new.len());
    job.inputs.extend(new);
}
