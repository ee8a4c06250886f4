//! Reads ELF objects and shared libraries.

use std::collections::HashSet;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{Endianness, ReadRef, StringTable, SymbolIndex};

use super::object::{
    Addressing, Allowance, Machine, Object, Reference, State, Symbol, damaged, is_device_section,
};
use crate::binary::Result;

pub const MAGIC: &[u8] = b"\x7fELF";

type Header = FileHeader64<Endianness>;

/// Whether these first bytes of a file are those of something that has been linked already.
pub fn is_linked(start: &[u8]) -> bool {
    start.starts_with(MAGIC) && !matches!(start.get(16..18), Some([1, 0] | [0, 1]))
}

pub fn read(data: &[u8]) -> Result<Object> {
    let mut object = read_symbols(data)?;
    if object.is_opaque || object.is_shared {
        return Ok(object);
    }
    let file = Tables::parse(data, elf::SHT_SYMTAB)?;
    object.references = file.references(data)?;
    let has = |names: &[&str]| {
        file.sections.iter().any(|section| {
            section.sh_size(file.endian) > 0 && names.iter().any(|name| file.is_named(section, name))
        })
    };
    object.awaits_wrapper = has(&[".llvm.offloading"]) && has(ENTRY_SECTIONS);
    Ok(object)
}

const ENTRY_SECTIONS: &[&str] =
    &["llvm_offload_entries", "omp_offloading_entries", "cuda_offloading_entries", "hip_offloading_entries"];

/// Reads no more of `data` than it must, since a shared library can have gigabytes.
pub fn read_symbols<'a>(data: impl ReadRef<'a>) -> Result<Object> {
    let start = data.read_bytes_at(0, 20).map_err(|()| "it is cut short")?;
    let (is_wide, is_little) = (start[4] == elf::ELFCLASS64, start[5] == elf::ELFDATA2LSB);
    let half = |at: usize| if is_little { u16::from_le_bytes } else { u16::from_be_bytes }([start[at], start[at + 1]]);
    let machine = Some(Machine { is_coff: false, cpu: cpu(half(18), is_wide, is_little) });
    let is_shared = match half(16) {
        elf::ET_REL => false,
        elf::ET_DYN => true,
        _ => return Err("it is a finished program, which no link takes".to_owned()),
    };
    if !is_wide {
        let header = elf::FileHeader32::<Endianness>::parse(data).map_err(damaged)?;
        header.endian().and_then(|endian| header.section_headers(endian, data)).map_err(damaged)?;
        return Ok(Object::opaque(machine));
    }
    let file = Tables::parse(data, if is_shared { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB })?;
    let mut allowance = Allowance::for_size(data.len().unwrap_or_default());
    let mut symbols = Vec::new();
    for symbol in file.symbols.iter().filter(|symbol| !symbol.is_local()) {
        let state = match symbol.st_shndx(file.endian) {
            elf::SHN_UNDEF if symbol.is_weak() => State::Optional,
            elf::SHN_UNDEF => State::Needed,
            elf::SHN_ABS => State::Absolute,
            _ => State::Defined,
        };
        let name = allowance.text(symbol.name(file.endian, file.strings).map_err(damaged)?)?;
        symbols.push(Symbol { name, state, is_hidden: symbol.st_visibility() != elf::STV_DEFAULT });
    }
    // GCC's objects for LTO have their code and symbols in sections that only its plugin reads.
    let is_opaque = file.sections.is_empty() || symbols.iter().any(|symbol| symbol.name == "__gnu_lto_slim");
    let has_device_code = file.sections.iter().any(|section| is_device_section(file.name_onwards(section)));
    Ok(Object { machine, is_shared, is_opaque, symbols, has_device_code, ..Object::default() })
}

fn cpu(machine: u16, is_wide: bool, is_little: bool) -> Option<&'static str> {
    Some(match (machine, is_wide, is_little) {
        (elf::EM_X86_64, true, _) => "x86_64",
        (elf::EM_386, ..) => "x86",
        (elf::EM_AARCH64, true, true) => "aarch64",
        (elf::EM_ARM, _, true) => "arm",
        (elf::EM_PPC64, _, true) => "powerpc64le",
        (elf::EM_PPC64, _, false) => "powerpc64",
        (elf::EM_RISCV, true, _) => "riscv64",
        (elf::EM_S390, true, _) => "s390x",
        (elf::EM_LOONGARCH, true, _) => "loongarch64",
        (elf::EM_CUDA, ..) => "an NVIDIA GPU",
        (elf::EM_AMDGPU, ..) => "an AMD GPU",
        _ => return None,
    })
}

