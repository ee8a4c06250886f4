//! The manual, as far as it can be checked quickly. `tests/matrix` runs its blocks in full; `page.rs` says how.

mod links;
mod page;
mod picture;
mod trial;

use page::{Block, Page, Proof};
use trial::Depth;

use crate::support::{Project, repository};

fn is_quick(block: &Block) -> bool {
    let is_planned = block.proof == Proof::ByLanguage && block.language == "toml";
    !block.is_slow && (is_planned || matches!(block.proof, Proof::Shows(_)))
}

#[test]
fn manifests_are_planned_and_messages_are_as_shown() {
    trial::run_all(&page::blocks(), Depth::Plan, None, is_quick);
}

#[test]
fn build_scripts_compile() {
    let is_script = |block: &Block| block.language == "rust" && block.proof == Proof::ByLanguage;
    let mut script = String::from("#![allow(dead_code)]\nfn main() {}\n");
    let project = Project::with(&[("src/lib.rs", "")]);
    for block in page::blocks().iter().filter(|block| is_script(block) && !block.is_slow) {
        let name = block.place.to_lowercase().replace(['/', '.', ':', '-'], "_");
        project.write(format!("{name}.rs"), block.program());
        script += &format!("mod {name};\n");
    }
    assert!(script.contains("docs_cargo_md"), "{script}");
    let offcc = format!("offcc = {{ path = {:?}, default-features = false }}", repository());
    let package = format!("[package]\nname = 'manual'\nedition = '2024'\n[build-dependencies]\n{offcc}");
    project.write("Cargo.toml", package).write("build.rs", script).share_lock_file();
    project.cargo(&["build"]).ok();
}

/// The words that `offcc ARGS --help` lists in the first column under `heading`.
fn listed(args: &[&str], heading: &str) -> Vec<String> {
    let help = Project::new().offcc(&[args, &["--help"]].concat()).ok().stdout;
    let lines = help.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
    let entries = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    let names = entries.filter(|line| line.len() - line.trim_start().len() <= 6);
    let words = names
        .filter_map(|line| line.split([' ', '[', '=']).find(|word| word.len() > 1 && !word.ends_with(',')));
    words.filter(|word| !word.ends_with("help")).map(str::to_owned).collect()
}

/// This covers the blocks that cannot run, too.
#[test]
fn shell_blocks_parse_and_call_offcc_with_flags_that_it_has() {
    let (project, subcommands) = (Project::new(), listed(&[], "Commands:"));
    let mut calls = 0;
    for block in page::blocks() {
        let script = match &*block.language {
            "sh" => block.text.clone(),
            "console" => block.exchanges().into_iter().map(|(command, _)| command + "\n").collect(),
            _ => continue,
        };
        let syntax = project.run("bash", &["-nc", &script]);
        assert!(syntax.code == Some(0), "{}: {syntax}", block.place);
        for line in script.lines().filter_map(shlex::split) {
            let is_end = |word: &String| ["|", "&&", ";", "--"].contains(&&**word) || word.starts_with('>');
            for words in line.split(is_end) {
                if let [program, args @ ..] = words
                    && program == "offcc"
                    && args.first().is_some_and(|first| subcommands.contains(first))
                {
                    let args: Vec<&str> = args.iter().map(String::as_str).chain(["--help"]).collect();
                    let run = project.offcc(&args);
                    assert!(run.code == Some(0), "{}: {run}", block.place);
                    calls += 1;
                }
            }
        }
    }
    assert!(calls > 0);
}

#[test]
fn toml_that_cannot_be_used_here_is_still_toml() {
    for block in page::blocks().iter().filter(|block| block.language == "toml") {
        toml::de::DeTable::parse(&block.text).unwrap_or_else(|cause| panic!("{}: {cause}", block.place));
    }
}

#[test]
fn messages_that_cannot_be_provoked_are_in_the_code() {
    let files = walkdir::WalkDir::new(repository().join("src")).into_iter().map(Result::unwrap);
    let code: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    for block in page::blocks().iter().filter(|block| block.proof == Proof::Quoted) {
        for line in block.text.lines().map(str::trim) {
            let message = ["error: ", "note: ", "help: "].iter().find_map(|label| line.strip_prefix(label));
            for part in message.unwrap_or(line).split('…') {
                assert!(code.contains(part), "{}: src/ does not say {part:?}", block.place);
            }
        }
    }
}

#[test]
fn every_setting_and_subcommand_is_described() {
    let (manifest, command) = (Page::read("docs/manifest.md").text, Page::read("docs/command.md").text);
    let (flags, subcommands) = (listed(&["build"], "Settings"), listed(&[], "Commands:"));
    assert!(flags.contains(&"--save-temps".to_owned()) && subcommands.contains(&"plan".to_owned()));
    let names: Vec<&str> =
        manifest.lines().filter_map(|row| row.strip_prefix('|')?.split('|').next()).collect();
    for key in flags.iter().map(|flag| format!("`{}`", &flag[2..])) {
        assert!(names.iter().any(|cell| cell.contains(&key)), "docs/manifest.md has no row for {key}");
    }
    for name in subcommands {
        assert!(command.contains(&format!("`offcc {name}")), "docs/command.md lacks `offcc {name}`");
    }
}

#[test]
fn a_block_that_is_wrong_or_unchecked_is_caught() {
    let outcome = |text: &str| {
        let blocks = Page { path: "page.md".to_owned(), text: text.to_owned() }.blocks()?;
        trial::run(&blocks, Depth::Plan, None)
    };
    outcome("```console\n$ echo one two three\none … three\n```").unwrap();
    for (page, complaint) in [
        ("```\nsomething\n```", "page.md:1: nothing checks"),
        ("<!-- untested: a reason -->\n\nProse.\n\n    indented", "page.md:5: nothing checks"),
        ("<!-- untested -->\n```text\nsomething\n```", "lacks its text"),
        ("```sh\nfalse\ntrue\n```", "page.md:1 failed"),
        ("```sh\nfalse && true\ntrue\n```", "page.md:1 failed"),
        ("```console\n$ echo one; false\none\n```", "page.md:1 failed"),
        ("```console\n$ echo one; echo two\ntwo\none\n```", "page.md:1 shows\none"),
        ("```toml\nrcd = true\n```", "unknown key `rcd`"),
        ("```toml\n[build-dependencies]\noffcc = { version = '0.1', features = ['absent'] }\n```", "absent"),
    ] {
        let said = outcome(page).expect_err(page);
        assert!(said.contains(complaint), "{said}");
    }
}
