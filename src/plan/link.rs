//! The host link of programs and shared libraries.

use super::members::Choice;
use super::planner::{Planned, Planner};
use super::{compile_all, device_link, lazy, pkg_config};
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Library, Link};
use crate::project::{ArtifactKind, Language};
use crate::text::unique;
use crate::toolchain::host;
use crate::toolchain::host::msvc;

/// What the artifact needs after its own objects: the libraries of this build, then those from outside it.
pub fn link_line(planner: &Planner) -> Vec<Link> {
    let theirs = planner.artifact.relations.links.iter().flat_map(|&index| &planner.earlier[index].links);
    let (built, outside): (Vec<&Link>, Vec<&Link>) = planner
        .artifact
        .links
        .iter()
        .chain(theirs)
        .partition(|link| matches!(link, Link::Archive { .. } | Link::Shared(_)));
    // A library is needed at its last place only. Flags can come in pairs, so they all stay.
    let is_last =
        |&(at, link): &(usize, &&Link)| matches!(link, Link::Flag(_)) || !outside[at + 1..].contains(link);
    built
        .iter()
        .chain(&lazy::link(planner).as_ref())
        .chain(outside.iter().enumerate().filter(is_last).map(|(_, link)| link))
        .map(|&link| link.clone())
        .collect()
}

/// The directories that the loader must be told of.
pub fn rpaths(links: &[Link]) -> Vec<String> {
    let rpath = |link: &Link| match link {
        Link::Library(Library { rpath: Some(dir), .. }) => Some(dir.display().to_string()),
        _ => None,
    };
    unique(links.iter().filter_map(rpath))
}

fn is_library_path(flag: &str) -> bool {
    let name = flag.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    std::path::Path::new(flag).is_absolute() && (name.ends_with(".a") || name.ends_with(".so"))
}

pub fn with_links(mut job: Job, links: &[Link]) -> Job {
    for link in links {
        job = match link {
            Link::Archive { file, whole: true } => {
                job.arg("-Wl,--whole-archive").input(file).arg("-Wl,--no-whole-archive")
            }
            Link::Archive { file, .. }
            | Link::Shared(file)
            | Link::Library(Library { stub: Some(file), .. }) => job.input(file),
            Link::Library(Library { file: Some(file), .. }) => job.input(&File::given(file)),
            Link::Library(Library { name, .. }) => job.arg(format!("-l{name}")),
            // It may be built later, as a library of the CMake project around the rules is.
            Link::Flag(flag) if is_library_path(flag) => job.input(&File::given(flag)),
            Link::Flag(flag) => job.arg(flag),
        };
    }
    let is_elf = |link: &Link| matches!(link, Link::Shared(file) if file.text().ends_with(".so"));
    let origin = links.iter().any(is_elf).then(|| "$ORIGIN".to_owned());
    // Unlike -Wl, this keeps a comma in a path.
    job.args(
        origin
            .into_iter()
            .chain(rpaths(links))
            .flat_map(|dir| ["-Xlinker".to_owned(), format!("-rpath={dir}")]),
    )
}

/// What a link leaves, before it is published.
pub struct Linked {
    pub file: File,
    /// A DLL's import library.
    pub import: Option<File>,
    /// Debug information, which MSVC keeps in a file of its own.
    pub symbols: Option<File>,
}

pub fn plan(planner: &mut Planner) -> Result<Planned> {
    let compiled = compile_all(planner)?;
    let (target, is_shared) = (&planner.facts.target, planner.artifact.kind == ArtifactKind::Shared);
    let name =
        if is_shared { target.shared_name(planner.name()) } else { target.program_name(planner.name()) };
    let choice = (!compiled.optional.is_empty()).then(|| {
        let objects = [&compiled.objects[..], &compiled.lto_objects, &compiled.archives].concat();
        Choice { members: &compiled.optional, link: by_driver(planner, &name, &objects) }
    });
    let sealed = device_link::sealed_objects(planner, &compiled.units, choice)?;
    let objects = [compiled.objects, compiled.lto_objects, sealed, compiled.archives].concat();
    let stem = planner.stem();
    let own = |name: &str| stem.dir.with(&format!("/{name}"));
    let mut linked = Linked {
        // A DLL records its own name.
        file: if target.is_windows() { own(&name) } else { stem.file(".linked") },
        import: target.import_name(planner.name()).filter(|_| is_shared).map(|name| own(&name)),
        symbols: None,
    };
    let job = match &planner.artifact.host.linker {
        Some(linker) => msvc::link(planner, linker, &objects, &link_line(planner), &mut linked),
        None => {
            let job = by_driver(planner, &name, &objects).to(&linked.file);
            linked
                .import
                .iter()
                .fold(job, |job, import| job.arg("-Xlinker").output_as("--out-implib=", import))
        }
    };
    planner.add(job);

    let file = planner.publish(&stem.subject, &linked.file, name);
    let [import, symbols] = [linked.import, linked.symbols]
        .map(|side| side.map(|side| planner.publish(&stem.subject, &side, side.name().to_owned())));
    let files = [Some(file.clone()), import.clone(), symbols].into_iter().flatten().collect();
    let mut planned = Planned { files, ..Planned::default() };
    if is_shared {
        let file = import.unwrap_or(file);
        planned.files.push(pkg_config::write(planner, &file));
        // Its users may call the runtimes too.
        let runtimes = planner.artifact.links.iter().filter(|link| matches!(link, Link::Library(_))).cloned();
        planned.links =
            std::iter::once(Link::Shared(file)).chain(lazy::link(planner)).chain(runtimes).collect();
    }
    Ok(planned)
}

/// A link by gcc or clang, without its outputs.
fn by_driver(planner: &Planner, name: &str, objects: &[File]) -> Job {
    // The C++ driver brings its own library, and heeds flags such as -static-libstdc++.
    let (cxx_library, links): (Vec<Link>, Vec<Link>) =
        link_line(planner).into_iter().partition(Link::is_cxx_library);
    let compiler = host::compiler(planner, if cxx_library.is_empty() { Language::C } else { Language::Cxx });
    let (target, is_shared) = (&planner.facts.target, planner.artifact.kind == ArtifactKind::Shared);
    let mut job = Job::tool(Kind::Link, &planner.subject, &compiler.path).args(&compiler.flags);
    job = job.args(is_shared.then_some("-shared"));
    job = match (target.is_windows(), is_shared) {
        (true, _) => job.args(target.crt.value.is_static().then_some("-static")),
        (false, true) => job.arg(format!("-Wl,-soname,{name}")),
        (false, false) => job.args((!planner.settings.pic).then_some("-no-pie")),
    };
    let host_flags = host::with_dependencies(planner).flat_map(|artifact| &artifact.settings.host_flags);
    job = job.args(unique(host_flags.filter(|flag| flag.starts_with("-flto"))));
    job = job.args(host::sanitizer_flags(planner)).inputs(objects);
    let dirs = host::with_dependencies(planner).flat_map(|artifact| &artifact.settings.lib_dirs);
    job = job.args(unique(dirs).into_iter().map(|dir| Arg::path("-L", &File::given(dir))));
    with_links(job, &links).response(crate::graph::Response::Gnu)
}
