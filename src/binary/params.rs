//! The parameters of kernels, as PTX, cubins and AMD's code objects record them.

use object::{Object, ObjectSection};

use super::{Result, extent, number, nv_info};
use crate::source::ptx::{past_body, word};

/// In `.nv.info.KERNEL`. The second is for parameters of more than 4 KiB.
const KPARAM_INFO: u8 = 0x17;
const KPARAM_INFO_V2: u8 = 0x45;
const EM_AMDGPU: u64 = 224;
const NT_AMDGPU_METADATA: u64 = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub symbol: String,
    pub params: Vec<Param>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub offset: u64,
    pub size: u64,
    /// Only PTX records it.
    pub align: Option<u64>,
}

/// Gives `None` if a parameter has a form that is not known.
pub fn of_ptx(mut rest: &[u8]) -> Option<Vec<Signature>> {
    let (mut kernels, mut entry) = (Vec::new(), None::<Signature>);
    loop {
        match (word(&mut rest), &mut entry) {
            (b"", _) => return Some(kernels),
            (b".entry", _) => {
                let symbol = String::from_utf8_lossy(word(&mut rest)).into_owned();
                entry = Some(Signature { symbol, params: Vec::new() });
            }
            (b".param", Some(Signature { params, .. })) => {
                let (size, align) = ptx_param(&mut rest)?;
                let offset = params
                    .last()
                    .map_or(0, |last| last.offset + last.size)
                    .checked_next_multiple_of(align)?;
                params.push(Param { offset, size, align: Some(align) });
            }
            (b".pragma", _) => while ![&b";"[..], b""].contains(&word(&mut rest)) {},
            // It was only declared.
            (b";", _) => entry = None,
            (b"{", _) => {
                rest = past_body(rest)?;
                kernels.extend(entry.take());
            }
            _ => {}
        }
    }
}

/// The size and alignment in `.align 8 .b8 name[24]` or `.u64 .ptr .align 1 name`.
fn ptx_param(rest: &mut &[u8]) -> Option<(u64, u64)> {
    let count = |digits: &[u8]| std::str::from_utf8(digits).ok()?.parse::<u64>().ok();
    let (mut width, mut align, mut length) = (None, None, 1);
    loop {
        match word(rest) {
            // After the type, it is that of what a pointer points to.
            b".align" if width.is_none() => align = Some(count(word(rest))?),
            [b'.', b'b' | b'u' | b's' | b'f', bits @ ..] if width.is_none() => width = Some(count(bits)? / 8),
            b"[" => length = count(word(rest))?,
            b"," | b")" | b"" => return Some((width? * length, align.or(width)?)),
            _ => {}
        }
    }
}

/// `data` begins with a cubin or a code object.
pub fn of_elf(data: &[u8]) -> Result<Vec<Signature>> {
    let elf = object::File::parse(data).map_err(|cause| cause.to_string())?;
    let (is_amds, mut kernels) = (number(data, 18, 2)? == EM_AMDGPU, Vec::new());
    for section in elf.sections() {
        let (name, data) = (section.name().unwrap_or_default(), section.data().unwrap_or_default());
        if is_amds && name == ".note" {
            kernels.extend(of_notes(data)?);
        } else if let Some(symbol) = name.strip_prefix(".nv.info.")
            && elf.symbol_by_name(symbol).is_some_and(|symbol| nv_info::is_kernel(&symbol))
        {
            kernels.push(Signature { symbol: symbol.to_owned(), params: of_records(data)? });
        }
    }
    Ok(kernels)
}

fn of_records(data: &[u8]) -> Result<Vec<Param>> {
    let mut params = Vec::new();
    for (attribute, value) in nv_info::records(data)? {
        let size = match attribute {
            KPARAM_INFO => number(value, 8, 4)? >> 18,
            KPARAM_INFO_V2 => number(value, 8, 2)?,
            _ => continue,
        };
        params.push((number(value, 4, 2)?, Param { offset: number(value, 6, 2)?, size, align: None }));
    }
    params.sort_unstable_by_key(|(ordinal, _)| *ordinal);
    Ok(params.into_iter().map(|(_, param)| param).collect())
}

