//! A release of CUDA. NVIDIA's wheel `cuda-toolkit` holds nothing, and says which wheels belong to one.

use std::fmt;
use std::path::Path;

use super::index::{Index, Link};
use super::wheel::{self, Requirement};
use crate::error::{Error, Result};
use crate::probe::facts::Version;
use crate::text::{list, unique};

const PROJECT: &str = "cuda-toolkit";

/// A final version such as `13.0.88`, or the start of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number {
    parts: Vec<u32>,
    post: Option<u32>,
}

impl Number {
    /// `None` for a pre-release.
    pub fn parse(text: &str) -> Option<Self> {
        let (text, post) = match text.split_once(".post") {
            Some((text, post)) => (text, Some(post.parse().ok()?)),
            None => (text, None),
        };
        Some(Self { parts: text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?, post })
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    fn part(&self, at: usize) -> u32 {
        self.parts.get(at).copied().unwrap_or_default()
    }

    pub fn starts_with(&self, start: &Self) -> bool {
        start.parts.iter().enumerate().all(|(at, &part)| self.part(at) == part)
    }

    pub fn release(&self) -> Version {
        Version(self.part(0), self.part(1))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.parts.iter().map(u32::to_string)).join("."))?;
        self.post.map_or(Ok(()), |post| write!(f, ".post{post}"))
    }
}

pub struct Release {
    pub version: Number,
    requirements: Vec<Requirement>,
}

/// The wheels of `project` that run on this machine, the newest first.
fn offered(index: &Index, project: &str) -> Result<Vec<(Number, Link)>> {
    let cpu = std::env::consts::ARCH;
    let suits = |platform: &str| match cfg!(windows) {
        _ if platform == "any" => true,
        true => platform == if cpu == "x86_64" { "win_amd64" } else { "win_arm64" },
        false => cfg!(target_os = "linux") && platform.starts_with("manylinux") && platform.ends_with(cpu),
    };
    let usable = |link: Link| {
        let fields = Vec::from_iter(link.file.strip_suffix(".whl")?.split('-'));
        let version = Number::parse(fields.get(1)?)?;
        fields.last()?.split('.').any(suits).then_some((version, link))
    };
    let mut wheels = Vec::from_iter(index.links(project)?.into_iter().filter_map(usable));
    wheels.sort_by(|a, b| b.0.cmp(&a.0));
    Ok(wheels)
}

impl Release {
    /// The newest that `fits`, and for which the index has the wheels of `names`.
    pub fn newest(
        index: &Index,
        scratch: &Path,
        fits: &dyn Fn(&Number) -> bool,
        names: &[&str],
        say: &dyn Fn(&str),
    ) -> Result<Self> {
        let releases = offered(index, PROJECT)?;
        let mut lacks = Vec::new();
        for (version, link) in releases.iter().filter(|(version, _)| fits(version)) {
            let release = Self {
                version: version.clone(),
                requirements: wheel::requirements(&index.download(link, scratch)?)?,
            };
            let mut lacking = None;
            for name in release.wheels_for(names)? {
                if release.find(index, &name)?.is_none() {
                    lacking = Some(release.lacks(&name));
                    break;
                }
            }
            match lacking {
                Some(lack) => lacks.push(lack),
                None => {
                    lacks.iter().for_each(|lack| say(&format!("note: passed over: {lack}")));
                    return Ok(release);
                }
            }
        }
        let known =
            releases.iter().map(|(version, _)| version.release()).filter(|release| *release >= super::OLDEST);
        let help = match list(unique(known.map(|release| release.to_string()))) {
            known if known.is_empty() => "name an index that has NVIDIA's wheels in PIP_INDEX_URL".to_owned(),
            known => format!("name another version; it lists {known}"),
        };
        Err(Error::input(format!("{index} has no such CUDA for this machine")).notes(lacks).help(help))
    }

    pub fn has(&self, wheel: &str) -> bool {
        self.requirements.iter().any(|each| each.name == wheel)
    }

    /// Each of `names` is an extra, such as `cublas`, or a wheel.
    pub fn wheels_for(&self, names: &[&str]) -> Result<Vec<String>> {
        let mut wheels = Vec::new();
        for name in names.iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()) {
            let named = self.requirements.iter().filter(|each| each.extra == name || each.name == name);
            let before = wheels.len();
            wheels.extend(named.map(|each| each.name.clone()));
            if wheels.len() == before {
                let extras = unique(self.requirements.iter().map(|each| &*each.extra));
                return Err(Error::input(format!("CUDA {} has no part `{name}`", self.version))
                    .note(format!("it has {}", list(&extras)))
                    .suggest(&name, extras));
            }
        }
        Ok(unique(wheels))
    }

    fn pin(&self, wheel: &str) -> Option<&Number> {
        self.requirements.iter().filter(|each| each.name == wheel).find_map(|each| each.version.as_ref())
    }

    fn lacks(&self, wheel: &str) -> String {
        let version = self.pin(wheel).map(|pin| format!(" {pin}")).unwrap_or_default();
        format!(
            "CUDA {} needs {wheel}{version}, which is withdrawn or not offered for this machine",
            self.version
        )
    }

    fn find(&self, index: &Index, wheel: &str) -> Result<Option<Link>> {
        let is_pinned =
            |(version, _): &(Number, Link)| self.pin(wheel).is_some_and(|pin| version.starts_with(pin));
        Ok(offered(index, wheel)?.into_iter().find(is_pinned).map(|(_, link)| link))
    }

    pub fn link(&self, index: &Index, wheel: &str) -> Result<Link> {
        self.find(index, wheel)?
            .ok_or_else(|| Error::toolchain(self.lacks(wheel)).help("name another version, as in cuda@13.0"))
    }
}
