//! The part of `compile_device`'s file that describes kernels, so that a wrong launch does not compile.

use crate::step::signatures::UNKNOWN;
use crate::text::{fill, unique};

/// Tuples up to this size can always be named, so that too many arguments get the same error as too few.
const USUAL_PARAMS: usize = 32;
/// Beyond this, the macro would reach rustc's recursion limit.
const MOST_PARAMS: usize = 100;

/// Each image has its source's name, and its signatures unless nothing was compiled.
pub fn describe(images: &[(String, Option<&str>)]) -> String {
    let lines = images
        .iter()
        .flat_map(|(source, text)| text.unwrap_or_default().lines().map(move |line| (source, line)));
    let (unread, kernels): (Vec<_>, Vec<_>) =
        unique(lines).into_iter().partition(|(_, line)| *line == UNKNOWN);
    let most = kernels.iter().map(|(_, line)| line.matches("Param {").count()).fold(USUAL_PARAMS, usize::max);
    let row =
        |(source, line): &(&String, &str)| format!("        KernelInfo {{ source: {source:?}, {line} }},\n");
    let values = [
        ("TYPES", &*Vec::from_iter((0..most.min(MOST_PARAMS)).map(|at| format!("Arg{at}"))).join(" ")),
        ("KERNELS", &kernels.iter().map(row).collect::<String>()),
        ("UNREAD", &format!("{:?}", Vec::from_iter(unread.iter().map(|(source, _)| source)))),
        ("IS_EMPTY", &images.iter().all(|(_, text)| text.is_none()).to_string()),
    ];
    fill(include_str!("../../templates/kernels.rs"), &values)
}
