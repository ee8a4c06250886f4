//! What a new crate's `Cargo.toml` must say, so that it builds where it is and with this very offcc.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::disk;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPILED_FROM: &str = env!("CARGO_MANIFEST_DIR");
/// How Cargo names its default registry, also where a mirror stands in for it.
const DEFAULT_REGISTRY: &str = "registry+https://github.com/rust-lang/crates.io-index";

pub struct Setup {
    /// The keys of the dependency that say where offcc comes from.
    pub offcc: String,
    /// It lies under a workspace of which it is no member, which Cargo refuses unless it is one of its own.
    pub stands_alone: bool,
}

impl Setup {
    pub fn find(root: &Path, notices: &mut Vec<String>) -> Self {
        let stranger_to = root.ancestors().skip(1).find_map(|dir| Some((dir, lists(dir, root)?)));
        let stranger_to = stranger_to.and_then(|(dir, is_listed)| (!is_listed).then_some(dir));
        notices.extend(stranger_to.map(|dir| {
            format!(
                "the crate is a workspace of its own; to join the one in {}, add it to `members` there and remove \
                 its [workspace] line",
                dir.display()
            )
        }));
        Self { offcc: dependency(notices), stands_alone: stranger_to.is_some() }
    }
}

fn dependency(notices: &mut Vec<String>) -> String {
    let (version, source) = (format!("version = \"{VERSION}\""), installed_from().unwrap_or_default());
    // JSON's strings are TOML's too.
    let quoted = |text: &str| serde_json::Value::from(text);
    if let Some((address, commit)) = source.strip_prefix("git+").and_then(|rest| rest.rsplit_once('#')) {
        // The query names the branch or tag, which the commit replaces.
        let address = address.split('?').next().unwrap_or(address);
        return format!("{version}, git = {}, rev = {}", quoted(address), quoted(commit));
    }
    if source == DEFAULT_REGISTRY {
        return version;
    }
    if !Path::new(COMPILED_FROM).join("Cargo.toml").is_file() {
        notices.push(
            "the source of this offcc is not on this machine, so the crate takes it from Cargo's registry; if that \
             lacks it, give the dependency a `path` or `git`"
                .to_owned(),
        );
        return version;
    }
    notices
        .push(format!("the crate takes offcc from {COMPILED_FROM}; change that in Cargo.toml to share it"));
    format!("{version}, path = {}", quoted(COMPILED_FROM))
}

/// The source that `cargo install` noted beside its `bin` directory, in a key `"offcc VERSION (SOURCE)"`.
fn installed_from() -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let root = program.parent().filter(|dir| dir.ends_with("bin"))?.parent()?;
    let text = disk::read_text(&root.join(".crates.toml")).ok()?;
    let record = DeTable::parse(&text).ok()?;
    let prefix = format!("offcc {VERSION} (");
    let mut packages = record.get_ref().get("v1")?.get_ref().as_table()?.keys();
    packages.find_map(|key| Some(key.get_ref().strip_prefix(&prefix)?.strip_suffix(')')?.to_owned()))
}

/// Whether the workspace in `dir` has `root` among its members. `None` if there is none, or it excludes `root`.
fn lists(dir: &Path, root: &Path) -> Option<bool> {
    let text = disk::read_text(&dir.join("Cargo.toml")).ok()?;
    let manifest = DeTable::parse(&text).ok()?;
    let workspace = manifest.get_ref().get("workspace")?.get_ref().as_table()?;
    let paths = |key: &str| {
        let entries = workspace.get(key).and_then(|value| value.get_ref().as_array());
        let texts = entries.into_iter().flatten().map(|entry| entry.get_ref()).filter_map(DeValue::as_str);
        texts.map(|text| disk::tidy(Path::new(text))).collect::<Vec<_>>()
    };
    let relative = root.strip_prefix(dir).ok()?;
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let is_member = paths("members").iter().any(|member| {
        glob::Pattern::new(&member.to_string_lossy())
            .is_ok_and(|glob| glob.matches_path_with(relative, options))
    });
    (is_member || !paths("exclude").iter().any(|path| relative.starts_with(path))).then_some(is_member)
}
