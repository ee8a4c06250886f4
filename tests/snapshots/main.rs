//! Compares the plan of each case in `cases.rs` with its file in `plans/`. No compiler runs: stand-ins replay what
//! the real tools once answered, so the text is the same on every machine.
//!
//! A plan that differs is written beside its file, as `NAME.new`.
//! In a plan, `$W` is the work directory (see `render.rs`), and `HASH1` is a hash of absolute paths.
//!
//! - `SNAPSHOTS=update cargo test --test snapshots` accepts the new plans.
//! - `SNAPSHOTS=record cargo test --test snapshots` first rewrites `recorded/` from the toolchains that
//!   `scripts/install --matrix` installs. That is needed when offcc asks a tool something new.

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod record;
mod render;
mod replay;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use cases::{Case, FrontEnd};
use replay::{Answers, Sandbox};
use support::{OFFCC, Run, repository, var};

/// Names the case whose build script this program is to be.
const BUILD_SCRIPT: &str = "SNAPSHOT_BUILD_SCRIPT";

fn path(name: &str) -> PathBuf {
    repository().join("tests/snapshots").join(name)
}

// One test, since a stand-in cannot be run if another thread forked while it was being written.
#[test]
fn plans_match_their_snapshots() {
    let cases = cases::all();
    if let Some(name) = var(BUILD_SCRIPT) {
        return match cases.iter().find(|case| case.name == name).map(|case| &case.front_end) {
            Some(FrontEnd::Cargo(script)) => script(),
            _ => panic!("{name} is no build script"),
        };
    }
    let (updates, records) = match var("SNAPSHOTS").as_deref() {
        None => (false, false),
        Some("update") => (true, false),
        Some("record") => (true, true),
        Some(other) => panic!("SNAPSHOTS is `{other}`, not `update` or `record`"),
    };
    let read = |name| fs::read_to_string(path(name)).unwrap();
    let (layout, mut answers) = match records {
        true => (record::layout(), Answers::default()),
        false => (read("recorded/layout.txt"), Answers::parse(&read("recorded/answers.txt"))),
    };
    let sandbox = Sandbox::new(&layout, &answers);
    let (mut asked, mut faults) = (BTreeSet::new(), Vec::new());
    let mut unused: BTreeSet<PathBuf> =
        fs::read_dir(path("plans")).unwrap().map(|entry| entry.unwrap().path()).collect();

    for case in &cases {
        // An answer can lead to further questions.
        let plan = loop {
            let plan = plan(&sandbox, case);
            let questions = sandbox.questions();
            let Some(new) = questions.iter().find(|question| !answers.0.contains_key(*question)) else {
                asked.extend(questions);
                break plan;
            };
            if !records {
                break Err(format!("no answer is recorded for {new:?}; run with SNAPSHOTS=record"));
            }
            answers.0.insert(new.clone(), record::answer(new));
            sandbox.install(&new[0], &answers);
        };
        let file = path(&format!("plans/{}.txt", case.name));
        let new = file.with_extension("new");
        unused.remove(&file);
        if unused.remove(&new) {
            fs::remove_file(&new).unwrap();
        }
        match plan {
            Err(fault) => faults.push(format!("{}: {fault}", case.name)),
            Ok(plan) if fs::read_to_string(&file).is_ok_and(|old| old == plan) => {}
            Ok(plan) if updates => fs::write(file, plan).unwrap(),
            Ok(plan) => {
                fs::write(&new, plan).unwrap();
                faults.push(format!("the plan differs: diff -u {} {}", file.display(), new.display()));
            }
        }
    }

    if records {
        answers.0.retain(|question, _| asked.contains(question));
        fs::write(path("recorded/layout.txt"), layout).unwrap();
        fs::write(path("recorded/answers.txt"), answers.to_string()).unwrap();
    }
    faults.extend(unused.iter().map(|file| format!("{} belongs to no case; remove it", file.display())));
    assert!(faults.is_empty(), "{}\n\nSNAPSHOTS=update accepts the plans that differ", faults.join("\n"));
}

fn plan(sandbox: &Sandbox, case: &Case) -> Result<String, String> {
    sandbox.reset(cases::FILES);
    let command = |program: PathBuf| {
        let mut command = sandbox.command(program);
        command.envs(case.variables().map(|(name, value)| (name, sandbox.expand(value))));
        command
    };
    let portable = |text: &str| render::number_hashes(&sandbox.abbreviate(text), render::PATH_HASHES);
    let succeed = |run: Run| match run.code {
        Some(0) => Ok((portable(&run.stdout), portable(&run.stderr))),
        _ => Err(run.to_string()),
    };
    let text = match &case.front_end {
        FrontEnd::Manifest(manifest) => {
            fs::write(sandbox.path("/project/offcc.toml"), manifest).unwrap();
            let (json, notices) = succeed(Run::of(command(OFFCC.into()).args(["plan", "--format", "json"])))?;
            let quoted: String = manifest.lines().map(|line| format!("# {line}\n")).collect();
            format!("{quoted}{notices}{}", render::graph(&serde_json::from_str(&json).unwrap()))
        }
        FrontEnd::Call(arguments) => {
            let (_, commands) = succeed(Run::of(command(OFFCC.into()).args(arguments.split_whitespace())))?;
            let commands = render::number_hashes(&commands, render::CALL_HASHES);
            format!("# offcc {arguments}\n{}", render::commands(commands.lines()))
        }
        // A build script cannot print its plan, so it runs, and the stand-ins log its jobs.
        FrontEnd::Cargo(_) => {
            let mut script = sandbox.command(std::env::current_exe().unwrap());
            script.args(["--nocapture", "--quiet"]).env(BUILD_SCRIPT, case.name);
            let variables = cases::CARGO_VARIABLES.iter().copied().chain(case.variables());
            script.envs(variables.map(|(name, value)| (name, sandbox.expand(value))));
            let run = Run::of(&mut script);
            let text = render::build_script(sandbox.jobs(), &run.stdout);
            succeed(run)?;
            portable(&text)
        }
    };
    Ok(case.variables().map(|(name, value)| format!("# {name}={value}\n")).chain([text]).collect())
}
