//! Refuses a call that would write over a file that it reads. Compilers catch few such slips.

use std::io::Read;
use std::path::Path;

use super::choice::Choice;
use super::hand_on::Handed;
use super::inputs;
use super::line::{Audience, Item, Line, Mode};
use crate::disk;
use crate::error::{Error, Result};
use crate::incremental::depfile;
use crate::options::{Analysis, Effects, Parsed, Tool, find, parse};
use crate::probe::Prober;
use crate::probe::sources::FileKind;

pub fn check(prober: &Prober, line: &Line) -> Result<()> {
    // Nothing can be lost where there is no file yet, which is the usual case.
    let outputs = Vec::from_iter(outputs(prober, line).into_iter().filter(|path| Path::new(path).is_file()));
    if outputs.is_empty() || line.is_dry {
        return Ok(());
    }
    refuse(&outputs, &named_inputs(prober, line))?;
    let texts = Vec::from_iter(outputs.into_iter().filter(|path| may_be_header(path)));
    for (source, _) in line.files().filter(|_| !texts.is_empty()) {
        refuse(&texts, &headers(prober, line, source, &texts)?)?;
    }
    Ok(())
}

fn refuse(outputs: &[String], inputs: &[String]) -> Result<()> {
    for output in outputs {
        let id = disk::file_id(Path::new(output));
        let Some(input) = inputs.iter().find(|input| id.is_some() && disk::file_id(Path::new(input)) == id)
        else {
            continue;
        };
        let alias = (input != output).then(|| format!("`{output}` is the same file"));
        return Err(Error::input(format!("the output would replace the input `{input}`"))
            .notes(alias)
            .help("name another file with -o, or with -MF for the dependencies"));
    }
    Ok(())
}

/// The arguments that `options` give the compiler, without what hands them to its preprocessor or front end.
fn unwrapped<'a>(options: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let args = Vec::from_iter(options);
    let unwrap = |option: Parsed<&String>| match option.forwarded() {
        Some((_, args)) => args,
        None => option.args.iter().map(|arg| arg.to_string()).collect(),
    };
    parse(Tool::Any, &args).flat_map(unwrap).collect()
}

fn outputs(prober: &Prober, line: &Line) -> Vec<String> {
    let results = line.output.clone().map_or_else(|| default_outputs(prober, line), |output| vec![output]);
    let mut outputs = line.analysis(|_| true).written;
    // Given to the preprocessor itself, these take the file.
    let compiling = unwrapped(line.options(&[Audience::All, Audience::Host]).flat_map(|(_, argv)| argv));
    let direct = compiling.windows(2).filter(|pair| ["-MD", "-MMD"].contains(&&*pair[0]));
    outputs.extend(direct.map(|pair| pair[1].clone()));
    outputs.extend(line.dependencies.named_file().map(String::from));
    if line.dependencies.is_wanted {
        // A link, or a call that prints its result, names the depfile after the source.
        let stems = sources(line).filter(|_| line.output.is_none()).map(|stem| format!("{stem}.o"));
        outputs.extend(results.iter().cloned().chain(stems).map(|result| line.dependencies.file(&result)));
    }
    [results, outputs].concat()
}

fn sources(line: &Line) -> impl Iterator<Item = String> {
    let sources = line.files().filter(|(path, _)| !is_linker_input(path));
    sources.filter_map(|(path, _)| Some(Path::new(path).file_stem()?.to_string_lossy().into_owned()))
}

fn is_linker_input(path: &str) -> bool {
    matches!(FileKind::of(path), Some(FileKind::Prebuilt | FileKind::SharedLibrary))
}

