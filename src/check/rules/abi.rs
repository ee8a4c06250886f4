//! A symbol that is missing only because its definition was compiled for another `std::string`.
//!
//! Objects of both ABIs may share a link as long as no such type passes between them, so nothing less than a
//! symbol and its twin counts.

use std::collections::{HashMap, HashSet};

use super::{Case, Fault};
use crate::check::object::State;
use crate::check::resolve::{Taken, printable};
use crate::check::{Extent, Finding, Output, Source};
use crate::demangle::demangle;
use crate::error::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Abi {
    Old,
    New,
    Llvm,
}

impl Abi {
    fn of(symbol: &str) -> Self {
        match symbol {
            _ if symbol.contains("St3__1") => Self::Llvm,
            _ if symbol.contains("St7__cxx11") || symbol.contains("B5cxx11") => Self::New,
            _ => Self::Old,
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Old => "libstdc++'s old ABI",
            Self::New => "libstdc++'s C++11 ABI",
            Self::Llvm => "libc++",
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::Old => "-D_GLIBCXX_USE_CXX11_ABI=0",
            Self::New => "-D_GLIBCXX_USE_CXX11_ABI=1",
            Self::Llvm => "-stdlib=libc++",
        }
    }
}

pub fn check(case: &Case) -> Vec<Finding> {
    let resolved = case.resolved;
    let missing = |each: &'_ Taken| -> Vec<usize> {
        let symbols = each.object.symbols.iter().enumerate();
        let needed =
            symbols.filter(|(_, symbol)| symbol.state == State::Needed && stem(&symbol.name).is_some());
        needed.filter(|(_, symbol)| !resolved.has(&symbol.name)).map(|(at, _)| at).collect()
    };
    let missing: Vec<(&Taken, Vec<usize>)> =
        resolved.taken.iter().map(|each| (each, missing(each))).collect();
    let names =
        missing.iter().flat_map(|(each, found)| found.iter().map(|&at| &each.object.symbols[at].name));
    let stems: HashSet<String> = names.filter_map(|name| stem(name)).collect();
    if stems.is_empty() || case.link.output == Output::Archive {
        return Vec::new();
    }
    let mut twins = HashMap::new();
    for definition @ (name, ..) in resolved.definitions() {
        if let Some(neutral) = stem(name).filter(|stem| stems.contains(stem)).and_then(|_| neutral(name)) {
            twins.entry(neutral).or_insert(definition);
        }
    }
    let defined: HashSet<String> = twins.values().filter_map(|(name, ..)| stem(name)).collect();
    case.findings(missing.iter().filter_map(|(culprit, found)| {
        let names = found.iter().map(|&at| &*culprit.object.symbols[at].name);
        let (name, twin) =
            names.filter(|name| stem(name).is_some_and(|stem| defined.contains(&stem))).find_map(|name| {
                Some((name, *twins.get(&neutral(name)?).filter(|(twin, ..)| Abi::of(twin) != Abi::of(name))?))
            })?;
        // A shared library may find it in those that it loads itself.
        let may_find =
            culprit.object.is_shared && case.link.extent != Extent::Asked || case.may_lack_inputs();
        let is_fatal = !may_find && !case.link.line.is_lenient;
        Some(Fault { culprit, kind: twin.1.to_string(), is_fatal, error: explain(case, culprit, name, twin) })
    }))
}

fn explain(case: &Case, user: &Taken, name: &str, (twin, input, definer): (&str, usize, &str)) -> Error {
    let (ours, theirs) = (Abi::of(name), Abi::of(twin));
    let fix = |input: &crate::check::Input, from: Abi, to: Abi| match (input.source, from, to) {
        (_, Abi::Llvm, _) => format!("rebuild {} with -stdlib=libstdc++ {}", input.name, to.flag()),
        (Source::Own, _, Abi::Old | Abi::New) => {
            format!("set cxx11-abi = {} for {}", to == Abi::New, input.name)
        }
        _ => format!("rebuild {} with {}", input.name, to.flag()),
    };
    let message = format!(
        "{} needs `{}` for {}, but {definer} defines it for {}",
        user.label,
        readable(name).replace("std::__cxx11::", "std::").replace(LONG_STRING, "std::string"),
        ours.title(),
        theirs.title()
    );
    Error::build(message)
        .note(format!("it is needed as {}, and defined as {}", printable(name), printable(twin)))
        .help(format!(
            "{}, or {}",
            fix(case.input(user), ours, theirs),
            fix(&case.link.line.inputs[input], theirs, ours)
        ))
}

/// The start of a mangled name, which is the same under each ABI and cheap to find. `None` for what is not C++,
/// and for the standard library's own, which it has in both forms.
fn stem(symbol: &str) -> Option<String> {
    let name = symbol.strip_prefix("_Z")?;
    let name = ["TV", "TI", "TT", "TH", "TW"].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name);
    let mut rest = name.trim_start_matches(['N', 'K', 'V', 'R', 'O']);
    if rest.starts_with(['S', 'T', 'G', 'Z']) || rest.starts_with("9__gnu_cxx") {
        return None;
    }
    let mut stem = String::new();
    loop {
        rest = rest.strip_prefix("B5cxx11").unwrap_or(rest);
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let part = rest[..digits].parse().ok().and_then(|length| rest[digits..].split_at_checked(length));
        // What follows may be an operator or a constructor.
        let Some((part, tail)) = part else {
            return Some(if stem.is_empty() { rest.get(..2)?.to_owned() } else { stem });
        };
        stem.push_str(part);
        // A function's parameters follow at once, unless its name is nested.
        rest = if name.starts_with('N') { tail } else { "" };
    }
}

const LONG_STRING: &str = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";

/// The declaration without what tells the ABIs apart.
fn neutral(symbol: &str) -> Option<String> {
    let text = ["__cxx11::", "__1::", "[abi:cxx11]"]
        .iter()
        .fold(demangle(symbol)?, |text, mark| text.replace(mark, ""));
    Some(text.replace(LONG_STRING, "std::string").replace(" >", ">"))
}

pub fn readable(symbol: &str) -> String {
    printable(&crate::demangle::readable(symbol))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_have_one_stem_and_one_neutral_name() {
        let new = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
        let llvm = "NSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE";
        for (old, other) in [
            ("_Z5greetRKSs", format!("_Z5greetRK{new}")),
            ("_Z5greetRKSs", format!("_Z5greetRK{llvm}")),
            ("_Z4namev", "_Z4nameB5cxx11v".to_owned()),
            ("_ZNK2ns3Cat4nameEv", "_ZNK2ns3Cat4nameB5cxx11Ev".to_owned()),
            ("_ZN3CatC1ESs", format!("_ZN3CatC1E{new}")),
            ("_Z3sumSt4listIiSaIiEE", "_Z3sumNSt7__cxx114listIiSaIiEEE".to_owned()),
            ("_Zpl3CatSs", format!("_Zpl3Cat{new}")),
        ] {
            assert!(stem(old).is_some() && stem(old) == stem(&other), "{other}");
            assert!(neutral(old).is_some() && neutral(old) == neutral(&other), "{other}");
            assert!(Abi::of(old) == Abi::Old && Abi::of(&other) != Abi::Old, "{other}");
        }
    }

    #[test]
    fn the_standard_librarys_symbols_have_no_stem() {
        for symbol in [
            "_ZNSs6appendEPKc",
            "_ZNKSt7__cxx118messagesIcE7do_openEv",
            "_ZSt4cout",
            "_ZTVSt4listIiE",
            "puts",
        ] {
            assert_eq!(stem(symbol), None, "{symbol}");
        }
    }
}
