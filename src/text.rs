//! Small helpers for the text that every other module passes around.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

/// Shared text. A large graph repeats the same few flags in every job, so copies must be cheap.
pub type Text = Arc<str>;

/// Sixteen hex digits that stand for `text` in names.
pub fn fingerprint(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

/// Keeps a name from a file on its line, and away from the terminal's controls.
pub fn printable(text: &str) -> String {
    match text.contains(char::is_control) {
        true => text.escape_debug().to_string(),
        false => text.to_owned(),
    }
}

/// `a, b, c`
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The first of each item, in order.
pub fn unique<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// What follows the first `marker` in `text`.
pub fn after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    text.split_once(marker).map(|(_, rest)| rest)
}

/// The number that follows the first `marker` in `text`, spaces aside.
pub fn number_after(text: &str, marker: &str) -> Option<u32> {
    after(text, marker)?.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// `512 MiB`, `1.5 GiB`
pub fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes >> 10),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", (bytes >> 20) as f64 / 1024.0),
    }
}

/// Whether a shell gives `c` no meaning of its own.
pub fn is_shell_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(c)
}

/// Arguments as a POSIX shell reads them back unchanged.
pub fn shell_line<'a>(argv: impl IntoIterator<Item = &'a str>) -> String {
    let quote = |arg: &'a str| match !arg.is_empty() && arg.chars().all(is_shell_plain) {
        true => Cow::Borrowed(arg),
        false => Cow::Owned(format!("'{}'", arg.replace('\'', r"'\''"))),
    };
    argv.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Arguments as a Windows program reads them back unchanged: backslashes are special only before a quote.
pub fn windows_line<'a>(argv: impl IntoIterator<Item = &'a str>) -> String {
    let quote = |arg: &str| {
        if !arg.is_empty() && !arg.contains([' ', '\t', '\n', '"']) {
            return arg.to_owned();
        }
        let doubled = |part: &str| [part, &part[part.trim_end_matches('\\').len()..]].concat();
        format!("\"{}\"", arg.split('"').map(doubled).collect::<Vec<_>>().join("\\\""))
    };
    argv.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// `text` between double quotes, as gcc's and clang's response files, Graphviz and CMake take it.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

/// A path in a rule for make.
pub fn make_path(path: &str) -> String {
    path.replace('$', "$$").replace(' ', r"\ ").replace('#', r"\#")
}

/// Replaces each `@KEY@` of a template. Values are never searched for keys.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut filled = String::with_capacity(template.len());
    let mut rest = template;
    while let Some((before, tail)) = rest.split_once('@') {
        filled.push_str(before);
        let known =
            values.iter().find_map(|(key, value)| Some((*value, tail.strip_prefix(key)?.strip_prefix('@')?)));
        let (value, tail) = known.unwrap_or(("@", tail));
        filled.push_str(value);
        rest = tail;
    }
    filled + rest
}

/// How to get what Debian has in `packages`, for the brackets of a help. On Windows it is `installer`.
pub fn package_advice(packages: &str, installer: &str) -> String {
    if cfg!(windows) { format!("from {installer}") } else { format!("apt install {packages}") }
}

/// Defines an enum whose variants have fixed spellings, with `ALL`, `name` and `Display`.
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis enum $name { $($(#[$doc])* $variant,)+ }

        impl $crate::text::Named for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];
            fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::text::Named::name(*self))
            }
        }
    };
}
pub(crate) use named_enum;

pub trait Named: Copy + 'static {
    const ALL: &'static [Self];

    fn name(self) -> &'static str;

    fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|item| item.name() == name)
    }

    fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|item| item.name())
    }
}
