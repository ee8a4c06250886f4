//! The command that hands a call whole to one compiler, with the toolkit's paths and offcc's settings added.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::choice::{Choice, intermediate, language_of};
use super::line::{Audience, Item, Line, Mode};
use super::translate::spell;
use super::{nvcc_forms, planned};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Library, Link};
use crate::options::Dialect;
use crate::probe::facts::{Compiler, Toolchain};
use crate::probe::headers::Headers;
use crate::probe::{Finder, Prober, is_system_dir};
use crate::project::arch::Arch;
use crate::project::{Format, Key, Language, Lto, Model, Runtime, Stream};
use crate::text::{Named, shell_line, unique};
use crate::toolchain::{host::toolkit_flags, host_option};

pub struct Handed {
    pub program: PathBuf,
    pub args: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Receiver {
    Gcc,
    Clang,
    Nvcc,
}

impl Handed {
    pub fn new(prober: &Prober, line: &Line, choice: &Choice) -> Result<Self> {
        let links = matches!(line.mode, Mode::Link | Mode::DeviceLink | Mode::Vendor);
        let offload = choice.offload_model().and_then(|model| choice.toolchain(model));
        let offload =
            offload.or(choice.toolchains.first().filter(|_| links && line.files().next().is_some()));
        // nvcc's own options are for nvcc to judge, even where there is no device code.
        let is_for_nvcc = line.dialect == Some(Dialect::Nvcc) && line.files().count() == choice.sources.len()
            || choice.settings.model == Some(Model::Cuda) && line.files().next().is_none();
        let nvcc = choice.toolchains.iter().find(|toolchain| toolchain.is_nvcc() && is_for_nvcc);
        let (program, receiver, mut args) =
            match offload.or(nvcc).map(|toolchain| (toolchain, &toolchain.compiler)) {
                Some((toolchain, Compiler::Nvcc { path, host })) => {
                    (path.clone(), Receiver::Nvcc, nvcc_args(toolchain, &host.path, line, choice))
                }
                Some((toolchain, Compiler::Clang(clang))) => {
                    (clang.path.clone(), Receiver::Clang, clang_args(prober, toolchain, line, choice))
                }
                None => {
                    let host = prober.host(choice.settings.host_compiler.as_ref())?.cxx.clone();
                    let own = [prober.target.clang_flag(), prober.target.clang_crt_flag()]
                        .into_iter()
                        .flatten()
                        .filter(|_| host.is_clang);
                    let args = unique(choice.host_flags.iter().cloned().chain(own));
                    (host.path, if host.is_clang { Receiver::Clang } else { Receiver::Gcc }, args)
                }
            };
        if receiver == Receiver::Clang {
            args.insert(0, "--driver-mode=g++".to_owned());
        }
        let settings = &choice.settings;
        let has_sources = !choice.sources.is_empty();
        if has_sources {
            args.extend(settings.include.iter().map(|dir| format!("-I{dir}")));
            args.extend(settings.system_include.iter().flat_map(|dir| ["-isystem".to_owned(), dir.clone()]));
            args.extend(settings.define.iter().map(|define| format!("-D{define}")));
            args.extend(settings.abi_flag());
            // Unless it is asked for, the compiler keeps its own default.
            let asked = [
                (choice.is_asked(Key::Pic) && settings.pic && !prober.target.is_windows())
                    .then(|| "-fPIC".to_owned()),
                choice.is_asked(Key::OptLevel).then(|| format!("-O{}", settings.opt_level)),
                settings.debug.then(|| "-g".to_owned()),
            ];
            args.extend(host_options(&Vec::from_iter(asked.into_iter().flatten()), receiver));
            let standard = settings
                .std_for(choice.sources[0].language)
                .filter(|_| !line.has(|arg| arg.starts_with("-std=")));
            args.extend(standard.map(|std| standard_flag(std, receiver)));
            for flag in settings.device_flags.iter().filter(|_| offload.is_some()) {
                args.extend((receiver == Receiver::Clang).then(|| "-Xarch_device".to_owned()));
                args.push(flag.clone());
            }
            args.extend(settings.flags.iter().filter(|_| offload.is_some()).cloned());
            args.extend(host_options(&settings.host_flags, receiver));
        }
        args.extend(own_args(prober, line, choice, receiver));
        if let Some(nvcc) = offload.filter(|toolchain| links && toolchain.is_nvcc()) {
            args.extend(nvcc_link_args(prober, nvcc, choice));
        }
        if has_sources && offload.is_none() && receiver != Receiver::Nvcc {
            args.extend(header_args(prober, line, choice));
        }
        if line.mode == Mode::Link && line.files().next().is_some() {
            args.extend(prober.target.clang_linker_flag());
            args.extend(host_options(&settings.link_flags, receiver));
        }
        let wanted = [
            (settings.save_temps, "-save-temps"),
            (line.wants_version, "--version"),
            (line.is_dry, if receiver == Receiver::Nvcc { "--dryrun" } else { "-###" }),
        ];
        args.extend(wanted.into_iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, flag)| flag.to_owned()));
        args.extend(line.verbatim_for(match receiver {
            Receiver::Nvcc => Some(Dialect::Nvcc),
            Receiver::Clang if offload.is_some() => Some(Dialect::Clang),
            _ => None,
        }));
        // Only nvcc has `-odir`.
        let in_directory = (line.output_dir.is_some()
            && line.mode == Mode::Compile
            && has_sources
            && receiver != Receiver::Nvcc)
            .then(|| planned::output(prober, line, choice));
        args.extend(
            line.output.clone().or(in_directory).into_iter().flat_map(|output| ["-o".to_owned(), output]),
        );
        Ok(Self { program, args })
    }

    fn command(&self, prober: &Prober) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.args)
            .envs(prober.machine.tool_env().iter().map(|(name, value)| (&**name, &**value)));
        command
    }

    /// Gives its standard output and standard error, whether or not it fails.
    pub fn capture(&self, prober: &Prober) -> Result<[String; 2]> {
        let output = self.command(prober).output().map_err(Error::io("run", &self.program))?;
        Ok([output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Gives the compiler's exit status, after it has spoken for itself.
    pub fn run(&self, prober: &Prober) -> Result<i32> {
        let status = crate::children::run_in_front(&mut self.command(prober))
            .map_err(Error::io("run", &self.program))?;
        status.code().ok_or_else(|| Error::build(format!("{} ended with {status}", self.program.display())))
    }
}

fn host_options(argv: &[String], receiver: Receiver) -> Vec<String> {
    let spell = |arg: &String| if receiver == Receiver::Nvcc { host_option(arg) } else { arg.clone() };
    argv.iter().map(spell).collect()
}

/// nvcc knows only the standards without GNU's extensions by name.
fn standard_flag(std: &str, receiver: Receiver) -> String {
    format!("-std={}", if receiver == Receiver::Nvcc { std.replace("gnu", "c") } else { std.to_owned() })
}

/// The user's files and options, in the user's order.
fn own_args(prober: &Prober, line: &Line, choice: &Choice, receiver: Receiver) -> Vec<String> {
    let (mut args, mut current, is_nvcc) = (Vec::new(), "none", receiver == Receiver::Nvcc);
    // nvcc puts these before its other inputs, so they stay among the options that they came with.
    let is_for_linker = |arg: &str| is_nvcc && line.linker_inputs.iter().any(|input| input == arg);
    let for_linker = |arg: &str| format!("-Xlinker={}", nvcc_forms::escaped(&shell_line([arg])));
    // g++ links its library for no file that follows an `-x`, unless one says C++.
    let has_c = choice.sources.iter().any(|source| source.language == Language::C);
    if receiver == Receiver::Gcc && line.mode == Mode::Link && has_c {
        current = "c++";
        args.extend(["-x", current].map(str::to_owned));
    }
    for item in &line.items {
        match item {
            Item::File { path, .. } if is_for_linker(path) => args.push(for_linker(path)),
            Item::File { path, language } => {
                let source = choice.sources.iter().find(|source| source.path == *path);
                let is_intermediate = intermediate(path, language.as_deref()).is_some();
                let wanted =
                    match source.filter(|_| !is_intermediate).map(|source| (source.model, source.language)) {
                        Some((Some(Model::Cuda), _)) if is_nvcc => "cu",
                        Some((Some(model @ (Model::Cuda | Model::Hip)), _)) => model.name(),
                        // A C++ driver would take C for C++.
                        Some((_, Language::C)) => "c",
                        _ => language
                            .as_deref()
                            .filter(|_| language_of(path, Some("c")).is_some())
                            .unwrap_or("none"),
                    };
                // nvcc has one language for all files, so it gets none that a name tells.
                let is_implied = is_nvcc
                    && (wanted == "none" || language.is_none() && path.ends_with(&format!(".{wanted}")));
                // g++ heeds `-x c` for one file only.
                if (wanted != current || wanted == "c" && !is_nvcc) && !is_implied {
                    args.extend(["-x".to_owned(), wanted.to_owned()]);
                    current = wanted;
                }
                args.push(path.clone());
            }
            Item::Library(name) if is_for_linker(&format!("-l{name}")) => {
                args.push(for_linker(&format!("-l{name}")))
            }
            Item::Library(name) if is_nvcc => args.extend(nvcc_library(prober, choice, name)),
            Item::Library(name) => args.push(format!("-l{name}")),
            Item::Option { audience, argv } => args.extend(match (audience, &argv[..]) {
                (Audience::Nvcc | Audience::Ptxas, _) if !is_nvcc && choice.offload_model().is_none() => {
                    Vec::new()
                }
                (Audience::Driver, [flag]) if flag.starts_with("-std=") => {
                    vec![standard_flag(&flag["-std=".len()..], receiver)]
                }
                (Audience::Link, [name, arg]) if is_nvcc && name == "-Xlinker" => vec![for_linker(arg)],
                (Audience::All | Audience::Link, _) if is_nvcc => {
                    nvcc_forms::native(argv).unwrap_or_else(|| host_options(argv, receiver))
                }
                (Audience::NvccToo, _) if is_nvcc => {
                    argv.iter().map(|arg| nvcc_forms::escaped(arg)).collect()
                }
                (Audience::Host, _) => host_options(argv, receiver),
                _ => spell(*audience, argv, is_nvcc),
            }),
        }
    }
    args
}

/// The wheels' shared libraries have no name that `-lNAME` would find, and the loader does not know their directory.
fn nvcc_library(prober: &Prober, choice: &Choice, name: &str) -> Vec<String> {
    let flag = format!("-l{name}");
    let finder = Finder::new(prober, &choice.settings, &Vec::from_iter(&choice.toolchains));
    let is_users = choice
        .inputs
        .files
        .values()
        .any(|path| disk::file_name(Path::new(path)).starts_with(&format!("lib{name}.")));
    match finder.links(&[], std::slice::from_ref(&flag)).pop() {
        Some(Link::Library(Library { file: Some(file), rpath: Some(dir), .. })) if !is_users => {
            vec![
                format!("-l:{}", disk::file_name(&file)),
                host_option(&format!("-Wl,-rpath={}", dir.display())),
            ]
        }
        _ => vec![flag],
    }
}

/// nvcc looks for its libraries only in `lib64`, which wheels do not have.
fn nvcc_link_args(prober: &Prober, toolchain: &Toolchain, choice: &Choice) -> Vec<String> {
    let (cuda, settings) = (toolchain.cuda(), &choice.settings);
    let dirs = cuda.lib_dirs.iter().chain(&cuda.stub_dirs).filter(|dir| !is_system_dir(dir));
    let mut args = Vec::from_iter(dirs.map(|dir| nvcc_forms::escaped(&format!("-L{}", dir.display()))));
    match settings.runtime.as_ref().map(|given| given.value) {
        Some(Runtime::None) => args.push("-cudart=none".to_owned()),
        // It comes before nvcc's static one. `-cudart=none` would also turn the device link off.
        Some(Runtime::Shared) => args.extend(nvcc_library(prober, choice, "cudart")),
        _ => {}
    }
    args
}

/// Host code may include a runtime's headers, and a call meant for nvcc or hipcc looks like any other. If nothing
/// names a toolkit, its headers come first only where the compiler might find another install's.
fn header_args(prober: &Prober, line: &Line, choice: &Choice) -> Vec<String> {
    let mut args = toolkit_flags(&Vec::from_iter(choice.toolchains.iter().filter_map(Toolchain::toolkit)));
    if choice.toolchains.is_empty() {
        let has_sysroot = line.has(|arg| arg.starts_with("--sysroot") || arg.starts_with("-isysroot"));
        let is_first = |headers: &Headers| headers.has_rival || has_sysroot;
        match prober.cuda_toolkits().unwrap_or_default().first() {
            Some(cuda) if is_first(&cuda.search) => args.extend(cuda.search.flags()),
            Some(cuda) => {
                let dirs = cuda.includes.iter().filter(|dir| *dir != Path::new("/usr/include"));
                args.extend(dirs.map(|dir| format!("-idirafter{}", dir.display())));
            }
            None => {}
        }
        if let Some(rocm) =
            prober.rocms(true).unwrap_or_default().first().filter(|rocm| is_first(&rocm.search))
        {
            args.extend(rocm.search.flags());
        }
    }
    args.extend(choice.settings.stream_macros());
    args
}

/// For an early stage only one of offcc's default architectures, since most have a single output.
fn archs(toolchain: &Toolchain, line: &Line, choice: &Choice) -> Vec<Arch> {
    let is_early = matches!(line.mode, Mode::Other | Mode::Image(Format::Ptx | Format::Cubin));
    toolchain
        .archs
        .passes()
        .into_iter()
        .take(if is_early && !choice.names_archs() { 1 } else { usize::MAX })
        .collect()
}

fn nvcc_args(toolchain: &Toolchain, host: &Path, line: &Line, choice: &Choice) -> Vec<String> {
    let mut args = vec!["-ccbin".to_owned(), host.display().to_string()];
    args.extend(line.output_dir.iter().flat_map(|dir| ["-odir".to_owned(), dir.clone()]));
    let cuda = toolchain.cuda();
    args.extend(cuda.target_dir.iter().map(|dir| format!("--target-directory={dir}")));
    args.extend(cuda.includes_for_nvcc().map(|dir| format!("-isystem={}", dir.display())));
    args.extend(cuda.search.flags_under_nvcc().iter().map(|flag| host_option(flag)));
    let is_lto = choice.settings.lto.value != Lto::Off;
    // nvcc refuses `-dlto` beside `code=lto_80` where it compiles, and needs it where it only links.
    let names_ir =
        !line.has_nvcc_archs || line.verbatim_for(Some(Dialect::Nvcc)).iter().any(|arg| arg.contains("lto_"));
    args.extend((is_lto && (!names_ir || choice.sources.is_empty())).then(|| "-dlto".to_owned()));
    let archs = if line.has_nvcc_archs { Vec::new() } else { archs(toolchain, line, choice) };
    for arch in &archs {
        let Some(digits) = arch.sm().map(|sm| sm.digits()) else { continue };
        let machine = toolchain.archs.machine.contains(arch).then_some(if is_lto { "lto" } else { "sm" });
        let is_cubin = line.has(|arg| arg.trim_start_matches('-') == "cubin");
        let kinds =
            machine.into_iter().chain((toolchain.archs.has_ptx(arch) && !is_cubin).then_some("compute"));
        let codes: Vec<String> = kinds.map(|kind| format!("{kind}_{digits}")).collect();
        // Only under the short form does nvcc do without the PTX where an input is a cubin.
        let is_short = archs.len() == 1 && codes.len() == 2 && !is_lto && digits.parse::<u32>().is_ok();
        args.push(match is_short {
            true => format!("-arch=sm_{digits}"),
            false => format!("-gencode=arch=compute_{digits},code=[{}]", codes.join(",")),
        });
    }
    let settings = &choice.settings;
    let wanted = [
        (choice.settings.is_relocatable(), "-rdc=true"),
        (settings.device_debug, "-G"),
        (settings.default_stream == Stream::PerThread, "--default-stream=per-thread"),
    ];
    args.extend(wanted.into_iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, flag)| flag.to_owned()));
    args
}

