//! The report for people. A kernel is named once in each container, and images that agree on it share a row.

use std::collections::{BTreeMap, HashMap, HashSet};

use indicatif::BinaryBytes;

use super::names::{Names, counted, title};
use crate::binary::contents::{Container, Contents, Image, Kind, Resources};
use crate::binary::launch::noun;
use crate::project::arch::Arch;
use crate::text::printable;
use crate::text::{list, unique};

const NOT_RECORDED: &str = "-";
/// A library's data can hold thousands of images.
const MOST_LISTED: usize = 100;

pub fn report(file: &str, contents: &Contents) -> String {
    let mut names = Names::default();
    let mut text = String::new();
    for (index, container) in contents.containers.iter().enumerate() {
        text += &format!(
            "{}\n{}{}\n",
            title(index, container),
            images(container),
            kernels(container, &mut names)
        );
    }
    // Last, where it stays on the screen after a large library has gone by.
    text + &summary(file, contents) + &unread(contents)
}

pub fn unread(contents: &Contents) -> String {
    let note = |member: &String| format!("note: {} is LLVM bitcode, and was not read\n", printable(member));
    contents.unread.iter().map(note).collect()
}

/// `sm_75` comes before `sm_100`.
fn order(image: &Image) -> (Kind, Option<Arch>, &str) {
    (image.kind, Arch::from_tool(&image.arch), &image.arch)
}

fn sorted(container: &Container) -> Vec<&Image> {
    let mut images: Vec<&Image> = container.images.iter().collect();
    images.sort_by_cached_key(|image| order(image));
    images
}

fn images(container: &Container) -> String {
    if container.images.len() > MOST_LISTED {
        return totals(&sorted(container));
    }
    let row = |image: &Image| {
        let version = image.ptx_version.as_ref().map_or_else(String::new, |version| format!(" {version}"));
        vec![
            image.arch.clone(),
            format!("{}{version}", noun(image.kind)),
            BinaryBytes(image.size).to_string(),
            or_not_recorded(image.kernels.as_ref().map(Vec::len)),
            image.compression.map_or_else(String::new, |method| method.to_string()),
        ]
    };
    let (head, rows) = columns(
        &["<ARCH", "<KIND", ">SIZE", ">KERNELS", "<COMPRESSION"],
        sorted(container).into_iter().map(row),
    );
    head + &rows.concat()
}

fn kernels<'a>(container: &'a Container, names: &mut Names<'a>) -> String {
    let mut uses: BTreeMap<&str, Vec<(Resources, &str)>> = BTreeMap::new();
    for image in sorted(container) {
        for kernel in image.kernels() {
            uses.entry(&kernel.symbol).or_default().push((kernel.resources, &image.arch));
        }
    }
    let mut kernels: Vec<(String, Vec<Vec<String>>)> =
        uses.into_iter().map(|(symbol, uses)| (printable(names.of(symbol)), resource_rows(uses))).collect();
    if kernels.is_empty() {
        return String::new();
    }
    kernels.sort();
    let all_rows = kernels.iter().flat_map(|(_, rows)| rows.iter().cloned());
    let (head, lines) = columns(&[">REGISTERS", ">SPILLS", ">SHARED", ">STACK", "<ARCH"], all_rows);
    let (mut text, mut lines) = (format!("\n    {head}"), lines.into_iter());
    for (name, rows) in kernels {
        text += &format!("  {name}\n");
        lines.by_ref().take(rows.len()).for_each(|line| text += &format!("    {line}"));
    }
    text
}

fn resource_rows(mut uses: Vec<(Resources, &str)>) -> Vec<Vec<String>> {
    // Beside machine code, a row for PTX would say nothing.
    if uses.iter().any(|(resources, _)| *resources != Resources::default()) {
        uses.retain(|(resources, _)| *resources != Resources::default());
    }
    let mut archs: HashMap<Resources, Vec<&str>> = HashMap::new();
    uses.iter().for_each(|(resources, arch)| archs.entry(*resources).or_default().push(arch));
    let both = |vector: Option<u64>, scalar: Option<u64>| match (vector, scalar) {
        (Some(vector), Some(scalar)) => format!("{vector}v {scalar}s"),
        _ => or_not_recorded(vector),
    };
    let row = |used: Resources| {
        vec![
            both(used.registers, used.scalar_registers),
            both(used.spill_instructions.or(used.spilled_registers), used.spilled_scalar_registers),
            or_not_recorded(used.shared),
            or_not_recorded(used.stack) + if used.stack_may_grow == Some(true) { "+" } else { "" },
            list(unique(&archs[&used])),
        ]
    };
    unique(uses.iter().map(|(resources, _)| *resources)).into_iter().map(row).collect()
}

fn summary(file: &str, contents: &Contents) -> String {
    let images: Vec<&Image> = contents.containers.iter().flat_map(|container| &container.images).collect();
    if images.is_empty() {
        return format!("{file} holds no device code\n");
    }
    let kernels =
        distinct_kernels(&images).map_or_else(String::new, |count| format!(", {}", counted(count, "kernel")));
    let totals = if contents.containers.len() > 1 { totals(&images) } else { String::new() };
    format!("{file}: {}{kernels}\n{totals}", counted(images.len(), "image"))
}

/// `None` if no image lists its kernels.
fn distinct_kernels(images: &[&Image]) -> Option<usize> {
    let symbols = images.iter().flat_map(|image| image.kernels()).map(|kernel| &kernel.symbol);
    images.iter().any(|image| image.kernels.is_some()).then(|| symbols.collect::<HashSet<_>>().len())
}

/// A row for each architecture and kind.
fn totals(images: &[&Image]) -> String {
    let mut groups: BTreeMap<_, Vec<&Image>> = BTreeMap::new();
    images.iter().for_each(|image| groups.entry(order(image)).or_default().push(image));
    let row = |((kind, _, arch), images): ((Kind, _, &str), Vec<&Image>)| {
        vec![
            arch.to_owned(),
            noun(kind).to_owned(),
            BinaryBytes(images.iter().fold(0, |sum, image| image.size.saturating_add(sum))).to_string(),
            or_not_recorded(distinct_kernels(&images)),
            images.len().to_string(),
        ]
    };
    let (head, rows) =
        columns(&["<ARCH", "<KIND", ">SIZE", ">KERNELS", ">IMAGES"], groups.into_iter().map(row));
    head + &rows.concat()
}

fn or_not_recorded(value: Option<impl ToString>) -> String {
    value.map_or_else(|| NOT_RECORDED.to_owned(), |value| value.to_string())
}

/// The line of headings and the line of each row. A heading starts with the side that its column keeps to.
fn columns(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> (String, Vec<String>) {
    /// One odd name does not push every other row aside.
    const WIDEST: usize = 40;
    let head: Vec<String> = headings.iter().map(|heading| heading[1..].to_owned()).collect();
    let rows: Vec<Vec<String>> = rows.collect();
    let width = |column: usize| rows.iter().chain([&head]).map(|row| row[column].len().min(WIDEST)).max();
    let widths: Vec<usize> = (0..head.len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |((cell, &width), heading): ((&String, &usize), &&str)| match heading.starts_with('>') {
            true => format!("  {:>width$}", printable(cell)),
            false => format!("  {:<width$}", printable(cell)),
        };
        format!("{}\n", row.iter().zip(&widths).zip(headings).map(cell).collect::<String>().trim_end())
    };
    (line(&head), rows.iter().map(line).collect())
}
