//! Tells what an image is from its bytes.

use object::elf::{EM_AMDGPU, EM_CUDA, ET_REL};
use object::{Object, ObjectSymbol, SymbolKind};

use super::budget::Budget;
use super::{Image, Kernel, Kind, Resources, code_object, cubin, ptx};
use crate::binary::{Result, is_bitcode, number, parse};
use crate::project::arch::{Arch, Gfx};

const SPIRV_MAGIC: &[u8] = b"\x03\x02\x23\x07";

fn elf_machine(data: &[u8]) -> Option<u16> {
    number(data, 18, 2).ok().map(|machine| machine as u16).filter(|_| data.starts_with(b"\x7fELF"))
}

pub fn is_gpu_elf(data: &[u8]) -> bool {
    matches!(elf_machine(data), Some(EM_CUDA | EM_AMDGPU))
}

pub fn is_relocatable(data: &[u8]) -> bool {
    is_gpu_elf(data) && number(data, 16, 2) == Ok(ET_REL.into())
}

/// An image of which only the container tells.
pub fn opaque(arch: &str, kind: Kind, size: u64, budget: &mut Budget) -> Result<Image> {
    let arch = budget.name(arch.as_bytes())?;
    Ok(Image { arch, kind, size, compression: None, ptx_version: None, kernels: None })
}

/// `label` is the architecture that a container gives. Runtimes go by that, so it wins over the image's own.
pub fn read(data: &[u8], label: Option<&str>, budget: &mut Budget) -> Result<Image> {
    budget.work(data.len() as u64)?;
    let mut ptx_version = None;
    let (kind, own_arch, kernels) = match elf_machine(data) {
        Some(EM_CUDA) => {
            let (arch, kernels) = cubin::read(data, budget)?;
            (Kind::Machine, arch.to_string(), Some(kernels))
        }
        Some(EM_AMDGPU) => {
            let (arch, kernels) = code_object::read(data, budget)?;
            (Kind::Machine, arch, kernels)
        }
        Some(_) => (Kind::Machine, Arch::Host.to_string(), Some(target_regions(data, budget)?)),
        None if is_bitcode(data) => (Kind::Ir, Arch::Host.to_string(), None),
        None if data.starts_with(SPIRV_MAGIC) => (Kind::Spirv, "spirv".to_owned(), None),
        None if ptx::starts(data) => {
            let module = ptx::read(data, budget)?;
            ptx_version = Some(module.version);
            (Kind::Ptx, module.arch.to_string(), Some(module.kernels))
        }
        None => (Kind::Unknown, "unknown".to_owned(), None),
    };
    let arch =
        match label.filter(|label| !["", "generic"].contains(label) && own_arch_yields(kind, &own_arch)) {
            Some(label) => Gfx::parse(label).map_or_else(|| label.to_owned(), |gfx| gfx.to_string()),
            None => own_arch,
        };
    Ok(Image { ptx_version, kernels, ..opaque(&arch, kind, data.len() as u64, budget)? })
}

/// The label of machine code for OpenMP's host device is a CPU's name, if there is one.
fn own_arch_yields(kind: Kind, own_arch: &str) -> bool {
    kind != Kind::Machine || own_arch != Arch::Host.to_string()
}

/// The kernels of OpenMP's host device are ordinary functions.
fn target_regions(data: &[u8], budget: &mut Budget) -> Result<Vec<Kernel>> {
    let object = parse(data)?;
    let table = if object.symbols().next().is_some() { object.symbols() } else { object.dynamic_symbols() };
    let mut kernels = Vec::new();
    for symbol in table.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_global()) {
        let name = symbol.name_bytes().unwrap_or_default();
        budget.work(name.len() as u64)?;
        if name.starts_with(b"__omp_offloading_") {
            kernels.push(Kernel { symbol: budget.name(name)?, resources: Resources::default() });
        }
    }
    Ok(kernels)
}
