//! Tells the crate's Rust code what a library was built for.

use super::Selection;
use super::directives::print;
use crate::error::Result;
use crate::probe::KNOWN_SMS;
use crate::probe::facts::Group;
use crate::text::list;

fn names(library: &str) -> [String; 3] {
    let plain = library.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let start = if plain.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    ["arch", "min_arch", "source"].map(|kind| format!("{start}{plain}_{kind}"))
}

/// `groups` are all of the library's, also those that are left out.
pub fn announce(library: &str, groups: &[Group]) -> Result<()> {
    let ([arch, min_arch, source], selection) = (names(library), Selection::of(groups));
    let set = |name: &str, value: String| print("rustc-cfg", format_args!("{name}={value:?}"));
    let declare = |name: &str, values: Vec<String>| {
        let values = list(values.iter().map(|value| format!("{value:?}")));
        print("rustc-check-cfg", format_args!("cfg({name}, values({values}))"))
    };
    declare_any(&arch)?;
    selection.archs.iter().try_for_each(|each| set(&arch, each.to_string()))?;

    let oldest = selection.archs.iter().filter_map(|each| each.compute_capability()).min();
    let sm = |number: &u32| format!("sm_{number}");
    declare(&min_arch, KNOWN_SMS.iter().map(sm).collect())?;
    KNOWN_SMS
        .iter()
        .filter(|&&number| Some(number) <= oldest)
        .try_for_each(|number| set(&min_arch, sm(number)))?;

    // Every other source is always built.
    let optional = groups.iter().filter(|group| !group.settings.only_arch.is_empty());
    let paths = |group: &Group| Vec::from_iter(group.sources.iter().map(|path| path.replace('\\', "/")));
    declare(&source, optional.clone().flat_map(paths).collect())?;
    optional.filter(|group| !group.is_left_out()).flat_map(paths).try_for_each(|path| set(&source, path))
}

/// For a script that goes on without the library: its `cfg`s are known, and all off.
pub fn announce_none(library: &str) -> Result<()> {
    names(library).iter().try_for_each(|name| declare_any(name))
}

fn declare_any(name: &str) -> Result<()> {
    print("rustc-check-cfg", format_args!("cfg({name}, values(any()))"))
}
