//! Makes a stub of one of the driver's libraries: a shared library with its soname, whose functions all fail.
//!
//! offcc writes the ELF file itself, so that no compiler is needed, even for another processor.

use std::path::PathBuf;

use object::elf;

use super::api;
use crate::error::{Error, Result};

/// Their header is a package of its own, so programs often declare them themselves.
const PROFILER: [&str; 3] = ["cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"];
const CUDA_ERROR_STUB_LIBRARY: u32 = 34;
const NVML_ERROR_DRIVER_NOT_LOADED: u32 = 9;

/// The largest that aarch64 has.
const PAGE: usize = 0x10000;
const HEADER_SIZE: usize = 64;
const SEGMENT_SIZE: usize = 56;
const SEGMENTS: usize = 4;
const SECTION_SIZE: usize = 64;
const SYMBOL_SIZE: usize = 24;

/// The indices of the sections that others refer to.
const DYNSYM: usize = 1;
const DYNSTR: usize = 2;
const TEXT: usize = 4;

pub fn soname(name: &str) -> String {
    format!("lib{name}.so.1")
}

/// The stub of `lib{name}`, with every function that `headers` declare.
pub fn library(name: &str, cpu: &str, headers: &[PathBuf]) -> Result<Vec<u8>> {
    let (prefix, status, undeclared) = match name {
        "cuda" => ("cu", CUDA_ERROR_STUB_LIBRARY, &PROFILER[..]),
        _ => ("nvml", NVML_ERROR_DRIVER_NOT_LOADED, &[][..]),
    };
    let (machine, code) = match cpu {
        // mov eax, STATUS; ret
        "x86_64" => (elf::EM_X86_64, [&[0xb8][..], &status.to_le_bytes(), &[0xc3]].concat()),
        // mov w0, STATUS; ret
        "aarch64" => {
            (elf::EM_AARCH64, [0x5280_0000 | status << 5, 0xd65f_03c0].map(u32::to_le_bytes).concat())
        }
        _ => {
            return Err(Error::toolchain(format!("offcc cannot make a stub of lib{name} for {cpu}"))
                .help("install a whole toolkit, which has one"));
        }
    };
    let mut functions = api::declared(prefix, headers)?;
    if functions.is_empty() {
        return Err(Error::toolchain(format!("the toolkit's headers declare no function of lib{name}"))
            .notes(headers.iter().map(|header| format!("read {}", header.display())))
            .help("install the toolkit again"));
    }
    functions.extend(undeclared.iter().map(|&name| name.to_owned()));
    Ok(shared_library(machine, &soname(name), &Vec::from_iter(functions), &code))
}

/// Little-endian numbers, each with its width in bytes.
fn fields<const COUNT: usize>(widths: [usize; COUNT], values: [usize; COUNT]) -> Vec<u8> {
    let bytes = |(width, value): (usize, usize)| (value as u64).to_le_bytes().into_iter().take(width);
    widths.into_iter().zip(values).flat_map(bytes).collect()
}

/// Adds `bytes` at the next aligned offset, and gives that offset and their size.
fn append(file: &mut Vec<u8>, bytes: &[u8]) -> (usize, usize) {
    let offset = file.len().next_multiple_of(16);
    file.resize(offset, 0);
    file.extend(bytes);
    (offset, bytes.len())
}

