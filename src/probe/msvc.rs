//! The tools of an MSVC target: Microsoft's, found as the `cc` crate finds them, or else LLVM's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Machine;
use super::facts::{HostCompiler, Query, Version};
use super::target::Target;
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::Env;
use crate::text::{Text, unique};

/// Visual Studio's prompt sets these, and the search for its tools reads them.
const SEARCH_VARIABLES: &[&str] =
    &["VCINSTALLDIR", "VSINSTALLDIR", "VSCMD_ARG_TGT_ARCH", "VisualStudioVersion", "VCToolsVersion"];
/// These change what cl and link do. Jobs carry them, so that a change rebuilds.
const TOOL_VARIABLES: &[&str] = &["INCLUDE", "LIB", "CL", "_CL_", "LINK", "_LINK_"];

fn microsofts(machine: &Machine, target: &Target, name: &str) -> Option<cc::Tool> {
    SEARCH_VARIABLES.iter().for_each(|name| drop(machine.var(name)));
    cc::windows_registry::find_tool(&target.triple, name)
}

/// One of Microsoft's programs, in Visual Studio or else on `PATH`.
pub fn tool(machine: &Machine, target: &Target, name: &str) -> Option<PathBuf> {
    microsofts(machine, target, name).map(|tool| tool.path().to_owned()).or_else(|| machine.which(name))
}

/// One of LLVM's programs, preferably from the install of `compiler`.
pub fn llvm_tool(machine: &Machine, compiler: Option<&Path>, name: &str) -> Option<PathBuf> {
    let dir = compiler.and_then(|path| Some(disk::real(path).ok()?.parent()?.to_owned()));
    machine
        .find_program(dir.as_slice(), name)
        .or_else(|| machine.which(name))
        .or_else(|| machine.versioned(name).into_iter().next())
}

/// `None` unless the program takes cl's options, which clang too decides by its name.
pub fn identify(machine: &Machine, path: &Path) -> Option<HostCompiler> {
    let name = disk::file_name(path).to_lowercase();
    let is_clang = name.contains("clang-cl");
    if !is_clang && name.trim_end_matches(".exe") != "cl" {
        return None;
    }
    let banner = machine.ask(&Query::new(path, is_clang.then_some("--version"))).text;
    // cl's banner is translated, so the words around its version are no guide.
    let version = banner.split_whitespace().find_map(|word| Version::after(word, ""));
    Some(HostCompiler {
        path: path.to_owned(),
        flags: Vec::new(),
        constant_flags: Vec::new(),
        is_clang,
        is_cl: true,
        version: version.unwrap_or_default(),
        glibc: None,
        makes_pie: false,
    })
}

/// The archiver and the linker. `link` is also a Unix command, which Git puts on Windows' `PATH`, so
/// Microsoft's counts only beside cl.
pub fn binutils(machine: &Machine, target: &Target, compiler: &HostCompiler) -> Result<[PathBuf; 2]> {
    let cl = if compiler.is_clang { tool(machine, target, "cl.exe") } else { Some(compiler.path.clone()) };
    let dir = cl.as_deref().and_then(Path::parent).map(Path::to_owned);
    let find = |own: &str, llvms: &str| {
        let own = || machine.find(dir.as_slice(), &[own]);
        let llvm = || llvm_tool(machine, Some(&compiler.path), llvms);
        if compiler.is_clang { llvm().or_else(own) } else { own().or_else(llvm) }
            .ok_or_else(|| missing(llvms))
    };
    Ok([find("lib.exe", "llvm-lib")?, find("link.exe", "lld-link")?])
}

pub fn missing(what: &str) -> Error {
    Error::toolchain(format!("neither MSVC nor {what} was found")).help(format!(
        "install Visual Studio's C++ build tools, or LLVM with clang-cl, lld-link and llvm-lib ({})",
        crate::text::package_advice("clang-tools-19 lld-19 llvm-19", "LLVM's installer")
    ))
}

/// What Visual Studio's prompt would set for `compiler`. nvcc starts `cl.exe` from `PATH`, whatever `-ccbin` says.
pub fn environment(machine: &Machine, target: &Target, compiler: &HostCompiler) -> Env {
    let found = microsofts(machine, target, "cl.exe");
    let command = found.as_ref().map(cc::Tool::to_command);
    let value = |name: &str| {
        let own = command.iter().flat_map(Command::get_envs).find(|(key, _)| key.eq_ignore_ascii_case(name));
        let inherited = machine.var(name).map(OsString::from);
        own.and_then(|(_, value)| value.map(OsString::from)).or(inherited)
    };
    let cl = if compiler.is_clang { found.as_ref().map(cc::Tool::path) } else { Some(&*compiler.path) };
    let path = cl.and_then(Path::parent).and_then(|dir| {
        let rest = value("PATH").unwrap_or_default();
        std::env::join_paths(unique([dir.to_owned()].into_iter().chain(std::env::split_paths(&rest)))).ok()
    });
    let values = TOOL_VARIABLES.iter().map(|&name| (name, value(name))).chain([("PATH", path)]);
    values.filter_map(|(name, value)| Some((name.into(), Text::from(value?.to_string_lossy())))).collect()
}
