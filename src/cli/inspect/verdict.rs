//! The answer to `--runs-on` in words. Containers that fare alike are told together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::names::{Names, counted, title};
use crate::binary::contents::{Container, Contents, Kind};
use crate::binary::launch::{Gets, Verdict};
use crate::project::arch::{Arch, Scope};
use crate::text::printable;
use crate::text::{list, unique};

/// How many containers of a group are named. JSON has them all.
const MOST_NAMED: usize = 8;

pub fn report(file: &str, contents: &Contents, verdict: &Verdict, gpu: &Arch) -> String {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for answer in &verdict.answers {
        groups.entry((Reverse(answer.gets), &answer.reasons)).or_default().push(answer.container);
    }
    let mut text = match groups.is_empty() {
        true => format!("{gpu} gets nothing: {file} holds no device code\n"),
        false => String::new(),
    };
    let mut names = Names::default();
    for ((Reverse(gets), reasons), members) in groups {
        let what = match gets {
            Gets::Machine => "machine code",
            Gets::Jit => "JIT",
            Gets::Nothing => "nothing",
        };
        text += &match verdict.answers.len() {
            all if all == members.len() => format!("{gpu} gets {what} from {file}\n"),
            all => format!("{gpu} gets {what} from {} of the {all} containers in {file}\n", members.len()),
        };
        reasons.iter().for_each(|reason| text += &format!("  {}\n", printable(reason)));
        if gets != Gets::Machine && contents.containers.len() > 1 {
            for &index in members.iter().take(MOST_NAMED) {
                let container = &contents.containers[index];
                text += &format!("    {}{}\n", title(index, container), sample(container, &mut names));
            }
            if members.len() > MOST_NAMED {
                text += &format!("    and {} more\n", members.len() - MOST_NAMED);
            }
        }
    }
    text + &super::table::unread(contents)
}

/// A linked file no longer says which source a container came from, but a kernel's name does.
fn sample<'a>(container: &'a Container, names: &mut Names<'a>) -> String {
    let symbols = unique(container.kernels().map(|kernel| &*kernel.symbol));
    let Some(first) = symbols.first() else { return String::new() };
    let name = printable(names.of(first));
    let name = name.char_indices().nth(100).map_or(name.clone(), |(end, _)| format!("{}...", &name[..end]));
    match symbols.len() {
        1 => format!(": {name}"),
        count => format!(": {name} and {}", counted(count - 1, "other kernel")),
    }
}

/// What to build, so that `gpu` gets machine code.
pub fn fixes(contents: &Contents, verdict: &Verdict, gpu: &Arch) -> Vec<String> {
    if verdict.gets == Gets::Machine {
        return Vec::new();
    }
    let unfit = verdict.answers.iter().filter(|answer| answer.gets == verdict.gets);
    let unfit: Vec<&Container> = unfit.map(|answer| &contents.containers[answer.container]).collect();
    let members = unique(unfit.iter().filter_map(|container| container.member.as_deref()));
    let what =
        if (1..=MOST_NAMED).contains(&members.len()) { printable(&list(members)) } else { "it".to_owned() };
    let flag = match gpu {
        Arch::Sm(sm) => format!(
            "`-gencode arch={},code={sm}` for nvcc, `--offload-arch={sm}` for clang",
            sm.virtual_name()
        ),
        Arch::Gfx(gfx) => format!("`--offload-arch={}` for hipcc or clang", gfx.processor),
        Arch::Host => "`-fopenmp-targets=TRIPLE` for clang".to_owned(),
    };
    // Code for the bare processor runs with every setting of its features.
    let arch = gpu.gfx().map_or_else(|| gpu.to_string(), |gfx| gfx.processor.clone());
    let mut fixes = vec![format!("build {what} for {arch}: `--arch {arch}` for offcc, {flag}")];

    let images = || unfit.iter().flat_map(|container| &container.images);
    let archs = || images().filter_map(|image| Some((Arch::from_tool(&image.arch)?.sm()?, image.kind)));
    let older =
        archs().filter(|(sm, _)| sm.scope == Scope::Portable && gpu.sm().is_some_and(|gpu| *sm < gpu));
    if let Some((sm, Kind::Machine)) = older.max().filter(|_| verdict.gets == Gets::Nothing) {
        let name = sm.virtual_name();
        fixes.push(format!(
            "or add PTX, which every later GPU can compile: `--arch {name}` for offcc, \
             `-gencode arch={name},code={name}` for nvcc"
        ));
    }
    fixes
}
