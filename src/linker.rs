//! How a host linker in GNU's style reads its arguments, and where it looks for a library. Nothing here touches the disk.

use std::path::{Path, PathBuf};

/// The arguments without the wrapping that takes them through the compiler's driver, and with the usual spelling of
/// each option that bears on the search for libraries.
pub fn unwrapped<'a>(argv: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let argv = argv.into_iter().filter(|arg| *arg != "-Xlinker");
    // Given to the linker itself, `-static` holds only for what follows.
    let entry = |arg| if arg == "-static" { "-Bstatic" } else { arg };
    let entries = |arg: &'a str| {
        arg.strip_prefix("-Wl,").map_or(vec![arg], |list| list.split(',').map(entry).collect())
    };
    argv.flat_map(entries).flat_map(respelt).collect()
}

fn respelt(arg: &str) -> Vec<&str> {
    let (name, value) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
    let usual = match name {
        "--library" => "-l",
        "--library-path" => "-L",
        "--Bstatic" | "-dn" | "-non_shared" => "-Bstatic",
        "--Bdynamic" | "-dy" | "-call_shared" => "-Bdynamic",
        _ => return vec![arg],
    };
    std::iter::once(usual).chain(value).collect()
}

/// A driver's `argv`, where each of `options` that stands alone is joined with its value.
pub fn joined(argv: &[String], options: &[&str]) -> Vec<String> {
    let (mut joined, mut argv) = (Vec::new(), argv.iter());
    while let Some(arg) = argv.next() {
        if options.contains(&arg.as_str()) {
            joined.push(arg.clone() + argv.next().map_or("", String::as_str));
        } else {
            joined.push(arg.clone());
            // What follows `-Xlinker` and its kin is not the driver's.
            joined.extend(arg.starts_with("-X").then(|| argv.next().cloned()).flatten());
        }
    }
    joined
}

/// The value of `option` if `argv` start with it: the rest of that argument, or else the next.
pub fn value<'a>(argv: &[&'a str], option: &str) -> Option<&'a str> {
    match argv.first()?.strip_prefix(option)? {
        "" => argv.get(1).copied(),
        joined => Some(joined.trim_start_matches('=')),
    }
}

/// Each value that `option` has among `argv`.
pub fn values<'a>(argv: &[&'a str], option: &str) -> Vec<&'a str> {
    (0..argv.len()).filter_map(|at| value(&argv[at..], option)).collect()
}

/// What `-l` would call the library in `file`.
pub fn name_of(file: &Path) -> &str {
    let name = crate::disk::file_name(file);
    name.strip_suffix(".lib").unwrap_or_else(|| {
        let stem = name.strip_suffix(".a").or(name.split(".so").next()).unwrap_or(name);
        stem.strip_prefix("lib").unwrap_or(stem)
    })
}

/// What `-l` means at one place of a link line.
pub struct Search {
    pub dirs: Vec<PathBuf>,
    /// Only archives count.
    pub is_static: bool,
    /// Every member of an archive is taken.
    pub is_whole: bool,
    /// Those two at each open `--push-state`.
    pushed: Vec<(bool, bool)>,
}

impl Search {
    /// At the start of `argv`. Each directory counts for every library, even for an earlier one.
    pub fn new(argv: &[&str]) -> Self {
        let sysroot = values(argv, "--sysroot").pop().unwrap_or_default();
        let dir = |(at, arg): (usize, &&str)| {
            let dir = Some(arg.strip_prefix("-L")?).filter(|joined| !joined.is_empty());
            let dir = dir.or(argv.get(at + 1).copied())?;
            let inside = dir.strip_prefix('=').or(dir.strip_prefix("$SYSROOT"));
            Some(PathBuf::from(inside.map_or(dir.to_owned(), |inside| [sysroot, inside].concat())))
        };
        Self {
            dirs: argv.iter().enumerate().filter_map(dir).collect(),
            pushed: Vec::new(),
            is_whole: false,
            is_static: argv.contains(&"-static") || argv.contains(&"-static-pie"),
        }
    }

    pub fn in_directory(directory: &str) -> Self {
        Self { dirs: vec![directory.into()], ..Self::new(&[]) }
    }

    /// Whether `argument` only sets how the libraries after it are taken.
    pub fn is_mode(arg: &str) -> bool {
        ["-Bstatic", "-Bdynamic", "--whole-archive", "--no-whole-archive", "--push-state", "--pop-state"]
            .contains(&arg)
    }

    /// Moves on past `argument`.
    pub fn pass(&mut self, arg: &str) {
        let now = (self.is_static, self.is_whole);
        match arg {
            "-Bstatic" | "-Bdynamic" => self.is_static = arg == "-Bstatic",
            "--whole-archive" | "--no-whole-archive" => self.is_whole = arg == "--whole-archive",
            "--push-state" => self.pushed.push(now),
            "--pop-state" => (self.is_static, self.is_whole) = self.pushed.pop().unwrap_or(now),
            _ => {}
        }
    }

    /// The paths that the linker tries for `-lNAME`, in order.
    pub fn library(&self, name: &str) -> Vec<PathBuf> {
        self.files(&match name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None if self.is_static => vec![format!("lib{name}.a")],
            None => ["so", "dll.a", "a"].map(|end| format!("lib{name}.{end}")).to_vec(),
        })
    }

    /// Each of `names` in each directory, the earlier directory first.
    pub fn files(&self, names: &[String]) -> Vec<PathBuf> {
        self.dirs.iter().flat_map(|dir| names.iter().map(move |name| dir.join(name))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first file that each library of `line` could be.
    fn first_tried(line: &str) -> String {
        let argv = unwrapped(line.split(' '));
        let mut search = Search::new(&argv);
        let library = |at: usize| {
            search.pass(argv[at]);
            Some(search.library(value(&argv[at..], "-l")?)[0].to_string_lossy().replace('\\', "/"))
        };
        crate::text::list((0..argv.len()).filter_map(library))
    }

    #[test]
    fn every_spelling_leads_to_the_file_that_the_linker_takes() {
        assert_eq!(first_tried("-Wl,--library=a,--library,b,--library-path=x"), "x/liba.so, x/libb.so");
        assert_eq!(first_tried("-L=/x -la --sysroot=/s"), "/s/x/liba.so");
        assert_eq!(first_tried("-L x -Wl,-dn -la -Xlinker -call_shared -lb"), "x/liba.a, x/libb.so");
        assert_eq!(
            first_tried("-Lx -la -Wl,--push-state,-static -lb -Wl,--pop-state -lc"),
            "x/liba.so, x/libb.a, x/libc.so"
        );
    }
}
