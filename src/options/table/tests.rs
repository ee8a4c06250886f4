//! The table against itself. tests/suite/options.rs holds it against the installed compilers.

use std::collections::HashSet;

use super::tables;
use crate::options::{Meaning, Tool};
use crate::project::Key;
use crate::text::Named;

#[test]
fn each_spelling_has_one_entry_and_each_setting_exists() {
    for tool in [Tool::Any, Tool::Cl, Tool::Linker, Tool::Assembler, Tool::Ptxas, Tool::Nvidia, Tool::Llvm] {
        for (table, _) in tables(tool) {
            let mut seen = HashSet::new();
            for entry in *table {
                entry
                    .names
                    .split_whitespace()
                    .for_each(|name| assert!(name.starts_with('-') && seen.insert(name), "{name}"));
                if let Meaning::Set(key, _) = entry.meaning {
                    assert!(Key::from_name(key).is_some(), "{key}");
                }
            }
        }
    }
}