fn clang_args(prober: &Prober, toolchain: &Toolchain, line: &Line, choice: &Choice) -> Vec<String> {
    let (clang, settings, archs) = (toolchain.clang(), &choice.settings, archs(toolchain, line, choice));
    let mut args = clang.flags(&prober.target);
    if let Some(cuda) = &toolchain.cuda {
        args.push(format!("--cuda-path={}", cuda.clang_root.as_ref().unwrap_or(&cuda.root).display()));
        args.push("-Wno-unknown-cuda-version".to_owned());
    }
    args.extend(toolchain.header_flags());
    args.extend(toolchain.rocm.iter().flat_map(|rocm| rocm.clang_flags()));
    if toolchain.model == Model::OpenMp {
        let triples = unique(archs.iter().map(|arch| crate::toolchain::triple(toolchain, arch)));
        args.extend(["-fopenmp".to_owned(), format!("-fopenmp-targets={}", triples.join(","))]);
        for arch in archs.iter().filter(|arch| **arch != Arch::Host) {
            args.push(format!("-Xopenmp-target={}", crate::toolchain::triple(toolchain, arch)));
            args.push(format!("--offload-arch={arch}"));
        }
        let runtime = archs.iter().find_map(|arch| clang.device_runtime(&arch.sm()?.to_string())?.parent());
        args.extend(runtime.map(|dir| format!("--libomptarget-nvptx-bc-path={}", dir.display())));
    } else {
        args.extend(archs.iter().map(|arch| format!("--offload-arch={arch}")));
        args.extend(choice.settings.is_relocatable().then(|| "-fgpu-rdc".to_owned()));
        args.extend(
            (settings.default_stream == Stream::PerThread)
                .then(|| "-fgpu-default-stream=per-thread".to_owned()),
        );
    }
    args.extend((settings.lto.value != Lto::Off).then(|| format!("-foffload-lto={}", settings.lto.value)));
    args.extend(settings.device_debug.then(|| "-g".to_owned()));
    args.extend(
        (toolchain.model == Model::Hip && line.mode == Mode::Vendor).then(|| "--hip-link".to_owned()),
    );
    if line.mode != Mode::Other {
        // As in offcc's own stages: device code is optimised, and CUDA carries PTX.
        let has_level = settings.device_debug || line.has(|arg| arg.starts_with("-O"));
        args.extend(["-Xarch_device", "-O3"].into_iter().filter(|_| !has_level).map(String::from));
        if toolchain.model == Model::Cuda {
            args.push("--no-cuda-include-ptx=all".to_owned());
            args.extend(toolchain.archs.ptx.iter().map(|sm| format!("--cuda-include-ptx={sm}")));
        }
    }
    // What offcc adds must not trip -Werror at a stage that has no use for it.
    args.insert(0, "--start-no-unused-arguments".to_owned());
    args.push("--end-no-unused-arguments".to_owned());
    args
}
