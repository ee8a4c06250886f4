//! Keeps the names of the project's and the output directory out of what compilers write.

use std::path::Path;

use super::planner::Planner;
use crate::graph::{Arg, Cwd, File, Job};
use crate::options::Effects;
use crate::probe::facts::{Facts, Group, HostCompiler};
use crate::project::Settings;
use crate::text::unique;

/// What the output directory is called in debug information and `__FILE__`.
const OUT: &str = "build";
/// A full path that leads to the working directory of whichever process reads it.
pub const OWN_DIR: &str = "/proc/self/cwd";
/// Among `host-flags`, it asks for full paths.
const NO_MAPPING: &str = "-fdebug-prefix-map=/=/";

/// The path as it is in every checkout. Sources are relative to the project already, where they lie in it.
pub fn path(facts: &Facts, path: &str) -> String {
    match in_out_dir(facts, path) {
        Some(rest) => format!("$OUT/{}", rest.display()),
        None => path.to_owned(),
    }
}

/// Relative to the project if it lies inside, though a build script may have given its full path.
pub fn given(planner: &Planner, path: &str) -> File {
    match Path::new(path).strip_prefix(&planner.facts.root) {
        Ok(rest) if planner.artifact.policy.names_files => {
            File::given(if rest == Path::new("") { Path::new(".") } else { rest })
        }
        _ => File::given(path),
    }
}

fn in_out_dir<'a>(facts: &Facts, path: &'a str) -> Option<&'a Path> {
    // Where the output directory holds the project, what lies in it is not generated.
    let is_apart = !facts.out.as_os_str().is_empty() && !facts.root.starts_with(&facts.out);
    let path = Path::new(path);
    path.strip_prefix(&facts.root).unwrap_or(path).strip_prefix(&facts.out).ok().filter(|_| is_apart)
}

/// A compiler-style call names files as the compiler would, since its caller chose them.
pub fn is_wanted(planner: &Planner, settings: &Settings) -> bool {
    planner.artifact.policy.names_files && !settings.host_flags.iter().any(|flag| flag == NO_MAPPING)
}

/// For gcc and clang. They go before the user's flags, whose own maps then win.
pub fn flags(planner: &Planner, group: &Group) -> Vec<Arg> {
    maps(planner, group, "-ffile-prefix-map=")
}

/// Before version 8, gcc cannot map `__FILE__`.
pub fn host_flags(planner: &Planner, group: &Group, compiler: &HostCompiler) -> Vec<Arg> {
    match !compiler.is_clang && !compiler.is_cl && compiler.version.0 < 8 {
        true => maps(planner, group, "-fdebug-prefix-map="),
        false => flags(planner, group),
    }
}

fn maps(planner: &Planner, group: &Group, flag: &str) -> Vec<Arg> {
    let (facts, settings) = (planner.facts, &group.settings);
    let users = [&settings.flags, &settings.host_flags, &settings.device_flags];
    let has_debug_info =
        settings.has_debug_info() || planner.artifact.options(group).has(Effects::DEBUG_INFO);
    let included = crate::toolchain::host::with_dependencies(planner)
        .flat_map(|artifact| artifact.settings.include_dirs());
    let paths: Vec<&String> = group.sources.iter().chain(settings.include_dirs()).chain(included).collect();
    // Without debug information, only `__FILE__` can name a directory, and only if the way to a file leads through it.
    let root = facts.root.to_string_lossy();
    let names_dir = paths.iter().any(|path| in_out_dir(facts, path).is_some())
        || users.into_iter().flatten().any(|flag| flag.contains(&*root));
    // gcc splits the flag at its last `=` and clang at its first, so such a directory cannot be mapped.
    let can_map =
        facts.root.parent().is_some() && !root.contains('=') && !facts.out.to_string_lossy().contains('=');
    if !is_wanted(planner, settings) || !can_map || !has_debug_info && !names_dir {
        return Vec::new();
    }
    let mut flags = vec![Arg::dir(flag, Cwd::Root, "=.")];
    // Maps compare text, so `/w/app` would also claim `/w/app-sys`.
    let sibling = |path: &&String| {
        path.strip_prefix(&*root)?
            .split(std::path::is_separator)
            .next()
            .filter(|rest| !rest.is_empty())
            .map(String::from)
    };
    let siblings = unique(paths.iter().filter_map(sibling)).into_iter().filter(|rest| !rest.contains('='));
    flags.extend(siblings.map(|rest| format!("{flag}{root}{rest}/={root}{rest}/").into()));
    if in_out_dir(facts, &facts.out.to_string_lossy()).is_some() {
        flags.push(Arg::dir(flag, Cwd::Out, &format!("/={OUT}/")));
        let suffix = format!("={OUT}/").into();
        flags.push(Arg::Dir { prefix: flag.into(), dir: Cwd::Out, is_full: false, suffix });
    }
    flags
}

/// For clang's NVIDIA passes, after the other `flags`. PTX joins a relative name to the working directory only if the file
/// was found by one, so there the output directory gets a name that is not relative.
pub fn ptx_flags(flags: &[Arg]) -> Vec<Arg> {
    let respell = |arg: &Arg| match arg {
        Arg::Dir { dir: Cwd::Out, is_full, suffix, .. } => Some(Arg::Dir {
            prefix: "-fdebug-prefix-map=".into(),
            dir: Cwd::Out,
            is_full: *is_full,
            suffix: suffix.replace('=', &format!("={OWN_DIR}/")).into(),
        }),
        _ => None,
    };
    flags.iter().filter_map(respell).collect()
}

/// ptxas puts the time of each source that it can find into line tables. From the output directory it finds none of
/// the project's.
pub fn without_file_times(ptxas: Job) -> Job {
    let is_debug =
        |arg: &Arg| ["-g", "--device-debug", "-lineinfo", "--generate-line-info"].contains(&arg.flag());
    if ptxas.args.iter().any(is_debug) { ptxas.in_out_dir() } else { ptxas }
}
