//! What programs and scripts may rely on. `surface.txt` may gain lines, and must never lose one.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use offcc::{Arch, Build, DeviceLink, Error, ErrorKind, Format, Gpu, Lto, Model, Probe, Selection, Toolkit};
use serde_json::Value;

use crate::fixtures::{KERNEL, plug_in};
use crate::support::{Project, repository};

type Names = BTreeSet<String>;

/// The subcommands and options under `command`. Settings are listed once, as keys.
fn add_commands(project: &Project, command: &[&str], names: &mut Names) {
    let help = project.offcc(&[command, &["--help"]].concat()).ok().stdout;
    let prefix = [&["offcc"], command].concat().join(" ");
    names.insert(prefix.clone());
    let mut heading = "";
    for line in help.lines().filter(|line| !line.is_empty()) {
        let mut words = line.split([' ', ',', '[']).filter(|word| !word.is_empty());
        match line.len() - line.trim_start().len() {
            0 => heading = line,
            2 if heading == "Commands:" => match words.next().unwrap() {
                "help" => {}
                name => add_commands(project, &[command, &[name]].concat(), names),
            },
            2 | 6 if heading == "Options:" => {
                let options = words.take_while(|word| word.starts_with('-'));
                let own = options.filter(|option| !["-h", "--help"].contains(option));
                names.extend(own.map(|option| format!("{prefix} {option}")));
            }
            6 if heading.starts_with("Settings") => {
                names.insert(format!("{prefix} SETTINGS"));
                names.insert(format!("setting {}", &words.next().unwrap()[2..]));
            }
            _ => {}
        }
    }
}

fn add_fields(path: &str, value: &Value, names: &mut Names) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_fields(path, item, names)),
        // Its keys are variables.
        Value::Object(_) if path.ends_with(".env") => {}
        Value::Object(fields) => {
            for (name, field) in fields {
                names.insert(format!("{path}.{name}"));
                add_fields(&format!("{path}.{name}"), field, names);
            }
        }
        _ => {}
    }
}

#[test]
fn commands_settings_and_json_fields_are_those_on_record() {
    let mut project = Project::with(&[("k.cu", KERNEL), ("w.c", "#warning careful\n")]);
    project.manifest("[lib.k]\nsources = ['k.cu', 'w.c']\narch = 'sm_80'");
    plug_in(&mut project, "8.0", "13.0");
    let mut names = Names::new();
    add_commands(&project, &[], &mut names);

    let built = project.build(&["--message-format=json"]).stdout;
    let refused = project.offcc(&["build", "--message-format=json", "--arch=sm_1"]).exits(2).stdout;
    for message in built.lines().chain(refused.lines()) {
        let message: Value = serde_json::from_str(message).unwrap();
        add_fields(&format!("message {}", message["type"].as_str().unwrap()), &message, &mut names);
    }
    for command in [
        &["doctor", "--json", "--launcher=env"][..],
        &["plan", "--format=json", "--launcher=env"],
        &["inspect", "--json", "--runs-on=sm_90", "build/libk.a"],
        &["cache", "stats", "--json"],
    ] {
        add_fields(&format!("json {}", command[0]), &project.offcc(command).ok().json(), &mut names);
    }

    let file = repository().join("tests/suite/surface.txt");
    let recorded: Names = fs::read_to_string(file).unwrap().lines().map(str::to_owned).collect();
    let lines =
        |these: &Names, those| these.difference(those).map(|name| format!("\n{name}")).collect::<String>();
    let (lost, new) = (lines(&recorded, &names), lines(&names, &recorded));
    assert!(lost.is_empty(), "users may rely on these:{lost}");
    assert!(new.is_empty(), "if these are to last, add them to tests/suite/surface.txt:{new}");
}

/// The compiler is the check: this names every public item with its types.
#[allow(dead_code)]
fn the_library(build: &mut Build) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (text, path) = (String::new(), PathBuf::new());
    build.file(&path).files([&path]).exclude(&text).include(&path).includes([&path]).dep("");
    build.model(Model::Cuda).model(Model::Hip).model(Model::OpenMp).language("").std("");
    build.arch(&text).archs([&text]).needs_arch(&text).ptx(true).compiler(&path).host_compiler(&path);
    build.rdc(true).lto(true).lto(Lto::Off).lto(Lto::Full).lto(Lto::Thin).save_temps(true);
    build.device_link(DeviceLink::Here).device_link(DeviceLink::Later).default_stream("");
    build.opt_level(3).opt_level("s").debug(true).device_debug(true).define("", None).define("", "");
    build.flag(&text).flags([&text]).host_flag(&text).device_flag(&text).link_flag(&text);
    build.lib(&text).lib_dir(&path).pkg_config(&text).runtime("").pgo("").check(true);
    build.target("").crt("").pic(true).cxx11_abi(true).split_compile(1_usize);
    build.launcher("").remote_jobs(1_usize).override_for("", |_: &mut Build| {});

    build
        .default_arch(&text)
        .only_arch(&text)
        .system_include(&path)
        .headers("", "", "", [&text])
        .print_plan(true);
    build.public_define("", None).public_define("", "").public_flag(&text).public_model(Model::Cuda);
    let [selection, _]: [Selection; 2] = [build.selection(), build.try_selection()?];
    let _: (Vec<Arch>, [Vec<PathBuf>; 2]) = (selection.archs, [selection.sources, selection.left_out]);
    let arch: Arch = text.parse()?;
    let _: (bool, Option<u32>, String) =
        (arch < Arch::sm(80) || arch == "", arch.compute_capability(), arch.to_string());

    let () = Build::new().clone().compile("");
    let () = Build::default().try_compile("")?;
    for format in [Format::Ptx, Format::Cubin, Format::Fatbin, Format::Hsaco] {
        let () = build.compile_device("", format);
        let _: Result<(), ErrorKind> =
            build.try_compile_device("", format).map_err(|error: Error| error.kind());
    }
    let _ = [ErrorKind::Input, ErrorKind::Toolchain, ErrorKind::Build, ErrorKind::Io];

    let probe: Probe = build.probe();
    let _: (Option<&Toolkit>, &Vec<Toolkit>, &Vec<Gpu>) =
        (probe.toolkit(Model::Cuda), &probe.toolkits, &probe.gpus);
    let (toolkit, gpu) = (probe.toolkits[0].clone(), probe.gpus[0].clone());
    let _: (Model, (u32, u32), [PathBuf; 2]) =
        (toolkit.model, toolkit.version, [toolkit.root, toolkit.compiler]);
    let _: (Vec<Arch>, bool) = (toolkit.archs, probe.is_check_only);
    let _: [Vec<PathBuf>; 2] = [toolkit.include_dirs, toolkit.lib_dirs];
    let _: ([Vec<String>; 2], [String; 2]) =
        ([toolkit.supported_archs, toolkit.chosen_archs], [gpu.arch, gpu.name]);
    Ok(())
}
