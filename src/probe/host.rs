//! The host compiler, as the `cc` crate chooses it, and the one that nvcc can work with.

use std::path::{Path, PathBuf};

use super::Machine;
use super::facts::{Cuda, Host, HostCompiler, Query, Version};
use super::target::Target;
use crate::error::{Error, Result};
use crate::spec::{Given, Origin};
use crate::text::number_after;

pub fn find(machine: &Machine, target: &Target, chosen: Option<&Given<String>>) -> Result<Host> {
    record_cc_variables(machine, target);
    let mut build = cc::Build::new();
    build.target(&target.triple).host(&target.builder).opt_level(0).debug(false);
    build.no_default_flags(true).warnings(true).extra_warnings(false).inherit_rustflags(false);
    build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
    let compiler = |is_cxx: bool| -> Result<HostCompiler> {
        let mut build = build.clone();
        if let Some(chosen) = chosen {
            build.compiler(named(machine, chosen)?);
        }
        let tool = build.cpp(is_cxx).try_get_compiler().map_err(|cause| missing(&cause.to_string()))?;
        let path = machine.which(tool.path()).ok_or_else(|| missing(&tool.path().display().to_string()))?;
        let mut found = identify(machine, &path)?;
        found.flags = tool.args().iter().map(|flag| flag.to_string_lossy().into_owned()).collect();
        // `cc` adds either -Wall or -w, and which warnings to show is the user's choice.
        if let Some(at) = found.flags.iter().position(|flag| flag == "-Wall") {
            found.flags.remove(at);
        }
        if found.is_clang && target.is_cross() {
            found.flags.insert(0, format!("--target={}", target.triple));
        }
        Ok(found)
    };
    let (c, cxx) = (compiler(false)?, compiler(true)?);
    let archiver = build.try_get_archiver().map_err(|cause| missing(&cause.to_string()))?;
    let archiver = archiver.get_program();
    let archiver = machine.which(archiver).ok_or_else(|| missing(&archiver.to_string_lossy()))?;
    // Binutils share a prefix, such as `aarch64-linux-gnu-`.
    let sibling = archiver.to_string_lossy().strip_suffix("ar").map(|prefix| format!("{prefix}objcopy"));
    let objcopy = sibling
        .into_iter()
        .chain(["llvm-objcopy".into(), "objcopy".into()])
        .find_map(|name| machine.which(name));
    Ok(Host { c, cxx, archiver, objcopy })
}

/// `cc` reads these itself.
fn record_cc_variables(machine: &Machine, target: &Target) {
    for name in ["CC", "CXX", "AR", "CFLAGS", "CXXFLAGS"] {
        let side = if target.is_cross() { "TARGET" } else { "HOST" };
        let underscored = target.triple.replace(['-', '.'], "_");
        for variable in [
            name.into(),
            format!("{side}_{name}"),
            format!("{name}_{}", target.triple),
            format!("{name}_{underscored}"),
        ] {
            machine.var(&variable);
        }
    }
    machine.var("CROSS_COMPILE");
    machine.var("CC_SHELL_ESCAPED_FLAGS");
}

fn missing(what: &str) -> Error {
    Error::toolchain(format!("a host tool is missing: {what}"))
        .help("install a C++ compiler and binutils (apt install g++), or name them with CC, CXX and AR")
}

pub fn named(machine: &Machine, program: &Given<String>) -> Result<PathBuf> {
    machine.which(&program.value).ok_or_else(|| {
        Error::input(format!("there is no program `{}`", program.value))
            .at(&program.origin)
            .help("give its full path, or put its folder on PATH")
    })
}

fn identify(machine: &Machine, path: &Path) -> Result<HostCompiler> {
    let query = Query::new(path, ["-E", "-dM", "-include", "limits.h", "-x", "c", "/dev/null"]);
    let macros = machine.answer(&query.depending_on(["/usr/include/features.h".into()]))?;
    let version = |major: &str, minor: &str| {
        let value = |name: &str| number_after(&macros, &format!("#define {name} "));
        Some(Version(value(major)?, value(minor)?))
    };
    let clang = version("__clang_major__", "__clang_minor__");
    Ok(HostCompiler {
        path: path.to_owned(),
        flags: Vec::new(),
        is_clang: clang.is_some(),
        version: clang.or(version("__GNUC__", "__GNUC_MINOR__")).unwrap_or_default(),
        glibc: version("__GLIBC__", "__GLIBC_MINOR__"),
    })
}

/// The host compiler for nvcc. One that the user named is never exchanged for another.
pub fn for_nvcc(
    machine: &Machine,
    cuda: &Cuda,
    usual: &HostCompiler,
    chosen: Option<&Given<String>>,
    any_version: bool,
) -> Result<HostCompiler> {
    let fits = |compiler: &HostCompiler| {
        let newest = if compiler.is_clang { cuda.newest_clang } else { cuda.newest_gcc };
        any_version || newest.is_none_or(|newest| compiler.version.0 <= newest)
    };
    let (first, origin) = match chosen {
        Some(chosen) => {
            let path = named(machine, chosen)?;
            // nvcc also takes the folder that holds the compiler.
            (identify(machine, &if path.is_dir() { path.join("g++") } else { path })?, &chosen.origin)
        }
        None => (usual.clone(), &Origin::Default),
    };
    if fits(&first) {
        return Ok(first);
    }
    let others =
        ["g++", "clang++"].into_iter().filter(|_| chosen.is_none()).flat_map(|name| machine.versioned(name));
    others.filter_map(|path| identify(machine, &path).ok()).find(fits).ok_or_else(|| {
        let limit = |name: &str, newest: Option<u32>| newest.map(|newest| format!("{name} {newest} or older"));
        let limits: Vec<String> = limit("gcc", cuda.newest_gcc).into_iter().chain(limit("clang", cuda.newest_clang)).collect();
        Error::toolchain(format!("{first} is too new for {cuda}"))
            .at(origin)
            .note(format!("this toolkit takes {}", limits.join(", or ")))
            .help(format!(
                "install one of them (apt install g++-{}), name it with `host-compiler`, or use a newer toolkit",
                cuda.newest_gcc.unwrap_or(usual.version.0)
            ))
    })
}
