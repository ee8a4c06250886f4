//! What `offcc doctor` says of the launcher.

use serde_json::{Value, json};

use super::args::{self, Places, SettingFlags};
use super::project::Project;
use crate::plan::launch::{Service, Work, service};
use crate::probe::{Family, Prefix, Prober};
use crate::project::Settings;
use crate::text::{Named, shell_line};

/// The settings of the nearest manifest's first artifact with a launcher, which is where teams name theirs.
pub fn in_manifest(flags: &SettingFlags) -> Option<Settings> {
    let places = Places { manifest_path: None, out_dir: None };
    let spec = Project::open(&args::Project { places, settings: SettingFlags(flags.0.clone()) }).ok()?.spec;
    let mut all = spec.artifacts.iter().filter_map(|artifact| spec.settings(artifact, &[]).ok());
    all.find(|settings| settings.launcher.is_some())
}

fn title(work: Work, family: Family) -> &'static str {
    match (work, family) {
        (Work::Cicc, Family::Sccache(_)) => "cicc (not with lto or debug)",
        (Work::Host, Family::Sccache(_)) => "host compiles (not with debug, pgo or -march=native)",
        (Work::Host, _) => "host compiles",
        (Work::ClangDevice, Family::Sccache(_)) => "clang's CUDA and HIP device passes (not with debug)",
        (Work::ClangDevice, _) => "clang's CUDA and HIP device passes",
        (Work::Other, _) => "OpenMP device passes, LLVM's code generation, whole nvcc jobs",
        _ => work.name(),
    }
}

/// Labels and their text.
pub fn rows(prober: &Prober, settings: &Settings) -> Vec<(&'static str, String)> {
    let Prefix { argv, family, origin } = match prober.launcher(settings) {
        Ok(Some(prefix)) => prefix,
        Ok(None) => return vec![("launcher", "none".to_owned())],
        Err(error) => return vec![("launcher", error.to_string())],
    };
    let version = if let Family::Sccache(version) = family { format!(" ({version})") } else { String::new() };
    let command = shell_line(argv.iter().map(String::as_str));
    let mut rows = vec![("launcher", format!("{command}{version}, from {origin}"))];
    let labels: [(_, &[Service]); 4] = [
        ("  caches", &[Service::Caches, Service::Distributes]),
        ("  distributes", &[Service::Distributes]),
        ("  runs", &[Service::Runs]),
        ("  never gets", &[Service::None]),
    ];
    for (label, services) in labels {
        let served = Work::ALL.iter().filter(|&&work| services.contains(&service(family, work)));
        let mut titles: Vec<&str> = served.map(|&work| title(work, family)).collect();
        if services == [Service::None] {
            titles.push("clang's host passes, preprocessing and links");
        }
        rows.extend((!titles.is_empty()).then(|| (label, titles.join("; "))));
    }
    if family != Family::Ccache {
        rows.push(match settings.remote_jobs {
            0 => (
                "  remote jobs",
                "none, so its jobs share the local cores; with a cluster, set remote-jobs".into(),
            ),
            count => ("  remote jobs", format!("{count} at once")),
        });
    }
    rows
}

pub fn to_json(prober: &Prober, settings: &Settings) -> Value {
    match prober.launcher(settings) {
        Ok(None) => Value::Null,
        Ok(Some(Prefix { argv, family, .. })) => json!({
            "command": argv,
            "jobs": Value::from_iter(Work::ALL.iter().map(|&work| (work.name(), service(family, work).name()))),
            "remote_jobs": settings.remote_jobs,
        }),
        Err(error) => json!({ "error": error.to_string() }),
    }
}
