//! Static libraries.

use super::planner::{Planned, Planner};
use super::unit::Compiled;
use super::{compile_all, device_link, lazy, pgo, pkg_config, seal};
use crate::error::Result;
use crate::graph::{File, Job, Kind, Link, Response};
use crate::toolchain::host::msvc;

pub fn plan(planner: &mut Planner) -> Result<Planned> {
    let Compiled { mut objects, lto_objects, mut units, members, .. } = compile_all(planner)?;
    let (artifact, target) = (planner.artifact, &planner.facts.target);
    let name = target.archive_name(planner.name());
    let mut links = Vec::new();
    let library = if artifact.relations.is_open {
        // Whoever links the device code takes its host objects too, so a link line must not offer them again.
        let host_only = [objects, lto_objects, members].concat();
        if !host_only.is_empty() {
            let file =
                archive(planner, &target.archive_name(&format!("{}-host", planner.name())), &host_only);
            links.push(Link::Archive { file, whole: false });
        }
        let all: Vec<File> = units.iter().map(|unit| unit.object.clone()).chain(host_only).collect();
        let file = archive(planner, &name, &all);
        planner.publish(&planner.subject.clone(), &file, name)
    } else {
        objects.extend(device_link::sealed_objects(planner, &std::mem::take(&mut units), None)?);
        let registers = !artifact.toolchains.is_empty() || pgo::has_hook(planner);
        // As one member, an object that only registers kernels or counters comes along with the rest.
        // A build script tells the two kinds apart itself, once they are compiled.
        let is_sorted_later = target.is_for_rustc() && members.is_empty();
        if registers && objects.len() > 1 && !target.is_windows() && !is_sorted_later {
            objects =
                vec![planner.add(seal::merger(planner).inputs(&objects).to(&planner.stem().file(".o")))];
        }
        let whole = registers && members.is_empty();
        let file = archive(planner, &name, &[objects, lto_objects, members].concat());
        let file = planner.publish(&planner.subject.clone(), &file, name);
        links.push(Link::Archive { file: file.clone(), whole });
        file
    };
    let mut files = vec![library.clone(), pkg_config::write(planner, &library)];
    files.extend(
        links
            .iter()
            .filter_map(|link| if let Link::Archive { file, .. } = link { Some(file.clone()) } else { None }),
    );
    links.extend(lazy::link(planner).into_iter().chain(artifact.links.iter().cloned()));
    Ok(Planned { files: crate::text::unique(files), links, units, images: Vec::new() })
}

pub fn archive(planner: &mut Planner, name: &str, members: &[File]) -> File {
    let file = planner.stem().dir.with(&format!("/{name}"));
    if members.is_empty() {
        // Not every archiver writes one without members.
        return planner.write(&file, "!<arch>\n".to_owned());
    }
    let job = msvc::archive(planner, &file).unwrap_or_else(|| {
        let job = Job::tool(Kind::Archive, &planner.subject, &planner.artifact.host.archiver);
        job.arg("qcsD").output(&file).response(Response::Gnu)
    });
    planner.add(job.args(&planner.artifact.host.archiver_flags).inputs(members))
}
