//! clang's compilation database, from the commands that jobs carry for editors.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::disk;
use crate::graph::{Cwd, Dirs, File, Graph};

pub const FILE_NAME: &str = "compile_commands.json";

/// The database and the headers that it refers to. A source that several artifacts build is shown as the
/// first of them does.
pub fn export(graph: &Graph, dirs: &Dirs) -> BTreeMap<PathBuf, String> {
    let (mut files, mut entries, mut seen) = (BTreeMap::new(), Vec::new(), HashSet::new());
    for job in &graph.jobs {
        let (Some(editor), Some(source)) = (&job.editor, &job.subject.source) else { continue };
        let source = disk::tidy(&dirs.absolute(&File::Given(source.clone()))).display().to_string();
        if !seen.insert(source.clone()) {
            continue;
        }
        let argv = editor.argv.iter().map(|arg| dirs.argument(arg, Cwd::Root));
        entries.push(json!({
            "directory": dirs.root.to_string_lossy(),
            "file": source,
            "arguments": Value::from_iter(argv.chain(["-c".to_owned(), source.clone()])),
        }));
        files.extend(editor.headers.iter().map(|(file, text)| (dirs.absolute(file), text.clone())));
    }
    files.insert(dirs.out.join(FILE_NAME), format!("{:#}\n", Value::from(entries)));
    files
}

/// Whether `text` has the keys, their order and the indentation that [`export`] gives. CMake's, Meson's and Bear's differ.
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
