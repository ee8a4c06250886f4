//! Reads objects and archives, to learn what device code they hold.

mod archive;
pub mod coff;
#[cfg(feature = "cli")]
pub mod contents;
mod fatbin;
#[cfg(feature = "cli")]
pub mod launch;
#[cfg(all(test, feature = "cli"))]
mod mutation;
mod nv_info;
mod offload;
pub mod params;

use std::cell::LazyCell;
use std::ops::Range;
use std::path::Path;

pub use archive::Archive;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::project::Model;
use crate::project::arch::{AMD_SPIRV, Arch, Gfx};

/// Why some bytes could not be read, as a clause.
pub type Result<T> = std::result::Result<T, String>;

/// An object file, alone or as a member of an archive.
#[derive(Clone, Debug)]
pub struct Member {
    /// Empty unless it is in an archive.
    pub name: String,
    pub bytes: Range<usize>,
    /// `None` if any linker can take it as it is.
    pub relocatable: Option<Relocatable>,
}

/// Device code that still waits for a device link.
#[derive(Clone, Debug)]
pub struct Relocatable {
    pub model: Model,
    pub registration: Registration,
    pub images: Vec<Image>,
}

/// What an object's host code expects the device link to supply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registration {
    /// nvcc's way, and older clang's: a function `__cudaRegisterLinkedBinary_ID`. nvlink reads the object itself.
    Callback,
    /// HIP's way: symbols `__hip_fatbin_ID` for the linked bundle.
    Symbols,
    /// clang's new driver: code that walks a section of entries.
    Entries,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub arch: Arch,
    pub kind: ImageKind,
    /// Within the whole file.
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Machine,
    Ptx,
    /// LLVM bitcode, or nvcc's LTO IR.
    Ir,
}

pub const CALLBACK_PREFIX: &str = "__cudaRegisterLinkedBinary";
const HIP_PREFIX: &str = "__hip_fatbin";
const BUNDLE_PREFIX: &str = "__CLANG_OFFLOAD_BUNDLE__";

pub fn is_archive(data: &[u8]) -> bool {
    data.starts_with(b"!<arch>\n") || data.starts_with(b"!<thin>\n")
}

pub fn is_thin_archive(data: &[u8]) -> bool {
    data.starts_with(&object::archive::THIN_MAGIC)
}

/// The paths of the members that the thin archive at `path` names.
pub fn thin_members(path: &str, data: &[u8]) -> Vec<String> {
    let directory = Path::new(path).parent().unwrap_or(Path::new(""));
    let Ok(archive) = Archive::open(data) else { return Vec::new() };
    let members = archive.members().map_while(Result::ok);
    members
        .map(|member| directory.join(&*String::from_utf8_lossy(member.name)).display().to_string())
        .collect()
}

fn is_bitcode(data: &[u8]) -> bool {
    data.starts_with(b"BC\xc0\xde")
}

/// The name and extent of each object in an archive, or of the one object that `data` is.
fn objects(data: &[u8]) -> Result<Vec<(String, Range<usize>)>> {
    if !is_archive(data) {
        return Ok(vec![(String::new(), 0..data.len())]);
    }
    let member = |member: Result<archive::Entry>| {
        let archive::Entry { name, bytes } = member?;
        let bytes = bytes.ok_or("it is a thin archive, which only names its members")?;
        Ok((String::from_utf8_lossy(name).into_owned(), bytes))
    };
    Archive::open(data)?.members().map(member).collect()
}

fn parse(data: &[u8]) -> Result<object::File<'_>> {
    let object =
        object::File::parse(data).map_err(|cause| format!("it is not an ELF or COFF object ({cause})"))?;
    // Sections can overlap and symbols can share one long name, so a small file could cost its size squared.
    let sections = object.sections().filter(|section| is_device_section(section.name().unwrap_or_default()));
    let names = object.sections().map(|section| section.name_bytes().map_or(0, <[u8]>::len) as u64);
    let names = names.chain(object.symbols().map(|symbol| symbol.name_bytes().map_or(0, <[u8]>::len) as u64));
    let mut sizes = names.chain(sections.map(|section| section.file_range().map_or(0, |(_, size)| size)));
    match sizes.try_fold(data.len() as u64 * 16, u64::checked_sub) {
        Some(_) => Ok(object),
        None => Err("it is corrupt: its sections and names are far larger than itself".to_owned()),
    }
}

