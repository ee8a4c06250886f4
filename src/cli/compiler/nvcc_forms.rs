//! Options that nvcc shares with GCC by name, but reads in a way of its own.

use std::collections::VecDeque;
use std::path::Path;

use super::line::{Audience, Item, Line};
use crate::options::Dialect;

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
pub fn in_known_form(arg: String, rest: &mut VecDeque<String>) -> String {
    let has = |kinds: &str, known: &[&str]| kinds.split(',').any(|kind| known.contains(&kind));
    let next = rest.front().map_or("", String::as_str);
    match arg.split_once('=').map_or((&*arg, None), |(name, value)| (name, Some(value))) {
        ("-Werror", None) if has(next, NVCC_ERROR_KINDS) || has(next, SHARED_ERROR_KINDS) => {
            format!("-{arg}")
        }
        ("-Werror", Some(kinds)) if has(kinds, NVCC_ERROR_KINDS) => format!("-{arg}"),
        ("-O" | "-m", None) if next.parse::<u8>().is_ok() => arg + &rest.pop_front().unwrap_or_default(),
        (name @ ("-O" | "-m"), Some(value)) => [name, value].concat(),
        _ => arg,
    }
}

/// Gives each entry of a list its own option, if the call is one for nvcc.
pub fn split_lists(line: &mut Line) {
    let has_cu = line.files().any(|(path, _)| path.ends_with(".cu"));
    if !line.dialect.map_or(has_cu, |dialect| dialect == Dialect::Nvcc) {
        return;
    }
    let split = |item| match item {
        Item::Option { audience: audience @ (Audience::All | Audience::NvccToo | Audience::Link), argv } => {
            split_list(argv).into_iter().map(|argv| Item::Option { audience, argv }).collect()
        }
        item => vec![item],
    };
    line.items = std::mem::take(&mut line.items).into_iter().flat_map(split).collect();
}

/// The options that one such as `-DA,B` or `-Ia,b` stands for. nvcc splits these at every comma, and offcc only where
/// the whole would make no sense, so that `-DSIZES=1,2` and a directory's own comma stay.
fn split_list(argv: Vec<String>) -> Vec<Vec<String>> {
    let paths = |list: &str| -> Vec<String> {
        let is_list = !Path::new(list).exists() && list.split(',').any(|path| Path::new(path).exists());
        if is_list { list.split(',').map(String::from).collect() } else { vec![list.to_owned()] }
    };
    let joined =
        |name: &str, values: Vec<String>| values.iter().map(|value| vec![[name, value].concat()]).collect();
    match &argv[..] {
        [name, list] if name == "-include" || name == "-isystem" => {
            paths(list).into_iter().map(|path| vec![name.clone(), path]).collect()
        }
        [arg] => match arg.split_at_checked(2) {
            Some((name @ ("-I" | "-L"), list)) => joined(name, paths(list)),
            Some((name @ ("-D" | "-U"), list)) => joined(name, macros(list)),
            _ => vec![argv],
        },
        _ => vec![argv],
    }
}

fn macros(list: &str) -> Vec<String> {
    let is_macro = |entry: &str| {
        let name = entry.split('=').next().unwrap_or_default();
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let entries: Vec<&str> = list.split(',').collect();
    // In `A=x,y` the `y` may well belong to the value.
    let is_list = entries.iter().all(|entry| is_macro(entry))
        && entries.windows(2).all(|pair| !pair[0].contains('=') || pair[1].contains('='))
        && !list.contains(['"', '\\', '(', '{']);
    if is_list { entries.into_iter().map(String::from).collect() } else { vec![list.replace(r"\,", ",")] }
}
