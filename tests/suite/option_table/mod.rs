//! The option table against itself, and against what the installed compilers list and do.

mod differential;

use std::collections::HashSet;

use crate::options::{Effects, Meaning, Syntax, Tool, find, tables};
use crate::support::{Project, cuda_tool};

#[test]
fn each_spelling_has_one_entry_and_each_setting_exists() {
    let help = Project::new().offcc(&["build", "--help"]).ok().stdout;
    for tool in [Tool::Any, Tool::Cl, Tool::Linker, Tool::Assembler, Tool::Ptxas, Tool::Nvidia, Tool::Llvm] {
        for (table, _) in tables(tool) {
            let mut seen = HashSet::new();
            for entry in *table {
                for name in entry.names.split_whitespace() {
                    assert!(name.starts_with('-') && seen.insert(name), "{name}");
                }
                if let Meaning::Set(key, _) = entry.meaning {
                    assert!(help.contains(&format!("--{key}")), "{key}");
                }
            }
        }
    }
}

/// Whether the table has `name` itself, and then whether the next argument is its value.
fn takes_next(tool: Tool, name: &str) -> Option<bool> {
    let found = find(tool, name).filter(|found| found.name == name)?;
    Some(found.value.is_none())
}

#[test]
fn the_table_has_every_option_that_nvcc_lists() {
    let help = Project::new().run(cuda_tool("nvcc"), &["--help"]).ok().stdout;
    let lines = help.lines().filter(|line| line.starts_with("--") && line.trim_end().ends_with(')'));
    let (mut count, mut faults) = (0, Vec::new());
    for line in lines {
        // nvcc's -dp is for Cygwin only, and gcc's has no value.
        for name in line.split([' ', '(', ')']).filter(|name| name.starts_with('-') && *name != "-dp") {
            count += 1;
            // The help shows no value for a few that have one.
            if takes_next(Tool::Nvcc, name).is_none_or(|takes| !takes && line.contains(['<', '{'])) {
                faults.push(name);
            }
        }
    }
    assert!(count > 200 && faults.is_empty(), "missing, or with another syntax, of {count}: {faults:?}");
}

#[test]
fn the_table_reads_every_option_that_clang_lists_as_clang_does() {
    // Options of one letter for Apple's systems and MIPS, which nvcc uses or leaves free.
    const FOREIGN: &[&str] = &["-F", "-G", "-b"];
    for clang in ["clang-19", "clang-22"] {
        let help = Project::new().run(clang, &["--help-hidden"]).ok().stdout;
        let (mut count, mut faults) = (0, Vec::new());
        for line in
            help.lines().filter_map(|line| line.strip_prefix("  ").filter(|line| line.starts_with('-')))
        {
            let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
            let is_joined = name.contains(['=', '<']);
            let (name, has_next) = (name.split('<').next().unwrap(), rest.starts_with('<'));
            count += 1;
            let is_right = match find(Tool::Gnu, name) {
                _ if FOREIGN.contains(&name) => true,
                // An option that is not in the table goes on as it is, but its value would be taken for a file.
                None => !has_next,
                Some(found) if found.entry.syntax == Syntax::PrefixAndSeparate => has_next,
                Some(found) => {
                    is_joined || found.value.is_none() == has_next || found.entry.syntax == Syntax::Value
                }
            };
            // A family such as -m must not vouch for an option that names a file.
            let names_file = ["<file>", "<path>", "<pathname>", "<dsopath>", "<filename>"]
                .iter()
                .any(|value| line.contains(value));
            let is_harmless = find(Tool::Gnu, &format!("{name}x")).is_some_and(|found| {
                found.entry.syntax == Syntax::Prefix
                    && found.entry.meaning == Meaning::Pass
                    && !found.entry.effects.has(Effects::UNCACHED.and(Effects::READS))
            });
            if !is_right || names_file && is_harmless {
                faults.push(line.split("  ").next().unwrap().to_owned());
            }
        }
        assert!(count > 1000 && faults.is_empty(), "{clang}, of {count}: {faults:#?}");
    }
}
