//! Options among `flags` that choose what a setting chooses, such as the `-gencode` of a build script written for
//! `cc`. offcc runs a compiler's stages itself and has to know of them, so they count as those settings.

use super::arch::ArchRequest;
use super::arch_options::ArchOptions;
use super::{Given, Key};
use crate::options::{Meaning, Parsed, Phase, Tool, find, parse};
use crate::text::Named;

/// The settings that such options give. The others stay flags.
const KEYS: &[Key] = &[Key::Rdc, Key::Lto, Key::Runtime, Key::HostCompiler];

/// The setting that `option` gives, and its value.
fn setting(option: &Parsed<String>) -> Option<(Key, String)> {
    match option.meaning() {
        Meaning::Stop(Phase::Relocatable) => Some((Key::Rdc, "true".to_owned())),
        Meaning::Set(key, fixed) => Some((Key::from_name(key)?, fixed.unwrap_or(option.value).to_owned())),
        _ => None,
    }
}

fn is_arch(option: &Parsed<String>) -> bool {
    matches!(option.meaning(), Meaning::Arch | Meaning::Code | Meaning::Gencode | Meaning::OffloadArch)
}

/// Parts the flags of one assignment into plain ones and the values of settings, each with its option's origin.
pub fn split(given: &[Given<String>], implies_ptx: bool) -> (Vec<String>, Vec<(Key, Given<String>)>) {
    let all: Vec<String> = given.iter().map(|flag| flag.value.clone()).collect();
    let origin = |is_wanted: &dyn Fn(&Parsed<String>) -> bool| {
        let last = parse(Tool::Any, &all).filter(is_wanted).last()?;
        given.iter().rfind(|flag| flag.value == last.args[0]).map(|flag| &flag.origin)
    };
    let mut flags = all.clone();
    let archs = take_archs(&mut flags);
    let lto = archs.is_lto.then(|| (Key::Lto, "full".to_owned()));
    let named = archs.names(implies_ptx).into_iter().map(|name| (Key::Arch, name)).chain(lto);
    let mut taken =
        Vec::from_iter(named.filter_map(|(key, value)| Some((key, Given::new(value, origin(&is_arch)?)))));
    for &key in KEYS {
        let origin = origin(&|option| setting(option).is_some_and(|(own, _)| own == key));
        taken.extend(
            take_setting(&mut flags, key).zip(origin).map(|(value, origin)| (key, Given::new(value, origin))),
        );
    }
    (flags, taken)
}

/// Takes out the options for `key`. Of several, compilers heed the last.
pub fn take_setting(flags: &mut Vec<String>, key: Key) -> Option<String> {
    take(flags, |option| setting(option).filter(|(own, _)| *own == key)).pop().map(|(_, value)| value)
}

/// Takes out the options for `rdc` and `lto`, and gives the settings that they turn on.
pub fn take_linking(flags: &mut Vec<String>) -> Vec<Key> {
    let is_on =
        |&key: &Key| take_setting(flags, key).is_some_and(|value| !["false", "off"].contains(&&*value));
    [Key::Rdc, Key::Lto].into_iter().filter(is_on).collect()
}

/// Leaves out the options that choose the language standard, in GCC's, nvcc's and cl's spelling.
pub fn without_standard(flags: &[String]) -> Vec<String> {
    let mut flags = flags.to_vec();
    take_setting(&mut flags, Key::Std);
    let is_standard = |flag: &str| {
        flag.trim_start_matches('-') == "ansi"
            || find(Tool::Cl, flag).is_some_and(|found| found.name == "-std:")
    };
    flags.retain(|flag| !is_standard(flag));
    flags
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
    let mut values =
        |meaning| take(&mut rest, |option| (option.meaning() == meaning).then(|| option.value.to_owned()));
    let entries =
        |lists: Vec<String>| lists.iter().flat_map(|list| list.split(',')).map(String::from).collect();
    let options = ArchOptions {
        arch: values(Meaning::Arch).pop(),
        code: entries(values(Meaning::Code)),
        gencodes: values(Meaning::Gencode),
        named: entries(values(Meaning::OffloadArch)),
        triples: Vec::new(),
    };
    let Some(requested) = options.resolve().ok().filter(|requested| {
        requested.foreign_code.is_none()
            && requested.names.iter().all(|name| ArchRequest::parse(name).is_ok())
    }) else {
        return TakenArchs::default();
    };
    *flags = rest;
    TakenArchs { named: requested.names, implied_ptx: options.implied_ptx(), is_lto: requested.is_lto }
}

/// Removes each option of which `value` makes something, and gives that.
fn take<T>(flags: &mut Vec<String>, value: impl Fn(&Parsed<String>) -> Option<T>) -> Vec<T> {
    let (all, mut values) = (std::mem::take(flags), Vec::new());
    for option in parse(Tool::Any, &all) {
        match value(&option) {
            Some(value) => values.push(value),
            None => flags.extend_from_slice(option.args),
        }
    }
    values
}
