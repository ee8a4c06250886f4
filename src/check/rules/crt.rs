//! MSVC's C runtimes, and the other choices that its objects must agree on.

use std::collections::HashMap;

use super::{Case, Fault};
use crate::check::object::Object;
use crate::check::resolve::{Taken, printable};
use crate::check::{Extent, Finding};
use crate::error::Error;
use crate::project::Crt;

struct Mode {
    crt: Crt,
    flag: &'static str,
    title: &'static str,
    /// Its value for `RuntimeLibrary`, which the C++ headers declare.
    declared: &'static str,
    /// The C library and the C++ one.
    libraries: [&'static str; 2],
}

const MODES: &[Mode] = &[
    Mode {
        crt: Crt::Static,
        flag: "/MT",
        title: "static",
        declared: "MT_StaticRelease",
        libraries: ["libcmt", "libcpmt"],
    },
    Mode {
        crt: Crt::Dynamic,
        flag: "/MD",
        title: "dynamic",
        declared: "MD_DynamicRelease",
        libraries: ["msvcrt", "msvcprt"],
    },
    Mode {
        crt: Crt::StaticDebug,
        flag: "/MTd",
        title: "static debug",
        declared: "MTd_StaticDebug",
        libraries: ["libcmtd", "libcpmtd"],
    },
    Mode {
        crt: Crt::DynamicDebug,
        flag: "/MDd",
        title: "dynamic debug",
        declared: "MDd_DynamicDebug",
        libraries: ["msvcrtd", "msvcprtd"],
    },
];

/// These name `libcmt`, but NVIDIA has one of each for all modes, and nvcc links them so.
const FOR_EVERY_MODE: &[&str] = &["cudart_static.lib", "cudadevrt.lib", "cudart.lib", "cuda.lib"];

const MODE_KEY: &str = "RuntimeLibrary";

/// What `#pragma detect_mismatch` has left.
fn declarations(object: &Object) -> impl Iterator<Item = (&str, &str)> {
    let values = object.directives.iter().filter(|(name, _)| name == "failifmismatch");
    values.filter_map(|(_, value)| value.split_once('='))
}

/// With whether it is declared, rather than only named as a default library.
fn mode_of(object: &Object) -> Option<(&'static Mode, bool)> {
    let declared = declarations(object)
        .find_map(|(key, value)| MODES.iter().find(|mode| key == MODE_KEY && value == mode.declared));
    let named = || {
        object.directives.iter().filter(|(name, _)| name == "defaultlib").find_map(|(_, library)| {
            let library = library.to_lowercase();
            MODES.iter().find(|mode| mode.libraries.contains(&library.trim_end_matches(".lib")))
        })
    };
    declared.map(|mode| (mode, true)).or_else(|| Some((named()?, false)))
}

pub fn check(case: &Case) -> Vec<Finding> {
    let findings = case.findings(modes(case));
    // The modes declare further values, which would say the same again.
    if findings.is_empty() { case.findings(other_declarations(case)) } else { findings }
}

fn modes<'a>(case: &Case<'a>) -> Vec<Fault<'a>> {
    let link = case.link;
    let is_bound = |each: &&Taken| {
        !FOR_EVERY_MODE.iter().any(|name| case.input(each).name.rsplit(['/', '\\']).next() == Some(name))
    };
    let objects = || {
        case.resolved.taken.iter().filter(is_bound).filter_map(|each| Some((each, mode_of(&each.object)?)))
    };
    let (wanted, party) = match (MODES.iter().find(|mode| Some(mode.crt) == link.crt), objects().next()) {
        (Some(mode), _) => (mode, "this target"),
        (None, Some((first, (mode, _)))) => (mode, &*first.label),
        (None, None) => return Vec::new(),
    };
    let fault = |(culprit, (mode, _)): (&'a Taken, (&Mode, bool))| {
        let mut error = Error::build(format!(
            "{} uses the {} C runtime ({}), but {party} uses the {} one ({})",
            culprit.label, mode.title, mode.flag, wanted.title, wanted.flag
        ));
        let state = |mode: &Mode| if mode.crt == Crt::Static { "on" } else { "off" };
        let other = match link.extent {
            Extent::Crate => {
                let triple = link.triple.as_deref().unwrap_or_default();
                error = error.note(format!("{triple} has the crt-static feature {}", state(wanted)));
                match mode.crt {
                    Crt::Static | Crt::Dynamic => format!(", or turn crt-static {}", state(mode)),
                    _ => "; rustc links a release runtime in every profile".to_owned(),
                }
            }
            _ if link.crt.is_some() => format!(", or set `crt` to {}", mode.crt),
            _ => format!(", or the other files with {}", mode.flag),
        };
        let name = &case.input(culprit).name;
        let error = error.help(format!("rebuild {name} with {}{other}", wanted.flag));
        Fault { culprit, kind: mode.flag.to_owned(), is_fatal: true, error }
    };
    let is_other = |(_, (mode, is_declared)): &(_, (&Mode, bool))| {
        let is_ignored =
            link.line.ignored_libraries.iter().any(|name| name.is_empty() || name == mode.libraries[0]);
        mode.crt != wanted.crt && (*is_declared || !is_ignored)
    };
    objects().filter(is_other).map(fault).collect()
}

/// Such as `_ITERATOR_DEBUG_LEVEL`, for which the linker stops with LNK2038 too.
fn other_declarations<'a>(case: &Case<'a>) -> Vec<Fault<'a>> {
    let mut first: HashMap<&str, (&str, &Taken)> = HashMap::new();
    let mut faults = Vec::new();
    for culprit in &case.resolved.taken {
        let differs = |(key, value): (&'a str, &'a str)| {
            let &mut (other, model) = first.entry(key).or_insert((value, culprit));
            (value != other).then(|| ([key, value, other].map(printable), model))
        };
        let Some(([key, value, other], model)) = declarations(&culprit.object).find_map(differs) else {
            continue;
        };
        let error = Error::build(format!(
            "{} has {key}={value}, but {} has {key}={other}",
            culprit.label, model.label
        ))
        .help(format!("rebuild {} with the same compiler, defines and debug mode", case.input(culprit).name));
        faults.push(Fault { culprit, kind: format!("{key}={value}"), is_fatal: model.is_certain, error });
    }
    faults
}
