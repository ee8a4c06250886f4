//! Tries blocks of the manual, by making a shell script of each.

use std::path::Path;
use std::sync::Mutex;

use super::page::{Block, Proof};
use crate::support::{OFFCC, Project, Run, installed, repository, var};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Plan,
    Build,
}

#[derive(Default)]
struct Script {
    text: String,
    /// What `../printed.N` must hold for each N, and whether its numbers vary.
    shown: Vec<(String, bool)>,
}

impl Script {
    fn line(&mut self, line: &str) {
        self.text += &format!("{line}\n");
    }

    /// Commands that must all succeed. `set -e` lets the first half of an `&&` fail.
    fn commands(&mut self, text: &str) {
        for line in text.lines() {
            self.line(line);
            if line.contains("&&") && !line.ends_with(['|', '&', '\\']) {
                self.line("[ $? = 0 ]");
            }
        }
    }

    fn feed(&mut self, command: &str, text: &str) {
        self.line(&format!("{command} <<'END_OF_BLOCK'\n{text}END_OF_BLOCK"));
    }

    /// Only a command that is shown complaining may fail.
    fn show(&mut self, command: &str, shown: &str, numbers_vary: bool) {
        let file = format!("\"$PROJECT/../printed.{}\"", self.shown.len());
        let failure = if shown.contains("error:") || shown.contains("help:") { "true" } else { "false" };
        self.line(&format!("{{ {command}\n}} >{file} 2>&1 || {{ cat {file}; {failure}; }}"));
        self.shown.push((shown.to_owned(), numbers_vary));
    }

    fn add(&mut self, block: &Block, depth: Depth) {
        block.before.iter().for_each(|line| self.commands(line));
        match (&block.proof, &*block.language) {
            (Proof::Shows(command), _) => self.show(command, &block.text, block.numbers_vary),
            (Proof::File(path), _) => self.feed(&format!("write {path}"), &block.text),
            (_, "sh") => self.commands(&block.text),
            (_, "console") => {
                for (command, shown) in block.exchanges() {
                    self.show(&command, &shown, block.numbers_vary);
                }
            }
            (_, "rust") => self.feed("try_build_script", &block.program()),
            (_, "cmake") => self.feed("try_cmake", &block.text),
            _ if block.text.contains("dependencies]") => self.feed("try_dependencies", &block.text),
            _ if depth == Depth::Plan => self.feed("try_manifest plan", &block.text),
            _ => self.feed("try_manifest build", &block.text),
        }
        // An `after` looks at what was built.
        if depth == Depth::Build {
            block.after.iter().for_each(|line| self.commands(line));
        }
    }
}

/// Whether `line` holds the parts of `pattern` in order, with anything in the place of each `…`.
fn fits(pattern: &str, mut line: &str) -> bool {
    pattern.split('…').all(|part| line.split_once(part).map(|(_, rest)| line = rest).is_some())
}

/// The first line of `shown` that `printed` lacks. Columns may have any width.
fn first_missing<'a>(shown: &'a str, printed: &str, numbers_vary: bool) -> Option<&'a str> {
    let plain = |line: &str| {
        let is_number = |word: &str| numbers_vary && word.parse::<f64>().is_ok();
        line.split_whitespace()
            .map(|word| if is_number(word) { "0" } else { word })
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut lines = printed.lines().map(plain);
    let mut wanted = shown.lines().filter(|line| !line.trim().is_empty());
    wanted.find(|pattern| !lines.any(|line| fits(&plain(pattern), &line)))
}

/// Runs a block, and those that continue it, in a new project. `cache` holds results for other blocks.
pub fn run(blocks: &[Block], depth: Depth, cache: Option<&Path>) -> Result<(), String> {
    let mut script = Script::default();
    script.line(include_str!("project.sh"));
    blocks.iter().for_each(|block| script.add(block, depth));
    let (place, mut project) = (&blocks[0].place, Project::new());
    project.first_on_path("../bin").symlink("../bin/offcc", OFFCC).write("../script", &script.text);
    project.env("CHECKOUT", repository()).env("INSTALLED", installed(""));
    // Crates share a target directory, so their names must differ.
    project.env("CRATE", place.to_lowercase().replace(['/', '.', ':'], "-"));
    if let Some(cache) = cache {
        project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "1G");
    }
    let run = Run::of(project.command("bash").arg("../script"));
    if run.code != Some(0) {
        return Err(format!("{place} failed:\n{}{}", run.stdout, run.stderr));
    }
    script.shown.iter().enumerate().try_for_each(|(index, (shown, numbers_vary))| {
        let printed = project.read(format!("../printed.{index}"));
        let missing = first_missing(shown, &printed, *numbers_vary);
        missing.map_or(Ok(()), |line| Err(format!("{place} shows\n{line}\nbut this was printed:\n{printed}")))
    })
}

/// Runs the blocks that are `wanted`, and reports all that fail. `DOCS_ONLY=cargo.md:12` narrows them, to those
/// whose place holds one of its words.
pub fn run_all(blocks: &[Block], depth: Depth, cache: Option<&Path>, wanted: impl Fn(&Block) -> bool) {
    let only = var("DOCS_ONLY");
    let is_asked = |block: &Block| {
        only.as_ref().is_none_or(|only| only.split(' ').any(|word| block.place.contains(word)))
    };
    assert!(blocks.iter().any(is_asked), "DOCS_ONLY names no block");
    let runs = |block: &Block| !matches!(block.proof, Proof::Quoted | Proof::Untested) && wanted(block);
    let chains = blocks.chunk_by(|_, next| next.continues).filter(|chain| chain.iter().any(is_asked));
    let starts = chains.map(|chain| &chain[..chain.iter().take_while(|block| runs(block)).count()]);
    let chains: Vec<&[Block]> = starts.filter(|chain| !chain.is_empty()).collect();
    assert!(!chains.is_empty() || only.is_some(), "no block was found");
    let (left, failures) = (Mutex::new(chains.into_iter()), Mutex::new(Vec::new()));
    let next = || left.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(chain) = next() {
                    let failure = run(chain, depth, cache).err();
                    failures.lock().unwrap().extend(failure);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
