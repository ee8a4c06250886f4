//! `offcc doctor`: what a build would choose here, why, and how to fix what is missing.

use serde_json::{Value, json};

use super::args::SettingFlags;
use super::{doctor_launcher, project};
use crate::error::Result;
use crate::probe::facts::{Compiler, Toolchain};
use crate::probe::{Choice, Gpu, Prober, Target};
use crate::project::arch::ArchRequest;
use crate::project::{Given, Model, Origin, Settings};
use crate::text::{Named, list};

struct Entry {
    name: &'static str,
    title: &'static str,
    choice: Result<Choice>,
}

pub fn report(flags: &SettingFlags, as_json: bool) -> Result<String> {
    let (prober, forced) = project::prober(project::current_dir()?, flags)?;
    let mut settings = Settings::from_assignments(&forced)?;
    if let Some(Settings { launcher, remote_jobs, .. }) = doctor_launcher::in_manifest(flags) {
        (settings.launcher, settings.remote_jobs) = (launcher, remote_jobs);
    }
    let with_clang = Settings { compiler: Some(Given::new("clang", &Origin::Default)), ..settings.clone() };
    let entries = [
        Entry { name: "cuda", title: "CUDA", choice: prober.choose(Model::Cuda, &settings) },
        Entry {
            name: "cuda-clang",
            title: "CUDA with compiler = \"clang\"",
            choice: prober.choose(Model::Cuda, &with_clang),
        },
        Entry { name: "hip", title: "HIP", choice: prober.choose(Model::Hip, &settings) },
        Entry { name: "openmp", title: "OpenMP offload", choice: openmp(&prober, &settings) },
    ];
    Ok(if as_json {
        format!("{:#}\n", to_json(&prober, &settings, &entries))
    } else {
        to_text(&prober, &settings, &entries)
    })
}

/// OpenMP looks for a vendor's toolkit only when asked for its GPUs, so this asks for all.
fn openmp(prober: &Prober, settings: &Settings) -> Result<Choice> {
    let mut choice = prober.choose(Model::OpenMp, settings)?;
    let all = Settings {
        arch: vec![Given::new(ArchRequest::All, &Origin::Default)],
        user_arch: Vec::new(),
        ..settings.clone()
    };
    if let Ok(widest) = prober.choose(Model::OpenMp, &all) {
        choice.supported = widest.supported;
    }
    Ok(choice)
}

fn crt(prober: &Prober) -> &'static str {
    prober.target.crt.value.name()
}

fn compiler_version(toolchain: &Toolchain) -> String {
    match &toolchain.compiler {
        Compiler::Nvcc { .. } => toolchain.cuda().version.to_string(),
        Compiler::Clang(clang) => clang.version.to_string(),
    }
}

fn to_text(prober: &Prober, settings: &Settings, entries: &[Entry]) -> String {
    let row =
        |label: &str, text: &str| format!("{label:<17}{}\n", text.replace('\n', &format!("\n{:15}", "")));
    let or_none = |text: String| if text.is_empty() { "none".to_owned() } else { text };
    let gpu = |gpu: &Gpu| {
        let driver = gpu.driver.map(|version| format!(", driver for CUDA {version}")).unwrap_or_default();
        format!("{} ({}{driver})", gpu.name, gpu.arch)
    };
    let pic = if settings.pic { "on" } else { "off" };
    let Target { triple, builder, .. } = &prober.target;
    let mut target = match prober.target.is_msvc() {
        true => format!("{triple}, {} C runtime ({})", crt(prober), prober.target.crt.value.option()),
        false if prober.target.is_windows() => format!("{triple}, {} C runtime", crt(prober)),
        false => format!("{triple}, dynamic C runtime, PIC {pic}"),
    };
    if prober.target.is_cross() {
        target += &format!(", built on {builder}, whose GPUs and libraries do not count");
    }
    let mut text = row("target", &target);
    text += &row(
        "host compiler",
        &prober
            .host(settings.host_compiler.as_ref())
            .map_or_else(|error| error.to_string(), |host| host.cxx.to_string()),
    );
    text += &row("GPUs", &or_none(list(prober.all_gpus().map(gpu))));
    text += &row("clangs", &or_none(list(prober.clangs())));
    text.extend(doctor_launcher::rows(prober, settings).iter().map(|(label, said)| row(label, said)));
    for Entry { title, choice, .. } in entries {
        text += &format!("\n{title}\n");
        let Choice { toolchain, supported } = match choice {
            Ok(choice) => choice,
            Err(error) => {
                text += &row("  unavailable", &error.to_string());
                continue;
            }
        };
        let name = if toolchain.is_nvcc() { "nvcc" } else { "clang" };
        text += &row(
            "  compiler",
            &format!("{name} {} ({})", compiler_version(toolchain), toolchain.compiler_path().display()),
        );
        text.extend(
            toolchain
                .cuda
                .iter()
                .map(|cuda| row("  toolkit", &format!("{cuda}, found through {}", cuda.found_by))),
        );
        text.extend(
            toolchain
                .rocm
                .iter()
                .map(|rocm| row("  toolkit", &format!("{rocm}, found through {}", rocm.found_by))),
        );
        text.extend(toolchain.reasons.iter().map(|reason| row("  why", reason)));
        text += &row("  builds for", &list(toolchain.archs.names()));
        text += &row("  can build for", &list(&supported.archs));
        text.extend(supported.gaps.iter().map(|(_, gap)| row("  missing", gap)));
    }
    let notices: String = prober.take_notices().iter().map(|notice| format!("note: {notice}\n")).collect();
    if notices.is_empty() { text } else { format!("{text}\n{notices}") }
}

fn to_json(prober: &Prober, settings: &Settings, entries: &[Entry]) -> Value {
    let tool = |path: &std::path::Path, version: String| json!({ "path": path.to_string_lossy(), "version": version });
    let toolchain = |Entry { name, choice, .. }: &Entry| match choice {
        Err(error) => json!({ "name": name, "error": error.to_string() }),
        Ok(Choice { toolchain, supported }) => json!({
            "name": name,
            "compiler": tool(toolchain.compiler_path(), compiler_version(toolchain)),
            "cuda": toolchain.cuda.as_ref().map(|cuda| json!({ "root": cuda.root.to_string_lossy(), "version": cuda.version.to_string() })),
            "rocm": toolchain.rocm.as_ref().map(|rocm| {
                json!({ "root": rocm.root.to_string_lossy(), "version": rocm.hip.as_ref().map(|(version, _)| version.to_string()) })
            }),
            "chosen_archs": toolchain.archs.names(),
            "supported_archs": supported.archs.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "reasons": Value::from_iter(toolchain.reasons.iter().chain(supported.gaps.iter().map(|(_, gap)| gap)).cloned()),
        }),
    };
    json!({
        "version": 1,
        "target": { "triple": prober.target.triple, "cross": prober.target.is_cross(), "crt": crt(prober), "pic": settings.pic },
        "host_compiler": prober.host(settings.host_compiler.as_ref()).ok().map(|host| tool(&host.cxx.path, host.cxx.version.to_string())),
        "gpus": Value::from_iter(prober.all_gpus().map(|gpu| json!({ "arch": gpu.arch.to_string(), "name": gpu.name }))),
        "clangs": Value::from_iter(prober.clangs().iter().map(|clang| tool(&clang.path, clang.version.to_string()))),
        "launcher": doctor_launcher::to_json(prober, settings),
        "toolchains": Value::from_iter(entries.iter().map(toolchain)),
        "notices": prober.take_notices(),
    })
}
