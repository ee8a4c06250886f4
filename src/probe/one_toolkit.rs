//! A program holds one runtime of each vendor, so all its parts must be compiled against that runtime's headers.

use super::Prober;
use super::facts::{ArtifactFacts, Toolkit};
use crate::error::{Error, Result};
use crate::project::{ArtifactKind, Model};

pub fn check(prober: &Prober, facts: &ArtifactFacts, earlier: &[ArtifactFacts]) -> Result<()> {
    for toolkit in facts.toolkits() {
        if let Some(other) = &toolkit.headers().hidden_by {
            prober.notice(format!(
                "the headers in {} hide those of {toolkit}; remove them from the search path, or set {} to their toolkit",
                other.display(),
                variable(&toolkit)
            ));
        }
    }
    // The driver loads device images, whichever toolkit made them.
    let is_linked = |artifact: &&ArtifactFacts| !matches!(artifact.kind, ArtifactKind::Device(_));
    let parts = facts.relations.reaches.iter().map(|&index| &earlier[index]).filter(is_linked);
    let mut chosen: Vec<(&str, Toolkit)> = Vec::new();
    for part in std::iter::once(facts).chain(parts) {
        for toolkit in part.toolkits() {
            match chosen.iter().find(|(_, first)| first.model() == toolkit.model()) {
                None => chosen.push((&part.name.value, toolkit)),
                Some((_, first)) if first.headers().identity == toolkit.headers().identity => {}
                Some(_) if !is_linked(&facts) => {}
                Some((name, first)) => {
                    let title = first.model().title();
                    return Err(Error::input(format!(
                        "`{}` would mix two {title} toolkits",
                        facts.name.value
                    ))
                    .at(&facts.name.origin)
                    .note(format!("`{name}` uses {first}"))
                    .note(format!("`{}` uses {toolkit}", part.name.value))
                    .help(format!(
                        "set {} to one that has all their architectures, and name no `compiler` of another",
                        variable(first)
                    )));
                }
            }
        }
    }
    Ok(())
}

fn variable(toolkit: &Toolkit) -> &'static str {
    if toolkit.model() == Model::Cuda { "CUDA_PATH" } else { "ROCM_PATH" }
}
