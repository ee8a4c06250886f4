//! Options among `flags` that choose what a setting chooses, such as the `-gencode` of a build script written for
//! `cc`. offcc runs a compiler's stages itself and has to know of them, so they count as those settings.

use super::arch::ArchRequest;
use super::arch_options::ArchOptions;
use super::{Given, Key};

const SWITCHES: &[(&str, Key, &str)] = &[
    ("-dc --device-c -fgpu-rdc -fcuda-rdc", Key::Rdc, "true"),
    ("-dlto --dlink-time-opt -foffload-lto -foffload-lto=full", Key::Lto, "full"),
    ("-foffload-lto=thin", Key::Lto, "thin"),
];
const WITH_VALUE: &[(&str, Key)] =
    &[(RDC, Key::Rdc), (RUNTIME, Key::Runtime), (HOST_COMPILER, Key::HostCompiler)];
const RUNTIME: &str = "-cudart --cudart";
const RDC: &str = "-rdc --relocatable-device-code";
const HOST_COMPILER: &str = "-ccbin --compiler-bindir";
const ARCH: &str = "-arch --gpu-architecture";
const CODE: &str = "-code --gpu-code";
const GENCODE: &str = "-gencode --generate-code";
const OFFLOAD_ARCH: &str = "--offload-arch --cuda-gpu-arch --amdgpu-target";

/// Parts the flags of one assignment into plain ones and the values of settings, each with its option's origin.
pub fn split(given: &[Given<String>], implies_ptx: bool) -> (Vec<String>, Vec<(Key, Given<String>)>) {
    let mut flags: Vec<String> = given.iter().map(|flag| flag.value.clone()).collect();
    let mut taken = Vec::new();
    let mut add = |names: &str, key: Key, value: &str| {
        let spells = |flag: &&Given<String>| {
            names.split(' ').any(|name| name == flag.value || Some(name) == flag.value.split('=').next())
        };
        taken.extend(given.iter().rfind(spells).map(|flag| (key, Given::new(value, &flag.origin))));
    };
    let archs = take_archs(&mut flags);
    let lto = archs.is_lto.then(|| (Key::Lto, "full".to_owned()));
    for (key, value) in archs.names(implies_ptx).into_iter().map(|name| (Key::Arch, name)).chain(lto) {
        add(&[ARCH, CODE, GENCODE, OFFLOAD_ARCH].join(" "), key, &value);
    }
    for &(names, key, value) in SWITCHES {
        if !take(&mut flags, names, false).is_empty() {
            add(names, key, value);
        }
    }
    for &(names, key) in WITH_VALUE {
        if let Some(value) = take(&mut flags, names, true).pop() {
            add(names, key, &value);
        }
    }
    (flags, taken)
}

/// Takes out the options for `rdc` and `lto`, and gives the settings that they turn on.
pub fn take_linking(flags: &mut Vec<String>) -> Vec<Key> {
    let is_rdc = take(flags, RDC, true).pop().is_some_and(|value| value != "false");
    let switches = SWITCHES.iter().filter(|(names, ..)| !take(flags, names, false).is_empty());
    switches.map(|&(_, key, _)| key).chain(is_rdc.then_some(Key::Rdc)).collect()
}

/// Leaves out the options that choose the language standard, in GCC's, nvcc's and cl's spelling.
pub fn without_standard(flags: &[String]) -> Vec<String> {
    let mut flags = flags.to_vec();
    take(&mut flags, "-std --std", true);
    take(&mut flags, "-ansi --ansi", false);
    flags.retain(|flag| !flag.starts_with("/std:") && !flag.starts_with("-std:"));
    flags
}

/// Those of a host compiler's flags that choose the target and its tools, with their values.
pub fn choosing_target(flags: &[String]) -> Vec<String> {
    const STARTS: &str = "--target -target --sysroot -m -B --gcc-";
    const BEFORE_VALUE: &str =
        "--target -target --sysroot -B --gcc-toolchain --gcc-install-dir -meabi -mthread-model";
    let (mut words, mut chosen) = (flags.iter(), Vec::new());
    while let Some(word) = words.next() {
        if forwards_next(word) {
            words.next();
        } else if STARTS.split(' ').any(|start| word.starts_with(start)) {
            chosen.push(word.clone());
            if BEFORE_VALUE.split(' ').any(|name| name == word) {
                chosen.extend(words.next().cloned());
            }
        }
    }
    chosen
}

/// Of several, nvcc heeds the last.
pub fn take_host_compiler(flags: &mut Vec<String>) -> Option<String> {
    take(flags, HOST_COMPILER, true).pop()
}

pub fn take_runtime(flags: &mut Vec<String>) -> Option<String> {
    take(flags, RUNTIME, true).pop()
}

/// The files from which nvcc reads more options.
pub fn options_files(flags: &[String]) -> Vec<String> {
    entries(take(&mut flags.to_vec(), "-optf --options-file", true))
}

fn entries(lists: Vec<String>) -> Vec<String> {
    lists.iter().flat_map(|list| list.split(',')).map(String::from).collect()
}

#[derive(Default)]
pub struct TakenArchs {
    named: Vec<String>,
    implied_ptx: Option<String>,
    pub is_lto: bool,
}

impl TakenArchs {
    /// As values of `arch`.
    pub fn names(&self, implies_ptx: bool) -> Vec<String> {
        self.named.iter().chain(self.implied_ptx.iter().filter(|_| implies_ptx)).cloned().collect()
    }
}

/// Where `arch` cannot say just the same, they all stay for the compiler to judge.
pub fn take_archs(flags: &mut Vec<String>) -> TakenArchs {
    let mut rest = flags.clone();
    let options = ArchOptions {
        arch: take(&mut rest, ARCH, true).pop(),
        code: entries(take(&mut rest, CODE, true)),
        gencodes: take(&mut rest, GENCODE, true),
        named: entries(take(&mut rest, OFFLOAD_ARCH, true)),
        triples: Vec::new(),
    };
    let Some(requested) = options.resolve().ok().filter(|requested| {
        requested.notices.is_empty() && requested.names.iter().all(|name| ArchRequest::parse(name).is_ok())
    }) else {
        return TakenArchs::default();
    };
    *flags = rest;
    TakenArchs { named: requested.names, implied_ptx: options.implied_ptx(), is_lto: requested.is_lto }
}

/// Removes each option that has one of `names`, and gives their values.
fn take(flags: &mut Vec<String>, names: &str, has_value: bool) -> Vec<String> {
    let is_named = |word: &str| names.split(' ').any(|name| name == word);
    let (mut words, mut values) = (std::mem::take(flags).into_iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, value)) if has_value && is_named(name) => values.push(value.to_owned()),
            _ if !has_value && is_named(&word) => values.push(word),
            _ if is_named(&word) && words.peek().is_some() => values.extend(words.next()),
            _ => {
                let next = words.next_if(|_| forwards_next(&word));
                flags.extend([word].into_iter().chain(next));
            }
        }
    }
    values
}

/// Whether the word after `option` is for another tool, as after `-Xptxas`.
pub fn forwards_next(option: &str) -> bool {
    let forwards = option.starts_with("-X") || option.ends_with("-options") || option == "-mllvm";
    forwards && !option.contains('=') || option.starts_with("-Xopenmp-target")
}