/// All `functions` are the same `code`. Addresses equal offsets, but for the dynamic section: loaders write to it,
/// so it is mapped again a page later.
fn shared_library(machine: u16, soname: &str, functions: &[String], code: &[u8]) -> Vec<u8> {
    let mut strings = vec![0];
    let mut intern = |text: &str| {
        strings.extend(text.bytes().chain([0]));
        strings.len() - text.len() - 1
    };
    let (soname, names) = (intern(soname), Vec::from_iter(functions.iter().map(|name| intern(name))));
    let section_names = [".dynsym", ".dynstr", ".hash", ".text", ".dynamic"].map(intern);

    let mut file = vec![0; HEADER_SIZE + SEGMENTS * SEGMENT_SIZE];
    let count = names.len() + 1;
    let dynsym = append(&mut file, &vec![0; count * SYMBOL_SIZE]);
    let dynstr = append(&mut file, &strings);
    // One bucket, whose chain leads from the last symbol to the first.
    let chains = (0..count).map(|index| index.saturating_sub(1));
    let words = [1, count, count - 1].into_iter().chain(chains);
    let hash = append(&mut file, &Vec::from_iter(words.flat_map(|word| fields([4], [word]))));
    let text = append(&mut file, code);
    let kind = usize::from(elf::STB_GLOBAL << 4 | elf::STT_FUNC);
    let symbols =
        names.iter().flat_map(|&name| fields([4, 1, 1, 2, 8, 8], [name, kind, 0, TEXT, text.0, text.1]));
    file.splice(dynsym.0 + SYMBOL_SIZE..dynsym.0 + dynsym.1, symbols);
    let tags = [
        (elf::DT_SONAME, soname),
        (elf::DT_HASH, hash.0),
        (elf::DT_STRTAB, dynstr.0),
        (elf::DT_STRSZ, dynstr.1),
        (elf::DT_SYMTAB, dynsym.0),
        (elf::DT_SYMENT, SYMBOL_SIZE),
        (elf::DT_NULL, 0),
    ];
    let dynamic = append(&mut file, &tags.map(|(tag, value)| fields([8, 8], [tag as usize, value])).concat());

    // Each has its type, further flags, place, link, info, and the size of an entry.
    let sections = [
        (elf::SHT_DYNSYM, 0, dynsym, DYNSTR, 1, SYMBOL_SIZE),
        (elf::SHT_STRTAB, 0, dynstr, 0, 0, 0),
        (elf::SHT_HASH, 0, hash, DYNSYM, 0, 4),
        (elf::SHT_PROGBITS, elf::SHF_EXECINSTR, text, 0, 0, 0),
        (elf::SHT_DYNAMIC, elf::SHF_WRITE, dynamic, DYNSTR, 0, 16),
    ];
    let (table, _) = append(&mut file, &[0; SECTION_SIZE]);
    for (name, (kind, flags, (offset, size), link, info, entry)) in section_names.into_iter().zip(sections) {
        let address = if flags == elf::SHF_WRITE { offset + PAGE } else { offset };
        let flags = (elf::SHF_ALLOC | flags) as usize;
        let values = [name, kind as usize, flags, address, offset, size, link, info, 8, entry];
        file.extend(fields([4, 4, 8, 8, 8, 8, 4, 4, 8, 8], values));
    }

    let mut header =
        [&elf::ELFMAG[..], &[elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT], &[0; 9]].concat();
    header.extend(fields([2, 2, 4], [elf::ET_DYN.into(), machine.into(), elf::EV_CURRENT.into()]));
    header.extend(fields([8, 8, 8, 4], [0, HEADER_SIZE, table, 0]));
    header.extend(fields(
        [2; 6],
        [HEADER_SIZE, SEGMENT_SIZE, SEGMENTS, SECTION_SIZE, sections.len() + 1, DYNSTR],
    ));
    let segments: [_; SEGMENTS] = [
        (elf::PT_LOAD, elf::PF_X, (0, dynamic.0), 0, PAGE),
        (elf::PT_LOAD, elf::PF_W, dynamic, dynamic.0 + PAGE, PAGE),
        (elf::PT_DYNAMIC, elf::PF_W, dynamic, dynamic.0 + PAGE, 8),
        (elf::PT_GNU_STACK, elf::PF_W, (0, 0), 0, 16),
    ];
    for (kind, flags, (offset, size), address, alignment) in segments {
        let values =
            [kind as usize, (elf::PF_R | flags) as usize, offset, address, address, size, size, alignment];
        header.extend(fields([4, 4, 8, 8, 8, 8, 8, 8], values));
    }
    file.splice(..header.len(), header);
    file
}
