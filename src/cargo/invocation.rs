//! How Cargo was called. It tells a build script neither its flags nor its configuration, so on Linux they are read from
//! its process. Elsewhere only variables and files count.

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::probe::Machine;

/// An entry of Cargo's directory in `/proc`.
fn of_process(entry: &str) -> Option<PathBuf> {
    #[cfg(unix)]
    let parent = std::os::unix::process::parent_id();
    #[cfg(not(unix))]
    let parent = 0;
    let dir = PathBuf::from(format!("/proc/{parent}"));
    let is_cargo = disk::file_name(&dir.join("exe").read_link().ok()?).contains("cargo");
    is_cargo.then(|| dir.join(entry))
}

/// Those before a `--`.
fn args() -> Vec<String> {
    let line = of_process("cmdline").and_then(|path| disk::read_text(&path).ok()).unwrap_or_default();
    line.split('\0').take_while(|arg| *arg != "--").map(String::from).collect()
}

/// A plain value of Cargo's configuration, such as `net.offline`, and where it is set.
fn setting(key: &str) -> Option<(String, String)> {
    let variable = format!("CARGO_{}", key.to_uppercase().replace('.', "_"));
    let flag = args().iter().rev().find_map(|arg| value_in(arg.trim_start_matches("--config="), key));
    let start = of_process("cwd").and_then(|link| link.read_link().ok());
    let start = start.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    let home = Machine::untracked_var("CARGO_HOME").map(PathBuf::from);
    let dirs = start.ancestors().map(|dir| dir.join(".cargo")).chain(home);
    let mut files = dirs.flat_map(|dir| [dir.join("config"), dir.join("config.toml")]);
    let in_file = |path: PathBuf| {
        Some((value_in(&disk::read_text(&path).ok()?, key)?, format!("{key} in {}", path.display())))
    };
    flag.map(|value| (value, format!("--config {key}")))
        .or_else(|| Some((Machine::untracked_var(&variable)?, variable)))
        .or_else(|| files.find_map(in_file))
}

/// Reads `b = VALUE` under `[a]`, and `a.b = VALUE`. A build script has no TOML parser.
fn value_in(toml: &str, key: &str) -> Option<String> {
    let mut table = String::new();
    toml.lines().find_map(|line| {
        let line = line.split('#').next()?.replace([' ', '\t', '"', '\''], "");
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            table = format!("{name}.");
        }
        let (name, value) = line.split_once('=')?;
        ([&table, name].concat() == key).then(|| value.to_owned())
    })
}

/// What has put Cargo offline, if anything.
pub fn offline() -> Option<String> {
    let flag = args().into_iter().find(|arg| arg == "--offline" || arg == "--frozen");
    flag.or_else(|| setting("net.offline").filter(|(value, _)| value == "true").map(|(_, place)| place))
}

/// The terminal on which Cargo shows its own progress. An editor's Cargo has none, though `/dev/tty` may be there.
pub fn terminal() -> Option<File> {
    let device = of_process("fd/2")?.read_link().ok()?;
    let is = |key, wanted| setting(key).is_some_and(|(value, _)| value == wanted);
    let is_quiet = |arg: &String| {
        arg == "--quiet" || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('q')
    };
    let is_wanted = device.starts_with(Path::new("/dev"))
        && !args().iter().any(is_quiet)
        && !is("term.quiet", "true")
        && !is("term.progress.when", "never")
        && Machine::untracked_var("TERM").is_none_or(|name| name != "dumb");
    is_wanted.then(|| File::options().append(true).open(device))?.ok().filter(File::is_terminal)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_setting_is_found_under_its_table_or_by_its_dotted_name() {
        let read = |toml| super::value_in(toml, "net.offline");
        assert_eq!(
            read("[build]\njobs = 1\n[ net ]\r\noffline = true # always\r\n").as_deref(),
            Some("true")
        );
        assert_eq!(read("net.offline=false").as_deref(), Some("false"));
        assert_eq!(read("[net]\n# offline = true\n[other]\noffline = true"), None);
    }
}
