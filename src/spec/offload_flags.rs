//! Options among `flags` that choose what a setting chooses, such as the `-gencode` of a build script written for
//! `cc`. offcc runs a compiler's stages itself and has to know of them, so they count as those settings.

use super::Key;
use super::arch::ArchRequest;
use super::arch_options::ArchOptions;

const SWITCHES: &[(&str, Key, &str)] = &[
    ("-dc --device-c -fgpu-rdc -fcuda-rdc", Key::Rdc, "true"),
    ("-dlto --dlink-time-opt -foffload-lto -foffload-lto=full", Key::Lto, "full"),
    ("-foffload-lto=thin", Key::Lto, "thin"),
];
const WITH_VALUE: &[(&str, Key)] = &[
    ("-rdc --relocatable-device-code", Key::Rdc),
    ("-cudart --cudart", Key::Runtime),
    (HOST_COMPILER, Key::HostCompiler),
];
const HOST_COMPILER: &str = "-ccbin --compiler-bindir";

/// Takes them all out of `flags`, and gives the values that they stand for.
pub fn take_settings(flags: &mut Vec<String>) -> Vec<(Key, String)> {
    let mut taken = take_archs(flags);
    for &(names, key, value) in SWITCHES {
        taken.extend(take(flags, names, false).first().map(|_| (key, value.to_owned())));
    }
    for &(names, key) in WITH_VALUE {
        taken.extend(take(flags, names, true).pop().map(|value| (key, value)));
    }
    taken
}

/// Of several, nvcc heeds the last.
pub fn take_host_compiler(flags: &mut Vec<String>) -> Option<String> {
    take(flags, HOST_COMPILER, true).pop()
}

/// The files from which nvcc reads more options.
pub fn options_files(flags: &[String]) -> Vec<String> {
    entries(take(&mut flags.to_vec(), "-optf --options-file", true))
}

fn entries(lists: Vec<String>) -> Vec<String> {
    lists.iter().flat_map(|list| list.split(',')).map(String::from).collect()
}

/// Where `arch` cannot say just the same, they all stay for the compiler to judge.
pub fn take_archs(flags: &mut Vec<String>) -> Vec<(Key, String)> {
    let mut rest = flags.clone();
    let options = ArchOptions {
        arch: take(&mut rest, "-arch --gpu-architecture", true).pop(),
        code: entries(take(&mut rest, "-code --gpu-code", true)),
        gencodes: take(&mut rest, "-gencode --generate-code", true),
        named: entries(take(&mut rest, "--offload-arch --cuda-gpu-arch --amdgpu-target", true)),
        triples: Vec::new(),
    };
    let Some(requested) = options.resolve().ok().filter(|requested| {
        requested.notices.is_empty() && requested.names.iter().all(|name| ArchRequest::parse(name).is_ok())
    }) else {
        return Vec::new();
    };
    *flags = rest;
    let lto = requested.is_lto.then(|| (Key::Lto, "full".to_owned()));
    requested.names.into_iter().map(|name| (Key::Arch, name)).chain(lto).collect()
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
fn forwards_next(option: &str) -> bool {
    let forwards = option.starts_with("-X") || option.ends_with("-options") || option == "-mllvm";
    forwards && !option.contains('=') || option.starts_with("-Xopenmp-target")
}
