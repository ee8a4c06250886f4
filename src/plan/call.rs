//! The result of a compiler-style call: a lone object, a device link, or a link in the user's order.

use std::collections::HashMap;

use super::device_link::{self, Inputs};
use super::members::Choice;
use super::planner::{Planned, Planner};
use super::unit::{Compiled, Unit};
use super::{compile, library, link, prebuilt};
use crate::disk::NULL;
use crate::error::{Error, Result};
use crate::graph::{File, Job, Kind, Response};
use crate::project::Language;
use crate::project::call::{Call, Goal, LinkArg};
use crate::toolchain::host;

/// With any of these, the driver is left to choose the C++ library.
const LIBRARY_CHOICES: &[&str] = &["-static-libstdc++", "-stdlib=", "-nostdlib", "-nodefaultlibs"];

pub fn plan(planner: &mut Planner, call: &Call) -> Result<Planned> {
    let mut compiled = Compiled::default();
    for group in &planner.artifact.groups {
        compile(planner, group, &mut compiled)?;
    }
    // For each input, what the host linker gets of it apart from the sealed objects.
    let mut remains: HashMap<&str, File> = HashMap::new();
    for path in call.sources.iter().flat_map(|sources| &sources.paths) {
        let object = planner.source(path).object;
        if call.goal == Goal::Object {
            return Ok(Planned { files: vec![object], ..Planned::default() });
        }
        if compiled.units.iter().all(|unit| unit.object != object) {
            remains.insert(path, object);
        }
    }
    for (index, input) in planner.artifact.prebuilt.iter().enumerate() {
        prebuilt::add(planner, input, &mut compiled);
        // The archive itself would offer its sealed members again, which --whole-archive would take.
        let members = std::mem::take(&mut compiled.members);
        if !members.is_empty() {
            remains.insert(&input.path, library::archive(planner, &format!("host-{index}.a"), &members));
        }
    }
    let file = match call.goal {
        Goal::DeviceLink => device_object(planner, &compiled.units)?,
        _ => host_link(planner, call, &compiled, &remains)?,
    };
    Ok(Planned { files: vec![file], ..Planned::default() })
}

fn device_object(planner: &mut Planner, units: &[Unit]) -> Result<File> {
    let mut object = None;
    for toolchain in &planner.artifact.toolchains {
        let Some(inputs) = Inputs::new(planner, toolchain, units)? else { continue };
        if !toolchain.is_nvcc() {
            return Err(Error::input(format!("-dlink is nvcc's, but clang links {}", inputs.units[0].label))
                .help("link the program with offcc, or use -r for one object that replaces these inputs"));
        }
        object = Some(toolchain.pipeline().link(planner, toolchain, &inputs)?);
    }
    // Makefiles run this step whether or not any object needs it.
    Ok(object.unwrap_or_else(|| {
        let job = host::driver(planner, Kind::HostCompile, Language::C).args(["-c", "-xc", NULL]);
        planner.add(job.to(&planner.stem().file(".empty.o")))
    }))
}

fn host_link(
    planner: &mut Planner,
    call: &Call,
    compiled: &Compiled,
    remains: &HashMap<&str, File>,
) -> Result<File> {
    let choice = (!compiled.optional.is_empty()).then(|| {
        let unsealed = |path: &String| {
            let archive = compiled.archives.iter().find(|file| **file == File::given(path));
            Vec::from_iter(archive.or(remains.get(&**path)).cloned())
        };
        Choice { members: &compiled.optional, link: link_job(planner, call, unsealed) }
    });
    let mut sealed = device_link::sealed_objects(planner, &compiled.units, choice)?;
    let job = link_job(planner, call, |path| {
        let is_sealed = call.open_inputs.contains(path) || !remains.contains_key(&**path);
        let first = if is_sealed { std::mem::take(&mut sealed) } else { Vec::new() };
        first.into_iter().chain(remains.get(&**path).cloned()).collect()
    });
    // A DLL records its own name.
    let keeps_name = planner.facts.target.is_windows() && planner.name().contains('.');
    Ok(planner
        .add(job.to(&planner.stem().file(if keeps_name { "" } else { ".linked" })).response(Response::Gnu)))
}

/// The link without its output. `made` gives the files that stand for a source or an open input.
fn link_job(planner: &Planner, call: &Call, mut made: impl FnMut(&String) -> Vec<File>) -> Job {
    let compiler = host::compiler(planner, Language::Cxx);
    let mut job = Job::tool(Kind::Link, &planner.subject, &compiler.path);
    if compiler.is_clang {
        job = job.args(["--driver-mode=g++", "-Qunused-arguments"]);
    }
    let target = &planner.facts.target;
    job = job.args(compiler.flags.iter().cloned().chain(target.clang_linker_flag()));
    job = job.args(host::sanitizer_flags(planner));
    let mut chooses_library = false;
    for arg in &call.line {
        job = match arg {
            LinkArg::Made(path) => job.inputs(&made(path)),
            LinkArg::File(path) => job.input(&File::given(path)),
            LinkArg::Flag(flag) => {
                chooses_library |= LIBRARY_CHOICES.iter().any(|choice| flag.starts_with(choice));
                job.arg(flag)
            }
        };
    }
    if call.goal == Goal::Link {
        let mut links = link::link_line(planner);
        links.retain(|link| !chooses_library || !link.is_cxx_library());
        job = link::with_links(job, &links);
    }
    job
}
