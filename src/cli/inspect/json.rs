//! The report for programs. What an image does not record is `null`.

use std::path::Path;

use serde_json::{Value, json};

use super::names::Names;
use super::verdict::fixes;
use crate::binary::contents::{Container, Contents, Image, Kernel};
use crate::binary::launch::{Answer, Verdict};
use crate::project::arch::Arch;
use crate::text::Named;

pub fn report(file: &Path, contents: &Contents, judged: Option<&(Verdict, Arch)>) -> String {
    let mut names = Names::default();
    let mut report =
        json!({ "version": 1, "file": file.to_string_lossy(), "unread_members": contents.unread });
    if let Some((verdict, gpu)) = judged {
        let answer = |answer: &Answer| json!({ "container": answer.container, "gets": answer.gets.name(), "reasons": answer.reasons });
        report["runs_on"] = json!({
            "arch": gpu.to_string(),
            "gets": verdict.gets.name(),
            "containers": verdict.answers.iter().map(answer).collect::<Value>(),
            "helps": fixes(contents, verdict, gpu),
        });
    }
    // As one tree, a large library's kernels would take many times the memory of their text.
    report["containers"] = json!([]);
    let mut text = format!("{report:#}").trim_end_matches([']', '\n', '}']).to_owned();
    for (index, own) in contents.containers.iter().enumerate() {
        let separator = if index == 0 { "" } else { "," };
        text += &format!("{separator}\n{:#}", container(own, &mut names)).replace('\n', "\n    ");
    }
    text + "\n  ]\n}\n"
}

fn container<'a>(container: &'a Container, names: &mut Names<'a>) -> Value {
    let mut value = json!({
        "member": container.member,
        "section": container.section,
        "format": container.format.name(),
        "role": container.role.name(),
    });
    value["images"] = container.images.iter().map(|own| image(own, names)).collect();
    value
}

fn image<'a>(image: &'a Image, names: &mut Names<'a>) -> Value {
    let mut value = json!({
        "arch": image.arch,
        "kind": image.kind.name(),
        "size": image.size,
        "compression": image.compression.map(Named::name),
        "ptx_version": image.ptx_version,
    });
    let kernels = image.kernels.as_ref().map(|all| all.iter().map(|own| kernel(own, names)).collect());
    value["kernels"] = kernels.unwrap_or(Value::Null);
    value
}

fn kernel<'a>(Kernel { symbol, resources }: &'a Kernel, names: &mut Names<'a>) -> Value {
    json!({
        "name": names.of(symbol),
        "symbol": symbol,
        "registers": resources.registers,
        "scalar_registers": resources.scalar_registers,
        "spill_instructions": resources.spill_instructions,
        "spilled_registers": resources.spilled_registers,
        "spilled_scalar_registers": resources.spilled_scalar_registers,
        "shared": resources.shared,
        "stack": resources.stack,
        "stack_may_grow": resources.stack_may_grow,
    })
}
