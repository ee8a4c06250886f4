//! `offcc toolkit`: CUDA from NVIDIA's wheels, for one user and with no Python.

mod index;
mod pip_config;
mod release;
mod store;
mod wheel;

use clap::{Subcommand, ValueHint};
use index::Index;
use release::{Number, Release};
use store::Store;

use super::progress::Progress;
use super::project::current_dir;
use crate::error::{Error, Result};
use crate::probe::facts::Version;
use crate::probe::{Machine, Prober, Target};
use crate::project::arch::Vendor;
use crate::text::{list, size};

/// Older wheels have no nvcc.
const OLDEST: Version = Version(13, 0);
/// What a build with nvcc needs, by the names of the extras of `cuda-toolkit`.
const COMPILER: [&str; 5] = ["nvcc", "nvvm", "crt", "cudart", "cccl"];
const LICENCE: &str = "https://docs.nvidia.com/cuda/eula/";

#[derive(Subcommand)]
pub enum Action {
    /// Download a toolkit from pip's package index, or add libraries to one
    Install {
        /// Such as cuda@13.0, or cuda for the newest version that the driver can run
        #[arg(value_name = "cuda[@VERSION]", value_hint = ValueHint::Other)]
        toolkit: String,
        /// Libraries and tools to add, such as cublas,curand
        #[arg(long, value_name = "NAME", value_delimiter = ',', value_hint = ValueHint::Other)]
        with: Vec<String>,
    },
    /// Show the toolkits that were installed this way
    List,
    /// Delete one of them
    Remove {
        /// Such as cuda@13.0, or cuda if there is only one
        #[arg(value_name = "cuda[@VERSION]", value_hint = ValueHint::Other)]
        toolkit: String,
    },
}

pub fn perform(action: Action) -> Result<()> {
    let prober = Prober::new(Machine::new(current_dir()?), Target::native());
    let store = Store::new(&prober.machine)?;
    match action {
        Action::Install { toolkit, with } => install(&prober, &store, &version_in(&toolkit)?, &with),
        Action::List => {
            let row = |toolkit: &store::Toolkit| {
                let parts = list(toolkit.wheels.iter().map(|name| name.trim_start_matches("nvidia-")));
                format!(
                    "cuda@{}  {}  {}\n  {parts}\n",
                    toolkit.version,
                    size(toolkit.size()),
                    toolkit.root.display()
                )
            };
            super::print_parts(store.toolkits()?.iter().map(row))
        }
        Action::Remove { toolkit } => remove(&store, &toolkit),
    }
}

/// The start of a version, which is empty for any.
fn version_in(name: &str) -> Result<Number> {
    let version = match name.to_lowercase().strip_prefix("cuda") {
        Some("") => Some(Number::default()),
        rest => rest.and_then(|rest| Number::parse(rest.strip_prefix('@')?)),
    };
    version.ok_or_else(|| {
        Error::input(format!("`{name}` is not a toolkit that offcc installs"))
            .help("write cuda, or a version as in cuda@13.0")
    })
}

fn say(text: &str) {
    Progress::plain().line(text);
}

