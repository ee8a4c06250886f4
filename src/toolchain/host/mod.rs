//! Host code, and the flags that every compiler takes alike.

pub mod cl;
pub mod msvc;

use crate::graph::{Arg, File, Job, Kind, Response};
use crate::options::{Effects, Tool, having, parse};
use crate::plan::planner::Planner;
use crate::plan::unit::Compiled;
use crate::plan::{cutoff, pgo, portable};
use crate::probe::facts::{ArtifactFacts, Group, HostCompiler, Toolkit};
use crate::project::{ArtifactKind, Language};
use crate::text::unique;

/// The artifact, then all that it depends on.
pub fn with_dependencies<'a>(planner: &Planner<'a>) -> impl Iterator<Item = &'a ArtifactFacts> + use<'a> {
    let facts = planner.facts;
    std::iter::once(planner.artifact)
        .chain(planner.artifact.relations.reaches.iter().map(|&index| &facts.artifacts[index]))
}

/// Its own directories, those of its dependencies, and what their packages need apart from macros.
pub fn includes(planner: &Planner, group: &Group) -> Vec<Arg> {
    let settings = || {
        let inherited = with_dependencies(planner).skip(1).map(|library| &library.settings);
        std::iter::once(&group.settings).chain(inherited)
    };
    let flag = |prefix| move |dir: &String| Arg::path(prefix, &portable::given(planner, dir));
    let own = unique(settings().flat_map(|each| &each.include)).into_iter().map(flag("-I"));
    let system = unique(settings().flat_map(|each| &each.system_include)).into_iter().map(flag("-isystem"));
    let packages = package_flags(planner).filter(|flag| !flag.starts_with("-D")).map(Arg::from);
    own.chain(system).chain(packages).collect()
}

pub fn defines(planner: &Planner, group: &Group) -> Vec<Arg> {
    let packages = package_flags(planner).filter(|flag| flag.starts_with("-D")).map(Arg::from);
    let own = group.settings.define.iter().map(|define| format!("-D{define}").into());
    packages.chain(own).chain(abi_flag(planner).map(Arg::from)).collect()
}

/// An artifact that chooses no C++ ABI has that of its libraries, whose headers it reads.
pub fn abi_flag(planner: &Planner) -> Option<String> {
    with_dependencies(planner).find_map(|each| each.settings.abi_flag())
}

fn package_flags<'a>(planner: &Planner<'a>) -> impl Iterator<Item = &'a String> + use<'a> {
    with_dependencies(planner).flat_map(|artifact| &artifact.package_flags)
}

/// Optimisation, debug information and PIC for host code.
pub fn code_flags(planner: &Planner, group: &Group) -> Vec<Arg> {
    let settings = &group.settings;
    // GCC knows -Oz only from version 12.
    let level = format!("-O{}", if settings.opt_level == "z" { "s" } else { &settings.opt_level });
    let debug = settings.has_debug_info().then_some("-g");
    let pic = if planner.settings.pic { "-fPIC" } else { "-fno-pic" };
    // A compiler-style call keeps the compiler's default, which is often PIE.
    let pic = Some(pic).filter(|_| planner.settings.pic || planner.artifact.policy.has_own_defaults);
    // All code for Windows can be moved, and clang refuses the flag there.
    let pic = pic.filter(|_| !planner.facts.target.is_windows());
    // rustc has the linker drop the sections that nothing uses.
    let is_for_rustc = planner.facts.target.is_for_rustc() && !planner.facts.target.is_windows();
    let sections = ["-ffunction-sections", "-fdata-sections"].into_iter().filter(|_| is_for_rustc);
    [level.as_str()].into_iter().chain(pic).chain(debug).chain(sections).map(Arg::from).collect()
}

/// `-DX`, `-UX` or `-IX`.
pub fn is_for_preprocessor(flag: &str) -> bool {
    flag.len() > 2 && ["-D", "-U", "-I"].iter().any(|option| flag.starts_with(option))
}

/// The sanitizers that `-Xarch_host` turns on or off, whose runtimes the host link needs.
pub fn sanitizer_flags(planner: &Planner) -> Vec<String> {
    let settings = with_dependencies(planner).flat_map(|artifact| {
        std::iter::once(&artifact.settings).chain(artifact.groups.iter().map(|group| &group.settings))
    });
    let options = settings.flat_map(|settings| parse(Tool::Gnu, &settings.flags));
    let of_host = options.filter(|option| option.args[0] == "-Xarch_host").map(|option| option.value);
    let is_sanitizer = |flag: &&str| flag.starts_with("-fsanitize=") || flag.starts_with("-fno-sanitize=");
    unique(of_host.filter(is_sanitizer).map(String::from))
}

pub fn has_lto(flags: &[String]) -> bool {
    parse(Tool::Gnu, flags).any(|option| option.has(Effects::HOST_LTO))
}

/// `host-flags` for an offload source. Its object is read by the device link, so it stays out of host LTO.
pub fn flags_without_lto(group: &Group) -> Vec<Arg> {
    let flags = &group.settings.host_flags;
    flags.iter().map(Arg::from).chain(has_lto(flags).then(|| "-fno-lto".into())).collect()
}

/// What ordinary C and C++ need to include the headers of a toolkit's runtime, on any machine that has it.
pub fn header_flags(toolkit: Toolkit) -> Vec<String> {
    let define = matches!(toolkit, Toolkit::Rocm(_)).then(|| "-D__HIP_PLATFORM_AMD__".to_owned());
    toolkit.headers().own.iter().cloned().chain(define).collect()
}

