//! Lists of symbols that a device link needs, and that are known only once its inputs exist.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::text::{after, quoted, unique};
use crate::{binary, disk};

fn read<T>(path: &Path, reader: impl FnOnce(&[u8]) -> binary::Result<T>) -> Result<T> {
    reader(&disk::read(path)?)
        .map_err(|cause| Error::build(format!("cannot read {}: {cause}", path.display())))
}

pub fn of_file(path: &Path, defined: bool) -> Result<Vec<String>> {
    read(path, |data| binary::symbols(data, defined))
}

pub fn with_reference(path: &Path, name: &str) -> Result<Vec<u8>> {
    read(path, |data| binary::coff::with_reference(data, name))
}

/// The union of nvlink's lists. One architecture may use a library that another does not.
pub fn merge_registrations(lists: &[PathBuf]) -> Result<String> {
    let texts: Vec<String> = lists.iter().map(|path| disk::read_text(path)).collect::<Result<_>>()?;
    let lines = unique(
        texts.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("DEFINE_REGISTER_FUNC")),
    );
    Ok(format!("#define NUM_PRELINKED_OBJECTS {}\n{}\n", lines.len(), lines.join("\n")))
}

/// An `ALIAS` line for each name by which the objects refer to the linked bundle, or to its handle. For COFF,
/// a table of their offload entries follows.
pub fn hip_list(objects: &[PathBuf]) -> Result<String> {
    let needed: Vec<Vec<String>> = objects.iter().map(|path| of_file(path, false)).collect::<Result<_>>()?;
    let alias = |name: String| {
        let targets = [("__hip_fatbin", "offcc_image"), ("__hip_gpubin_handle", "offcc_module")];
        targets
            .iter()
            .find(|(prefix, _)| name.starts_with(prefix))
            .map(|(_, target)| format!("ALIAS({name}, {target})\n"))
    };
    let aliases: String = unique(needed.concat()).into_iter().filter_map(alias).collect();
    let entries = objects.iter().map(|path| read(path, binary::coff::offload_entries));
    let Some(entries) = entries.collect::<Result<Option<Vec<_>>>>()? else { return Ok(aliases) };
    let table: String = entries.concat().iter().map(|name| format!("  ENTRY({})\n", quoted(name))).collect();
    Ok(format!("{aliases}ENTRIES(\n{table})\n"))
}

/// What must stay visible in a linked module: what the host can reach, and what `cubins` need.
pub fn visible(module: &Path, cubins: &[PathBuf]) -> Result<String> {
    let mut names = host_visible(&disk::read_text(module)?, cubins.is_empty())?;
    for cubin in cubins {
        names.extend(of_file(cubin, false)?.into_iter().map(|name| name + "\n"));
    }
    Ok(names)
}

/// The kernels, and the variables that the host or its runtime can reach, from LLVM's text form.
fn host_visible(module: &str, is_whole_program: bool) -> Result<String> {
    let mut names = String::new();
    for line in module.lines() {
        let Some(name) = after(line, "@").and_then(name) else { continue };
        // Only the words before the name of a function, or before the value of a variable.
        let words: Vec<&str> = match line.as_bytes()[0] {
            b'd' if line.starts_with("define") => {
                line.split(' ').take_while(|word| !word.starts_with('@')).collect()
            }
            b'@' => {
                line.split(' ').take_while(|word| !["global", "constant", "alias"].contains(word)).collect()
            }
            // Up to LLVM 19, kernels are marked in metadata.
            b'!' if line.contains("!\"kernel\"") => vec!["ptx_kernel"],
            _ => continue,
        };
        if is_whole_program
            && words.contains(&"external")
            && ["addrspace(1)", "addrspace(4)"].iter().any(|space| words.contains(space))
        {
            // ptxas would only warn, and give the variable storage of its own.
            return Err(Error::build(format!("Undefined reference to '{name}'")));
        }
        if ["ptx_kernel", "externally_initialized", "protected"].iter().any(|mark| words.contains(mark)) {
            names.extend([name, "\n"]);
        }
    }
    Ok(names)
}

/// clang lists the kernels of other files that host code launches, so that a linker takes their archive members.
/// It declares them as plain functions there, which nvlink refuses, and offcc links every member anyway.
pub fn without_host_references(ptx: &str) -> String {
    ptx.split_inclusive('\n')
        .filter(|line| !(line.contains(".global") && line.contains("__clang_gpu_used_external")))
        .collect()
}

fn name(text: &str) -> Option<&str> {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text.split([' ', '(', ',']).next(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn kernels_and_host_variables_stay_visible_and_functions_do_not() {
        let module = "@count = addrspace(1) externally_initialized global i32 0\n\
                      @text = private constant [10 x i8] c\" protected \"\n\
                      @shared = external addrspace(3) global [0 x i8]\n\
                      define dso_local ptx_kernel void @new(ptr %0) {\n\
                      define float @helper(float %0) {\n\
                      !4 = !{ptr @old, !\"kernel\", i32 1}\n";
        assert_eq!(super::host_visible(module, true).unwrap(), "count\nnew\nold\n");
        assert!(super::host_visible("@gone = external dso_local addrspace(1) global i32\n", true).is_err());
    }
}
