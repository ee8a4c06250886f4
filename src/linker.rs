//! How a host linker in GNU's style reads its words, and where it looks for a library. Nothing here touches the disk.

use std::path::{Path, PathBuf};

/// The words without the wrapping that takes them through the compiler's driver, and with the usual spelling of
/// each option that bears on the search for libraries.
pub fn unwrapped<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let words = words.into_iter().filter(|word| *word != "-Xlinker");
    // Given to the linker itself, `-static` holds only for what follows.
    let entry = |word| if word == "-static" { "-Bstatic" } else { word };
    let entries = |word: &'a str| {
        word.strip_prefix("-Wl,").map_or(vec![word], |list| list.split(',').map(entry).collect())
    };
    words.flat_map(entries).flat_map(respelt).collect()
}

fn respelt(word: &str) -> Vec<&str> {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let usual = match name {
        "--library" => "-l",
        "--library-path" => "-L",
        "--Bstatic" | "-dn" | "-non_shared" => "-Bstatic",
        "--Bdynamic" | "-dy" | "-call_shared" => "-Bdynamic",
        _ => return vec![word],
    };
    std::iter::once(usual).chain(value).collect()
}

/// A driver's `words`, where each of `options` that stands alone is joined with its value.
pub fn joined(words: &[String], options: &[&str]) -> Vec<String> {
    let (mut joined, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        if options.contains(&word.as_str()) {
            joined.push(word.clone() + words.next().map_or("", String::as_str));
        } else {
            joined.push(word.clone());
            // What follows `-Xlinker` and its kin is not the driver's.
            joined.extend(word.starts_with("-X").then(|| words.next().cloned()).flatten());
        }
    }
    joined
}

/// The value of `option` if `words` start with it: the rest of that word, or else the next.
pub fn value<'a>(words: &[&'a str], option: &str) -> Option<&'a str> {
    match words.first()?.strip_prefix(option)? {
        "" => words.get(1).copied(),
        joined => Some(joined.trim_start_matches('=')),
    }
}

/// Each value that `option` has among `words`.
pub fn values<'a>(words: &[&'a str], option: &str) -> Vec<&'a str> {
    (0..words.len()).filter_map(|at| value(&words[at..], option)).collect()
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
    pub folders: Vec<PathBuf>,
    /// Only archives count.
    pub is_static: bool,
    /// Every member of an archive is taken.
    pub is_whole: bool,
    /// Those two at each open `--push-state`.
    pushed: Vec<(bool, bool)>,
}

impl Search {
    /// At the start of `words`. Each folder counts for every library, even for an earlier one.
    pub fn new(words: &[&str]) -> Self {
        let sysroot = values(words, "--sysroot").pop().unwrap_or_default();
        let folder = |(at, word): (usize, &&str)| {
            let folder = Some(word.strip_prefix("-L")?).filter(|joined| !joined.is_empty());
            let folder = folder.or(words.get(at + 1).copied())?;
            let inside = folder.strip_prefix('=').or(folder.strip_prefix("$SYSROOT"));
            Some(PathBuf::from(inside.map_or(folder.to_owned(), |inside| [sysroot, inside].concat())))
        };
        Self {
            folders: words.iter().enumerate().filter_map(folder).collect(),
            pushed: Vec::new(),
            is_whole: false,
            is_static: words.contains(&"-static") || words.contains(&"-static-pie"),
        }
    }

    pub fn in_directory(directory: &str) -> Self {
        Self { folders: vec![directory.into()], ..Self::new(&[]) }
    }

    /// Whether `word` only sets how the libraries after it are taken.
    pub fn is_mode(word: &str) -> bool {
        ["-Bstatic", "-Bdynamic", "--whole-archive", "--no-whole-archive", "--push-state", "--pop-state"]
            .contains(&word)
    }

    /// Moves on past `word`.
    pub fn pass(&mut self, word: &str) {
        let now = (self.is_static, self.is_whole);
        match word {
            "-Bstatic" | "-Bdynamic" => self.is_static = word == "-Bstatic",
            "--whole-archive" | "--no-whole-archive" => self.is_whole = word == "--whole-archive",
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

    /// Each of `names` in each folder, the earlier folder first.
    pub fn files(&self, names: &[String]) -> Vec<PathBuf> {
        self.folders.iter().flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first file that each library of `line` could be.
    fn first_tried(line: &str) -> String {
        let words = unwrapped(line.split(' '));
        let mut search = Search::new(&words);
        let library = |at: usize| {
            search.pass(words[at]);
            Some(search.library(value(&words[at..], "-l")?)[0].to_string_lossy().replace('\\', "/"))
        };
        crate::text::list((0..words.len()).filter_map(library))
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
