//! The host compiler, as the `cc` crate chooses it, and the one that nvcc can work with.

use std::path::{Path, PathBuf};

use super::facts::{Cuda, Host, HostCompiler, Query, Version};
use super::target::{System, Target};
use super::{Machine, msvc};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::Env;
use crate::project::{Given, Origin};
use crate::text::{number_after, package_advice};

pub fn find(machine: &Machine, target: &Target, chosen: Option<&Given<String>>) -> Result<Host> {
    let named_in_variables = record_cc_variables(machine, target);
    let mut build = cc::Build::new();
    build.target(&target.triple).host(&target.builder).opt_level(0).debug(false);
    build.no_default_flags(true).warnings(true).extra_warnings(false).inherit_rustflags(false);
    build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
    let missing = |what: &str| missing(target, what);
    let compiler = |is_cxx: bool| -> Result<(HostCompiler, Option<Given<String>>)> {
        let (mut build, variable) = (build.clone(), if is_cxx { "CXX" } else { "CC" });
        if let Some(chosen) = chosen {
            build.compiler(named_compiler(machine, chosen, if target.is_msvc() { "cl.exe" } else { "g++" })?);
        } else if target.is_msvc()
            && !named_in_variables.contains(&variable)
            && msvc::tool(machine, target, "cl.exe").is_none()
        {
            build.compiler(
                msvc::llvm_tool(machine, None, "clang-cl").ok_or_else(|| msvc::missing("clang-cl"))?,
            );
        }
        let tool = build.cpp(is_cxx).try_get_compiler().map_err(|cause| missing(&cause.to_string()))?;
        let path =
            machine.which_tool(tool.path()).ok_or_else(|| missing(&tool.path().display().to_string()))?;
        let origin = Origin::Variable(variable.to_owned());
        let (wrapper, own_flags) = around_compiler(&tool).map_err(|error| error.at(&origin))?;
        let mut found = identify(machine, target, &path, own_flags)
            .map_err(|error| error.at(chosen.map_or(&Origin::Default, |chosen| &chosen.origin)))?;
        let mut flags: Vec<String> =
            tool.args().iter().map(|flag| flag.to_string_lossy().into_owned()).collect();
        // `cc` adds a flag for all warnings or for none, and which to show is the user's choice.
        if let Some(at) = flags.iter().position(|flag| flag == "-Wall" || flag == "-W4") {
            flags.remove(at);
        }
        let chooses_target = |flag: &&String| flag.starts_with("--target=") || flag.starts_with("--sysroot=");
        found.constant_flags.extend(flags.iter().filter(chooses_target).cloned());
        found.flags.extend(flags);
        Ok((found, wrapper.map(|wrapper| Given::new(wrapper, &origin))))
    };
    let ((c, c_wrapper), (cxx, cxx_wrapper)) = (compiler(false)?, compiler(true)?);
    let wrapper = cxx_wrapper.or(c_wrapper);
    let archiver = || {
        let command = build.try_get_archiver().map_err(|cause| missing(&cause.to_string()))?;
        machine
            .which_tool(command.get_program())
            .ok_or_else(|| missing(&command.get_program().to_string_lossy()))
    };
    if target.is_msvc() {
        let ([usual, linker], env) =
            (msvc::binutils(machine, target, &cxx)?, msvc::environment(machine, target, &cxx));
        let archiver = if named_in_variables.contains(&"AR") { archiver()? } else { usual };
        return Ok(Host {
            c,
            cxx,
            wrapper,
            archiver,
            archiver_flags: Vec::new(),
            objcopy: None,
            linker: Some(linker),
            env,
        });
    }
    let archiver = archiver()?;
    // Binutils share a prefix, such as `aarch64-linux-gnu-`. The plain objcopy reads only its own machine's files.
    let sibling = archiver.to_string_lossy().strip_suffix("ar").map(|prefix| format!("{prefix}objcopy"));
    let objcopy = sibling
        .into_iter()
        .filter(|path| !target.is_cross() || disk::file_name(path.as_ref()) != "objcopy")
        .find_map(|path| machine.which(path))
        .or_else(|| msvc::llvm_tool(machine, None, "llvm-objcopy"))
        .or_else(|| machine.which_tool("objcopy"));
    Ok(Host {
        c,
        cxx,
        wrapper,
        archiver,
        archiver_flags: Vec::new(),
        objcopy,
        linker: None,
        env: Env::default(),
    })
}

