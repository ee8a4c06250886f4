//! The machine that the built code will run on.

use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Target {
    /// As rustc spells it.
    pub triple: String,
    /// The triple of the machine that builds.
    pub builder: String,
    /// The C runtime is linked statically.
    pub static_crt: bool,
}

impl Target {
    pub fn native() -> Self {
        let system = match std::env::consts::OS {
            "windows" => "pc-windows-msvc",
            "macos" => "apple-darwin",
            _ => "unknown-linux-gnu",
        };
        let triple = format!("{}-{system}", std::env::consts::ARCH);
        Self { builder: triple.clone(), triple, static_crt: false }
    }

    pub fn is_cross(&self) -> bool {
        self.triple != self.builder
    }

    pub fn cpu(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// Debian's name for the folder of this target's libraries.
    pub fn multiarch(&self) -> String {
        format!("{}-linux-gnu", self.cpu())
    }

    /// The folders under a CUDA toolkit's `targets` that can serve it.
    pub fn cuda_folders(&self) -> Vec<String> {
        match self.cpu() {
            "aarch64" => vec!["sbsa-linux".to_owned(), "aarch64-linux".to_owned()],
            "powerpc64le" => vec!["ppc64le-linux".to_owned()],
            cpu => vec![format!("{cpu}-linux")],
        }
    }

    pub fn check_supported(&self) -> Result<()> {
        if self.triple.contains("-linux-") {
            return Ok(());
        }
        Err(Error::toolchain(format!("offcc cannot build for {}: it builds for Linux only", self.triple))
            .help("choose a Linux target; in build.rs, `try_compile` lets a crate do without its GPU code"))
    }
}
