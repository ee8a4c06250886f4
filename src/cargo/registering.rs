//! Finds the members of an archive that do something although nothing refers to them.
//!
//! Every CUDA and HIP object registers its kernels in a constructor. That alone is no reason to link it: a launch names
//! the kernel's symbol, which brings the object in.

use std::collections::HashSet;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex};

/// What a constructor may use and still do nothing for the rest of the program: the registration of nvcc and of clang,
/// and the object that `<iostream>` puts into every source before GCC 13.
const IDLE: &[&str] = &[
    "_ZL24__sti____cudaRegisterAllv",
    "__cuda_module_ctor",
    "__hip_module_ctor",
    "_ZStL8__ioinit",
    "_ZNSt8ios_base4InitC1Ev",
    "_ZNSt8ios_base4InitD1Ev",
    "__cxa_atexit",
    "__dso_handle",
    "_GLOBAL_OFFSET_TABLE_",
];
/// The beginnings of the sections that the loader runs, and of those that hide what an object will hold.
const RUN: &[&str] = &[".init", ".fini", ".preinit_array", ".ctors", ".dtors"];
const OPAQUE: &[&str] = &[".gnu.lto_", ".llvm.lto", ".llvm.offloading"];

/// The names of the members that a link needs in any case, and those of the others. `None` if it cannot be read.
pub fn sort(archive: &[u8]) -> Option<[Vec<String>; 2]> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive).ok()?.members() {
        let member = member.ok()?;
        let name = String::from_utf8(member.name().to_vec()).ok()?;
        members.push((name, object::File::parse(member.data(archive).ok()?).ok()));
    }
    // A linker takes no member for the sake of a weak symbol.
    let symbols = members.iter().flat_map(|(_, object)| object).flat_map(|object| object.symbols());
    let weak: HashSet<&str> =
        symbols.filter(|symbol| symbol.is_weak()).flat_map(|symbol| symbol.name()).collect();
    let mut sorted = [Vec::new(), Vec::new()];
    for (name, object) in &members {
        let is_idle = object.as_ref().is_some_and(|object| {
            let mut strong =
                object.symbols().filter(|it| it.is_global() && !it.is_weak() && !it.is_undefined());
            !strong.any(|symbol| symbol.name().is_ok_and(|name| weak.contains(name))) && !acts_unasked(object)
        });
        sorted[usize::from(is_idle)].push(name.clone());
    }
    Some(sorted)
}

fn acts_unasked(object: &object::File) -> bool {
    object.sections().any(|section| {
        let name = section.name().unwrap_or_default();
        // The linker gives `__start_NAME` to a section whose name is an identifier, through which tables are walked.
        let is_table = !name.is_empty() && !name.starts_with('.') && name != "__nv_module_id";
        let begins = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        is_table
            || begins(OPAQUE)
            || begins(RUN) && !leads_to_idle_code(object, section.index(), &mut Vec::new())
    })
}

/// Follows a section's references through the object's own functions, each of which has a section.
fn leads_to_idle_code(object: &object::File, index: SectionIndex, seen: &mut Vec<SectionIndex>) -> bool {
    let Ok(section) = object.section_by_index(index) else { return false };
    if seen.contains(&index) {
        return true;
    }
    seen.push(index);
    section.relocations().all(|(_, relocation)| {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { return false };
        let Ok(symbol) = object.symbol_by_index(symbol) else { return false };
        let home = symbol.section_index().and_then(|index| object.section_by_index(index).ok());
        let home_name = home.as_ref().and_then(|home| home.name().ok()).unwrap_or_default();
        let names = [symbol.name().unwrap_or_default(), home_name.rsplit('.').next().unwrap_or_default()];
        names.iter().any(|name| IDLE.contains(name))
            || home_name.starts_with(".text")
                && home.is_some_and(|home| leads_to_idle_code(object, home.index(), seen))
    })
}