/// The wrapper and the flags of a value such as `ccache g++ -m64`. `cc` shows them only in a whole command.
fn around_compiler(tool: &cc::Tool) -> Result<(Option<String>, Vec<String>)> {
    let command = tool.to_command();
    let argv = std::iter::once(command.get_program()).chain(command.get_args());
    let mut argv: Vec<String> = argv.map(|arg| arg.to_string_lossy().into_owned()).collect();
    argv.truncate(argv.len().saturating_sub(tool.args().len()));
    let at = argv.iter().position(|arg| Path::new(arg) == tool.path()).unwrap_or(0);
    let flags: Vec<String> = argv.iter().skip(at + 1).cloned().collect();
    if let Some(arg) = flags.first().filter(|arg| !arg.starts_with(['-', '@']) && !tool.is_like_msvc()) {
        return Err(Error::toolchain(format!("`{} {arg}` is not a compiler and its flags", argv[at]))
            .help("put that command into a script and name the script, or give a prefix as `launcher`"));
    }
    // `cc` also takes up this one, which is the launcher's to judge.
    let cargos = Machine::untracked_var("RUSTC_WRAPPER");
    Ok((argv.into_iter().take(at).find(|wrapper| Some(wrapper) != cargos.as_ref()), flags))
}

/// `cc` reads these itself. Gives those that are set in any of their forms.
fn record_cc_variables(machine: &Machine, target: &Target) -> Vec<&'static str> {
    for name in ["CROSS_COMPILE", "CC_SHELL_ESCAPED_FLAGS", "CC_KNOWN_WRAPPER_CUSTOM"] {
        machine.var(name);
    }
    let is_set = |name: &&str| {
        let forms = target.variables(name).into_iter().chain([name.to_string()]);
        forms.filter(|form| machine.var(form).is_some()).count() > 0
    };
    ["CC", "CXX", "AR", "CPPFLAGS", "CFLAGS", "CXXFLAGS"].into_iter().filter(is_set).collect()
}

fn how_to_get_tools(target: &Target) -> String {
    let names = if target.is_cross() { "TARGET_CC, TARGET_CXX and TARGET_AR" } else { "CC, CXX and AR" };
    let package = match target.system() {
        System::WindowsMsvc => "clang-tools-19 lld-19 llvm-19".to_owned(),
        System::WindowsGnu => format!("g++-mingw-w64-{}", target.cpu().replace('_', "-")),
        // Debian has cross compilers only for glibc, and its musl-tools are for C alone.
        _ if target.is_cross() && !target.gnu_name().contains("-linux-gnu") => {
            return format!(
                "get a C++ cross compiler and binutils for {}, and name them with {names}",
                target.triple
            );
        }
        _ if target.is_cross() => format!("g++-{}", target.gnu_name().replace('_', "-")),
        _ => "g++".to_owned(),
    };
    let advice =
        package_advice(&package, if target.is_msvc() { "Visual Studio's Build Tools" } else { "MSYS2" });
    format!("install a C++ compiler and binutils ({advice}), or name them with {names}")
}

fn missing(target: &Target, what: &str) -> Error {
    Error::toolchain(format!("a host tool is missing: {what}")).help(how_to_get_tools(target))
}

pub fn named(machine: &Machine, program: &Given<String>) -> Result<PathBuf> {
    machine.which(&program.value).ok_or_else(|| {
        Error::input(format!("there is no program `{}`", program.value))
            .at(&program.origin)
            .help("give its full path, or put its directory on PATH")
    })
}

/// nvcc also takes the directory that holds the compiler, which there has the `usual` name.
fn named_compiler(machine: &Machine, chosen: &Given<String>, usual: &str) -> Result<PathBuf> {
    named(machine, chosen).map(|path| if machine.is_dir(&path) { path.join(usual) } else { path })
}

