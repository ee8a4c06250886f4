//! Asks a compiler which commands it would run.

use std::path::Path;
use std::process::{Command, Stdio};

use super::call::Call;
use super::{Attempt, Refusal};
use crate::cache::{Cache, Fields};
use crate::disk::{self, Stamp};
use crate::probe::Machine;
use crate::toolchain::nvcc_replay::{self, DryRun};

/// Its standard output and standard error.
fn ask(command: &mut Command) -> Attempt<[String; 2]> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success());
    let output = output.ok_or(Refusal::BadCall)?;
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).or(Err(Refusal::UnknownStage)));
    Ok([out?, error?])
}

/// clang looks at too much of the machine for its answer to be kept. It makes its temporary files even now.
pub fn of_clang(clang: &Path, call: &Call, temporary: &Path) -> Attempt<[String; 2]> {
    let mut command = Command::new(clang);
    command.args(super::has_colour().then_some("-fcolor-diagnostics"));
    command.args(&call.args).arg("-o").arg(temporary.join("result.o")).arg("-###");
    ask(command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, temporary))))
}

/// nvcc starts the host compiler to answer, which would be most of a hit's time. So the answer is kept.
pub fn of_nvcc(nvcc: &Path, call: &Call, machine: &Machine, cache: Option<&Cache>) -> Attempt<String> {
    let own = nvcc_replay::dry_run_args(&call.source, call.suffix, call.dependencies.is_wanted);
    let run = || ask(Command::new(nvcc).args(&call.args).args(&own)).map(|[out, error]| out + &error);
    let variables = std::env::vars_os().filter(|(name, _)| {
        name.to_str().is_some_and(|name| name.starts_with("NVCC") || super::PATHS.contains(&name))
    });
    let variables = format!("{:?}", std::collections::BTreeMap::from_iter(variables));
    let real = disk::real(nvcc).or(Err(Refusal::BadCall))?;
    // A script may look at anything, and `native` asks the GPUs.
    let mut texts = call.args.iter().chain(&call.option_files).chain([&variables]);
    let may_change =
        machine.head(&real) == Some(*b"#!") || texts.any(|text| text.contains("=native") || text == "native");
    let Some(cache) = cache.filter(|_| !may_change) else { return run() };
    let stamps = [&real, &real.with_file_name("nvcc.profile"), &nvcc.with_file_name("nvcc.profile")]
        .map(|path| Stamp::of(path));
    let source = (machine.root.join(&call.source), disk::real(Path::new(&call.source)).ok());
    let request =
        (nvcc, stamps, &call.args, &own, &call.option_files, source, &variables, machine.tool_env());
    let key = blake3::hash(format!("dry run {request:?}").as_bytes());
    // Which host compiler it has asked shows only in the answer.
    let host = |text: &str| {
        let dry_run = DryRun::read(text);
        let path = Vec::from_iter(std::env::split_paths(dry_run.variable("PATH")?));
        let name = shlex::split(dry_run.commands.first()?)?.into_iter().next()?;
        let host = machine.find_program(&path, name)?;
        (machine.head(&host) != Some(*b"#!")).then(|| format!("{host:?}{:?}", Stamp::of(&host)))
    };
    let kept = cache
        .answers
        .get(&key)
        .and_then(|entry| <[String; 2]>::try_from(Vec::from_iter(Fields::texts(&entry)?)).ok());
    if let Some([text, _]) = kept.filter(|[text, then]| host(text).as_ref() == Some(then)) {
        return Ok(text);
    }
    let text = run()?;
    // A cache that cannot be written only costs time.
    let _ = host(&text).map(|host| cache.answers.put(&key, &Fields::pack([&text, &host])));
    Ok(text)
}
