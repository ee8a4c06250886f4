//! The values of `target` and `crt`.

use crate::error::{Error, Result};
use crate::text::named_enum;

named_enum! {
    /// Which of MSVC's C runtimes host code is compiled for.
    pub enum Crt {
        Static = "static",
        Dynamic = "dynamic",
        StaticDebug = "static-debug",
        DynamicDebug = "dynamic-debug",
    }
}

impl Crt {
    pub fn is_static(self) -> bool {
        matches!(self, Self::Static | Self::StaticDebug)
    }

    pub fn is_debug(self) -> bool {
        matches!(self, Self::StaticDebug | Self::DynamicDebug)
    }

    /// The option of cl, as its manual writes it.
    pub fn option(self) -> &'static str {
        match self {
            Self::Static => "/MT",
            Self::Dynamic => "/MD",
            Self::StaticDebug => "/MTd",
            Self::DynamicDebug => "/MDd",
        }
    }
}

/// rustc's spelling of a triple that may be in GCC's, Debian's or clang's.
pub fn triple(text: &str) -> Result<String> {
    let lower = text.to_lowercase();
    let parts: Vec<&str> = lower.split('-').collect();
    let is_plain =
        |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    if parts.len() < 2 || !parts.iter().all(is_plain) {
        return Err(Error::input(format!("`{text}` is not a target triple")).help(
            "write it like aarch64-unknown-linux-gnu, x86_64-pc-windows-msvc or x86_64-pc-windows-gnu",
        ));
    }
    let cpu = match parts[0] {
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        "ppc64le" => "powerpc64le",
        "riscv64" => "riscv64gc",
        cpu => cpu,
    };
    Ok(match parts[1..] {
        ["linux"] | [_, "linux"] => format!("{cpu}-unknown-linux-gnu"),
        ["linux", abi] | [_, "linux", abi] if !abi.starts_with("android") => {
            format!("{cpu}-unknown-linux-{abi}")
        }
        [.., "mingw32"] => format!("{cpu}-pc-windows-gnu"),
        ["windows"] | [_, "windows"] => format!("{cpu}-pc-windows-msvc"),
        // clang appends MSVC's version.
        ["windows", abi] | [_, "windows", abi] => {
            format!("{cpu}-pc-windows-{}", if abi.starts_with("msvc") { "msvc" } else { abi })
        }
        _ => lower.clone(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn other_tools_spellings_become_rustcs() {
        for (text, triple) in [
            ("aarch64-linux-gnu", "aarch64-unknown-linux-gnu"),
            ("x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu"),
            ("x86_64-redhat-linux", "x86_64-unknown-linux-gnu"),
            ("arm64-linux-musl", "aarch64-unknown-linux-musl"),
            ("x86_64-w64-mingw32", "x86_64-pc-windows-gnu"),
            ("x86_64-w64-windows-gnu", "x86_64-pc-windows-gnu"),
            ("x86_64-pc-windows-msvc19.33.0", "x86_64-pc-windows-msvc"),
            ("aarch64-linux-android", "aarch64-linux-android"),
        ] {
            assert_eq!(super::triple(text).unwrap(), triple);
        }
        for text in ["aarch64", "-linux", "x86_64--linux", "../a-b", "a b-linux"] {
            assert!(super::triple(text).is_err(), "{text}");
        }
    }
}
