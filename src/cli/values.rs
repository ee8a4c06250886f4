//! The values that each setting takes, described for help texts, completions and the schema.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Arg, Command, ValueHint};

use crate::project::{Crt, DeviceLink, Key, Language, Lto, Model, Runtime, Settings, Stream};
use crate::text::Named;

pub enum Values {
    /// True, false, or one of these words.
    Switch(Vec<&'static str>),
    OneOf(Vec<&'static str>),
    /// A whole number from the first to the second.
    Count(u64, Option<u64>),
    /// Text of a form of its own, of which these are common examples.
    Like(&'static [&'static str]),
    File,
    Dir,
    Program,
    Text,
}

/// The first so many of [`ARCHS`] stand for several.
const OPEN_ARCHS: usize = 3;
const ARCHS: &[&str] = &[
    "native",
    "all",
    "all-major",
    "host",
    "sm_75",
    "sm_80",
    "sm_86",
    "sm_89",
    "sm_90",
    "sm_90a",
    "sm_100",
    "sm_120",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx1030",
    "gfx1100",
];
const TARGETS: &[&str] = &[
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-pc-windows-msvc",
    "x86_64-pc-windows-gnu",
];

fn one_of<T: Named>() -> Values {
    Values::OneOf(T::names().collect())
}

impl Key {
    /// What a usage line calls the value, and what that may be.
    pub fn values(self) -> (&'static str, Values) {
        match self {
            Self::Sources => ("PATH", Values::File),
            Self::Exclude => ("GLOB", Values::File),
            Self::Model | Self::PublicModel => ("MODEL", one_of::<Model>()),
            Self::Language => ("LANGUAGE", one_of::<Language>()),
            Self::Arch | Self::DefaultArch | Self::NeedsArch => ("ARCHS", Values::Like(ARCHS)),
            Self::OnlyArch => ("ARCHS", Values::Like(&ARCHS[OPEN_ARCHS..])),
            Self::Compiler | Self::HostCompiler => ("PROGRAM", Values::Program),
            Self::Launcher => ("COMMAND", Values::Program),
            Self::Ptx
            | Self::Rdc
            | Self::SaveTemps
            | Self::Debug
            | Self::DeviceDebug
            | Self::Pic
            | Self::Cxx11Abi
            | Self::Check => ("BOOL", Values::Switch(Vec::new())),
            Self::Lto => ("MODE", Values::Switch(Lto::names().collect())),
            Self::DeviceLink => ("WHEN", one_of::<DeviceLink>()),
            Self::OptLevel => ("LEVEL", Values::OneOf(Settings::OPT_LEVELS.to_vec())),
            Self::Std => ("STANDARD", Values::Like(&["c++17", "c++20", "c++23", "c11", "c17"])),
            Self::Include | Self::SystemInclude | Self::LibDirs => ("DIR", Values::Dir),
            Self::Define | Self::PublicDefine => ("MACRO", Values::Like(&[])),
            Self::Libs | Self::PkgConfig => ("NAMES", Values::Text),
            Self::DefaultStream => ("STREAM", one_of::<Stream>()),
            Self::Flags | Self::PublicFlags | Self::HostFlags | Self::DeviceFlags | Self::LinkFlags => {
                ("FLAG", Values::Text)
            }
            Self::Target => ("TRIPLE", Values::Like(TARGETS)),
            Self::Crt => ("CRT", one_of::<Crt>()),
            Self::Runtime => ("RUNTIME", one_of::<Runtime>()),
            Self::Pgo => ("MODE", Values::Like(&["generate", "generate-host", "off"])),
            Self::SplitCompile => ("N", Values::Count(1, Some(u16::MAX.into()))),
            Self::RemoteJobs => ("N", Values::Count(0, None)),
        }
    }
}

impl Values {
    /// The words that a shell or an editor offers.
    pub fn offered(&self) -> &[&'static str] {
        match self {
            Self::Switch(words) | Self::OneOf(words) => words,
            Self::Like(words) => words,
            _ => &[],
        }
    }
}

/// Names the value of `flag` as that of `key`, and tells shells how to complete it.
pub fn describe(flag: Arg, key: Key) -> Arg {
    let (name, values) = key.values();
    let flag = flag.value_name(name).value_hint(match values {
        Values::File => ValueHint::AnyPath,
        Values::Dir => ValueHint::DirPath,
        Values::Program => ValueHint::CommandName,
        _ => ValueHint::Other,
    });
    match values {
        // Shells would offer a switch's value as the next word, but it counts only after `=`.
        Values::Switch(_) => flag.num_args(0..=1).require_equals(true).default_missing_value("true"),
        _ if values.offered().is_empty() => flag,
        _ => flag.value_parser(Offering(key)).hide_possible_values(true),
    }
}

/// Takes any text, since `Settings` judges it as it does the manifest's.
#[derive(Clone)]
struct Offering(Key);

impl TypedValueParser for Offering {
    type Value = String;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        let words = self.0.values().1.offered().to_vec();
        Some(Box::new(words.into_iter().map(PossibleValue::new)))
    }
}
