//! The variables whose arguments nvcc and hipcc add to their own. They become part of the call.

use super::choice::language_of;
use super::line::{Line, Mode};
use crate::error::{Error, Result};
use crate::probe::Machine;
use crate::project::{Model, Origin};

pub const NAMES: [&str; 4] =
    ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND"];

pub struct FlagVariables([(&'static str, Option<String>); 4]);

impl FlagVariables {
    pub fn read() -> Self {
        Self(NAMES.map(|name| (name, Machine::untracked_var(name))))
    }

    pub fn is_any_set(&self) -> bool {
        self.0.iter().any(|(_, value)| value.is_some())
    }

    /// The `args` of `line`, with those that the driver of `vendor` would put before and after them.
    pub fn around(&self, args: Vec<String>, vendor: Model, line: &Line) -> Result<Vec<String>> {
        let [prepend, append, compile, link] = &self.0;
        let (is_nvcc, is_hipcc) = (vendor == Model::Cuda, vendor == Model::Hip);
        let compiles = line.files().any(|(path, named)| language_of(path, named).is_some());
        let split = |(name, value): &(&str, Option<String>), holds: bool| {
            shlex::split(value.as_deref().filter(|_| holds).unwrap_or_default()).ok_or_else(|| {
                Error::input("a quote is not closed")
                    .at(&Origin::Variable((*name).to_owned()))
                    .help("quote its arguments as you would in a shell")
            })
        };
        Ok([
            split(prepend, is_nvcc)?,
            args,
            split(append, is_nvcc)?,
            split(compile, is_hipcc && compiles)?,
            split(link, is_hipcc && line.mode == Mode::Link)?,
        ]
        .concat())
    }
}
