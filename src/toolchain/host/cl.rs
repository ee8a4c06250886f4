//! Host code under cl and clang-cl. Options start with a dash, which no path does.

use std::path::Path;

use crate::error::{Error, Result};
use crate::graph::{Arg, File, Job, Kind, Response};
use crate::plan::pgo;
use crate::plan::planner::Planner;
use crate::plan::unit::Compiled;
use crate::probe::facts::{Group, HostCompiler};
use crate::project::{Crt, Language};
use crate::text::Named;
use crate::toolchain::{clang, host};

pub fn crt_flag(planner: &Planner) -> String {
    planner.facts.target.crt.value.option().replace('/', "-")
}

/// A clang for offcc's own code, which is in GNU's dialect.
pub fn gnu_driver<'a>(planner: &Planner<'a>) -> Option<&'a Path> {
    let host = Some(&planner.artifact.host.c).filter(|host| host.is_clang).map(|host| &*host.path);
    let mut toolchains = host::with_dependencies(planner).flat_map(|artifact| &artifact.toolchains);
    host.or_else(|| Some(toolchains.find(|toolchain| !toolchain.is_nvcc())?.compiler_path()))
}

/// A flag that chooses another C runtime would win in some compiles only, and the link would fail.
pub fn check_crt(planner: &Planner) -> Result<()> {
    let (artifact, crt) = (planner.artifact, &planner.facts.target.crt);
    let own = artifact.groups.iter().map(|group| &group.settings);
    let for_cl = own.clone().flat_map(|settings| &settings.host_flags);
    let for_cl = for_cl.chain(&artifact.host.c.flags).chain(&artifact.host.cxx.flags);
    // To the other compilers, -MD and -MT are about dependencies.
    let for_cl = for_cl.filter(|_| artifact.host.cxx.is_cl).map(|flag| (flag, flag.replace('-', "/")));
    let for_nvcc = own.flat_map(|settings| &settings.flags).map(|flag| (flag, flag.clone()));
    for (flag, spelt) in for_cl.chain(for_nvcc) {
        let is_named = |mode: &&Crt| spelt.split(['=', ',', ' ']).any(|arg| arg == mode.option());
        if let Some(other) = Crt::ALL.iter().filter(|&&mode| mode != crt.value).find(is_named) {
            let (name, own) = (planner.name(), crt.value);
            return Err(Error::input(format!(
                "`{name}` has the flag {flag}, but this build uses the {own} C runtime ({})",
                own.option()
            ))
            .at(&crt.origin)
            .help(format!("remove the flag, and set crt = \"{other}\", which reaches every compile")));
        }
    }
    Ok(())
}

/// Optimisation and debug information. `-Z7` keeps the latter in the object, so no job shares a file.
pub fn code_flags(group: &Group) -> Vec<Arg> {
    let settings = &group.settings;
    let level = match settings.opt_level.as_str() {
        "0" => "-Od",
        "1" | "s" | "z" => "-O1",
        _ => "-O2",
    };
    [level].into_iter().chain(settings.has_debug_info().then_some("-Z7")).map(Arg::from).collect()
}

/// cl has no mode older than C11 and C++14, and calls those after C17 and C++20 `latest`.
fn standard(std: &str) -> Option<String> {
    let (language, year) = std.split_at(std.len() - 2);
    match (language.contains("++"), year) {
        (true, "98" | "03" | "0x" | "11" | "1y" | "14") => Some("-std:c++14".to_owned()),
        (true, "17" | "1z") => Some("-std:c++17".to_owned()),
        (true, "20" | "2a") => Some("-std:c++20".to_owned()),
        (true, _) => Some("-std:c++latest".to_owned()),
        (false, "89" | "90" | "99") => None,
        (false, "11") => Some("-std:c11".to_owned()),
        (false, "17" | "18") => Some("-std:c17".to_owned()),
        (false, _) => Some("-std:clatest".to_owned()),
    }
}

/// `-isystem` as cl takes it.
pub fn respell(flag: String) -> String {
    flag.strip_prefix("-isystem").map_or(flag.clone(), |dir| format!("-I{dir}"))
}

/// [`host::includes`] as cl takes them.
pub fn includes(planner: &Planner, group: &Group) -> Vec<Arg> {
    let respell = |arg| match arg {
        Arg::Path { prefix, file } if &*prefix == "-isystem" => Arg::path("-external:I", &file),
        arg => arg,
    };
    let mut args = Vec::from_iter(host::includes(planner, group).into_iter().map(respell));
    args.extend(args.iter().any(|arg| arg.flag() == "-external:I").then(|| "-external:W0".into()));
    args
}

/// All the flags of a host source.
pub fn flags(planner: &Planner, group: &Group) -> Vec<Arg> {
    let (settings, compiler) = (&group.settings, host::compiler(planner, group.language));
    let mut args: Vec<Arg> = vec!["-nologo".into(), crt_flag(planner).into()];
    args.extend((group.language != Language::C).then(|| "-EHsc".into()));
    args.extend([code_flags(group), includes(planner, group), host::defines(planner, group)].concat());
    args.extend(host::runtime_flags(planner, group).into_iter().map(respell).map(Arg::from));
    args.extend(compiler.flags.iter().map(Arg::from));
    args.extend(settings.std_for(group.language).and_then(standard).map(Arg::from));
    args.extend(settings.host_flags.iter().map(Arg::from));
    args
}

/// `-showIncludes` would mix the headers into the messages, in the user's language.
fn tracking_headers(job: Job, compiler: &HostCompiler) -> Job {
    match compiler.is_clang {
        true => clang::tracking_headers_directly(job),
        false => job.tracking_headers_with(&["-sourceDependencies"]),
    }
}

pub fn compile(planner: &mut Planner, group: &Group, compiled: &mut Compiled) {
    let (compiler, args) = (host::compiler(planner, group.language), flags(planner, group));
    let language = if group.language == Language::C { "-Tc" } else { "-Tp" };
    for path in &group.sources {
        let source = planner.source(path);
        let profiling = pgo::host(planner, group, &source);
        let job = |kind, action: &str, option: &str, output: &File| {
            let job = profiling
                .add_to(Job::tool(kind, &source.stem.subject, &compiler.path).args(&args))
                .arg(action);
            job.input_as(language, &source.file).output_as(option, output).response(Response::Msvc)
        };
        let mut compile = job(Kind::HostCompile, "-c", "-Fo", &source.object);
        if planner.settings.save_temps {
            let assembly = source.stem.file(".s");
            compile = compile.output_as("-Fa", &assembly);
            planner.kept.push(assembly);
        }
        let object = planner.add(tracking_headers(compile, compiler));
        compiled.objects.push(object.clone());
        if planner.settings.save_temps {
            // The object changes with the headers, of which cl lists none when it only preprocesses.
            planner.keep(job(Kind::Preprocess, "-P", "-Fi", &source.stem.file(".ii")).reads([&object]));
        }
    }
}

/// Compiles offcc's own C where there is no [`gnu_driver`].
pub fn generated(planner: &Planner, source: &File, object: &File) -> Job {
    let job = Job::tool(Kind::HostCompile, &planner.subject, &planner.artifact.host.c.path);
    job.args(["-nologo", &crt_flag(planner), "-O1", "-c"]).input_as("-Tc", source).output_as("-Fo", object)
}
