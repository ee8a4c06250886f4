//! Plans for a Windows machine, from facts alone. A plan that differs from its file in `tests/snapshots` is
//! written beside that, to be read and moved into its place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::graph::{Action, Dirs, Link};
use crate::probe::Target;
use crate::probe::facts::*;
use crate::probe::headers::Headers;
use crate::probe::pgo::Profiling;
use crate::project::arch::{Arch, Archs};
use crate::project::{ArtifactKind, Crt, Given, Language, Model, Origin, Relations, Settings};
use crate::text::windows_line;

const MSVC: &str = "x86_64-pc-windows-msvc";

fn compiler(path: &str) -> HostCompiler {
    let (is_clang, version) = (path.contains("clang"), Version(19, 39));
    HostCompiler {
        path: path.into(),
        flags: Vec::new(),
        constant_flags: Vec::new(),
        is_clang,
        is_cl: true,
        version,
        glibc: None,
        makes_pie: false,
    }
}

fn host([cl, archiver, linker]: [&str; 3]) -> Arc<Host> {
    let env = [
        ("INCLUDE".into(), "/Visual Studio/include".into()),
        ("PATH".into(), "/Visual Studio;/Windows".into()),
    ];
    let (c, cxx, linker) = (compiler(cl), compiler(cl), Some(linker.into()));
    Arc::new(Host {
        c,
        cxx,
        wrapper: None,
        archiver: archiver.into(),
        archiver_flags: Vec::new(),
        objcopy: None,
        linker,
        env: env.into(),
    })
}