fn of_notes(mut notes: &[u8]) -> Result<Vec<Signature>> {
    let mut kernels = Vec::new();
    while !notes.is_empty() {
        let [name, length, kind] = [number(notes, 0, 4)?, number(notes, 4, 4)?, number(notes, 8, 4)?];
        let body = extent(notes, 12 + name.next_multiple_of(4), length)?;
        if kind == NT_AMDGPU_METADATA {
            kernels.extend(of_metadata(&notes[body.clone()]).ok_or("a code object's metadata is corrupt")?);
        }
        notes = notes.get(body.end.next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(kernels)
}

fn of_metadata(mut note: &[u8]) -> Option<Vec<Signature>> {
    let kernel = |kernel: &Packed| {
        // The runtime fills in the hidden ones.
        let is_given =
            |arg: &&Packed| arg.text(".value_kind").is_some_and(|kind| !kind.starts_with(b"hidden_"));
        let param = |arg: &Packed| {
            Some(Param { offset: arg.number(".offset")?, size: arg.number(".size")?, align: None })
        };
        let params = kernel.list(".args").iter().filter(is_given).map(param).collect::<Option<_>>()?;
        Some(Signature { symbol: String::from_utf8_lossy(kernel.text(".name")?).into_owned(), params })
    };
    Packed::read(&mut note, 8)?.list("amdhsa.kernels").iter().map(kernel).collect()
}

/// The MessagePack that LLVM writes. A crate for it would add a tenth to the time that offcc takes to compile.
enum Packed<'a> {
    Number(u64),
    Text(&'a [u8]),
    /// A map is its keys and values in turn.
    List(Vec<Self>),
}

impl<'a> Packed<'a> {
    fn read(rest: &mut &'a [u8], depth: u8) -> Option<Self> {
        let tag = *rest.split_off_first()?;
        let mut sized = |width: usize| {
            Some(rest.split_off(..width)?.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)))
        };
        let (count, is_text) = match tag {
            ..0x80 | 0xc0 | 0xc2 | 0xc3 | 0xe0.. => return Some(Self::Number(tag.into())),
            0xcc..=0xd3 => return sized(1 << (tag & 3)).map(Self::Number),
            0x80..=0x8f => (2 * u64::from(tag & 15), false),
            0x90..=0x9f => (u64::from(tag & 15), false),
            0xa0..=0xbf => (u64::from(tag & 31), true),
            0xd9..=0xdb => (sized(1 << (tag - 0xd9))?, true),
            0xdc | 0xdd => (sized(2 << (tag & 1))?, false),
            0xde | 0xdf => (2 * sized(2 << (tag & 1))?, false),
            _ => return None,
        };
        match is_text {
            true => rest.split_off(..count as usize).map(Self::Text),
            false => (0..count)
                .map(|_| Self::read(rest, depth.checked_sub(1)?))
                .collect::<Option<_>>()
                .map(Self::List),
        }
    }

    fn field(&self, name: &str) -> Option<&Self> {
        let Self::List(items) = self else { return None };
        let is_named = |pair: &&[Self]| matches!(pair[0], Self::Text(key) if key == name.as_bytes());
        items.chunks_exact(2).find(is_named).map(|pair| &pair[1])
    }

    fn list(&self, name: &str) -> &[Self] {
        if let Some(Self::List(items)) = self.field(name) { items } else { &[] }
    }

    fn text(&self, name: &str) -> Option<&'a [u8]> {
        if let Self::Text(text) = self.field(name)? { Some(text) } else { None }
    }

    fn number(&self, name: &str) -> Option<u64> {
        if let Self::Number(number) = self.field(name)? { Some(*number) } else { None }
    }
}
