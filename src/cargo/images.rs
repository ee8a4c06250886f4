//! The Rust file that `compile_device` writes.

use std::path::Path;

use super::{Selection, kernels};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{File, Image};
use crate::owned::Owned;
use crate::project::Format;
use crate::project::arch::{GENERIC, TEGRA};
use crate::text::{fill, unique};

pub fn write(name: &str, format: Format, images: &[Image], out: &Path) -> Result<()> {
    // `include_str!` looks beside the file that it stands in.
    let contents = |file: &File| match format {
        Format::Ptx => format!("include_str!({:?})", file.text()),
        _ => format!("&OffccAligned([], *include_bytes!({:?})).1", file.text()),
    };
    let mut rows = Vec::new();
    for Image { module, archs, file, signatures } in images {
        let signatures =
            signatures.as_ref().map(|list| disk::read_text(&out.join(list.text()))).transpose()?;
        rows.push(Row { module, archs, contents: contents(file), signatures });
    }
    write_rows(name, format, &rows, out)
}

/// The same constants with nothing in them, where no tool may run.
pub fn write_empty(
    name: &str,
    format: Format,
    is_linked: bool,
    selection: &Selection,
    out: &Path,
) -> Result<()> {
    let modules = selection.sources.iter().map(|source| Image::module_of(&source.to_string_lossy()));
    let modules: Vec<String> = if is_linked { vec![name.to_owned()] } else { modules.collect() };
    let contents = if format == Format::Ptx { "\"\"" } else { "&[]" };
    let rows: Vec<Row> = modules
        .iter()
        .map(|module| Row { module, archs: &[], contents: contents.to_owned(), signatures: None })
        .collect();
    write_rows(name, format, &rows, out)
}

struct Row<'a> {
    module: &'a str,
    archs: &'a [String],
    contents: String,
    signatures: Option<String>,
}

fn constant_name(source: &str) -> String {
    let name: String = source
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' })
        .collect();
    if name.starts_with(|c: char| c.is_ascii_digit()) || name == "_" { format!("_{name}") } else { name }
}

/// A module's rows come with the oldest architecture first.
fn write_rows(name: &str, format: Format, rows: &[Row], out: &Path) -> Result<()> {
    let modules = unique(rows.iter().map(|row| row.module));
    let stem = |module: &str| module.rsplit('/').next().unwrap_or_default().to_owned();
    let data_type = if format == Format::Ptx { "str" } else { "[u8]" };
    let (mut constants, mut table, mut taken) = (String::new(), String::new(), Vec::new());
    let mut described = Vec::new();
    for &module in &modules {
        // Where two stems clash, the whole path tells them apart.
        let is_unique = modules
            .iter()
            .filter(|other| constant_name(&stem(other)) == constant_name(&stem(module)))
            .count()
            == 1;
        let source = if is_unique { stem(module) } else { module.to_owned() };
        let constant = constant_name(&source);
        if taken.contains(&constant) {
            return Err(Error::input(format!(
                "`{module}` and another source would both be the constant {constant}"
            ))
            .help("rename one of them"));
        }
        for (index, row) in rows.iter().filter(|row| row.module == module).enumerate() {
            described.push((source.clone(), row.signatures.as_deref()));
            if index == 0 {
                constants += &format!("#[doc = {:?}]\n", format!("`{source}`, for the oldest architecture."));
                constants += &format!("pub const {constant}: &{data_type} = {};\n", row.contents);
            }
            table += &format!(
                "        ({source:?}, &{:?}, {}),\n",
                row.archs,
                if index == 0 { &constant } else { &row.contents }
            );
        }
        taken.push(constant);
    }
    let values = [
        ("MODULE", &*format!("offcc_{}", constant_name(name).trim_start_matches('_').to_lowercase())),
        ("CONSTANTS", &constants),
        ("TABLE", &table),
        ("TYPE", data_type),
        ("TEGRA", &format!("{TEGRA:?}")),
        ("GENERIC", &format!("{GENERIC:?}")),
        ("KERNELS", &kernels::describe(&described)),
        ("RANK", include_str!("../../templates/image_rank.rs")),
    ];
    let file = File::built(format!("{name}.rs"));
    disk::write(&out.join(file.text()), fill(include_str!("../../templates/images.rs.in"), &values))?;
    Owned::read(out).record(name, [&file].into_iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_generated_files_share_a_module_without_a_warning_in_any_edition() {
        let dir = tempfile::tempdir().unwrap();
        let row = |module, contents: &str| {
            [Row { module, archs: &[], contents: contents.to_owned(), signatures: None }]
        };
        write_rows("text", Format::Ptx, &row("fill", "\"\""), dir.path()).unwrap();
        write_rows("2-code", Format::Cubin, &row("tegra", "&OffccAligned([], [0]).1"), dir.path()).unwrap();
        let library = "//! A crate.\n#![warn(missing_docs, unreachable_pub, unused, rust_2018_idioms)]\n\
            include!(\"text.rs\");\ninclude!(\"2-code.rs\");\nmod alone { include!(\"text.rs\"); }\n\
            const _: (&str, &[u8]) = (FILL, TEGRA);";
        disk::write(&dir.path().join("lib.rs"), library).unwrap();
        for edition in ["2018", "2021", "2024"] {
            let mut rustc = std::process::Command::new("rustc");
            rustc.args(["lib.rs", "--crate-type=lib", "--emit=metadata", "-Dwarnings", "--edition", edition]);
            let output = rustc.current_dir(dir.path()).output().unwrap();
            assert!(output.status.success(), "{edition}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
