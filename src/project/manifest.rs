//! Reads the text of an `offcc.toml`.

use std::ops::Range;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::origin::Location;
use super::settings::choice;
use super::{
    Artifact, ArtifactKind, Assignment, Format, Given, HeaderLibrary, Key, Origin, Override, Shape, Spec,
};
use crate::error::{Error, Result};
use crate::text::{Named, list};

pub const FILE_NAME: &str = "offcc.toml";

/// How many bytes of its line an error shows on each side of a value.
const SHOWN: usize = 120;

type Value<'a> = Spanned<DeValue<'a>>;

pub fn parse(file: &str, text: &str) -> Result<Spec> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let reader = Reader::new(file, text);
    let document = DeTable::parse(text).map_err(|cause| {
        let span = cause.span().unwrap_or(0..0);
        let line = text
            .get(..span.start)
            .and_then(|before| text[before.rfind('\n').map_or(0, |at| at + 1)..].lines().next());
        let is_invisible = |c: &char| (c.is_whitespace() || c.is_control()) && !" \t".contains(*c);
        Error::input(format!("this is not valid TOML: {}", cause.message().trim()))
            .at(&reader.origin(span))
            .help(match line.and_then(|line| line.chars().find(is_invisible)) {
                Some(c) => format!(
                    "the line has the invisible character {c:?}; use plain spaces, and LF or CRLF line ends"
                ),
                None => "text goes in straight quotes, lists in [ ], and each key appears once in its table"
                    .to_owned(),
            })
    })?;
    reader.spec(document.get_ref())
}

