//! What a device link needs of COFF objects, which cannot be merged.

use object::coff::CoffHeader;
use object::pe::{AnonObjectHeaderBigobj, IMAGE_SYM_CLASS_EXTERNAL, ImageFileHeader};
use object::{BinaryFormat, FileKind, Object, ObjectSection, ObjectSymbol};

use super::{Result, parse};

/// Up to LLVM 19, and since.
const ENTRY_SIZES: [u64; 2] = [32, 56];

/// A symbol for each of clang's offload entries. `None` for another format.
pub fn offload_entries(data: &[u8]) -> Result<Option<Vec<String>>> {
    let Some(object) = parse(data).ok().filter(|object| object.format() == BinaryFormat::Coff) else {
        return Ok(None);
    };
    let mut names = Vec::new();
    for section in
        object.sections().filter(|section| section.name().is_ok_and(|name| name.ends_with("_entries$OE")))
    {
        // An entry's own name is weak, and may stand for another library's entry. Its definition has a second one.
        let symbols = object
            .symbols()
            .filter(|symbol| symbol.is_global() && symbol.section_index() == Some(section.index()));
        let own = Vec::from_iter(symbols.filter_map(|symbol| symbol.name().ok().map(str::to_owned)));
        if !ENTRY_SIZES.iter().any(|size| size * own.len() as u64 == section.size()) {
            return Err("its offload entries are not those of a clang that offcc knows".to_owned());
        }
        names.extend(own);
    }
    Ok(Some(names))
}

/// The object with one more undefined symbol.
pub fn with_reference(data: &[u8], name: &str) -> Result<Vec<u8>> {
    let added = match FileKind::parse(data) {
        Ok(FileKind::Coff) => add::<ImageFileHeader>(data, name, 12),
        Ok(FileKind::CoffBig) => add::<AnonObjectHeaderBigobj>(data, name, 52),
        _ => None,
    };
    added.ok_or_else(|| "it is not a COFF object that ends with its symbols and their names".to_owned())
}

/// The header has the number of symbols at `count_at`.
fn add<Header: CoffHeader>(data: &[u8], name: &str, count_at: usize) -> Option<Vec<u8>> {
    let (header, size) = (Header::parse(data, &mut 0).ok()?, size_of::<Header::ImageSymbolBytes>());
    let count = header.number_of_symbols();
    let (symbols, strings) =
        data.split_at_checked(header.pointer_to_symbol_table() as usize + count as usize * size)?;
    let (length, names) = strings.split_first_chunk()?;
    (u32::from_le_bytes(*length) as usize == strings.len()).then_some(())?;

    // The name is an offset among the strings, and the storage class comes last but one.
    let mut symbol = vec![0; size];
    symbol[4..8].copy_from_slice(length);
    symbol[size - 2] = IMAGE_SYM_CLASS_EXTERNAL;
    let length = u32::try_from(strings.len() + name.len() + 1).ok()?.to_le_bytes();
    let mut data = [symbols, &symbol, &length, names, name.as_bytes(), &[0]].concat();
    data.get_mut(count_at..count_at + 4)?.copy_from_slice(&count.checked_add(1)?.to_le_bytes());
    Some(data)
}
