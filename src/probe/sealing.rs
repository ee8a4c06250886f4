//! Decides which `later` libraries an artifact device-links. A program can hold each only once: its
//! kernels are registered through symbols that one device link defines.

use super::facts::ArtifactFacts;
use crate::error::{Error, Result};
use crate::project::ArtifactKind;

pub fn absorbed(facts: &ArtifactFacts, earlier: &[ArtifactFacts]) -> Result<Vec<usize>> {
    let relations = &facts.relations;
    if matches!(facts.kind, ArtifactKind::Device(_)) {
        return Ok(relations.opens.clone());
    }
    let sealers = |library: usize| {
        let reached = relations.reaches.iter().map(|&index| &earlier[index]);
        reached.filter(move |other| {
            !matches!(other.kind, ArtifactKind::Device(_)) && other.absorbs.contains(&library)
        })
    };
    for &library in &relations.reaches {
        if let [first, second, ..] = sealers(library).collect::<Vec<_>>()[..] {
            return Err(sealed_twice(&earlier[library], second, first, facts));
        }
    }
    if relations.is_open {
        return Ok(Vec::new());
    }
    let (sealed, open): (Vec<usize>, Vec<usize>) =
        relations.opens.iter().partition(|&&library| sealers(library).next().is_some());
    let has_device_code = facts.groups.iter().any(|group| group.model.is_some());
    let is_wanted = |library: &usize| {
        has_device_code || open.iter().any(|&other| earlier[other].relations.opens.contains(library))
    };
    match sealed
        .iter()
        .copied()
        .filter(is_wanted)
        .find_map(|library| Some((library, sealers(library).next()?)))
    {
        Some((library, sealer)) => Err(sealed_twice(&earlier[library], sealer, facts, facts)),
        None => Ok(open),
    }
}

fn sealed_twice(
    library: &ArtifactFacts,
    first: &ArtifactFacts,
    second: &ArtifactFacts,
    user: &ArtifactFacts,
) -> Error {
    let [library_name, first, second, user_name] =
        [library, first, second, user].map(|facts| &facts.name.value);
    let fix =
        if second == user_name { format!("`{first}`") } else { format!("both `{first}` and `{second}`") };
    Error::input(format!("`{first}` and `{second}` both seal the device code of `{library_name}`"))
        .at(&user.name.origin)
        .note(format!("`{user_name}` would hold two copies of it"))
        .help(format!(
            "make {fix} static with device-link = \"later\", so that `{user_name}` does one device link"
        ))
}
