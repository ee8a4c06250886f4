//! The architecture options of both compilers, as values of the `arch` setting.

use crate::error::{Error, Result};
use crate::project::arch::{ArchRequest, Vendor};

#[derive(Clone, Default)]
pub struct ArchOptions {
    /// nvcc's `-arch` and `-code`.
    pub arch: Option<String>,
    pub code: Vec<String>,
    pub gencodes: Vec<String>,
    /// clang's `--offload-arch` and `-Xopenmp-target -march`.
    pub named: Vec<String>,
    /// `-fopenmp-targets`
    pub triples: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Requested {
    pub names: Vec<String>,
    /// A `code=lto_NN` is among them.
    pub is_lto: bool,
    /// Code that is to come from another virtual architecture than its own, which `arch` cannot say.
    pub foreign_code: Option<String>,
}

impl ArchOptions {
    pub fn resolve(&self) -> Result<Requested> {
        let mut requested = Requested { names: self.named.clone(), ..Requested::default() };
        match (&self.arch, &self.code[..]) {
            (Some(arch), []) if arch.starts_with("sm_") => requested.names.push(format!("{arch}+ptx")),
            (Some(arch), []) if arch.starts_with("lto_") => requested.add(arch, arch),
            (Some(arch), []) => requested.names.push(arch.clone()),
            (arch, codes) => codes.iter().for_each(|code| requested.add(arch.as_ref().unwrap_or(code), code)),
        }
        for gencode in &self.gencodes {
            let words: Vec<&str> =
                gencode.split([',', '[', ']', '"', '\\', '=']).filter(|word| !word.is_empty()).collect();
            let (["arch", arch, "code", codes @ ..] | ["code", codes @ .., "arch", arch]) = &words[..] else {
                return Err(Error::input(format!("`{gencode}` is not a value of -gencode")).help(
                    "write it like arch=compute_80,code=sm_80 or arch=compute_80,code=[sm_80,compute_80]",
                ));
            };
            codes.iter().for_each(|code| requested.add(arch, code));
        }
        for triple in &self.triples {
            let vendor = match triple.split('-').next().unwrap_or_default() {
                "nvptx64" => Vendor::Nvidia,
                "amdgcn" => Vendor::Amd,
                cpu if cpu == std::env::consts::ARCH => Vendor::Host,
                _ => {
                    return Err(Error::input(format!("offcc cannot offload to `{triple}`"))
                        .help("use nvptx64-nvidia-cuda, amdgcn-amd-amdhsa or this machine's own triple"));
                }
            };
            if !requested.has(vendor) {
                requested.names.push(if vendor == Vendor::Host { "host" } else { "native" }.to_owned());
            }
        }
        Ok(requested)
    }

    /// For `-arch=sm_90a` alone, nvcc adds the PTX of `compute_90`, so that later GPUs have something to run.
    pub fn implied_ptx(&self) -> Option<String> {
        let (kind, digits) = self.arch.as_ref().filter(|_| self.code.is_empty())?.split_once('_')?;
        digits.strip_suffix(['a', 'f']).filter(|_| kind != "lto").map(|number| format!("compute_{number}"))
    }
}

impl Requested {
    fn add(&mut self, arch: &str, code: &str) {
        let (kind, digits) = code.split_once('_').unwrap_or((code, ""));
        // `arch=compute_100f,code=sm_100` is code for the family.
        let family = arch.ends_with('f') && kind == "sm" && digits.ends_with(|c: char| c.is_ascii_digit());
        let digits = &*[digits, if family { "f" } else { "" }].concat();
        self.is_lto |= kind == "lto";
        self.names.push(if ["sm", "lto"].contains(&kind) {
            format!("{digits}-real")
        } else {
            code.to_owned()
        });
        if arch.rsplit('_').next() != Some(digits) {
            self.foreign_code = Some(format!("{code} from {arch}"));
        }
    }

    fn has(&self, vendor: Vendor) -> bool {
        self.names
            .iter()
            .any(|name| ArchRequest::parse(name).is_ok_and(|request| request.vendor() == Some(vendor)))
    }
}