/// The relocations that a linker refuses in some position-independent output. One of a pair is enough.
fn addressing(machine: u16, relocation: u32) -> Option<(&'static str, Addressing)> {
    macro_rules! table {
        ($($machine:ident: $($kind:ident = $($name:ident)|+),+;)+) => {
            match (machine, relocation) {
                $($($((elf::$machine, elf::$name) => Some((stringify!($name), Addressing::$kind)),)+)+)+
                _ => None,
            }
        };
    }
    table! {
        EM_X86_64:
            Narrow = R_X86_64_32 | R_X86_64_32S,
            Text = R_X86_64_64,
            Direct = R_X86_64_PC32,
            ThreadLocal = R_X86_64_TPOFF32;
        EM_AARCH64:
            Narrow = R_AARCH64_ABS32 | R_AARCH64_MOVW_UABS_G0_NC | R_AARCH64_MOVW_UABS_G3,
            Text = R_AARCH64_ABS64,
            Direct = R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_LO21 | R_AARCH64_LD_PREL_LO19,
            ThreadLocal = R_AARCH64_TLSLE_ADD_TPREL_HI12 | R_AARCH64_TLSLE_ADD_TPREL_LO12;
    }
}

struct Tables<'a, R: ReadRef<'a>> {
    endian: Endianness,
    machine: u16,
    sections: SectionTable<'a, Header, R>,
    symbols: SymbolTable<'a, Header, R>,
    strings: StringTable<'a>,
    section_names: &'a [u8],
}

impl<'a, R: ReadRef<'a>> Tables<'a, R> {
    fn parse(data: R, table: u32) -> Result<Self> {
        let parse = || {
            let header = Header::parse(data)?;
            let endian = header.endian()?;
            let sections = header.sections(endian, data)?;
            let symbols = sections.symbols(endian, data, table)?;
            // In one read, where `object` would make one for each name.
            let whole = |index| sections.section(index).and_then(|section| section.data(endian, data));
            let names = if symbols.is_empty() { &[] } else { whole(symbols.string_section())? };
            let section_names = match sections.is_empty() {
                true => &[],
                false => whole(header.section_strings_index(endian, data)?)?,
            };
            let strings = StringTable::new(names, 0, names.len() as u64);
            Ok(Self { endian, machine: header.e_machine(endian), sections, symbols, strings, section_names })
        };
        parse().map_err(damaged)
    }

    /// With all the names after it, since to look for its end can take long.
    fn name_onwards(&self, section: &elf::SectionHeader64<Endianness>) -> &'a [u8] {
        self.section_names.get(section.sh_name(self.endian) as usize..).unwrap_or_default()
    }

    fn is_named(&self, section: &elf::SectionHeader64<Endianness>, name: &str) -> bool {
        self.name_onwards(section).strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"\0"))
    }

    fn references(&self, data: R) -> Result<Vec<Reference>> {
        let (endian, mut allowance) = (self.endian, Allowance::for_size(data.len().unwrap_or_default()));
        let (mut references, mut seen) = (Vec::new(), HashSet::new());
        for table in self.sections.iter() {
            let Some((entries, _)) = table.rela(endian, data).map_err(damaged)? else { continue };
            let section = self.sections.section(table.info_link(endian)).map_err(damaged)?;
            let has = |flag: u32| section.sh_flags(endian) & u64::from(flag) != 0;
            // Debug information is never loaded, another object's copy of a group may be the one that is
            // kept, and linkers rewrite the unwinding tables.
            if !has(elf::SHF_ALLOC)
                || has(elf::SHF_GROUP | elf::SHF_EXCLUDE)
                || self.is_named(section, ".eh_frame")
            {
                continue;
            }
            allowance.spend(size_of_val(entries))?;
            for entry in entries {
                let Some((relocation, kind)) = addressing(self.machine, entry.r_type(endian, false)) else {
                    continue;
                };
                let index = SymbolIndex(entry.r_sym(endian, false) as usize);
                let loader_fixes =
                    matches!(kind, Addressing::Text | Addressing::Direct) && has(elf::SHF_WRITE);
                if loader_fixes || index.0 == 0 {
                    continue;
                }
                let symbol = self.symbols.symbol(index).map_err(damaged)?;
                let is_global = !symbol.is_local();
                if kind == Addressing::Direct && !is_global || symbol.is_absolute(endian) {
                    continue;
                }
                // One local target stands for all.
                if seen.insert((kind, is_global.then_some(index))) {
                    let target = allowance.text(self.name_of(symbol, index).map_err(damaged)?)?;
                    references.push(Reference { relocation, kind, target, is_global });
                }
            }
        }
        Ok(references)
    }

    fn name_of(&self, symbol: &elf::Sym64<Endianness>, index: SymbolIndex) -> object::Result<&'a [u8]> {
        match self.symbols.symbol_section(self.endian, symbol, index)? {
            Some(section) if symbol.st_type() == elf::STT_SECTION => {
                self.sections.section_name(self.endian, self.sections.section(section)?)
            }
            _ => symbol.name(self.endian, self.strings),
        }
    }
}
