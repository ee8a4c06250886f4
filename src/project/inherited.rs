//! What a build system around offcc gives an artifact, by language. The artifact's own settings win over it.

use super::{Assignment, Given, Key, Language, Model};
use crate::options::{Effects, Tool, find};

#[derive(Clone, Debug, Default)]
pub struct Inherited {
    /// The compiler's other options are `host-flags` here, whatever the language.
    pub compile: Vec<(Language, Vec<Assignment>)>,
    /// Link flags and libraries, for a link by the C and by the C++ driver.
    pub c_link: Vec<String>,
    pub cxx_link: Vec<String>,
    pub archiver: Option<Given<String>>,
    pub archiver_flags: Vec<String>,
    pub c_compiler: Option<Given<String>>,
}

impl Inherited {
    /// The settings of a source that is compiled as `language`, for `model`.
    pub fn of(&self, language: Language, model: Option<Model>) -> Vec<Assignment> {
        let language = match model {
            Some(Model::Cuda) => Language::Cuda,
            Some(Model::Hip) => Language::Hip,
            _ => language,
        };
        let own = self.compile.iter().filter(|(each, _)| *each == language).flat_map(|(_, all)| all);
        let route = |assignment: &Assignment| {
            if assignment.key != Key::HostFlags || model.is_none() {
                return vec![assignment.clone()];
            }
            // Every pass must agree on an option such as -fshort-enums. Only host LTO is the host's alone.
            let is_lto = |flag: &Given<String>| {
                find(Tool::Gnu, &flag.value).is_some_and(|found| found.entry.effects.has(Effects::HOST_LTO))
                    || flag.value.ends_with("fat-lto-objects")
            };
            let (host, every_pass) = assignment.values.iter().cloned().partition(is_lto);
            vec![
                Assignment { key: Key::HostFlags, values: host },
                Assignment { key: Key::Flags, values: every_pass },
            ]
        };
        own.flat_map(route).collect()
    }
}
