//! What tells two builds of one source apart in a program: the flags that can give it other symbols.
//!
//! Architectures, optimisation, debug information and warnings are left out, so that a change of those recompiles
//! only what it reaches.

use std::path::Path;

use crate::options::{Effects, Parsed, Tool, parse};
use crate::probe::facts::{ArtifactFacts, Compiler, Facts, Group};
use crate::project::{ArtifactKind, HeaderLibrary, Stream, offload_flags};
use crate::text::{after, fingerprint};
use crate::toolchain::host;

/// A suffix for the ids of the group's sources. It is empty if they have no such flags.
pub fn of_group(facts: &Facts, artifact: &ArtifactFacts, group: &Group) -> String {
    suffix(&flags(facts, artifact, group))
}

/// The same for names that stand for the whole artifact.
pub fn of_artifact(facts: &Facts, artifact: &ArtifactFacts) -> String {
    suffix(&Vec::from_iter(artifact.groups.iter().flat_map(|group| flags(facts, artifact, group))))
}

fn suffix(flags: &[String]) -> String {
    if flags.is_empty() { String::new() } else { format!("_{}", fingerprint(&flags.join("\0"))) }
}

fn flags(facts: &Facts, artifact: &ArtifactFacts, group: &Group) -> Vec<String> {
    // Device images are modules of their own, and host code has no ids.
    let Some(model) = group.model.filter(|_| !matches!(artifact.kind, ArtifactKind::Device(_))) else {
        return Vec::new();
    };
    let (settings, toolchain) = (&group.settings, artifact.toolchain(model));
    let libraries = artifact.relations.reaches.iter().map(|&index| &facts.artifacts[index]);
    let includes =
        settings.include_dirs().chain(libraries.clone().flat_map(|each| each.settings.include_dirs()));
    // A fetched library lies in each user's own directory, under a name that tells its commit.
    let includes = includes.map(|dir| after(dir, HeaderLibrary::DIR).unwrap_or(dir));
    let mut flags = Vec::from_iter(includes.map(|directory| format!("-I{directory}")));
    flags.extend(settings.define.iter().map(|define| format!("-D{define}")));
    flags.extend(settings.std_for(group.language).map(|std| format!("-std={std}")));
    flags.extend((settings.default_stream == Stream::PerThread).then(|| "per-thread".to_owned()));
    for each in std::iter::once(artifact).chain(libraries) {
        flags.extend(each.package_flags.iter().cloned().chain(each.settings.abi_flag()));
    }
    if let Compiler::Nvcc { host, .. } = &toolchain.compiler {
        flags.extend(host.constant_flags.iter().filter(|flag| host::is_for_preprocessor(flag)).cloned());
    }
    let [leading, trailing] = toolchain.flags_under(settings, group.language);
    let mut users =
        [&leading, &settings.flags, &settings.device_flags, &trailing].map(Vec::as_slice).concat();
    offload_flags::take_archs(&mut users);
    flags.extend(significant(toolchain.tool(), &users));
    flags.extend(significant(Tool::Gnu, &settings.host_flags));
    flags.iter().map(|flag| portable(&facts.root, &facts.out, flag)).collect()
}

fn significant(tool: Tool, flags: &[String]) -> Vec<String> {
    let keep = |option: Parsed<String>| match option.forwarded() {
        Some((Tool::Gnu, flags)) if option.name != "-Wp," && option.name != "-Xclang" => {
            significant(Tool::Gnu, &flags)
        }
        Some((Tool::Nvidia, _)) if option.name != "-Xcudafe" && option.name != "-Xcicc" => Vec::new(),
        _ if option.has(Effects::CODE_ONLY) => Vec::new(),
        _ => option.args.to_vec(),
    };
    parse(tool, flags).flat_map(keep).collect()
}

/// The flag as it is in every checkout and for every output directory.
fn portable(root: &Path, out: &Path, flag: &str) -> String {
    let full_out = root.join(out);
    let mut flag = flag.to_owned();
    // Where the output directory holds the project, what lies in it is not generated.
    if !root.starts_with(&full_out) {
        flag = renamed(&flag, &full_out.to_string_lossy(), "$OUT");
        flag = renamed(&flag, &out.to_string_lossy(), "$OUT");
    }
    // Cargo keeps the outputs of other crates in PROFILE/build/NAME-HASH/out, beside this one's.
    let crates =
        full_out.ancestors().nth(2).filter(|path| path.ends_with("build") && full_out.ends_with("out"));
    if let Some((before, rest)) = crates.and_then(|crates| flag.split_once(&*crates.to_string_lossy()))
        && let Some((directory, rest)) = rest.split_once("/out")
    {
        flag = format!(
            "{before}$CRATES{}{rest}",
            directory.rsplit_once('-').map_or(directory, |(name, _)| name)
        );
    }
    renamed(&flag, &root.to_string_lossy(), ".").replace("./", "")
}

/// Replaces `directory` where it is the start of a path, and not a part of some other name.
fn renamed(flag: &str, directory: &str, name: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in flag.match_indices(directory) {
        let (before, after) = (&flag[..at], &flag[at + directory.len()..]);
        let starts = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"].contains(&before)
            || !before.ends_with(|c| is_in_name(c) || c == '/');
        // A relative name, such as `build`, is also a likely value of a macro.
        let is_path = Path::new(directory).has_root() || after.starts_with('/') || !before.starts_with("-D");
        if starts && is_path && !after.starts_with(is_in_name) {
            result.extend([&flag[done..at], name]);
            done = at + directory.len();
        }
    }
    result + &flag[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_can_change_symbols_count() {
        let flags =
            "-O1 -g -Wall -Wp,-DA -Xptxas -v -Xptxas=-O1 -Xcompiler -O2,-DB -include a.h -mavx2 -lineinfo";
        let kept = significant(Tool::Nvcc, &Vec::from_iter(flags.split(' ').map(String::from)));
        assert_eq!(kept.join(" "), "-Wp,-DA -DB -include a.h -mavx2");
    }

    #[test]
    fn paths_lose_the_checkout_and_the_output_directory() {
        for (out, flag, expected) in [
            ("build", "-I/w/app/inc", "-Iinc"),
            ("build", "-I/w/app", "-I."),
            ("build", "-I/w/app-sys/inc", "-I/w/app-sys/inc"),
            ("build", "-Ibuild/gen", "-I$OUT/gen"),
            ("build", "-DCONFIG=\"/w/app/build/c.h\"", "-DCONFIG=\"$OUT/c.h\""),
            ("float", "-DREAL=float", "-DREAL=float"),
            ("", "-I/w/app/inc", "-Iinc"),
            ("/t/debug/build/app-12/out", "-I/t/debug/build/app-12/out", "-I$OUT"),
            ("/t/debug/build/app-12/out", "-I/t/debug/build/my-dep-34/out/inc", "-I$CRATES/my-dep/inc"),
        ] {
            assert_eq!(portable(Path::new("/w/app"), Path::new(out), flag), expected);
        }
    }
}