fn tools(dir: &str, names: &[&'static str]) -> Tools {
    names.iter().map(|&name| (name, PathBuf::from(format!("{dir}/{name}.exe")))).collect()
}

fn headers(directory: &str) -> Headers {
    Headers { own: vec![format!("-isystem{directory}")], ..Headers::default() }
}

fn toolchain(model: Model, compiler: Compiler, arch: &str) -> Toolchain {
    Toolchain {
        model,
        compiler,
        cuda: None,
        rocm: None,
        archs: Archs { machine: vec![Arch::from_tool(arch).unwrap()], ptx: Vec::new() },
        leading_flags: Vec::new(),
        trailing_flags: Vec::new(),
        reasons: Vec::new(),
    }
}

fn nvcc() -> Toolchain {
    let cuda = Cuda {
        root: "/CUDA".into(),
        version: Version(13, 0),
        found_by: String::new(),
        tools: tools("/CUDA/bin", &["nvcc", "nvlink"]),
        includes: vec!["/CUDA/include".into()],
        search: headers("/CUDA/include"),
        lib_dirs: vec!["/CUDA/lib/x64".into()],
        stub_dirs: Vec::new(),
        target_dir: None,
        libdevice: "/CUDA/nvvm/libdevice/libdevice.10.bc".into(),
        libnvvm: None,
        device_runtime: None,
        clang_root: None,
        headers: Vec::new(),
        archs: Vec::new(),
        newest_gcc: None,
        newest_clang: None,
    };
    let nvcc = Compiler::Nvcc { path: "/CUDA/bin/nvcc.exe".into(), host: compiler("/Visual Studio/cl.exe") };
    Toolchain { cuda: Some(Arc::new(cuda)), ..toolchain(Model::Cuda, nvcc, "sm_80") }
}

fn hip() -> Toolchain {
    let clang = Clang {
        path: "/ROCm/bin/clang.exe".into(),
        version: Version(19, 0),
        triple: MSVC.to_owned(),
        tools: tools("/ROCm/bin", &["ld.lld", "clang-offload-bundler"]),
        gcc_install: None,
        lib_dirs: Vec::new(),
        openmp_header: None,
        device_runtimes: Default::default(),
    };
    let rocm = Rocm {
        search: headers("/ROCm/include"),
        root: "/ROCm".into(),
        found_by: String::new(),
        hip: Some((Version(6, 2), "/ROCm/include".into())),
        device_libs: "/ROCm/amdgcn/bitcode".into(),
        bitcode: Vec::new(),
        lib_dirs: Vec::new(),
        processors: Vec::new(),
    };
    Toolchain {
        rocm: Some(Arc::new(rocm)),
        ..toolchain(Model::Hip, Compiler::Clang(Arc::new(clang)), "gfx1100")
    }
}

fn artifact(
    name: &str,
    kind: ArtifactKind,
    host: &Arc<Host>,
    settings: &Settings,
    source: &str,
) -> ArtifactFacts {
    let language = if source.ends_with(".c") { Language::C } else { Language::Cxx };
    let sources = vec![source.to_owned()];
    ArtifactFacts {
        name: Given::new(name, &Origin::Default),
        kind,
        call: None,
        policy: crate::project::Policy::PROJECT,
        named_files: Default::default(),
        relations: Relations::default(),
        absorbs: Vec::new(),
        settings: settings.clone(),
        host: host.clone(),
        launcher: None,
        groups: vec![Group {
            settings: settings.clone(),
            language,
            model: None,
            archs: Archs::default(),
            sources,
        }],
        prebuilt: Vec::new(),
        toolchains: Vec::new(),
        library_toolkits: Vec::new(),
        package_flags: Vec::new(),
        links: Vec::new(),
        shims: Vec::new(),
        profiling: Profiling::Off,
    }
}

/// A library of kernels, a DLL, and a program that uses both.
fn check(name: &str, host: Arc<Host>, toolchain: Toolchain, crt: Crt, settings: Settings) {
    let settings = Settings {
        include: vec!["my include".to_owned()],
        define: vec![r#"TEXT="a b""#.to_owned()],
        std: Some("c++20".to_owned()),
        ..settings
    };
    let mut kernels = artifact("kernels", ArtifactKind::Static, &host, &settings, "kernel.cu");
    (kernels.groups[0].model, kernels.groups[0].archs) = (Some(toolchain.model), toolchain.archs.clone());
    kernels.toolchains.push(toolchain);
    let plugin = artifact("plugin", ArtifactKind::Shared, &host, &settings, "plugin.c");
    let mut app = artifact("app", ArtifactKind::Program, &host, &settings, "main.cpp");
    app.relations =
        Relations { direct: vec![0, 1], reaches: vec![0, 1], links: vec![0, 1], ..Relations::default() };
    app.links =
        vec![Link::Library(crate::graph::Library::system("user32")), Link::Flag("-L/more".to_owned())];
    let facts = Facts {
        shortcuts: crate::probe::facts::Shortcuts::All,
        namespace: String::new(),
        root: "/project".into(),
        out: "build".into(),
        target: Target::new(MSVC, MSVC, crt),
        env: Default::default(),
        artifacts: vec![kernels, plugin, app],
        answers: Default::default(),
    };
    let (dirs, (graph, _)) = (
        Dirs { root: "/project".into(), out: "/project/build".into() },
        super::plan(&facts, &|_| Default::default()).unwrap(),
    );
    let mut text = String::new();
    for job in &graph.jobs {
        let argv = job.argv(&dirs);
        if matches!(job.action, Action::Tool(_)) {
            assert!(job.env.iter().any(|(name, _)| &**name == "INCLUDE"), "{job}");
            text += &format!("{job}\n    {}\n", windows_line(argv.iter().map(String::as_str)));
        } else if job.outputs[0].text().ends_with(".host-flags") {
            text += &format!("{job}\n    {}\n", argv[2]);
        }
    }
    for product in &graph.products {
        text += &format!(
            "{}: {}\n",
            product.name,
            crate::text::list(product.files.iter().map(|file| file.text()))
        );
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/snapshots/{name}.txt"));
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        std::fs::write(path.with_extension("new"), &text).unwrap();
        panic!("the plan differs from {}, and is in {name}.new beside it:\n{text}", path.display());
    }
}

#[test]
fn cuda_under_nvcc_and_cl() {
    let host = host(["/Visual Studio/cl.exe", "/Visual Studio/lib.exe", "/Visual Studio/link.exe"]);
    let settings = Settings { rdc: true, debug: true, opt_level: "0".to_owned(), ..Settings::default() };
    check("nvcc-cl", host, nvcc(), Crt::DynamicDebug, settings);
}

#[test]
fn hip_under_clang_and_clang_cl() {
    let host = host(["/ROCm/bin/clang-cl.exe", "/ROCm/bin/llvm-lib.exe", "/ROCm/bin/lld-link.exe"]);
    check("hip-clang-cl", host, hip(), Crt::Static, Settings::default());
}