struct Reader<'a> {
    file: &'a str,
    text: &'a str,
    /// Where the newlines are, and the bytes that start no character. Every value needs its line and column.
    newlines: Vec<usize>,
    continuations: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a str, text: &'a str) -> Self {
        let newlines = text.match_indices('\n').map(|(at, _)| at).collect();
        let continuations = (0..text.len()).filter(|&at| !text.is_char_boundary(at)).collect();
        Self { file, text, newlines, continuations }
    }

    fn origin(&self, span: Range<usize>) -> Origin {
        let at = span.start.min(self.text.len());
        let line = self.newlines.partition_point(|&newline| newline < at);
        let start = line.checked_sub(1).map_or(0, |before| self.newlines[before] + 1);
        let end = self.newlines.get(line).copied().unwrap_or(self.text.len());
        let characters = |at: usize| at - self.continuations.partition_point(|&byte| byte < at);
        // Of a very long line, only the value's surroundings.
        let shown = [start.max(at.saturating_sub(SHOWN)), end.min(at + SHOWN)];
        let [from, to] = shown.map(|at| (0..=at).rfind(|&at| self.text.is_char_boundary(at)).unwrap_or(0));
        Origin::File(Arc::new(Location {
            file: self.file.to_owned(),
            line: line + 1,
            column: characters(at) - characters(start) + 1,
            text: self.text[from..to].trim_end().to_owned(),
        }))
    }

    fn spec(&self, document: &DeTable) -> Result<Spec> {
        let (mut spec, mut libraries) = (Spec::default(), Vec::new());
        for (section, value) in document {
            let origin = self.origin(section.span());
            match section.get_ref().as_ref() {
                "defaults" => spec.defaults = self.assignments(self.table("[defaults]", value)?, &[])?,
                kind @ ("lib" | "bin" | "device") => {
                    for (name, value) in self.table(&format!("[{kind}.NAME]"), value)? {
                        let name = Given::new(name.get_ref().as_ref(), &self.origin(name.span()));
                        let artifact = self.artifact(kind, name, value)?;
                        check_unique(&artifact.name, &spec)?;
                        spec.artifacts.push(artifact);
                    }
                }
                "headers" => {
                    for (name, value) in self.table("[headers.NAME]", value)? {
                        let name = Given::new(name.get_ref().as_ref(), &self.origin(name.span()));
                        libraries.push(self.header_library(name, value)?);
                    }
                }
                key if Key::from_name(key).is_some() && !value.get_ref().is_table() => {
                    return Err(Error::input(format!("`{key}` stands outside any table"))
                        .at(&origin)
                        .help("put it under [defaults], or under an artifact such as [bin.NAME]"));
                }
                other => {
                    let error = Error::input(format!("unknown table `{other}`")).at(&origin);
                    return Err(error.suggest(other, ["defaults", "lib", "bin", "device", "headers"]));
                }
            }
        }
        if spec.artifacts.is_empty() {
            return Err(Error::input("the manifest has no artifact")
                .at(&self.origin(0..0))
                .help("add a [bin.NAME], [lib.NAME] or [device.NAME] table with `sources`"));
        }
        for library in libraries {
            check_unique(&library.name, &spec)?;
            for artifact in &mut spec.artifacts {
                if artifact.deps.extract_if(.., |dep| dep.value == library.name.value).count() > 0 {
                    artifact.headers.push(library.clone());
                }
            }
        }
        Ok(spec)
    }

    fn header_library(&self, name: Given<String>, value: &Value) -> Result<HeaderLibrary> {
        const KEYS: [&str; 3] = ["git", "rev", "include"];
        let table = self.table("[headers.NAME]", value)?;
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.get_ref().as_ref())) {
            let error = Error::input(format!("unknown key `{}`", key.get_ref())).at(&self.origin(key.span()));
            return Err(error.suggest(key.get_ref(), KEYS));
        }
        let [git, rev, include] = KEYS.map(|key| {
            table.get(key).ok_or_else(|| {
                Error::input(format!("`{}` has no `{key}`", name.value)).at(&name.origin).help(
                    "give it a `git` repository, the hash of a commit as `rev`, and `include` directories",
                )
            })
        });
        let (git, rev) = (self.scalar("git", git?)?, self.scalar("rev", rev?)?);
        let library = HeaderLibrary { name, git, rev, include: self.list("include", include?)? };
        library.check().map(|()| library)
    }

    fn artifact(&self, section: &str, name: Given<String>, value: &Value) -> Result<Artifact> {
        let table = self.table(&format!("[{section}.NAME]"), value)?;
        let word = |key: &str| table.get(key).map(|value| self.scalar(key, value)).transpose();
        let (kind, own_key) = match section {
            "lib" => match word("kind")? {
                None => (ArtifactKind::Static, "kind"),
                Some(kind) if kind.value.eq_ignore_ascii_case("static") => (ArtifactKind::Static, "kind"),
                Some(kind) if kind.value.eq_ignore_ascii_case("shared") => (ArtifactKind::Shared, "kind"),
                Some(kind) => {
                    return Err(Error::input(format!("`{}` is not a kind of library", kind.value))
                        .at(&kind.origin)
                        .help("choose from: static, shared"));
                }
            },
            "device" => {
                let format = word("format")?
                    .map(|word| choice("format", &word.value).map_err(|error| error.at(&word.origin)));
                (ArtifactKind::Device(format.transpose()?.unwrap_or(Format::Ptx)), "format")
            }
            _ => (ArtifactKind::Program, "deps"),
        };
        let mut artifact = Artifact::new(name, kind);
        artifact.check_name()?;
        artifact.assignments = self.assignments(table, &[own_key, "deps", "override"])?;
        if let Some(deps) = table.get("deps") {
            artifact.deps = self.list("deps", deps)?;
        }
        if let Some(overrides) = table.get("override") {
            let each = overrides.get_ref().as_array().map_or(std::slice::from_ref(overrides), |array| array);
            artifact.overrides = each.iter().map(|value| self.file_override(value)).collect::<Result<_>>()?;
        }
        Ok(artifact)
    }

    fn file_override(&self, value: &Value) -> Result<Override> {
        let table = self.table("[[lib.NAME.override]]", value)?;
        let assignments = self.assignments(table, &["match"])?;
        let globs = table.get("match").ok_or_else(|| {
            Error::input("this override does not say which files it is for")
                .at(&self.origin(value.span()))
                .help("add a glob, such as match = \"src/hopper/*.cu\"")
        })?;
        Ok(Override { globs: self.list("match", globs)?, assignments })
    }

    /// The settings of a table, in which the caller reads `other_keys` itself.
    fn assignments(&self, table: &DeTable, other_keys: &[&'static str]) -> Result<Vec<Assignment>> {
        let mut assignments = Vec::new();
        for (spanned, value) in table {
            let name = spanned.get_ref().as_ref();
            if other_keys.contains(&name) {
                continue;
            }
            let Some(key) = Key::from_name(name) else {
                let error = Error::input(format!("unknown key `{name}`")).at(&self.origin(spanned.span()));
                return Err(error.suggest(name, Key::names().chain(other_keys.iter().copied())));
            };
            let values = match key.shape() {
                _ if key == Key::Pgo && value.get_ref().is_table() => vec![self.profile(value)?],
                Shape::Switch | Shape::Word | Shape::Program => vec![self.scalar(name, value)?],
                Shape::Names | Shape::Words | Shape::Paths => self.list(name, value)?,
            };
            assignments.push(Assignment { key, values });
        }
        Ok(assignments)
    }

    /// `{ use = "PATH" }`, as a flag would spell it.
    fn profile(&self, value: &Value) -> Result<Given<String>> {
        let table = self.table("pgo", value)?;
        let path = table.get("use").filter(|_| table.len() == 1).ok_or_else(|| {
            Error::input("this table is not a value of `pgo`")
                .at(&self.origin(value.span()))
                .help("write { use = \"PATH\" }, or \"generate\"")
        })?;
        let path = self.scalar("use", path)?;
        Ok(Given::new([super::pgo::USE_PREFIX, &path.value].concat(), &path.origin))
    }

    fn table<'v>(&self, header: &str, value: &'v Value<'v>) -> Result<&'v DeTable<'v>> {
        value.get_ref().as_table().ok_or_else(|| {
            Error::input(format!("expected a table, found {}", value.get_ref().type_str()))
                .at(&self.origin(value.span()))
                .help(format!("write {header} on a line of its own, with its keys below"))
        })
    }

    fn list(&self, key: &str, value: &Value) -> Result<Vec<Given<String>>> {
        match value.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| self.scalar(key, item)).collect(),
            _ => Ok(vec![self.scalar(key, value)?]),
        }
    }

    fn scalar(&self, key: &str, value: &Value) -> Result<Given<String>> {
        let origin = self.origin(value.span());
        match value.get_ref() {
            DeValue::String(text) => Ok(Given::new(text.as_ref(), &origin)),
            // As typed, so that `8.0` keeps its zero.
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => {
                Ok(Given::new(&self.text[value.span()], &origin))
            }
            DeValue::Table(macros) if key == Key::Define.name() => {
                let entries = macros.iter().map(|(name, value)| {
                    let text = value.get_ref().as_str().unwrap_or(&self.text[value.span()]);
                    format!("{:?}", format!("{}={text}", name.get_ref()))
                });
                Err(Error::input("`define` is a list, and cannot hold a table")
                    .at(&origin)
                    .help(format!("write define = [{}]", list(entries))))
            }
            other => Err(Error::input(format!("`{key}` cannot hold this {}", other.type_str()))
                .at(&origin)
                .help("write plain text in quotes, a number, or true or false")),
        }
    }
}

fn check_unique(name: &Given<String>, spec: &Spec) -> Result<()> {
    match spec.artifacts.iter().find(|other| other.name.value == name.value) {
        None => Ok(()),
        Some(other) => Err(Error::input(format!("two artifacts are named `{}`", name.value))
            .at(&name.origin)
            .note(format!("the other is at {}", other.name.origin))
            .help("rename one: names are unique across lib, bin, device and headers")),
    }
}
