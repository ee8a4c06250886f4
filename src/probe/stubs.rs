//! Which of the driver's libraries a toolkit has no stub of, and the headers to make one from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::candidate::Candidate;
use super::facts::{ArtifactFacts, Cuda, Toolkit};
use super::{Prober, System, cuda};
use crate::error::Result;
use crate::graph::{File, Library, Link, OWN_DIR};
use crate::project::ArtifactKind;
use crate::project::vendor_library::VendorLibrary;
use crate::text::fingerprint;

/// The libraries that come with NVIDIA's driver, as `-l` names them.
pub const LIBRARIES: [&str; 2] = ["cuda", "nvidia-ml"];

/// The CUDA driver's API, with its interoperation headers.
const DRIVER_HEADERS: &[&str] = &["", "Profiler", "GL", "EGL", "VDPAU", "D3D9", "D3D10", "D3D11"];

/// A stub that offcc can make.
#[derive(Clone, Debug)]
pub struct Stub {
    pub name: &'static str,
    pub cpu: String,
    /// Empty if the toolkit lacks them too.
    pub headers: Vec<PathBuf>,
}

impl Stub {
    pub fn file_name(&self) -> String {
        format!("lib{}.so", self.name)
    }

    /// Where a graph makes it. Artifacts share it.
    pub fn file(&self) -> File {
        let dir = fingerprint(&format!("{self:?}"));
        File::built(format!("{OWN_DIR}/work/.stubs-{}/{}", &dir[..8], self.file_name()))
    }

    /// For one that has no headers.
    pub fn advice(&self, cuda: &Cuda) -> String {
        let library = VendorLibrary::named(self.name).expect("the table has the driver's libraries");
        format!(
            "{cuda} has no stub of lib{}, and no {} to make one from; install it there ({})",
            self.name,
            library.headers,
            cuda.command_to_add(&library.wheel(cuda.version.0))
        )
    }
}

impl Prober {
    /// The headers of `cuda` that declare the functions of one of [`LIBRARIES`].
    pub fn api_headers(&self, cuda: &Cuda, name: &str) -> Vec<PathBuf> {
        let names = match name {
            "cuda" => DRIVER_HEADERS.iter().map(|part| format!("cuda{part}.h")).collect(),
            _ => vec!["nvml.h".to_owned()],
        };
        names.iter().filter_map(|name| self.machine.find(&cuda.includes, &[name])).collect()
    }

    /// `None` unless `name` is a library of the driver's that neither the toolkit nor the system has.
    pub fn missing_stub(&self, cuda: &Cuda, name: &str) -> Option<Stub> {
        let (name, target) = (LIBRARIES.into_iter().find(|own| *own == name)?, &self.target);
        // The wheels for Windows have import libraries, and there are none for other processors.
        if !matches!((target.cpu(), target.system()), ("x86_64" | "aarch64", System::Linux)) {
            return None;
        }
        let mut system = vec![PathBuf::from(format!("/usr/lib/{}", target.gnu_name()))];
        if !target.is_cross() {
            system.extend(["/usr/lib64", "/usr/lib", "/usr/local/lib"].map(PathBuf::from));
        }
        let dirs = [&cuda.lib_dirs[..], &cuda.stub_dirs, &system].concat();
        let is_missing = self.machine.find(&dirs, &[format!("lib{name}.so")]).is_none();
        is_missing.then(|| Stub { name, cpu: target.cpu().to_owned(), headers: self.api_headers(cuda, name) })
    }

    /// The same for a link, which searches `LIBRARY_PATH` too. Without a `cuda` of its own it gets the preferred one.
    pub fn stub_for_link(&self, cuda: Option<Arc<Cuda>>, name: &str) -> Option<(Stub, Arc<Cuda>)> {
        let dirs =
            || if self.target.is_cross() { Vec::new() } else { self.machine.var_paths("LIBRARY_PATH") };
        if !LIBRARIES.contains(&name) || self.machine.find(&dirs(), &[format!("lib{name}.so")]).is_some() {
            return None;
        }
        let cuda = cuda.or_else(|| self.cuda_toolkits().ok()?.into_iter().next())?;
        Some((self.missing_stub(&cuda, name)?, cuda))
    }

    /// The toolkit that has this nvcc.
    pub fn toolkit_of(&self, nvcc: &Path) -> Result<Cuda> {
        cuda::load(&self.machine, &self.target, &Candidate::of_program(nvcc, "the place of nvcc"))
    }
}

/// Gives a stub to each of the artifact's libraries that needs one.
pub fn add(prober: &Prober, facts: &mut ArtifactFacts, earlier: &[ArtifactFacts]) {
    let reached = facts.relations.reaches.iter().map(|&index| &earlier[index]);
    let toolkits = std::iter::once(&*facts).chain(reached.clone()).flat_map(ArtifactFacts::toolkits);
    let cuda =
        toolkits.filter_map(|own| if let Toolkit::Cuda(cuda) = own { Some(cuda) } else { None }).next();
    // The link searches these too.
    let dirs = Vec::from_iter(
        reached.flat_map(|each| &each.settings.lib_dirs).map(|dir| prober.machine.root.join(dir)),
    );
    for link in &mut facts.links {
        let Link::Library(Library { name, file: None, stub: file, .. }) = link else { continue };
        let is_unmet = |(stub, _): &(Stub, _)| prober.machine.find(&dirs, &[stub.file_name()]).is_none();
        match prober.stub_for_link(cuda.clone(), name).filter(is_unmet) {
            Some((stub, _)) if !stub.headers.is_empty() => {
                *file = Some(stub.file());
                facts.stubs.push(stub);
            }
            // Its link may be another tool's, such as rustc's, which cannot name the package.
            Some((stub, cuda)) if facts.kind == ArtifactKind::Static => prober.notice(stub.advice(&cuda)),
            _ => {}
        }
    }
}
