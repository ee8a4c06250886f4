//! The order of artifacts, and who links whose device code.

use super::{ArtifactKind, Assignment, DeviceLink, Given, Spec};
use crate::error::{Error, Result};
use crate::text::unique;

/// `roots` and all that they depend on, dependencies first.
pub fn order(spec: &Spec, roots: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
    let mut done = Vec::new();
    roots.into_iter().try_for_each(|root| visit(spec, root, &mut Vec::new(), &mut done))?;
    Ok(done)
}

fn visit(spec: &Spec, index: usize, path: &mut Vec<usize>, done: &mut Vec<usize>) -> Result<()> {
    if done.contains(&index) {
        return Ok(());
    }
    path.push(index);
    for dep in &spec.artifacts[index].deps {
        let next = spec.index_of(dep).map_err(|_| unknown(spec, index, dep))?;
        if let Some(start) = path.iter().position(|&earlier| earlier == next) {
            let cycle = path[start..].iter().chain([&next]).map(|&at| spec.artifacts[at].name.value.as_str());
            return Err(Error::input(format!(
                "`deps` form a cycle: {}",
                cycle.collect::<Vec<_>>().join(" -> ")
            ))
            .at(&dep.origin)
            .help("move what they share into a library of its own"));
        }
        if spec.artifacts[next].kind == ArtifactKind::Program {
            return Err(Error::input(format!("`{}` is a program, so nothing can depend on it", dep.value))
                .at(&dep.origin)
                .help("move the shared sources into a [lib] table"));
        }
        visit(spec, next, path, done)?;
    }
    path.pop();
    done.push(index);
    Ok(())
}

/// Gives each artifact of an ordered spec the `public-` settings of all that it reaches, and then its own.
pub fn share_public(mut spec: Spec) -> Result<Spec> {
    let public = spec.artifacts.iter().map(|artifact| Ok(spec.settings(artifact, &[])?.public));
    let public: Vec<_> = public.collect::<Result<_>>()?;
    if public.iter().all(Vec::is_empty) {
        return Ok(spec);
    }
    for (index, relations) in Relations::of_all(&spec)?.into_iter().enumerate() {
        // Through `[defaults]`, every artifact can have the same.
        let (mut seen, mut shared) = (Vec::new(), Vec::<Assignment>::new());
        for list in relations.reaches.iter().rev().chain([&index]).map(|&at| &public[at]) {
            let values = Vec::from_iter(list.iter().map(|(key, given)| (key, &given.value)));
            for (key, given) in list.iter().filter(|_| !seen.contains(&values)) {
                let key = key.made_public().unwrap_or(*key);
                match shared.iter_mut().find(|earlier| earlier.key == key) {
                    Some(earlier) => earlier.values.push(given.clone()),
                    None => shared.push(Assignment { key, values: vec![given.clone()] }),
                }
            }
            seen.push(values);
        }
        spec.artifacts[index].shared = shared;
    }
    Ok(spec)
}

/// Offers only what the artifact at `index` could depend on.
fn unknown(spec: &Spec, index: usize, dep: &Given<String>) -> Error {
    let others = spec.artifacts.iter().enumerate();
    let usable = others.filter(|(at, other)| *at != index && other.kind != ArtifactKind::Program);
    Error::input(format!("there is no artifact `{}`", dep.value))
        .at(&dep.origin)
        .suggest(&dep.value, usable.map(|(_, other)| other.name.value.as_str()))
        .help(format!(
            "`deps` names this project's artifacts; for a library of the toolkit or the system, write libs = [{:?}]",
            dep.value
        ))
}

/// How one artifact stands to those before it in a selected [`Spec`]. All entries are indices into it.
#[derive(Clone, Debug, Default)]
pub struct Relations {
    /// Its own `deps`.
    pub direct: Vec<usize>,
    /// Everything it depends on, directly or not, dependents first.
    pub reaches: Vec<usize>,
    /// The libraries on its link line, dependents first. A shared library hides its static ones.
    pub links: Vec<usize>,
    /// The `later` libraries whose device code its own may use.
    pub opens: Vec<usize>,
    /// It is itself a `later` library.
    pub is_open: bool,
}

impl Relations {
    pub fn of_all(spec: &Spec) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for artifact in &spec.artifacts {
            let is_static = matches!(artifact.kind, ArtifactKind::Static | ArtifactKind::Prebuilt { .. });
            let is_open = is_static && spec.settings(artifact, &[])?.device_link == DeviceLink::Later;
            let mut own = Self { is_open, ..Self::default() };
            for dep in &artifact.deps {
                let index = spec.index_of(dep)?;
                let theirs = &all[index];
                own.direct.push(index);
                own.reaches.extend(theirs.reaches.iter().chain([&index]));
                match spec.artifacts[index].kind {
                    ArtifactKind::Device(_) => {}
                    ArtifactKind::Shared => {
                        let shared = |at: &&usize| spec.artifacts[**at].kind == ArtifactKind::Shared;
                        own.links.extend(theirs.links.iter().chain([&index]).filter(shared));
                    }
                    _ => own.links.extend(theirs.links.iter().chain([&index])),
                }
                if theirs.is_open {
                    own.opens.extend(theirs.opens.iter().chain([&index]));
                }
            }
            for list in [&mut own.reaches, &mut own.links, &mut own.opens] {
                list.sort_unstable_by(|a, b| b.cmp(a));
                *list = unique(list.iter().copied());
            }
            all.push(own);
        }
        Ok(all)
    }
}
