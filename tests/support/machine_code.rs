//! Reads device code out of objects, programs and images, without any of offcc's own readers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::{Project, cuda_tool, text};

const EM_CUDA: u64 = 190;
const EM_AMDGPU: u64 = 224;
pub const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00";

/// The bytes of each function, by architecture and mangled name.
pub type MachineCode = BTreeMap<(String, String), Vec<u8>>;

/// A cubin or an AMD code object.
pub struct Image {
    pub arch: String,
    pub bytes: Vec<u8>,
}

impl Image {
    fn elf(&self) -> object::File<'_> {
        object::File::parse(&*self.bytes).expect("a whole ELF image")
    }

    pub fn defines(&self, name: &str) -> bool {
        self.elf().symbols().any(|symbol| !symbol.is_undefined() && symbol.name() == Ok(name))
    }

    pub fn section(&self, name: &str) -> Vec<u8> {
        self.elf().section_by_name(name).expect("the section is there").data().unwrap().to_owned()
    }

    /// The instructions of each function, and the descriptor of each AMD kernel.
    pub fn functions(&self) -> BTreeMap<String, Vec<u8>> {
        let elf = self.elf();
        let read = |symbol: object::Symbol| {
            let name = symbol.name().ok()?;
            let section = elf.section_by_index(symbol.section_index()?).ok()?;
            let mut bytes = section.data_range(symbol.address(), symbol.size()).ok()??.to_owned();
            if name.ends_with(".kd") {
                // The distance to the code depends on the length of unrelated symbol names.
                bytes[16..24].fill(0);
            } else if symbol.kind() != SymbolKind::Text || bytes.is_empty() {
                return None;
            }
            Some((name.to_owned(), bytes))
        };
        elf.symbols().filter_map(read).collect()
    }
}

/// Every image that a runtime could load from the file.
pub fn images(file: impl AsRef<Path>) -> Vec<Image> {
    let file = file.as_ref();
    let data = fs::read(file).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", file.display()));
    let mut found: Vec<Image> = positions(&data, b"\x7fELF").filter_map(|at| embedded(&data[at..])).collect();
    // A fatbinary may compress its cubins, and holds relocatable ones that are never loaded.
    if positions(&data, FATBIN_MAGIC).next().is_some() {
        found.retain(|image| !image.arch.starts_with("sm_"));
        found.extend(extract(file, &["-xelf"]).into_iter().map(|(arch, bytes)| Image { arch, bytes }));
    }
    found
}

/// The architecture of each image, sorted, with repeats.
pub fn archs(file: impl AsRef<Path>) -> Vec<String> {
    let mut archs: Vec<String> = images(file).into_iter().map(|image| image.arch).collect();
    archs.sort();
    archs
}

#[track_caller]
pub fn of(file: impl AsRef<Path>) -> MachineCode {
    let mut code = MachineCode::new();
    for image in images(&file) {
        code.extend(image.functions().into_iter().map(|(name, bytes)| ((image.arch.clone(), name), bytes)));
    }
    assert!(!code.is_empty(), "{} holds no machine code", file.as_ref().display());
    code
}

/// Names what differs, where `assert_eq!` would print pages of bytes.
#[track_caller]
pub fn assert_same(ours: &MachineCode, theirs: &MachineCode) {
    assert_eq!(ours.keys().collect::<Vec<_>>(), theirs.keys().collect::<Vec<_>>(), "the functions differ");
    let differing = ours.iter().filter(|(key, bytes)| theirs[*key] != **bytes);
    let sizes: Vec<_> = differing.map(|(key, bytes)| (key, bytes.len(), theirs[key].len())).collect();
    assert!(sizes.is_empty(), "the machine code differs (function, our size, their size): {sizes:?}");
}

/// Every PTX module in the file, relocatable ones too.
pub fn ptx(file: impl AsRef<Path>) -> Vec<String> {
    let modules = extract(file.as_ref(), &["-all", "-xptx"]).into_iter();
    modules.map(|(_, bytes)| String::from_utf8(bytes).unwrap().trim_end_matches('\0').to_owned()).collect()
}

/// The `.target` of each PTX module, sorted, without repeats.
pub fn ptx_targets(file: impl AsRef<Path>) -> Vec<String> {
    let target = |module: &String| {
        let line = module.lines().find_map(|line| line.strip_prefix(".target ")).expect("a .target line");
        line.split([',', ' ']).next().unwrap().to_owned()
    };
    let mut targets: Vec<String> = ptx(file).iter().map(target).collect();
    targets.sort();
    targets.dedup();
    targets
}

/// cuobjdump writes files named like `sim.1.sm_80.cubin`.
fn extract(file: &Path, options: &[&str]) -> Vec<(String, Vec<u8>)> {
    let dir = Project::new();
    dir.run(cuda_tool("cuobjdump"), &[options, &["all", &text(file)]].concat()).ok();
    let mut paths: Vec<_> = fs::read_dir(dir.root()).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let arch = |path: &Path| text(path).rsplit('.').nth(1).unwrap().to_owned();
    paths.iter().map(|path| (arch(path), fs::read(path).unwrap())).collect()
}

fn positions<'a>(data: &'a [u8], magic: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    (0..data.len()).filter(move |&at| data[at] == magic[0] && data[at..].starts_with(magic))
}

/// The GPU ELF file that `data` starts with, if it does.
fn embedded(data: &[u8]) -> Option<Image> {
    let header = data.get(..64)?;
    let field = |at: usize, width: usize| {
        header[at..at + width].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    let machine = Some(field(18, 2)).filter(|machine| [EM_CUDA, EM_AMDGPU].contains(machine))?;
    let table_end = |offset, size| field(offset, 8).saturating_add(field(size, 2) * field(size + 2, 2));
    let bytes = data.get(..table_end(32, 54).max(table_end(40, 58)) as usize)?.to_owned();
    let arch = if machine == EM_CUDA {
        // Version 8 of the ABI moved the number up by a byte.
        format!("sm_{}", field(if header[8] < 8 { 48 } else { 49 }, 1))
    } else {
        // The target is a MessagePack string in the metadata note, with its length before it.
        let triple = b"amdgcn-amd-amdhsa-";
        let at = positions(&bytes, triple).next()?;
        let length = if bytes[at - 2] == 0xd9 { bytes[at - 1] } else { bytes[at - 1] & 0x1f };
        let rest = String::from_utf8_lossy(&bytes[at + triple.len()..at + usize::from(length)]);
        // From LLVM 23 the environment is `unknown`, not empty.
        rest.split_once('-')?.1.to_owned()
    };
    Some(Image { arch, bytes })
}
