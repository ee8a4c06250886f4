//! The values of `pgo`.

use crate::error::{Error, Result};

/// How a flag, a variable and `Build::pgo` write the manifest's `{ use = "PATH" }`.
pub const USE_PREFIX: &str = "use=";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pgo {
    Off,
    /// Host code, and HIP's device code.
    Generate,
    GenerateHost,
    /// A profile, or a directory of them.
    Use(String),
}

impl Pgo {
    pub fn parse(value: &str) -> Result<Self> {
        match (value.to_lowercase().as_str(), value.strip_prefix(USE_PREFIX)) {
            ("off" | "false", _) => Ok(Self::Off),
            ("generate", _) => Ok(Self::Generate),
            ("generate-host", _) => Ok(Self::GenerateHost),
            (_, Some(path)) if !path.is_empty() => Ok(Self::Use(path.to_owned())),
            _ => Err(Error::input(format!("`{value}` is not a value of `pgo`")).help(
                "choose from: generate, generate-host, use=PATH, off; a manifest also takes { use = \"PATH\" }",
            )),
        }
    }
}