fn install(prober: &Prober, store: &Store, wanted: &Number, with: &[String]) -> Result<()> {
    let driver = prober.gpus(Vendor::Nvidia).iter().find_map(|gpu| gpu.driver);
    let limit = driver.filter(|_| wanted.is_empty());
    let other_ways = "get an older CUDA from NVIDIA's installer or conda-forge";
    if let Some(driver) = limit.filter(|driver| *driver < OLDEST) {
        return Err(Error::toolchain(format!(
            "this machine's driver runs CUDA up to {driver}, and NVIDIA's wheels have nvcc only from {OLDEST}"
        ))
        .help(format!("upgrade the driver, {other_ways}, or name a version to build for other machines, as in cuda@{OLDEST}")));
    }
    if !wanted.is_empty() && wanted.release() < OLDEST {
        return Err(Error::input(format!("NVIDIA's wheels of CUDA {wanted} have no nvcc"))
            .help(format!("install cuda@{OLDEST} or later, or {other_ways}")));
    }
    let fits = |version: &Number| {
        version.starts_with(wanted)
            && version.release() >= OLDEST
            && limit.is_none_or(|limit| version.release() <= limit)
    };
    let (index, lock) = (Index::configured(&prober.machine)?, store.lock(&say)?);
    // Libraries join the toolkit that is there, and a version that is there needs no index.
    let installed = store.toolkits()?;
    let present =
        installed.iter().find(|toolkit| fits(&toolkit.version) && !(wanted.is_empty() && with.is_empty()));
    let version = match present {
        Some(toolkit) if with.is_empty() => toolkit.version.clone(),
        _ => {
            let names = Vec::from_iter(COMPILER.into_iter().chain(with.iter().map(String::as_str)));
            let fits =
                |version: &Number| present.map_or(fits(version), |toolkit| toolkit.version == *version);
            let release = Release::newest(&index, &lock.scratch, &fits, &names, &say)?;
            let base = installed.iter().find(|toolkit| toolkit.version == release.version);
            add_wheels(&index, &lock, &release, base, &names)?;
            release.version
        }
    };
    drop(lock);
    let root = store.root_of(&version);
    say(&format!("CUDA {version} is in {}", root.display()));
    if let Some(driver) = driver.filter(|driver| *driver < version.release()) {
        say(&format!(
            "note: this machine's driver is for CUDA {driver}, and cannot read the PTX of CUDA {version}"
        ));
    }
    if let Some(first) = prober.cuda_toolkits()?.first().filter(|first| first.root != root) {
        say(&format!(
            "note: builds prefer {first}, found through {}; set CUDA_PATH to the new one to use it",
            first.found_by
        ));
    }
    Ok(())
}

/// Makes a toolkit of `base` and the wheels that it lacks for `names`.
fn add_wheels(
    index: &Index,
    lock: &store::Lock,
    release: &Release,
    base: Option<&store::Toolkit>,
    names: &[&str],
) -> Result<()> {
    let mut wheels = base.map(|base| base.wheels.clone()).unwrap_or_default();
    let mut awaited = release.wheels_for(names)?;
    awaited.retain(|name| !wheels.contains(name));
    if awaited.is_empty() {
        return Ok(());
    }
    say(&format!("installing CUDA {} from {index}", release.version));
    say(&format!("NVIDIA's licence agreement for the CUDA Toolkit governs its use: {LICENCE}"));
    let staged = lock.stage(base)?;
    while let Some(name) = awaited.pop() {
        if wheels.contains(&name) {
            continue;
        }
        let file = index.download(&release.link(index, &name)?, &lock.scratch)?;
        wheel::unpack(&file, &name, &staged)?;
        awaited.extend(
            wheel::requirements(&file)?.into_iter().map(|each| each.name).filter(|name| release.has(name)),
        );
        crate::disk::remove(&file)?;
        wheels.push(name);
    }
    lock.commit(&staged, &release.version, wheels)
}

fn remove(store: &Store, name: &str) -> Result<()> {
    let (wanted, lock) = (version_in(name)?, store.lock(&say)?);
    let installed = store.toolkits()?;
    let names = || list(installed.iter().map(|toolkit| format!("cuda@{}", toolkit.version)));
    match Vec::from_iter(installed.iter().filter(|toolkit| toolkit.version.starts_with(&wanted)))[..] {
        [toolkit] => lock.remove(toolkit).map(|()| say(&format!("removed {}", toolkit.root.display()))),
        [] if installed.is_empty() => {
            Err(Error::input("offcc has installed no toolkit").help("remove another one as it was installed"))
        }
        [] => {
            Err(Error::input(format!("`{name}` is not installed")).help(format!("name one of {}", names())))
        }
        _ => Err(Error::input(format!("`{name}` could be several toolkits"))
            .help(format!("name one of {}", names()))),
    }
}
