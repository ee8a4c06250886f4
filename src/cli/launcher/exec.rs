//! `offcc exec -- COMMAND`: runs any build with offcc as its launcher.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::compiler::{self, Family};
use super::stats::{Calls, duration};
use super::{links, log, set_variable};
use crate::cli::progress::Progress;
use crate::cli::project::current_dir;
use crate::disk;
use crate::error::{Error, Result};
use crate::probe::{Machine, Prober, Target};
use crate::text::shell_line;

const SLOWEST: usize = 3;

/// Gives the command's exit status.
pub fn run(command: &[OsString]) -> Result<i32> {
    let mut machine = Machine::new(current_dir()?);
    // A call would quietly do without a setting that is wrong.
    machine.choose_cache(None);
    machine.cache.clone().and(crate::driver::memory_cap()).and(crate::verify::is_wanted(&machine))?;
    let own_log = disk::user_temp_dir()?.join(format!("exec-{}.log", std::process::id()));
    let log = Machine::untracked_var(log::VARIABLE).map_or(own_log.clone(), |path| machine.root.join(path));
    let opened = std::fs::File::options().append(true).create(true).read(true).open(&log);
    let mut file = opened.map_err(Error::io("write", &log))?;
    file.seek(std::io::SeekFrom::End(0)).map_err(Error::io("read", &log))?;
    set_variable(log::VARIABLE, log.to_str());

    let status = prepare(&Prober::new(machine, Target::native())).and_then(|()| {
        let mut child = Command::new(&command[0]);
        crate::children::run_in_front(child.args(&command[1..]))
            .map(crate::children::exit_code)
            .map_err(Error::io("run", Path::new(&command[0])))
    });
    let lines = std::io::BufReader::new(file).lines().map_while(std::io::Result::ok);
    let calls = Vec::from_iter(lines.filter_map(|line| serde_json::from_str(&line).ok()));
    disk::remove(&own_log)?;
    status.inspect(|_| Progress::plain().line(&summary(&calls)))
}

/// Sets each variable through which a build system finds its compiler or launcher, unless the user has.
fn prepare(prober: &Prober) -> Result<()> {
    let offcc = std::env::current_exe().map_err(Error::io("find", Path::new("offcc itself")))?;
    for language in ["C", "CXX", "CUDA", "HIP"] {
        set_default(&format!("CMAKE_{language}_COMPILER_LAUNCHER"), &offcc.to_string_lossy());
    }
    // For build scripts that use offcc themselves.
    set_default("OFFCC_CACHE", "on");
    // There the launcher would leave the calls of nvcc and clang to them.
    if cfg!(windows) { Ok(()) } else { stand_before_compilers(prober, &offcc) }
}

fn set_default(name: &str, value: &str) {
    if Machine::untracked_var(name).is_none() {
        set_variable(name, Some(value));
    }
}

fn stand_before_compilers(prober: &Prober, offcc: &Path) -> Result<()> {
    let machine = &prober.machine;
    let on_path = machine.which("nvcc");
    let home = ["CUDA_HOME", "CUDA_PATH"].into_iter().find_map(Machine::untracked_var).map(PathBuf::from);
    // As PyTorch chooses it.
    let of_torch = home
        .as_ref()
        .map(|home| home.join("bin/nvcc"))
        .or(on_path.clone())
        .unwrap_or("/usr/local/cuda/bin/nvcc".into());
    if let Some(nvcc) = machine.which(of_torch) {
        set_default("PYTORCH_NVCC", &shell_line([&*offcc.to_string_lossy(), &nvcc.to_string_lossy()]));
        // A toolkit that offcc cannot read still has its own build.
        if let Ok(Some(stubs)) = crate::cli::stubs::for_toolkit(prober, &nvcc, &links::dir(machine)?) {
            let earlier = Machine::untracked_var("LIBRARY_PATH").unwrap_or_default();
            set_list(
                "LIBRARY_PATH",
                std::env::split_paths(&earlier).filter(|_| !earlier.is_empty()).chain([stubs]),
            )?;
        }
    }
    for name in ["NVCC", "HIPCC"] {
        if let Some(real) = Machine::untracked_var(name)
            .and_then(|program| machine.which(program))
            .filter(|real| compiler::is_known(real))
        {
            set_variable(name, links::make(machine, &real)?.to_str());
        }
    }

    let dirs = machine.var_paths("PATH");
    let names = dirs
        .iter()
        .flat_map(|dir| disk::entries(dir))
        .filter(|path| compiler::is_known(path) && compiler::family(path) != Some(Family::Gcc));
    let names = crate::text::unique(names.map(|path| disk::file_name(&path).to_owned()));
    let reals = names.iter().filter_map(|name| machine.which(name));
    let made: Vec<PathBuf> = reals.map(|real| links::make(machine, &real)).collect::<Result<_>>()?;
    let dirs = made.iter().filter_map(|link| Some(link.parent()?.to_owned()));
    set_list("PATH", dirs.chain(std::env::split_paths(&Machine::untracked_var("PATH").unwrap_or_default())))
}

fn set_list(name: &str, dirs: impl Iterator<Item = PathBuf>) -> Result<()> {
    let list = std::env::join_paths(dirs).map_err(|cause| {
        Error::input(format!("cannot add offcc's directory to {name}: {cause}"))
            .help("set XDG_DATA_HOME to another directory")
    })?;
    set_variable(name, list.to_str());
    Ok(())
}

fn summary(calls: &[serde_json::Value]) -> String {
    if calls.is_empty() {
        return "offcc: no compiler was called through offcc\n  \
                help: configure a CMake tree afresh, and give a Makefile that names its compiler's path `NVCC='offcc nvcc'`"
            .to_owned();
    }
    let seconds = |call: &serde_json::Value, key: &str| {
        Duration::try_from_secs_f64(call[key].as_f64().unwrap_or(0.0)).unwrap_or_default()
    };
    let mut counts = BTreeMap::new();
    calls.iter().for_each(|call| {
        *counts.entry(call["outcome"].as_str().unwrap_or_default().to_owned()).or_default() += 1
    });
    let total = Calls { counts, saved: calls.iter().map(|call| seconds(call, "saved")).sum() };
    let mut text =
        format!("offcc: {}\noffcc: saved {} of compile time", total.summary(), duration(total.saved));
    let mut slowest =
        Vec::from_iter(calls.iter().filter(|call| call["ran"].as_array().is_some_and(|ran| !ran.is_empty())));
    slowest.sort_by_key(|call| std::cmp::Reverse(seconds(call, "seconds")));
    for call in slowest.iter().take(SLOWEST) {
        text += &format!(
            "\n  {:>10}  {}",
            duration(seconds(call, "seconds")),
            call["source"].as_str().unwrap_or_default()
        );
    }
    text
}
