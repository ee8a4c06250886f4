//! How an editor should read each source: one host pass, in clang's spelling whatever builds it.
//!
//! The editor's clangd is of any version and brings its own built-in headers. So these commands name no
//! architecture and no device library, which it might not know, and stand in for headers that it might lack.

use super::host;
use crate::graph::{Arg, Editor, File};
use crate::options::{Effects, Meaning, Parsed, Tool, parse};
use crate::plan::planner::Planner;
use crate::probe::facts::{Cuda, Group, Toolchain, Version};
use crate::project::{Model, Stream};

pub fn command(planner: &Planner, group: &Group) -> Editor {
    let Some(model) = group.model else {
        let compiler = Arg::path("", &File::given(&host::compiler(planner, group.language).path));
        return Editor { argv: [vec![compiler], host::flags(planner, group)].concat(), headers: Vec::new() };
    };
    let (toolchain, settings) = (planner.artifact.toolchain(model), &group.settings);
    let mut argv: Vec<String> = match toolchain.is_nvcc() {
        true => {
            let target = &planner.facts.target;
            [Some("clang++".to_owned()), target.clang_flag(), target.clang_crt_flag()]
                .into_iter()
                .flatten()
                .collect()
        }
        false => {
            let clang = toolchain.clang();
            [vec![clang.path.display().to_string()], clang.flags(&planner.facts.target)].concat()
        }
    };
    let (own, headers) = match model {
        Model::Cuda => cuda(toolchain.cuda()),
        Model::Hip => (hip(toolchain), Vec::new()),
        Model::OpenMp => openmp(planner, group, toolchain),
    };
    argv.extend(own);
    argv.extend(toolchain.header_flags());
    if model != Model::OpenMp {
        argv.extend(["--cuda-host-only", "-nogpulib"].map(String::from));
        argv.extend(planner.settings.rdc.then(|| "-fgpu-rdc".to_owned()));
        let per_thread = settings.default_stream == Stream::PerThread;
        argv.extend(per_thread.then(|| "-fgpu-default-stream=per-thread".to_owned()));
    }
    argv.extend(settings.std_for(group.language).map(|std| format!("-std={std}")));

    let dir = planner.stem().dir.with(&format!("/editor-{model}"));
    let mut argv: Vec<Arg> = argv.into_iter().map(Arg::from).collect();
    argv.extend((!headers.is_empty()).then(|| Arg::path("-idirafter", &dir)));
    argv.extend([host::includes(planner, group), host::defines(planner, group)].concat());
    let [leading, trailing] = toolchain.flags_under(settings, group.language);
    let users = [&leading, &settings.flags, &settings.device_flags, &trailing].map(Vec::as_slice).concat();
    let users = match toolchain.is_nvcc() {
        true => [meaningful(Tool::Nvcc, &users), meaningful(Tool::Gnu, &settings.host_flags)].concat(),
        false => without_archs(&[users, settings.host_flags.clone()].concat()),
    };
    argv.extend(users.into_iter().map(Arg::from));
    let headers = headers.into_iter().map(|(name, text)| (dir.with(&format!("/{name}")), text)).collect();
    Editor { argv, headers }
}

type Headers = Vec<(&'static str, String)>;

/// Spells out what `--cuda-path` would find, so that any layout and any version will do.
fn cuda(cuda: &Cuda) -> (Vec<String>, Headers) {
    // This only picks the way that `<<<>>>` launches, which clang gets wrong for a version that it does not know.
    let version = format!("-target-sdk-version={}", cuda.version.min(Version(11, 0)));
    let mut argv = ["-xcuda", "-nogpuinc", "-Xclang", &version].map(String::from).to_vec();
    argv.extend(
        ["-Wno-unknown-cuda-version", "-include", "__clang_cuda_runtime_wrapper.h"].map(String::from),
    );
    // nvcc lets device code declare them, and libcu++ does.
    argv.extend(["-Xclang", "-fcuda-allow-variadic-functions"].map(String::from));
    // clang's wrapper includes these. CUDA 13 has dropped the first, and the second comes only with cuRAND.
    let text =
        "// Written by offcc, for editors: clang asks for this header, and does without its contents.\n";
    (
        argv,
        ["texture_fetch_functions.h", "curand_mtgp32_kernel.h"].map(|name| (name, text.to_owned())).to_vec(),
    )
}

fn hip(toolchain: &Toolchain) -> Vec<String> {
    let rocm = toolchain.rocm.as_ref().expect("HIP comes with a ROCm");
    let mut argv = [&["-xhip".to_owned()][..], &rocm.path_flags()].concat();
    // Older headers need a macro that newer clangs no longer define.
    if rocm.hip.as_ref().is_some_and(|(version, _)| *version < Version(7, 0)) {
        argv.extend(["-U__AMDGCN_WAVEFRONT_SIZE", "-D__AMDGCN_WAVEFRONT_SIZE=64"].map(String::from));
    }
    argv
}

/// `omp.h` lies among one clang's built-in headers, the rest of which another must not see.
fn openmp(planner: &Planner, group: &Group, toolchain: &Toolchain) -> (Vec<String>, Headers) {
    let own = ["-fopenmp".to_owned(), format!("-x{}", group.language)];
    let header = toolchain.clang().openmp_header.iter();
    let headers = header.map(|path| ("omp.h", format!("#include \"{}\"\n", path.display()))).collect();
    ([&own[..], &host::compiler(planner, group.language).flags].concat(), headers)
}

fn without_archs(flags: &[String]) -> Vec<String> {
    let options = parse(Tool::Gnu, flags).filter(|option| option.meaning() != Meaning::OffloadArch);
    options.flat_map(|option| option.args).cloned().collect()
}

/// Of nvcc's or its host compiler's flags, those that change what a source means, as clang spells them.
fn meaningful(tool: Tool, flags: &[String]) -> Vec<String> {
    let respell = |option: Parsed<String>| match (option.meaning(), option.forwarded()) {
        (_, Some((Tool::Gnu, flags))) => meaningful(Tool::Gnu, &flags),
        _ if !option.has(Effects::LANGUAGE) => Vec::new(),
        (Meaning::Set(..), _) => vec![format!("-std={}", option.value)],
        // nvcc takes a list wherever it takes one value.
        (Meaning::Respell(name), _) => option
            .value
            .split(|c| c == ',' && tool == Tool::Nvcc)
            .map(|value| [name, value].concat())
            .collect(),
        _ => option.args.to_vec(),
    };
    parse(tool, flags).flat_map(respell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvccs_flags_are_respelt_or_dropped() {
        let flags = "--use_fast_math -DA=1,B --define-macro C -I inc --include-path=x --std c++20 -Xptxas -v \
            --pre-include pre.h -Xcompiler -fopenmp,-fno-gnu-unique,-DD -maxrregcount=32 -mavx2 -lineinfo";
        assert_eq!(
            meaningful(Tool::Nvcc, &Vec::from_iter(flags.split(' ').map(String::from))).join(" "),
            "-DA=1 -DB -DC -Iinc -Ix -std=c++20 -includepre.h -fopenmp -DD -mavx2"
        );
    }
}
