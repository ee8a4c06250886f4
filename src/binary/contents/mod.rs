//! Everything that a file holds for a GPU: its containers, their images, and the kernels of those.

mod budget;
mod bundle;
mod code_object;
mod container;
mod cubin;
mod embedded;
mod host;
mod image;
mod ptx;
mod unpack;

use std::collections::HashSet;

use budget::Budget;
use object::FileKind;

use super::{Archive, Result, is_archive, is_bitcode};
use crate::text::named_enum;

#[derive(Debug, Default)]
pub struct Contents {
    pub containers: Vec<Container>,
    /// Members that are LLVM bitcode for the host. Device code inside them cannot be seen.
    pub unread: Vec<String>,
}

/// The images from which a runtime picks one.
#[derive(Debug)]
pub struct Container {
    /// The archive member that it is in.
    pub member: Option<String>,
    pub section: Option<String>,
    pub format: Format,
    pub role: Role,
    pub images: Vec<Image>,
}

named_enum! {
    pub enum Format {
        Fatbinary = "fatbinary",
        Bundle = "bundle",
        Offload = "offload-binary",
        /// Images in no container.
        Loose = "loose",
    }
}

named_enum! {
    pub enum Role {
        /// A runtime loads it as it is.
        Loadable = "loadable",
        /// It waits for a device link.
        Relocatable = "relocatable",
        /// It has been through a device link, and stays for the driver to link it anew.
        LinkInput = "link-input",
        /// It lies among a program's data, and the program decides when to load it.
        Embedded = "embedded",
    }
}

named_enum! {
    pub enum Kind {
        Machine = "machine",
        Ptx = "ptx",
        /// LLVM bitcode, or nvcc's LTO IR.
        Ir = "ir",
        Spirv = "spirv",
        Unknown = "unknown",
    }
}

named_enum! {
    pub enum Compression {
        Lz4 = "lz4",
        Zlib = "zlib",
        Zstd = "zstd",
    }
}

#[derive(Debug)]
pub struct Image {
    /// Such as `sm_90a`, `gfx90a:xnack+`, `amdgcnspirv` or `host`.
    pub arch: String,
    pub kind: Kind,
    /// Once decompressed.
    pub size: u64,
    pub compression: Option<Compression>,
    pub ptx_version: Option<String>,
    /// `None` where the format does not list them.
    pub kernels: Option<Vec<Kernel>>,
}

impl Image {
    pub fn kernels(&self) -> &[Kernel] {
        self.kernels.as_deref().unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct Kernel {
    pub symbol: String,
    pub resources: Resources,
}

/// Each is `None` where the image does not record it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    /// For each thread; on AMD, the vector registers.
    pub registers: Option<u64>,
    pub scalar_registers: Option<u64>,
    /// NVIDIA's measure: the stores and loads.
    pub spill_instructions: Option<u64>,
    /// AMD's measure.
    pub spilled_registers: Option<u64>,
    pub spilled_scalar_registers: Option<u64>,
    pub shared: Option<u64>,
    pub stack: Option<u64>,
    /// Recursion, or calls that are not yet linked, can take more than `stack`.
    pub stack_may_grow: Option<bool>,
}

/// Whether a file that starts with `head` is worth reading to its end.
pub fn may_be_known(head: &[u8]) -> bool {
    is_archive(head)
        || is_object(head)
        || head.starts_with(b"MZ")
        || is_bitcode(head)
        || container::starts(head)
        || ptx::may_start(head)
}

pub const FOREIGN: &str = "it is not an object, archive, library, program or GPU image";

/// `open` gives the bytes of a thin archive's member.
pub fn read(data: &[u8], open: &dyn Fn(&str) -> Result<Vec<u8>>) -> Result<Contents> {
    let mut reader = Reader { budget: Budget::new(data.len()), ..Reader::default() };
    match is_archive(data) {
        true => reader.archive(data, open)?,
        false if reader.file(data, None)? => {}
        false if is_bitcode(data) => return Err("it is LLVM bitcode, which is not yet compiled".to_owned()),
        false => return Err(FOREIGN.to_owned()),
    }
    let Reader { mut contents, is_device_linked, .. } = reader;
    for container in contents.containers.iter_mut().filter(|_| is_device_linked) {
        if (container.format, container.role) == (Format::Fatbinary, Role::Relocatable) {
            container.role = Role::LinkInput;
        }
    }
    Ok(contents)
}

fn is_object(data: &[u8]) -> bool {
    use FileKind::{Coff, CoffBig};
    data.starts_with(b"\x7fELF") || matches!(FileKind::parse(data), Ok(Coff | CoffBig))
}

#[derive(Default)]
struct Reader {
    contents: Contents,
    budget: Budget,
    is_device_linked: bool,
}

impl Reader {
    fn archive(&mut self, data: &[u8], open: &dyn Fn(&str) -> Result<Vec<u8>>) -> Result<()> {
        let archive = Archive::open(data)?;
        let mut opened = HashSet::new();
        for member in archive.members() {
            let member = member?;
            let name = self.budget.name(member.name)?;
            let outside;
            let bytes = match member.bytes {
                None if !opened.insert(name.clone()) => continue,
                None => {
                    outside = open(&name).map_err(|cause| format!("in {name}, {cause}"))?;
                    self.budget.grant(outside.len());
                    &outside
                }
                Some(bytes) => &data[bytes],
            };
            // Archives also hold import stubs and metadata.
            let is_known = self.file(bytes, Some(&name)).map_err(|cause| format!("in {name}, {cause}"))?;
            if !is_known && is_bitcode(bytes) {
                self.contents.unread.push(name);
            }
        }
        // Cut between two members, an archive is whole but for its index.
        let mut symbols = archive.index()?.into_iter().flatten();
        match symbols.any(|symbol| symbol.is_ok_and(|(_, offset)| offset >= data.len() as u64)) {
            true => Err("it is cut short".to_owned()),
            false => Ok(()),
        }
    }

    /// Whether `data` is of a known format.
    fn file(&mut self, data: &[u8], member: Option<&str>) -> Result<bool> {
        let budget = &mut self.budget;
        let containers = if container::starts(data) {
            container::sequence(data, Role::Loadable, &[], budget)?
                .into_iter()
                .map(container::as_file)
                .collect()
        } else if image::is_gpu_elf(data) || ptx::starts(data) {
            let role = if image::is_relocatable(data) { Role::Relocatable } else { Role::Loadable };
            vec![Container::new(Format::Loose, role, vec![image::read(data, None, budget)?])]
        } else if is_object(data) || matches!(FileKind::parse(data), Ok(FileKind::Pe32 | FileKind::Pe64)) {
            let found = host::read(data, budget)?;
            self.is_device_linked |= found.is_device_linked;
            found.containers
        } else {
            return Ok(false);
        };
        for container in containers {
            let member = member.map(|name| budget.name(name.as_bytes())).transpose()?;
            self.contents.containers.push(Container { member, ..container });
        }
        Ok(true)
    }
}

impl Container {
    fn new(format: Format, role: Role, images: Vec<Image>) -> Self {
        Self { member: None, section: None, format, role, images }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.images.iter().flat_map(Image::kernels)
    }
}
