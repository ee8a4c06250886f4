//! Lists every function of an installed GPU library, for its stub, or the shim that loads it lazily.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol};

use crate::error::{Error, Result};
use crate::{binary, disk};

/// Compilers call these, and no header declares them.
const HIP_HOOKS: &[&str] = &[
    "__hipRegisterFatBinary",
    "__hipRegisterFunction",
    "__hipRegisterManagedVar",
    "__hipRegisterSurface",
    "__hipRegisterTexture",
    "__hipRegisterVar",
    "__hipUnregisterFatBinary",
];

/// A `FUNCTION` line for each function whose name has `prefix`, which `files` declare or export. Its last word
/// names the stand-in in `templates/lazy/load.c`.
pub fn list(prefix: &str, files: &[PathBuf]) -> Result<String> {
    let (mut functions, mut exported) = (BTreeMap::new(), Vec::new());
    for file in files {
        match file.extension().is_some_and(|extension| extension == "h") {
            true => read_header(&disk::read_text(file)?, prefix, &mut functions),
            false => exported.extend(exports(file)?.into_iter().filter(|name| is_api(name, prefix))),
        }
    }
    // hiprtc's functions have moved to a library of their own, which the shim must not hide.
    functions.retain(|name, _| !name.starts_with("hiprtc") || exported.contains(name));
    if functions.is_empty() {
        return Err(Error::toolchain(format!("the toolkit's headers declare no `{prefix}` function"))
            .help("install the toolkit again, or choose another `runtime`"));
    }
    let hooks = HIP_HOOKS.iter().filter(|_| prefix == "hip").map(|&name| name.to_owned());
    for name in exported.into_iter().chain(hooks) {
        functions.entry(name).or_insert("status");
    }
    let line = |(index, (name, usual)): (usize, (&String, &&str))| {
        format!("FUNCTION({index}, {name}, {})\n", own_stand_in(name).unwrap_or(usual))
    };
    Ok(functions.iter().enumerate().map(line).collect())
}

/// The symbol of each function whose name has `prefix`, which `headers` declare.
pub fn declared(prefix: &str, headers: &[PathBuf]) -> Result<BTreeSet<String>> {
    let mut functions = BTreeMap::new();
    for header in headers {
        let text = disk::read_text(header)?;
        read_header(&text, prefix, &mut functions);
        // The library keeps a function's old name, which a macro now turns into the new one.
        for (old, new) in text.lines().filter_map(renaming).filter(|(old, _)| is_api(old, prefix)) {
            functions.extend(functions.get(&new).map(|&stand_in| (old.to_owned(), stand_in)));
        }
    }
    Ok(functions.into_keys().collect())
}

/// The functions that must do more than fail, for a program to get as far as its CPU path.
fn own_stand_in(name: &str) -> Option<&'static str> {
    Some(match name {
        "__hipRegisterFatBinary" => "module",
        "__hipRegisterManagedVar" => "managed_variable",
        "hipGetDeviceCount" | "cuDeviceGetCount" => "device_count",
        "hipGetErrorName" => "error_name",
        "hipGetErrorString" => "error_text",
        "hipDrvGetErrorName" | "cuGetErrorName" => "give_error_name",
        "hipDrvGetErrorString" | "cuGetErrorString" => "give_error_text",
        _ => return None,
    })
}

/// The stand-in for a function whose declaration has `before` ahead of its name.
fn stand_in_for_result(before: &str) -> Option<&'static str> {
    let before = before.trim_end();
    let before =
        ["CUDAAPI", "DECLDIR"].iter().find_map(|mark| before.strip_suffix(mark)).unwrap_or(before).trim_end();
    let pointee = before.strip_suffix('*').map(str::trim_end);
    let word = pointee.unwrap_or(before).rsplit(|c| !is_in_name(c)).next()?;
    Some(match (word, pointee.is_some()) {
        ("char", true) => "text",
        ("void", _) => "nothing",
        ("hipError_t" | "CUresult" | "nvmlReturn_t", false) => "status",
        ("hiprtcResult", false) => "rtc_status",
        ("hipChannelFormatDesc", false) => "channels",
        ("int", false) => "number",
        _ => return None,
    })
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Old versions of HIP have a few functions with C++ names.
fn is_api(name: &str, prefix: &str) -> bool {
    let plain = name.trim_start_matches(|c: char| "_ZN".contains(c) || c.is_ascii_digit());
    plain.starts_with(prefix) && name.chars().all(is_in_name)
}

