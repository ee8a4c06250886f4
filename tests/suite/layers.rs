//! The table of directories in docs/architecture.md, held against the source text.

use crate::support::{repository, text};

/// Any module may use these.
const BASE: &str = "disk error text";
/// Each module of `src/`, and the further ones that it may use. `cli` may use all.
const USES: &[(&str, &str)] = &[
    ("disk", ""),
    ("text", ""),
    ("error", "project"),
    ("demangle", ""),
    ("linker", "options"),
    ("memory", ""),
    ("children", ""),
    ("cache", ""),
    ("project", "options"),
    ("graph", ""),
    ("options", ""),
    ("source", ""),
    ("owned", "graph"),
    ("incremental", "binary cache graph linker options source"),
    ("verify", "graph owned probe exec"),
    ("binary", "source project"),
    ("check", "binary demangle linker project"),
    ("step", "binary cache check demangle graph source project"),
    ("probe", "binary cache children graph linker memory options owned project"),
    ("plan", "binary check graph linker options owned probe project toolchain"),
    ("toolchain", "binary graph options plan probe project"),
    ("exec", "cache children graph incremental memory owned probe step"),
    ("export", "cache graph incremental owned probe project step"),
    ("diagnose", "demangle graph probe exec project"),
    ("fetch", "probe project"),
    ("driver", "cache diagnose fetch graph owned plan probe exec project verify"),
    (
        "cargo",
        "binary driver export fetch graph incremental linker owned plan probe exec project step toolchain",
    ),
];

/// The ways to the disk that `Machine` would not record.
const LOOKS: &[&str] = &[
    "fs::",
    "disk::read",
    "disk::hash",
    ".exists()",
    ".is_file()",
    ".is_dir()",
    ".metadata()",
    ".read_dir()",
];
const EFFECTS: &[&str] = &[
    "env::var",
    "env::current_",
    "env::args",
    "env::temp_dir",
    "process::",
    "Machine::",
    "Prober",
    "Stamp",
    "SystemTime",
    "cfg!(",
    "println!",
    "path::absolute",
    ".canonicalize()",
    ".is_symlink()",
    "disk::real",
    "disk::write",
    "disk::without_dots",
];
const VENDORS: &[&str] =
    &["cuda", "nvcc", "ptx", "cubin", "rocm", "hip_", "::hip", "gfx", "sm_", "probe::facts"];

/// Each line of product code, after the path of its file within `src/`.
fn code() -> Vec<(String, String)> {
    let (src, mut lines) = (repository().join("src"), Vec::new());
    for entry in walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let path = text(entry.path().strip_prefix(&src).unwrap());
        if path.ends_with(".rs") && !["mutation.rs", "tests.rs"].iter().any(|name| path.ends_with(name)) {
            let source = std::fs::read_to_string(entry.path()).unwrap();
            let product = source.lines().map(str::trim).take_while(|line| *line != "mod tests {");
            lines.extend(
                product.filter(|line| !line.starts_with("//")).map(|line| (path.clone(), line.to_owned())),
            );
        }
    }
    lines
}

/// The modules that a line names after `crate::`.
fn modules(line: &str) -> impl Iterator<Item = &str> {
    let names = line.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(", ").collect(),
        None => vec![rest],
    });
    names.filter_map(|name| name.split(|c: char| !c.is_alphanumeric()).next())
}

#[test]
fn each_directory_keeps_to_what_it_may_touch() {
    let mut faults = Vec::new();
    for (path, line) in code() {
        let module = path.split(['/', '.']).next().unwrap();
        if ["cli", "lib", "main"].contains(&module) {
            continue;
        }
        let (_, uses) = USES.iter().find(|(name, _)| *name == module).expect(&path);
        let is_allowed =
            |other| other == module || BASE.split(' ').chain(uses.split(' ')).any(|name| name == other);
        let has = |parts: &[&str]| parts.iter().any(|part| line.contains(part));
        let is_banned = match module {
            "project" | "graph" | "plan" | "toolchain" | "linker" | "binary" | "options" | "source" => {
                has(LOOKS) || has(EFFECTS)
            }
            // These record what they read by themselves, or read what only the kernel writes.
            "probe" => {
                let doors = ["machine.rs", "sources.rs", "gpus.rs"];
                has(LOOKS) && !doors.iter().any(|door| path.ends_with(door))
            }
            "exec" | "incremental" | "export" if !path.starts_with("export/toolchain") => {
                VENDORS.iter().any(|word| line.to_lowercase().contains(word))
            }
            _ => false,
        };
        if is_banned || !modules(&line).all(is_allowed) {
            faults.push(format!("src/{path}: {line}"));
        }
    }
    assert!(faults.is_empty(), "against docs/architecture.md:\n{}", faults.join("\n"));
}
