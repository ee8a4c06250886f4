//! `-E` of an offload source. A cache in front of offcc takes that text for all that the compile depends on, but the
//! vendors' drivers print only some of the passes. So a last line stands for the rest.

use std::io::Write;
use std::path::Path;

use super::choice::{Choice, intermediate};
use super::hand_on::Handed;
use super::line::{Audience, Item, Line, Mode};
use super::{hand_on, planned};
use crate::disk;
use crate::error::{Error, Result};
use crate::incremental::depfile;
use crate::options::{Meaning, Phase, Tool, find};
use crate::probe::Prober;
use crate::project::Key;
use crate::project::arch::Archs;
use crate::text::unique;

const PREPROCESS: [&str; 2] = ["-E", "--preprocess"];
/// They only shape the printed text. nvcc would find no headers without the line markers that `-P` drops.
const OF_THE_TEXT: [&str; 4] = ["-P", "-fdirectives-only", "-frewrite-includes", "-fminimize-whitespace"];

fn meaning(arg: &str) -> Option<Meaning> {
    find(Tool::Any, arg).map(|found| found.entry.meaning)
}

/// Whether the call preprocesses one offload source as a whole, and not for one side or for its macros.
pub fn takes(line: &Line, choice: &Choice) -> bool {
    let asks_for_more = |arg: &str| {
        arg == "-dM"
            || !PREPROCESS.contains(&arg) && matches!(meaning(arg), Some(Meaning::Stop(Phase::Other)))
    };
    let is_source = |(path, named)| Path::new(path).is_file() && intermediate(path, named).is_none();
    line.has(|arg| PREPROCESS.contains(&arg))
        && !line.has(asks_for_more)
        && !line.is_dry
        && choice.offload_model().is_some()
        && line.files().count() == 1
        && line.files().all(is_source)
}

pub fn perform(prober: &Prober, line: &Line, choice: &Choice) -> Result<i32> {
    // nvcc refuses `-MD` here, and clang would list the headers of one pass.
    let mut line = line.clone();
    drop_options(&mut line, |arg| matches!(meaning(arg), Some(Meaning::Dependencies)));
    let status = hand_on(prober, &line, choice)?;
    if status != 0 {
        return Ok(status);
    }
    let mut compile = Line { mode: Mode::Compile, output: None, output_dir: None, ..line.clone() };
    drop_options(&mut compile, |arg| {
        matches!(meaning(arg), Some(Meaning::Stop(_))) || OF_THE_TEXT.contains(&arg)
    });
    let mut files = files_of_every_pass(prober, &compile, choice, "-M")?;
    let digest = digest(prober, &compile, choice, &files)?;
    // No file has this name. That turns off the direct mode of ccache and sccache, in which they would not ask again.
    let last = match line.has(|arg| arg == "-P") {
        true => format!("/* offcc-{digest} */\n"),
        false => format!("# 1 \"offcc-{digest}\"\n"),
    };
    match line.output.as_deref().filter(|&output| output != "-") {
        None => crate::cli::print_result(&last)?,
        // A pipe has lost its reader by now.
        Some(output) if planned::is_stream(output) => {}
        Some(output) => std::fs::File::options()
            .append(true)
            .open(output)
            .and_then(|mut file| file.write_all(last.as_bytes()))
            .map_err(Error::io("write", Path::new(output)))?,
    }
    if line.dependencies.is_wanted {
        if line.dependencies.skips_system {
            files = files_of_every_pass(prober, &compile, choice, "-MM")?;
        }
        let (source, output) = (&choice.sources[0].path, planned::output(prober, &line, choice));
        files.retain(|file| file != source);
        let (file, rule) =
            (line.dependencies.file(&output), line.dependencies.listing(&output, &[source], &files));
        match file == "-" {
            true => crate::cli::print_result(&rule)?,
            false => std::fs::write(&file, rule).map_err(Error::io("write", Path::new(&file)))?,
        }
    }
    Ok(0)
}

fn drop_options(line: &mut Line, is_dropped: impl Fn(&str) -> bool) {
    line.items.retain(
        |item| !matches!(item, Item::Option { argv, .. } if argv.first().is_some_and(|arg| is_dropped(arg))),
    );
}

/// What `option`, which is `-M` or `-MM`, lists. A pass that fails lists nothing, which changes the digest too.
fn files_of_every_pass(
    prober: &Prober,
    compile: &Line,
    choice: &Choice,
    option: &str,
) -> Result<Vec<String>> {
    let list = |side: Option<&str>, archs: &Archs| -> Result<Vec<String>> {
        let (mut line, mut choice) = (compile.clone(), choice.for_part(&choice.sources, Default::default()));
        let argv = [option].into_iter().chain(side).map(String::from).collect();
        line.items.push(Item::Option { audience: Audience::Driver, argv });
        choice.toolchains[0].archs = archs.clone();
        choice.settings.save_temps = false;
        let [rules, _] = Handed::new(prober, &line, &choice)?.capture(prober)?;
        Ok(rules.replace("\\\n", " ").lines().flat_map(depfile::prerequisites).collect())
    };
    let toolchain = &choice.toolchains[0];
    if toolchain.is_nvcc() {
        return list(None, &toolchain.archs).map(unique);
    }
    let mut files = list(Some("--offload-host-only"), &toolchain.archs)?;
    for arch in toolchain.archs.passes() {
        files.extend(list(Some("--offload-device-only"), &Archs { machine: vec![arch], ptx: Vec::new() })?);
    }
    Ok(unique(files))
}

/// Of the compilers, the command with all that variables add to it, and the contents of `files`.
fn digest(prober: &Prober, compile: &Line, choice: &Choice, files: &[String]) -> Result<String> {
    let Handed { program, args } = Handed::new(prober, compile, choice)?;
    let size = disk::Stamp::of(&program).map(|stamp| stamp.size);
    let host = prober.host(choice.settings.host_compiler.as_ref())?.cxx.to_string();
    let settings =
        choice.assignments.iter().filter(|each| ![Key::Launcher, Key::RemoteJobs].contains(&each.key));
    let settings =
        Vec::from_iter(settings.flat_map(|each| each.values.iter().map(|given| (each.key, &given.value))));
    let contents = Vec::from_iter(files.iter().map(|file| disk::hash(Path::new(file))));
    Ok(blake3::hash(format!("{:?}", (program, size, host, args, settings, contents)).as_bytes()).to_string())
}