fn default_outputs(prober: &Prober, line: &Line) -> Vec<String> {
    let has = |names: &[&str]| line.has(|option| names.contains(&option.trim_start_matches('-')));
    let each = |extension: &str| sources(line).map(|stem| format!("{stem}.{extension}")).collect();
    let names: Vec<String> = match line.mode {
        Mode::Link => vec![if prober.target.is_windows() { "a.exe" } else { "a.out" }.to_owned()],
        Mode::DeviceLink => vec!["a_dlink.o".to_owned()],
        Mode::Image(format) => each(&format.to_string()),
        _ if has(&["E", "M", "MM", "fsyntax-only", "preprocess"]) => Vec::new(),
        _ if has(&["emit-llvm"]) => each(if has(&["S"]) { "ll" } else { "bc" }),
        _ if has(&["S"]) => each("s"),
        _ if has(&["c"]) => each("o"),
        _ => Vec::new(),
    };
    let directory = Path::new(line.output_dir.as_deref().unwrap_or_default());
    names.iter().map(|name| directory.join(name).display().to_string()).collect()
}

fn named_inputs(prober: &Prober, line: &Line) -> Vec<String> {
    let mut files = Vec::from_iter(line.files().map(|(path, _)| path.to_owned()));
    for (_, path) in inputs::files(&prober.machine, line) {
        files.extend(inputs::thin_members(Path::new(&path)).unwrap_or_default());
        files.push(path);
    }
    let options = line.analysis(|_| true);
    // Shared libraries inside `-Wl,`.
    files.extend(options.operands.into_iter().filter(|path| is_linker_input(path)));
    [files, line.response_files.keys().cloned().collect(), options.read, options.forced_includes].concat()
}

/// What an earlier call left needs no further look: binary code, PTX or a depfile.
fn may_be_header(path: &str) -> bool {
    let mut head = Vec::new();
    if std::fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head)).is_err() {
        return false;
    }
    let text = String::from_utf8_lossy(&head);
    let first_line = text.lines().next().unwrap_or_default();
    let is_rule = !first_line.starts_with(['#', '*'])
        && !["//", "/*", ";", "{", "\"", "::"].iter().any(|sign| first_line.contains(sign))
        && first_line.split_once(':').is_some_and(|(_, rest)| rest.contains(['.', '\\']));
    let is_ptx = text.starts_with("//\n// Generated by") && text.contains("\n.version ");
    let is_placeholder = head.is_empty() && [".o", ".obj", ".d"].iter().any(|end| path.ends_with(end));
    !(head.contains(&0) || is_rule || is_ptx || is_placeholder)
}

/// Asks the compiler what `source` includes, with a call that writes none of `outputs`.
fn headers(prober: &Prober, line: &Line, source: &str, outputs: &[String]) -> Result<Vec<String>> {
    // Standard input and pipes can be read only once.
    if is_linker_input(source) || !Path::new(source).is_file() {
        return Ok(Vec::new());
    }
    let mut scan = line.for_file(source);
    scan.items.retain(|item| match item {
        Item::Option { audience: Audience::Driver, argv } => argv[0].starts_with("-std="),
        Item::Option { audience: Audience::Link, .. } | Item::Library(_) => false,
        Item::Option { argv, .. } => !unwrapped(argv).iter().any(|argument| {
            let writes =
                find(Tool::Any, argument).is_some_and(|found| found.entry.effects.has(Effects::WRITES));
            argument.starts_with("-M") || writes || outputs.contains(argument)
        }),
        Item::File { .. } => true,
    });
    // -M prints nothing after an error, and -H leaves out forced includes.
    for (audience, option) in [(Audience::Driver, "-M"), (Audience::Driver, "-w"), (Audience::Host, "-H")] {
        scan.items.push(Item::Option { audience, argv: vec![option.to_owned()] });
    }
    (scan.output, scan.output_dir, scan.wants_version) = (None, None, false);
    scan.verbatim.retain(|(_, argv)| !Analysis::of(Tool::Any, argv).has(Effects::SIDE_FILES));
    // The mode has a say in the choice of compiler.
    let mut choice = Choice::make(prober, &line.for_file(source))?;
    (scan.mode, choice.settings.save_temps) = (Mode::Other, false);
    let [rules, tree] = Handed::new(prober, &scan, &choice)?.capture(prober)?;
    let opened =
        tree.lines().filter_map(|line| line.strip_prefix('.')?.trim_start_matches('.').strip_prefix(' '));
    let joined = rules.replace("\\\n", " ");
    Ok(joined.lines().flat_map(depfile::prerequisites).chain(opened.map(String::from)).collect())
}