/// Refuses a compiler for another machine, as `CC` may well name in a cross build.
fn identify(machine: &Machine, target: &Target, path: &Path, flags: Vec<String>) -> Result<HostCompiler> {
    let (mut found, suits) = match msvc::identify(machine, path) {
        Some(found) => (found, target.is_msvc()),
        None => identify_by_macros(machine, target, path, &flags)?,
    };
    if !suits {
        return Err(Error::toolchain(format!("{found} does not build for {}", target.triple))
            .help(how_to_get_tools(target)));
    }
    found.flags = target.clang_flag().filter(|_| found.is_clang).into_iter().chain(flags).collect();
    found.constant_flags.clone_from(&found.flags);
    Ok(found)
}

fn identify_by_macros(
    machine: &Machine,
    target: &Target,
    path: &Path,
    flags: &[String],
) -> Result<(HostCompiler, bool)> {
    // The question is asked in C, and clang refuses a standard of C++ there.
    let flags = flags.iter().map(String::as_str).filter(|flag| !flag.starts_with("-std="));
    let query =
        Query::new(path, flags.chain(["-w", "-E", "-dM", "-include", "limits.h", "-x", "c", disk::NULL]));
    let macros = machine.answer(&query.depending_on(["/usr/include/features.h".into()]))?;
    let value = |name: &str| number_after(&macros, &format!("#define {name} "));
    let version = |major: &str, minor: &str| Some(Version(value(major)?, value(minor)?));
    let clang = version("__clang_major__", "__clang_minor__");
    let has_cpu = !target.is_cross() || target.cpu_marks().is_none_or(|(name, _)| value(name).is_some());
    let has_system = !target.is_msvc() && value("_WIN32").is_some() == target.is_windows();
    let found = HostCompiler {
        path: path.to_owned(),
        flags: Vec::new(),
        constant_flags: Vec::new(),
        is_clang: clang.is_some(),
        is_cl: false,
        version: clang.or(version("__GNUC__", "__GNUC_MINOR__")).unwrap_or_default(),
        glibc: version("__GLIBC__", "__GLIBC_MINOR__"),
        makes_pie: value("__PIE__").is_some(),
    };
    Ok((found, clang.is_some() || has_cpu && has_system))
}

/// nvcc for Windows works with cl alone. nvcc for Linux can make device images for Windows, though no objects.
pub fn for_nvcc_and_windows(
    machine: &Machine,
    target: &Target,
    nvcc: &Path,
    usual: &HostCompiler,
    chosen: Option<&Given<String>>,
) -> Result<Option<HostCompiler>> {
    if nvcc.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("exe")) {
        return Ok(None);
    }
    let msvc = Target::new(&format!("{}-pc-windows-msvc", target.cpu()), &target.builder, target.crt.value);
    let named = chosen.map(|chosen| named_compiler(machine, chosen, "cl.exe")).transpose()?;
    let paths = named.into_iter().chain([usual.path.clone()]).chain(msvc::tool(machine, &msvc, "cl.exe"));
    let cl = paths.filter_map(|path| msvc::identify(machine, &path)).find(|found| !found.is_clang);
    cl.map(Some).ok_or_else(|| {
        Error::toolchain(format!("{} needs MSVC's cl.exe, which was not found", nvcc.display()))
            .help("install Visual Studio's C++ build tools, or set `compiler` to clang")
    })
}

/// This machine's own, whatever the variables name for the target.
pub fn builders_compiler(machine: &Machine, builder: &Target) -> Result<HostCompiler> {
    let name = machine.var("HOST_CXX").unwrap_or_else(|| "c++".to_owned());
    identify(machine, builder, &machine.which(&name).ok_or_else(|| missing(builder, &name))?, Vec::new())
}

/// The host compiler for nvcc. One that the user named is never exchanged for another.
pub fn for_nvcc(
    machine: &Machine,
    target: &Target,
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
            let path = named_compiler(machine, chosen, "g++")?;
            (
                identify(machine, target, &path, Vec::new()).map_err(|error| error.at(&chosen.origin))?,
                &chosen.origin,
            )
        }
        None => (usual.clone(), &Origin::Default),
    };
    if fits(&first) {
        return Ok(first);
    }
    let gcc = if target.is_cross() { format!("{}-g++", target.gnu_name()) } else { "g++".to_owned() };
    let others =
        [&*gcc, "clang++"].into_iter().filter(|_| chosen.is_none()).flat_map(|name| machine.versioned(name));
    others.filter_map(|path| identify(machine, target, &path, Vec::new()).ok()).find(fits).ok_or_else(|| {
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