/// The same for several, with what this machine's `CPATH` calls for.
pub fn toolkit_flags(toolkits: &[Toolkit]) -> Vec<String> {
    let demoting = toolkits.iter().flat_map(|toolkit| toolkit.headers().demoting.clone());
    unique(toolkits.iter().cloned().flat_map(header_flags).chain(demoting))
}

pub fn compiler<'a>(planner: &Planner<'a>, language: Language) -> &'a HostCompiler {
    if language == Language::C { &planner.artifact.host.c } else { &planner.artifact.host.cxx }
}

/// What a host source needs to call the runtimes of its artifact and of its dependencies.
pub fn runtime_flags(planner: &Planner, group: &Group) -> Vec<String> {
    // Device images may come from another toolkit than the one whose runtime is linked.
    let mut artifacts = Vec::from_iter(with_dependencies(planner));
    artifacts.sort_by_key(|artifact| matches!(artifact.kind, ArtifactKind::Device(_)));
    let mut flags = toolkit_flags(&Vec::from_iter(artifacts.into_iter().flat_map(ArtifactFacts::toolkits)));
    flags.extend(group.settings.stream_macros());
    flags
}

/// All the flags of a host source.
pub fn flags(planner: &Planner, group: &Group) -> Vec<Arg> {
    let (settings, compiler) = (&group.settings, compiler(planner, group.language));
    if compiler.is_cl {
        return cl::flags(planner, group);
    }
    let mut args = [code_flags(planner, group), includes(planner, group), defines(planner, group)].concat();
    args.extend(runtime_flags(planner, group).into_iter().map(Arg::from));
    args.extend(planner.facts.target.clang_crt_flag().map(Arg::from));
    args.extend(compiler.flags.iter().map(Arg::from));
    args.extend(settings.std_for(group.language).map(|std| format!("-std={std}").into()));
    args.extend(settings.host_flags.iter().map(Arg::from));
    args.push(format!("-x{}", group.language).into());
    args
}

pub fn compile(planner: &mut Planner, group: &Group, compiled: &mut Compiled) {
    let (settings, compiler) = (&group.settings, compiler(planner, group.language));
    if compiler.is_cl {
        return cl::compile(planner, group, compiled);
    }
    let args = [portable::host_flags(planner, group, compiler), flags(planner, group)].concat();
    // clang names the function of an OpenMP region after its line.
    let has_regions = compiler.is_clang && args.iter().any(|arg| arg.flag().starts_with("-fopenmp"));
    let goes_by_tokens = cutoff::applies(planner, &args) && !has_regions;
    let has_stand_in = cutoff::wants_stand_in(planner, goes_by_tokens);
    for path in &group.sources {
        let source = planner.source(path);
        let profiling = pgo::host(planner, group, &source);
        let job = |kind, action: &[&str], output: &File| {
            let job = profiling
                .add_to(Job::tool(kind, &source.stem.subject, &compiler.path).args(&args))
                .args(action.iter().copied());
            job.arg(Arg::path("", &source.file)).to(output).response(Response::Gnu)
        };
        let tracking = |job: Job| job.reads([&source.file]).tracking_headers();
        let text = (has_stand_in || planner.settings.save_temps).then(|| {
            planner.add(tracking(job(
                Kind::Preprocess,
                cutoff::preprocess_options(planner),
                &source.stem.file(".ii"),
            )))
        });
        let mut compile = job(Kind::HostCompile, &["-c"], &source.object);
        compile.types_have_lines = compiler.is_clang;
        let object = planner.add(match &text {
            Some(text) if has_stand_in => cutoff::stand_in(compile.tracking_headers(), text, goes_by_tokens),
            _ => tracking(compile),
        });
        let is_ir = has_lto(&settings.host_flags) || has_lto(&compiler.flags);
        if is_ir { &mut compiled.lto_objects } else { &mut compiled.objects }.push(object);
        if planner.settings.save_temps {
            planner.kept.extend(text);
            planner.keep(tracking(job(Kind::Codegen, &["-S"], &source.stem.file(".s"))));
        }
    }
}

/// A job of the host compiler that merges, links or compiles offcc's own code.
pub fn driver(planner: &Planner, kind: Kind, language: Language) -> Job {
    let (compiler, target) = (compiler(planner, language), &planner.facts.target);
    let job = match cl::gnu_driver(planner).filter(|_| compiler.is_cl) {
        Some(clang) => {
            Job::tool(kind, &planner.subject, clang).arg("--driver-mode=gcc").args(target.clang_flag())
        }
        // The other flags in `CC` are for the user's code and the final link, and can break these jobs.
        None => Job::tool(kind, &planner.subject, &compiler.path).args(having(
            Tool::Gnu,
            &compiler.constant_flags,
            Effects::TARGET,
        )),
    };
    job.args(target.clang_crt_flag()).response(Response::Gnu)
}

/// Compiles offcc's own C or assembly into an object that any link can take: `stem` and the target's suffix.
pub fn generated(planner: &Planner, source: &File, stem: &File) -> Job {
    let target = &planner.facts.target;
    if planner.artifact.host.c.is_cl && cl::gnu_driver(planner).is_none() {
        return cl::generated(planner, source, &stem.with(target.object_suffix())).in_out_dir();
    }
    let job = driver(planner, Kind::HostCompile, Language::C).arg("-O1");
    let job = job.args((!target.is_windows()).then_some("-fPIC")).arg("-c").input(source);
    job.to(&stem.with(target.object_suffix())).in_out_dir()
}
