//! Hands a build script's settings to an existing CMake project, through a toolchain file.

use std::path::Path;

use super::report::Report;
use super::script::{OnFailure, Script, forced};
use super::{directives, rerun};
use crate::error::{Error, Result};
use crate::exec::Reporter;
use crate::export::toolchain;
use crate::project::{Assignment, HeaderLibrary, Origin, Settings};
use crate::text::fingerprint;
use crate::{disk, fetch};

pub fn config(
    assignments: &[Assignment],
    headers: &[HeaderLibrary],
    project: &Path,
    origin: &Origin,
    on_failure: OnFailure,
) -> Result<cmake::Config> {
    let script = Script::new(assignments);
    let fetched = fetch::includes(&script.prober.machine, headers, &mut |text| Report::new().status(text));
    let config =
        fetched.and_then(|includes| prepare(&script, &[assignments, &[includes]].concat(), project, origin));
    script.conclude(config, on_failure)
}

fn prepare(
    script: &Script,
    assignments: &[Assignment],
    project: &Path,
    origin: &Origin,
) -> Result<cmake::Config> {
    let (prober, machine) = (&script.prober, &script.prober.machine);
    let out = script.out(origin)?;
    let source = disk::tidy(&machine.root.join(project));
    if !machine.exists(&source.join("CMakeLists.txt")) {
        return Err(Error::input(format!("there is no CMakeLists.txt in {}", source.display()))
            .at(origin)
            .help("name the project's directory, starting at the crate's"));
    }
    watch(script, &source, out);

    // One directory for each project and choice of model, so that a script can build several.
    let settings = Settings::from_assignments(assignments.iter().chain(&forced(machine)?))?;
    let name = fingerprint(&format!("{}{:?}", source.display(), settings.model));
    let dir = out.join(format!("cmake-{name}"));
    let export = prober
        .survey(settings)
        .and_then(|survey| toolchain::export(&survey, &dir.join("toolchain.cmake"), None));
    let own = export.iter().flat_map(|export| export.notices.clone());
    prober.take_notices().into_iter().chain(own).for_each(|notice| directives::warn(&notice));
    let export = export?;
    // CMake keeps to the compilers that it first saw.
    if disk::read_text(&export.path).is_ok_and(|old| old != export.text) {
        std::fs::remove_dir_all(&dir).map_err(Error::io("remove", &dir))?;
    }
    // The directory is in OUT_DIR, where nothing is the user's.
    export.write(true)?;

    let mut config = cmake::Config::new(source);
    config.out_dir(dir).define("CMAKE_TOOLCHAIN_FILE", &export.path).define("CMAKE_INSTALL_LIBDIR", "lib");
    // The `cmake` crate reads these, and does not tell Cargo.
    let [_, _, has_generator] = ["CMAKE", "CMAKE_PREFIX_PATH", "CMAKE_GENERATOR"].map(|name| {
        let forms = prober.target.variables(name).into_iter().chain([name.to_owned()]);
        forms.filter(|form| machine.var(form).is_some()).count() > 0
    });
    // It would choose Visual Studio's generator, which has no HIP and ignores the compilers that the file names.
    if prober.target.is_msvc() && !has_generator && machine.which("ninja").is_some() {
        config.generator("Ninja");
    }
    Ok(config)
}

/// Watches all of `dir` but the part that holds Cargo's own outputs, as a project at a crate's top does.
fn watch(script: &Script, dir: &Path, out: &Path) {
    let machine = &script.prober.machine;
    if !rerun::holds_outputs(dir, out) && !rerun::is_target_dir(dir) {
        return machine.record(|seen| seen.source_dirs.insert(dir.to_owned()));
    }
    if !rerun::is_target_dir(dir) && dir != out {
        machine.record(|seen| seen.source_dirs.insert(dir.to_owned()));
        let entries =
            machine.list(dir, "").into_iter().filter(|path| !disk::file_name(path).starts_with('.'));
        entries.for_each(|entry| watch(script, &entry, out));
    }
}