fn is_device_section(name: &str) -> bool {
    ["fatbin", ".llvm.offloading", BUNDLE_PREFIX].iter().any(|part| name.contains(part))
}

pub fn members(data: &[u8]) -> Result<Vec<Member>> {
    let read = |(name, bytes): (String, Range<usize>)| {
        // Host LTO objects are bitcode, and cannot hold registration code.
        let relocatable = if is_bitcode(&data[bytes.clone()]) { None } else { relocatable(data, &bytes)? };
        Ok(Member { name, bytes, relocatable })
    };
    let mut members: Vec<Member> = objects(data)?.into_iter().map(read).collect::<Result<_>>()?;
    // CMake and `nvcc -dlink` leave RDC objects beside the object that links them.
    if symbols(data, true)?.iter().any(|name| name.starts_with(CALLBACK_PREFIX)) {
        members.iter_mut().for_each(|member| member.relocatable = None);
    }
    Ok(members)
}

/// The strong global symbols that an object or archive defines, or else those that it needs.
pub fn symbols(data: &[u8], defined: bool) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (_, bytes) in objects(data)?.into_iter().filter(|(_, bytes)| !is_bitcode(&data[bytes.clone()])) {
        let object = parse(&data[bytes])?;
        let wanted = object
            .symbols()
            .filter(|symbol| symbol.is_global() && !symbol.is_weak() && symbol.is_undefined() != defined);
        names.extend(wanted.filter_map(|symbol| symbol.name().ok().map(str::to_owned)));
    }
    Ok(names)
}

fn relocatable(data: &[u8], member: &Range<usize>) -> Result<Option<Relocatable>> {
    let object = parse(&data[member.clone()])?;
    let needs = |prefix: &str| {
        object
            .symbols()
            .any(|symbol| symbol.is_undefined() && symbol.name().is_ok_and(|name| name.starts_with(prefix)))
    };
    let (needs_callback, needs_bundle) =
        (LazyCell::new(|| needs(CALLBACK_PREFIX)), LazyCell::new(|| needs(HIP_PREFIX)));
    let mut found: Option<Relocatable> = None;
    for section in object.sections() {
        let (Ok(name), Some((start, size))) = (section.name(), section.file_range()) else { continue };
        let bytes = extent(&data[..member.end], start.saturating_add(member.start as u64), size)?;
        let (model, registration, images) = match name {
            "__nv_relfatbin" if *needs_callback => {
                (Model::Cuda, Registration::Callback, fatbin::images(data, bytes)?)
            }
            ".llvm.offloading" => {
                let (model, images) = offload::images(data, bytes)?;
                (model, if *needs_bundle { Registration::Symbols } else { Registration::Entries }, images)
            }
            _ => match bundled_arch(name) {
                Some(arch) => {
                    (Model::Hip, Registration::Symbols, vec![Image { arch, kind: ImageKind::Ir, bytes }])
                }
                None => continue,
            },
        };
        found.get_or_insert(Relocatable { model, registration, images: Vec::new() }).images.extend(images);
    }
    Ok(found)
}

/// A bundle's section is named like `__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx90a:xnack+`.
fn bundled_arch(section: &str) -> Option<Arch> {
    let entry = section.strip_prefix(BUNDLE_PREFIX).filter(|entry| entry.starts_with("hip"))?;
    Gfx::parse(&entry[entry.find("gfx").or(entry.find(AMD_SPIRV))?..]).map(Arch::Gfx)
}

fn extent(data: &[u8], start: u64, size: u64) -> Result<Range<usize>> {
    match start.checked_add(size) {
        Some(end) if end <= data.len() as u64 => Ok(start as usize..end as usize),
        _ => Err("it is cut short".to_owned()),
    }
}

/// Linkers put zeros between the containers that they gather in one section.
fn past_padding(data: &[u8], at: usize) -> usize {
    data[at..].iter().position(|&byte| byte != 0).map_or(data.len(), |length| at + length)
}

/// A little-endian number of `width` bytes.
fn number(data: &[u8], at: u64, width: u64) -> Result<u64> {
    Ok(data[extent(data, at, width)?].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
