//! How a host linker in GNU's style reads its words, and where it looks for a library. Nothing here touches the disk.

use std::path::PathBuf;

/// The words without the wrapping that takes them through the compiler's driver.
pub fn unwrapped<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let words = words.into_iter().filter(|word| *word != "-Xlinker");
    words
        .flat_map(|word| word.strip_prefix("-Wl,").map_or(vec![word], |list| list.split(',').collect()))
        .collect()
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

/// What `-l` means at one place of a link line.
pub struct Search {
    pub folders: Vec<PathBuf>,
    /// Only archives count.
    pub is_static: bool,
}

impl Search {
    /// At the start of `words`. Each folder counts for every library, even for an earlier one.
    pub fn new(words: &[&str]) -> Self {
        Self {
            folders: values(words, "-L").into_iter().map(PathBuf::from).collect(),
            is_static: words.contains(&"-static") || words.contains(&"-static-pie"),
        }
    }

    /// Moves on past `word`.
    pub fn pass(&mut self, word: &str) {
        self.is_static = word == "-Bstatic" || self.is_static && word != "-Bdynamic";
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
