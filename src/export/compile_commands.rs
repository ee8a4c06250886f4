//! clang's compilation database, from the commands that jobs carry for editors.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::disk;
use crate::graph::{Cwd, File, Folders, Graph};

pub const FILE_NAME: &str = "compile_commands.json";

/// The database and the headers that it refers to. A source that several artifacts build is shown as the
/// first of them does.
pub fn export(graph: &Graph, folders: &Folders) -> BTreeMap<PathBuf, String> {
    let (mut files, mut entries, mut seen) = (BTreeMap::new(), Vec::new(), HashSet::new());
    for job in &graph.jobs {
        let (Some(editor), Some(source)) = (&job.editor, &job.subject.source) else { continue };
        let source = disk::tidy(&folders.absolute(&File::Given(source.clone()))).display().to_string();
        if !seen.insert(source.clone()) {
            continue;
        }
        let words = editor.words.iter().map(|word| folders.word(word, Cwd::Root));
        entries.push(json!({
            "directory": folders.root.to_string_lossy(),
            "file": source,
            "arguments": Value::from_iter(words.chain(["-c".to_owned(), source.clone()])),
        }));
        files.extend(editor.headers.iter().map(|(file, text)| (folders.absolute(file), text.clone())));
    }
    files.insert(folders.out.join(FILE_NAME), format!("{:#}\n", Value::from(entries)));
    files
}
