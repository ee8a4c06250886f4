//! Hands the user's flags out to the stages, as clang's driver does.

use crate::options::{Meaning, Parsed, Stage, Tool, parse};
use crate::probe::facts::Toolchain;
use crate::project::Settings;

/// Everything that the user asks of device code, in the order that clang sees it.
pub fn of_device(toolchain: &Toolchain, settings: &Settings) -> Vec<String> {
    for_device(&[&toolchain.leading_flags[..], &settings.flags, &settings.device_flags].concat())
}

/// Without what is for the host alone, and with `-Xarch_device` unwrapped. Left to itself, clang 19 warns in a HIP
/// device pass of a sanitizer that the pass does not get.
pub fn for_device(flags: &[String]) -> Vec<String> {
    let sanitizes = is_on(flags, "-fgpu-sanitize", "-fno-gpu-sanitize").unwrap_or(true);
    let spelling = |option: Parsed<String>| match &*option.args[0] {
        "-Xarch_host" if option.entry.is_some() => Vec::new(),
        // A lone argument that lacks its value would take the next one.
        "-Xarch_device" if parse(Tool::Gnu, &option.args[1..]).any(|own| own.entry.is_some()) => {
            option.args[1..].to_vec()
        }
        flag if flag.starts_with("-fsanitize=") && !sanitizes => Vec::new(),
        _ => option.args.to_vec(),
    };
    parse(Tool::Gnu, flags).flat_map(spelling).collect()
}

/// What `flags` hand to `stage` for code of `triple`. An option can name a triple, or the start of one, after its own name.
pub fn for_stage(flags: &[String], stage: Stage, triple: &str) -> Vec<String> {
    let is_meant = |option: &Parsed<String>| {
        let named = option.args[0].get(option.name.len() + 1..);
        named.is_none_or(|named| named.split('-').next() == triple.split('-').next())
    };
    let options = parse(Tool::Gnu, flags).filter(|option| option.meaning() == Meaning::ForStage(stage));
    options.filter(is_meant).map(|option| option.value.to_owned()).collect()
}

/// The bundler's options for compression.
pub fn for_bundler(flags: &[String]) -> Vec<String> {
    if is_on(flags, "--offload-compress", "--no-offload-compress") != Some(true) {
        return Vec::new();
    }
    let level = parse(Tool::Gnu, flags).filter(|option| option.name == "--offload-compression-level=").last();
    let level = level.map(|option| format!("-compression-level={}", option.value));
    std::iter::once("-compress".to_owned()).chain(level).collect()
}

/// The last of the two options decides.
fn is_on(flags: &[String], on: &str, off: &str) -> Option<bool> {
    let names = parse(Tool::Gnu, flags).map(|option| &*option.args[0]);
    names.filter(|name| [on, off].contains(name)).last().map(|name| name == on)
}
