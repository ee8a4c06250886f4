//! clang's compilation database, from the commands that jobs carry for editors.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

#[cfg(feature = "cli")]
use serde_json::Value;

use crate::disk;
use crate::graph::{Cwd, Dirs, File, Graph};

pub const FILE_NAME: &str = "compile_commands.json";

/// The database and the headers that it refers to.
#[cfg(feature = "cli")]
pub fn export(graph: &Graph, dirs: &Dirs) -> BTreeMap<PathBuf, String> {
    let (entries, mut files) = entries(graph, dirs);
    files.insert(dirs.out.join(FILE_NAME), database(&entries));
    files
}

/// Each source's entry as JSON, and the headers that they refer to. A source that several artifacts build is shown as
/// the first of them does.
pub fn entries(graph: &Graph, dirs: &Dirs) -> (Vec<String>, BTreeMap<PathBuf, String>) {
    let (mut files, mut entries, mut seen) = (BTreeMap::new(), Vec::new(), HashSet::new());
    for job in &graph.jobs {
        let (Some(editor), Some(source)) = (&job.editor, &job.subject.source) else { continue };
        let source = disk::tidy(&dirs.absolute(&File::Given(source.clone()))).display().to_string();
        if !seen.insert(source.clone()) {
            continue;
        }
        let argv = editor.argv.iter().map(|arg| dirs.argument(arg, Cwd::Root));
        let argv = Vec::from_iter(argv.chain(["-c".into(), source.as_str().into()]).map(|arg| string(&arg)));
        entries.push(format!(
            "  {{\n    \"directory\": {},\n    \"file\": {},\n    \"arguments\": [\n      {}\n    ]\n  }}",
            string(&dirs.root.to_string_lossy()),
            string(&source),
            argv.join(",\n      ")
        ));
        files.extend(editor.headers.iter().map(|(file, text)| (dirs.absolute(file), text.clone())));
    }
    (entries, files)
}

pub fn database(entries: &[String]) -> String {
    if entries.is_empty() { "[]\n".to_owned() } else { format!("[\n{}\n]\n", entries.join(",\n")) }
}

/// As JSON. A build script has no serde_json.
fn string(text: &str) -> String {
    let escape = |c: char| if c < ' ' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    crate::text::quoted(text).chars().map(escape).collect()
}

/// Whether `text` has the keys, their order and the indentation that [`export`] gives. CMake's, Meson's and Bear's differ.
#[cfg(feature = "cli")]
pub fn has_own_layout(text: &str) -> bool {
    let is_own = |entry: &Value| {
        entry.as_object().is_some_and(|entry| entry.keys().eq(["directory", "file", "arguments"]))
            && entry["arguments"]
                .as_array()
                .is_some_and(|args| args.ends_with(&["-c".into(), entry["file"].clone()]))
    };
    let Ok(Value::Array(entries)) = serde_json::from_str(text) else { return false };
    entries.iter().all(is_own) && format!("{:#}\n", Value::from(entries)) == text
}
