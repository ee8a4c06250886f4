//! The pages of the manual, and their fenced blocks.
//!
//! Each block is tried in a fresh copy of the project that `project.sh` writes, in the way that its language
//! says:
//!
//! | Language | Default suite | Matrix |
//! |---|---|---|
//! | `rust` | Compiled | Run as `build.rs` |
//! | `toml` | Planned as `offcc.toml`, or resolved as part of `Cargo.toml` | Built |
//! | `sh` | Parsed, and offcc's subcommands and flags looked up | Run |
//! | `console` | Likewise | Each `$` line is run, and must print the lines below it |
//! | `cmake` | | Configured and built as `CMakeLists.txt` |
//!
//! Comments such as `<!-- slow -->`, one to a line just above a block, say more. Any other language needs
//! `shows`, `file`, `quoted` or `untested`.
//!
//! | Comment | Meaning |
//! |---|---|
//! | `before: SHELL`, `after: SHELL` | Runs in the block's shell, which has the functions of `project.sh` |
//! | `shows: SHELL` | That prints the block's lines, in order, perhaps among others. `…` stands for anything |
//! | `numbers vary` | So does each number |
//! | `file: PATH` | The block is written there, for `after` to use |
//! | `continues` | It starts where the block above ended, and not in a fresh project |
//! | `slow` | Only the matrix tries it |
//! | `quoted: REASON` | It holds messages that cannot be provoked here, so they are looked for in `src/` |
//! | `untested: REASON` | It cannot run here |

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{repository, text};

pub struct Page {
    /// From the top of the checkout.
    pub path: String,
    pub text: String,
}

#[derive(Default)]
pub struct Block {
    /// As `docs/cargo.md:12`.
    pub place: String,
    pub language: String,
    pub text: String,
    pub proof: Proof,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub continues: bool,
    pub is_slow: bool,
    pub numbers_vary: bool,
}

#[derive(Default, PartialEq)]
pub enum Proof {
    #[default]
    ByLanguage,
    Shows(String),
    File(String),
    Quoted,
    Untested,
}

const LANGUAGES: [&str; 5] = ["rust", "toml", "sh", "console", "cmake"];

/// Messages that the manual does not show. They are tried like its own blocks.
const UNSHOWN: &str = "tests/suite/docs/unshown.md";

/// Every Markdown file at the top of the checkout, and under `docs/` and `examples/`.
pub fn all() -> Vec<Page> {
    let is_ours = |entry: &walkdir::DirEntry| match entry.depth() {
        1 if entry.file_type().is_dir() => entry.file_name() == "docs" || entry.file_name() == "examples",
        _ => entry.depth() == 0 || entry.file_name() != "target" && entry.file_name() != "build",
    };
    let entries = walkdir::WalkDir::new(repository()).sort_by_file_name().into_iter().filter_entry(is_ours);
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "md")).map(Page::read).collect()
}

impl Page {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let full = repository().join(path);
        Self { path: text(full.strip_prefix(repository()).unwrap()), text: fs::read_to_string(full).unwrap() }
    }

    /// Each with its place.
    pub fn events(&self) -> impl Iterator<Item = (Event<'_>, String)> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter().map(|(event, range)| {
            (event, format!("{}:{}", self.path, self.text[..range.start].matches('\n').count() + 1))
        })
    }

    /// An error names a block that nothing would check.
    pub fn blocks(&self) -> Result<Vec<Block>, String> {
        let (mut blocks, mut comments, mut open) = (Vec::new(), Vec::new(), None::<Block>);
        for (event, place) in self.events() {
            match (event, &mut open) {
                (Event::Html(html), _) => comments.push(html),
                (Event::Start(Tag::HtmlBlock) | Event::End(TagEnd::HtmlBlock), _) => {}
                (Event::Start(Tag::CodeBlock(kind)), _) => {
                    let language = match &kind {
                        CodeBlockKind::Fenced(info) => info.split([',', ' ']).next().unwrap(),
                        CodeBlockKind::Indented => "",
                    };
                    let mut block = Block { place, language: language.to_owned(), ..Block::default() };
                    comments.drain(..).try_for_each(|comment| block.heed(comment.trim()))?;
                    if block.proof == Proof::ByLanguage && !LANGUAGES.contains(&language) {
                        return Err(block.complaint("nothing checks this block"));
                    }
                    open = Some(block);
                }
                (Event::Text(text), Some(block)) => block.text += &text,
                (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
                _ => comments.clear(),
            }
        }
        Ok(blocks)
    }
}

impl Block {
    fn complaint(&self, what: &str) -> String {
        format!("{}: {what}; see the top of tests/suite/docs/page.rs", self.place)
    }

    fn heed(&mut self, comment: &str) -> Result<(), String> {
        let words = comment.trim_start_matches("<!--").trim_end_matches("-->").trim();
        match words.split_once(": ").unwrap_or((words, "")) {
            ("continues", "") => self.continues = true,
            ("slow", "") => self.is_slow = true,
            ("numbers vary", "") => self.numbers_vary = true,
            (_, "") => return Err(self.complaint(&format!("{comment} is unknown, or lacks its text"))),
            ("before", shell) => self.before.push(shell.to_owned()),
            ("after", shell) => self.after.push(shell.to_owned()),
            ("shows", shell) => self.proof = Proof::Shows(shell.to_owned()),
            ("file", path) => self.proof = Proof::File(path.to_owned()),
            ("quoted", _) => self.proof = Proof::Quoted,
            ("untested", _) => self.proof = Proof::Untested,
            _ => return Err(self.complaint(&format!("{comment} is unknown"))),
        }
        Ok(())
    }

    /// A Rust block as a whole program.
    pub fn program(&self) -> String {
        if self.text.contains("fn main(") {
            self.text.clone()
        } else {
            format!("fn main() {{\n{}}}\n", self.text)
        }
    }

    /// The commands of a `console` block, each with what it prints.
    pub fn exchanges(&self) -> Vec<(String, String)> {
        let text = format!("\n{}", self.text);
        let exchange = |text: &str| {
            let (command, shown) = text.split_once('\n').unwrap_or((text, ""));
            (command.to_owned(), shown.to_owned())
        };
        assert!(text.starts_with("\n$ "), "{}", self.complaint("a console block starts with `$ `"));
        text.split("\n$ ").skip(1).map(exchange).collect()
    }
}

/// The blocks of all pages, and of [`UNSHOWN`].
pub fn blocks() -> Vec<Block> {
    let pages = all().into_iter().chain([Page::read(UNSHOWN)]);
    pages.flat_map(|page| page.blocks().unwrap_or_else(|complaint| panic!("{complaint}"))).collect()
}
