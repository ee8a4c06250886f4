//! Has bindgen read a header as the build's host code does.

use super::report::Report;
use super::script::{OnFailure, Script};
use crate::error::Result;
use crate::exec::Reporter;
use crate::fetch;
use crate::probe::facts::{ArtifactFacts, Shortcuts};
use crate::project::{Artifact, Language, Settings};
use crate::text::unique;
use crate::toolchain::host;

pub fn builder(artifact: Artifact, on_failure: OnFailure) -> Result<bindgen::Builder> {
    let script = Script::new(&artifact.assignments);
    let args = script.conclude(clang_args(&script, artifact), on_failure)?;
    // Without the callbacks, Cargo would not watch a header that only the bindings read.
    Ok(bindgen::builder().clang_args(args).parse_callbacks(Box::new(bindgen::CargoCallbacks::new())))
}

fn clang_args(script: &Script, artifact: Artifact) -> Result<Vec<String>> {
    let (prober, out, spec) = (&script.prober, script.out(&artifact.name.origin)?, script.spec(artifact)?);
    let spec = fetch::add_includes(&prober.machine, spec, &mut |text| Report::new().status(text))?;
    let found = match prober.facts(&spec, out, Shortcuts::All) {
        // A header that needs nothing of a toolkit can still be read.
        Err(_) if script.compiles_nothing()? => Vec::new(),
        facts => facts?.artifacts,
    };
    let mut settings = match found.is_empty() {
        true => spec.artifacts.iter().map(|each| spec.settings(each, &[])).collect::<Result<_>>()?,
        false => Vec::from_iter(found.iter().map(|each| each.settings.clone())),
    };
    // Its own come before those of its dependencies.
    settings.reverse();
    let own = &settings[0];
    let groups = prober.assumed_groups(&spec, out).unwrap_or_default();
    let is_c = !groups.is_empty() && groups.iter().all(|group| group.language == Language::C);
    let language = if is_c { Language::C } else { Language::Cxx };

    let mut args = vec![format!("--target={}", prober.target.llvm_name()), format!("-x{language}")];
    args.extend(own.std_for(language).map(|std| format!("-std={std}")));
    args.extend(unique(
        settings.iter().flat_map(|each| each.include_flags(&prober.machine.root, "-isystem")),
    ));
    args.extend(found.iter().rev().flat_map(|each| each.package_flags.clone()));
    args.extend(host::toolkit_flags(&Vec::from_iter(found.iter().rev().flat_map(ArtifactFacts::toolkits))));
    args.extend(own.define.iter().map(|define| format!("-D{define}")).chain(own.stream_macros()));
    args.extend(settings.iter().find_map(Settings::abi_flag));
    let flags = own.flags.iter().chain(&own.host_flags);
    args.extend(flags.filter(|flag| host::is_for_preprocessor(flag)).cloned());
    Ok(args)
}