/// The text is not preprocessed, so that the functions of every `#if` branch count.
fn read_header(text: &str, prefix: &str, functions: &mut BTreeMap<String, &'static str>) {
    for (at, _) in text.match_indices(prefix) {
        let start = text[..at].trim_end_matches('_').len();
        let end = text[at..].find(|c| !is_in_name(c)).map_or(text.len(), |length| at + length);
        let (before, rest) = (&text[..start], &text[end..]);
        let is_helper = text[at + prefix.len()..].starts_with('_');
        if is_helper || before.ends_with(is_in_name) || !rest.trim_start().starts_with('(') {
            continue;
        }
        let has_no_body = || rest.find([';', '{']).is_some_and(|at| rest[at..].starts_with(';'));
        if let Some(stand_in) = stand_in_for_result(before).filter(|_| has_no_body()) {
            functions.insert(text[start..end].to_owned(), stand_in);
        }
    }
    let renamed: Vec<(String, &str)> = text
        .lines()
        .filter_map(renaming)
        .filter_map(|(name, symbol)| Some((symbol, *functions.get(name)?)))
        .collect();
    functions.extend(renamed.into_iter().filter(|(symbol, _)| is_api(symbol, prefix)));
}

/// `#define NAME NAME_v2`, or the same inside a macro that adds the suffix of the per-thread stream.
fn renaming(line: &str) -> Option<(&str, String)> {
    let definition = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("define")?;
    let mut words = definition.split(|c| !is_in_name(c)).filter(|word| !word.is_empty());
    let (name, value) = (words.next()?, words.next()?);
    match value.strip_prefix("__CUDA_API_") {
        Some(suffix) => Some((name, format!("{}_{}", words.next()?, suffix.to_lowercase()))),
        None => Some((name, value.to_owned())),
    }
}

/// The functions of a shared library, or those that an import library stands for.
fn exports(path: &Path) -> Result<Vec<String>> {
    let data = disk::read(path)?;
    let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
    let read = || -> binary::Result<Vec<String>> {
        if binary::is_archive(&data) {
            let archive = binary::Archive::open(&*data)?;
            return archive.index()?.into_iter().flatten().map(|symbol| Ok(text(symbol?.0))).collect();
        }
        let library = object::File::parse(&*data).map_err(|cause| cause.to_string())?;
        let is_function =
            |symbol: &object::Symbol| symbol.kind() == object::SymbolKind::Text && !symbol.is_undefined();
        let names = library.dynamic_symbols().filter(is_function).map(|symbol| symbol.name_bytes().map(text));
        names.collect::<object::Result<_>>().map_err(|cause| cause.to_string())
    };
    read().map_err(|cause| {
        Error::toolchain(format!("cannot read the functions of {}: {cause}", path.display()))
            .help("install the toolkit again")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn declarations_and_their_renamed_forms_are_found_and_calls_are_not() {
        let header = "#define hipGetDeviceProperties hipGetDevicePropertiesR0600\n\
                      #  define hipCopy __CUDA_API_PTDS(hipCopy_v2)\n\
                      #define hipStreamDefault 0x00\n\
                      hipError_t hipGetDeviceProperties(hipDeviceProp_t* prop, int device);\n\
                      hipError_t\nhipCopy (void *to);\n\
                      const char * hipApiName(uint32_t id);\n\
                      void __hipGetPCH(const char** pch);\n\
                      inline hipError_t hipWrapper(int é) { return hipInner(hipOther(1)); }\n\
                      int chipCount(void);\n";
        let mut found = std::collections::BTreeMap::new();
        super::read_header(header, "hip", &mut found);
        let found: Vec<String> = found.iter().map(|(name, stand_in)| format!("{name}:{stand_in}")).collect();
        assert_eq!(
            found.join(" "),
            "__hipGetPCH:nothing hipApiName:text hipCopy:status hipCopy_v2_ptds:status \
             hipGetDeviceProperties:status hipGetDevicePropertiesR0600:status"
        );
    }
}
