//! What programs from outside the build need in order to use a library.

use super::planner::Planner;
use super::{lazy, link};
use crate::graph::{File, Link, Usage};
use crate::project::{ArtifactKind, Key};
use crate::text::unique;
use crate::toolchain::host;
use crate::toolchain::host::cl;

pub fn of(planner: &Planner) -> Usage {
    let line = link::link_line(planner).into_iter();
    let links = match planner.artifact.kind {
        ArtifactKind::Static => open_below(planner)
            .map(|file| Link::Archive { file: file.clone(), whole: false })
            .chain(line)
            .chain(fixed_address(planner))
            .collect(),
        // It holds its static libraries already, but its users may call the runtimes too.
        ArtifactKind::Shared => line
            .filter(|link| matches!(link, Link::Shared(_) | Link::Library(_)) || lazy::is_shim(planner, link))
            .collect(),
        _ => return Usage::default(),
    };
    Usage { compile: compile_flags(planner), links }
}

/// A static library without `pic` can only go into a program at a fixed address.
pub fn fixed_address(planner: &Planner) -> Option<Link> {
    let is_needed = planner.artifact.kind == ArtifactKind::Static
        && !planner.facts.target.is_windows()
        && host::with_dependencies(planner)
            .any(|each| !each.settings.pic && each.kind == ArtifactKind::Static);
    is_needed.then(|| Link::Flag("-no-pie".to_owned()))
}

pub fn compile_flags(planner: &Planner) -> Vec<String> {
    let flags = host::with_dependencies(planner).flat_map(|each| {
        let dirs = each.settings.include_flags(&planner.facts.root, "-isystem").into_iter();
        let defines = each.settings.public.iter().filter(|(key, _)| *key == Key::PublicDefine);
        let defines = defines.map(|(_, define)| format!("-D{}", define.value));
        dirs.chain(defines).chain(each.toolkits().flat_map(host::header_flags))
    });
    let flags = flags.map(|flag| if planner.facts.target.is_msvc() { cl::respell(flag) } else { flag });
    [unique(flags.chain(host::abi_flag(planner))), planner.artifact.package_flags.clone()].concat()
}

/// A vendor's driver that links a `later` library needs the device code of those below it too.
pub fn open_below<'a>(planner: &Planner<'a>) -> impl Iterator<Item = &'a File> + use<'a> {
    let (relations, earlier) = (&planner.artifact.relations, planner.earlier);
    let open = relations.opens.iter().filter(|_| relations.is_open);
    open.filter_map(move |&index| earlier[index].files.first())
}
