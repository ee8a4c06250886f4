//! Reads COFF objects, and the short members of import libraries.

use object::read::coff::ImportFile;
use object::{Architecture, FileKind, Object as _, ObjectSection, ObjectSymbol, SubArchitecture};

use super::object::{Allowance, Machine, Object, State, Symbol, damaged, is_device_section};
use crate::binary::Result;

/// How an object that MSVC compiled with /GL begins, and a resource file.
const OPAQUE_STARTS: [&[u8]; 2] = [b"\0\0\xff\xff", b"\0\0\0\0\x20\0\0\0\xff\xff"];

/// `None` if it is not COFF.
pub fn read(data: &[u8]) -> Result<Option<Object>> {
    match FileKind::parse(data) {
        Ok(FileKind::Coff | FileKind::CoffBig) => whole(data).map(Some),
        Ok(FileKind::CoffImport) => {
            let import = ImportFile::parse(data).map_err(damaged)?;
            let machine = machine(import.architecture(), import.sub_architecture());
            Ok(Some(Object { machine, ..Object::default() }))
        }
        _ => Ok((data.len() >= 32 && OPAQUE_STARTS.iter().any(|start| data.starts_with(start)))
            .then(|| Object::opaque(None))),
    }
}

fn machine(architecture: Architecture, variant: Option<SubArchitecture>) -> Option<Machine> {
    let cpu = match architecture {
        // ARM64EC links with x86-64 code.
        _ if variant.is_some() => return None,
        Architecture::X86_64 => "x86_64",
        Architecture::I386 => "x86",
        Architecture::Aarch64 => "aarch64",
        Architecture::Arm => "arm",
        _ => return None,
    };
    Some(Machine { is_coff: true, cpu: Some(cpu) })
}

fn whole(data: &[u8]) -> Result<Object> {
    let file = object::File::parse(data).map_err(damaged)?;
    let mut allowance = Allowance::for_size(data.len() as u64);
    let mut object =
        Object { machine: machine(file.architecture(), file.sub_architecture()), ..Object::default() };
    for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
        // A weak external comes with a definition to fall back on.
        let state = if symbol.is_undefined() && !symbol.is_weak() { State::Needed } else { State::Defined };
        let name = allowance.text(symbol.name_bytes().map_err(damaged)?)?;
        object.symbols.push(Symbol { name, state, is_hidden: false });
    }
    for section in file.sections() {
        let (name, contents) = (section.name_bytes().map_err(damaged)?, section.data().map_err(damaged)?);
        allowance.spend(name.len())?;
        object.has_device_code |= is_device_section(name);
        if name == b".drectve" {
            object.directives.extend(directives(&allowance.text(contents)?));
        }
    }
    Ok(object)
}

/// The options that bear on the checks. Spaces part them, except between quotes.
fn directives(text: &str) -> Vec<(String, String)> {
    let mut is_quoted = false;
    let words = text.trim_start_matches('\u{feff}').split(|c: char| {
        is_quoted ^= c == '"';
        !is_quoted && (c.is_whitespace() || c == '\0')
    });
    let option = |word: &str| {
        let word = word.replace('"', "");
        let (name, value) = word.strip_prefix(['/', '-'])?.split_once(':')?;
        let name = name.to_lowercase();
        ["defaultlib", "failifmismatch"].contains(&&*name).then(|| (name, value.to_owned()))
    };
    words.filter_map(option).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn directives_are_read_in_each_compilers_spelling() {
        let text = "\u{feff}   /DEFAULTLIB:\"LIBCMT\" -defaultlib:\"my lib.lib\" /EXPORT:f \
            /FAILIFMISMATCH:\"RuntimeLibrary=MT_StaticRelease\" \"/DEFAULTLIB:a b\"\0\0";
        let read: Vec<String> =
            super::directives(text).iter().map(|(name, value)| format!("{name} {value}")).collect();
        let mode = "failifmismatch RuntimeLibrary=MT_StaticRelease";
        assert_eq!(read, ["defaultlib LIBCMT", "defaultlib my lib.lib", mode, "defaultlib a b"]);
    }
}
