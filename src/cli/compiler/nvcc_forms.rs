//! Options that nvcc shares with GCC by name, but reads in a way of its own.

use std::collections::VecDeque;

use crate::options::{Match, Syntax, Tool, find, split};

/// What nvcc takes after `-Werror`, which for the other compilers stands alone.
const NVCC_ERROR_KINDS: &[&str] = &[
    "all-warnings",
    "cross-execution-space-call",
    "default-stream-launch",
    "ext-lambda-captures-this",
    "missing-launch-bounds",
];
/// Kinds that GCC takes too, though only after `-Werror=`.
const SHARED_ERROR_KINDS: &[&str] = &["reorder", "deprecated-declarations"];

/// nvcc gives a value to some options that stand alone for the others. `rest` are the arguments that follow.
pub fn in_known_form(arg: String, rest: &mut VecDeque<String>, is_for_nvcc: bool) -> String {
    let has = |kinds: &str, known: &[&str]| kinds.split(',').any(|kind| known.contains(&kind));
    let next = rest.front().map_or("", String::as_str);
    match arg.split_once('=').map_or((&*arg, None), |(name, value)| (name, Some(value))) {
        ("-Werror", None) if has(next, NVCC_ERROR_KINDS) || has(next, SHARED_ERROR_KINDS) => {
            format!("-{arg}")
        }
        ("-Werror", Some(kinds))
            if has(kinds, NVCC_ERROR_KINDS) || is_for_nvcc && has(kinds, SHARED_ERROR_KINDS) =>
        {
            format!("-{arg}")
        }
        ("-O" | "-m", None) if next.parse::<u8>().is_ok() => arg + &rest.pop_front().unwrap_or_default(),
        (name @ ("-O" | "-m"), Some(value)) => [name, value].concat(),
        _ => arg,
    }
}

/// Looks `arg` up in a call that nvcc will compile. Its own reading of a name such as `-e` comes first.
pub fn find_option(arg: &str) -> Option<Match<'_>> {
    let any = find(Tool::Any, arg)?;
    // The `-Werror` that is nvcc's has its long name by now. It would refuse any other.
    let own = find(Tool::Nvcc, arg).filter(|own| own.name == any.name && own.name != "-Werror");
    let mut found = own.unwrap_or(any);
    if found.entry.syntax == Syntax::Joined {
        found.value = found.value.map(|value| value.strip_prefix('=').unwrap_or(value));
    }
    Some(found)
}

/// Whether nvcc takes a list after the option that every compiler knows as `name`.
fn takes_list(name: &str) -> bool {
    ["-D", "-U", "-I", "-L", "-include", "-isystem"].contains(&name)
}

/// What `list` stands for as the value of `name`. The shell that nvcc calls takes the quotes off a path.
pub fn values(name: &str, list: String) -> Vec<String> {
    let unquoted = |value: String| if name == "-D" { value } else { value.replace('"', "") };
    if takes_list(name) { split::nvcc_values(&list).into_iter().map(unquoted).collect() } else { vec![list] }
}

/// The reverse: one value, as nvcc has to get it.
pub fn escaped(value: &str) -> String {
    value.replace('\\', r"\\").replace(',', r"\,").replace('"', "\\\"")
}

/// One of GCC's options as nvcc's own, if it has that option.
pub fn native(argv: &[String]) -> Option<Vec<String>> {
    let found = find(Tool::Nvcc, argv.first()?)?;
    let is_level = found.name == "-O" && found.value.is_some_and(|level| level.parse::<u8>().is_ok());
    let is_shared = ["-g", "-v", "-r", "-shared"].contains(&&*argv[0]);
    (takes_list(found.name) || is_level || is_shared).then(|| argv.iter().map(|arg| escaped(arg)).collect())
}
