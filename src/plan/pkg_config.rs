//! The `.pc` file beside a library.

use super::planner::Planner;
use super::{link, usage};
use crate::disk;
use crate::graph::{File, Library, Link};
use crate::project::ArtifactKind;
use crate::text::{fill, is_shell_plain};

/// pkg-config splits values as a shell does, and `#` starts a comment.
fn escape(arg: &str) -> String {
    let needs_escape = |c: char| c.is_ascii() && !is_shell_plain(c);
    arg.chars().flat_map(|c| needs_escape(c).then_some('\\').into_iter().chain([c])).collect()
}

fn own(file: &File) -> String {
    let usual =
        || [".dll.a", ".a", ".so"].iter().find_map(|end| file.text().strip_prefix("lib")?.strip_suffix(end));
    match file.text().strip_suffix(".lib").or_else(usual) {
        Some(name) => format!("-l{name}"),
        None => format!("${{libdir}}/{}", file.text()),
    }
}

fn outside(library: &Library) -> Vec<String> {
    let Some(file) = &library.file else { return vec![format!("-l{}", library.name)] };
    let name = disk::file_name(file);
    let is_usual =
        ["so", "a", "dll.a"].iter().any(|extension| name == format!("lib{}.{extension}", library.name))
            || name == format!("{}.lib", library.name);
    let dir = file.parent().unwrap_or(file).display();
    vec![format!("-L{dir}"), if is_usual { format!("-l{}", library.name) } else { format!("-l:{name}") }]
}

pub fn write(planner: &mut Planner, library: &File) -> File {
    let artifact = planner.artifact;
    let compile: Vec<String> = usage::compile_flags(planner).iter().map(|flag| escape(flag)).collect();
    let mut libs: Vec<String> = [library].into_iter().chain(usage::open_below(planner)).map(own).collect();
    let mut links = link::link_line(planner);
    links.extend(usage::fixed_address(planner));
    let mut needs = Vec::new();
    for link in &links {
        match link {
            Link::Archive { file, .. } | Link::Shared(file) => needs.push(own(file)),
            Link::Library(Library { name, stub: Some(stub), .. }) => {
                let (dir, _) = stub.text().rsplit_once('/').unwrap_or_default();
                needs.extend([format!("-L${{libdir}}/{dir}"), format!("-l{name}")]);
            }
            Link::Library(library) => needs.extend(outside(library).iter().map(|flag| escape(flag))),
            Link::Flag(flag) => needs.push(escape(flag)),
        }
    }
    needs.extend(link::rpaths(&links).iter().map(|dir| escape(&format!("-Wl,-rpath,{dir}"))));
    let has_shared =
        artifact.kind == ArtifactKind::Shared || links.iter().any(|link| matches!(link, Link::Shared(_)));
    if has_shared && !planner.facts.target.is_windows() {
        libs.push("-Wl,-rpath,${libdir}".to_owned());
    }
    // A static library is of no use without what it needs, so that does not wait for --static.
    if artifact.kind == ArtifactKind::Static {
        libs.append(&mut needs);
    }
    let values = [
        ("NAME", planner.name()),
        ("CFLAGS", &compile.join(" ")),
        ("LIBS", &libs.join(" ")),
        ("PRIVATE", &needs.join(" ")),
    ];
    planner.write(
        &File::built(format!("{}.pc", planner.name())),
        fill(include_str!("../../templates/library.pc"), &values),
    )
}
