//! Writes CMake's commands so that paths and flags stay text.

use std::path::{Path, PathBuf};

use super::Export;
use crate::disk;
use crate::error::{Error, Result};
use crate::probe::View;
use crate::text::{fingerprint, quoted, shell_line};

/// CMake writes the paths of tools into scripts, lists and rules of its own without escaping these.
const NOT_IN_PATHS: &str = ";\"\\$`<>|[]#'";

pub struct Script(Export);

/// A quoted argument.
pub fn quote(text: &str) -> String {
    quoted(text).replace('$', r"\$")
}

/// The path of a tool, a toolkit or a file of the export.
pub fn path_text(path: &Path) -> Result<String> {
    let refusal = |what: String| {
        Error::input(format!("CMake cannot use a toolchain with {what} in the path {path:?}"))
            .help("choose another directory, or reach this one through a link with a plain name")
    };
    let text = path.to_str().ok_or_else(|| refusal("bytes that are not UTF-8".to_owned()))?;
    let text = text.replace(std::path::MAIN_SEPARATOR, "/");
    match text.chars().find(|&c| c.is_control() || NOT_IN_PATHS.contains(c)) {
        Some(c) => Err(refusal(format!("{c:?}"))),
        None => Ok(text),
    }
}

/// Whether CMake, make, Ninja, a shell and nvcc all leave this argument alone.
pub fn is_plain(arg: &str) -> bool {
    shell_line([arg]) == arg
}

/// Arguments as CMake's `SHELL:` and its variables of flags take them. They hold nothing of [`NOT_IN_PATHS`].
pub fn line(argv: &[String]) -> String {
    let quote = |arg: &String| if is_plain(arg) { arg.clone() } else { format!("\"{arg}\"") };
    argv.iter().map(quote).collect::<Vec<_>>().join(" ")
}

impl Script {
    pub fn new(path: &Path) -> Self {
        let dir = path.with_file_name(format!("{}.d", disk::file_name(path)));
        Self(Export { path: path.to_owned(), dir, ..Export::default() })
    }

    pub fn finish(self) -> Export {
        self.0
    }

    pub fn notice(&mut self, notice: String) {
        self.0.notices.push(notice);
    }

    pub fn command(&mut self, text: &str) {
        self.0.text.extend([text, "\n"]);
    }

    pub fn heading(&mut self, title: &str) {
        self.command(&format!("\n# {title}"));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.command(&format!("set({name} {})", quote(value)));
    }

    pub fn set_path(&mut self, name: &str, path: &Path) -> Result<()> {
        self.set(name, &path_text(path)?);
        Ok(())
    }

    /// Sets what `cmake -D` may choose otherwise.
    pub fn default(&mut self, name: &str, value: &str) {
        self.command(&format!("if(NOT DEFINED {name})\n  set({name} {})\nendif()", quote(value)));
    }

    pub fn append_path(&mut self, name: &str, path: &Path) -> Result<()> {
        self.command(&format!("list(APPEND {name} {})", quote(&path_text(path)?)));
        Ok(())
    }

    /// Adds a file to the directory beside the toolchain file.
    pub fn file(&mut self, name: &str, contents: impl Into<Vec<u8>>) -> PathBuf {
        self.0.links.remove(name);
        self.0.files.insert(name.to_owned(), contents.into());
        self.0.dir.join(name)
    }

    /// Adds a directory of links there.
    pub fn view(&mut self, name: &str, view: &View) -> PathBuf {
        let links = view.iter().map(|(link, target)| (format!("{name}/{link}"), target.clone()));
        self.0.links.extend(links.filter(|(link, _)| !self.0.files.contains_key(link)));
        self.0.dir.join(name)
    }

    /// `@FILE` for gcc or clang. The name follows the contents, so that a change rebuilds.
    pub fn response_file(&mut self, argv: &[String]) -> Result<String> {
        let text: String = argv.iter().map(|arg| quoted(arg) + "\n").collect();
        let path = self.file(&format!("flags-{}.rsp", fingerprint(&text)), text);
        Ok(format!("@{}", path_text(&path)?))
    }

    /// Flags of gcc or clang as a [`line`], by way of a file unless all are plain.
    pub fn flags(&mut self, argv: &[String]) -> Result<String> {
        match argv.iter().all(|arg| is_plain(arg)) {
            true => Ok(line(argv)),
            false => Ok(line(&[self.response_file(argv)?])),
        }
    }

    /// Options outlast a project, or the `cmake` crate, that replaces `CMAKE_<LANG>_FLAGS`.
    pub fn compile_line(&mut self, languages: &str, line: &str) {
        if !line.is_empty() {
            let option = format!("$<$<COMPILE_LANGUAGE:{languages}>:SHELL:{line}>");
            self.command(&format!("add_compile_options({})", quote_expression(&option)));
        }
    }

    pub fn compile_options(&mut self, languages: &str, argv: &[String]) -> Result<()> {
        let line = self.flags(argv)?;
        self.compile_line(languages, &line);
        Ok(())
    }

    pub fn link_options(&mut self, languages: &str, argv: &[String]) -> Result<()> {
        if !argv.is_empty() {
            let option = format!("$<HOST_LINK:$<$<LINK_LANGUAGE:{languages}>:SHELL:{}>>", self.flags(argv)?);
            self.command(&format!("add_link_options({})", quote_expression(&option)));
        }
        Ok(())
    }
}

/// [`quote`], which leaves generator expressions readable.
fn quote_expression(text: &str) -> String {
    quote(text).replace(r"\$<", "$<")
}
