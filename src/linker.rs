//! How a host linker in GNU's style reads its arguments, and where it looks for a library. Nothing here touches the disk.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::options::{Meaning, Tool, find, parse};

/// One input of a link, or one option with its value.
pub struct Item<'a> {
    pub kind: Kind<'a>,
    /// Its first argument, without the wrapping that takes it through the compiler's driver.
    pub text: &'a str,
    pub is_wrapped: bool,
    /// The driver's arguments that it comes from. Those of one `-Wl,` share theirs.
    pub span: Range<usize>,
    /// What holds for it, and after it.
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind<'a> {
    File,
    /// `-l`
    Library(&'a str),
    /// `-L`
    Directory(&'a str),
    /// It only changes the [`Mode`].
    Mode,
    /// Any other option, by its usual name, and its value.
    Option(&'a str, &'a str),
}

/// How libraries are taken at one place of a link line.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// Only archives count.
    pub is_static: bool,
    /// Every member of an archive is taken.
    pub is_whole: bool,
}

/// The arguments of a link, as the linker sees them.
pub struct Walk<'a> {
    pub items: Vec<Item<'a>>,
    /// Each counts for every library, even for an earlier one.
    pub dirs: Vec<PathBuf>,
    /// The driver has `-static`, which holds from the start wherever it stands.
    pub is_static: bool,
}

impl<'a> Walk<'a> {
    /// `argv` are for gcc or clang, or for the linker itself.
    pub fn of<S: AsRef<str>>(argv: &'a [S]) -> Self {
        let args = unwrapped(argv);
        let is_drivers_static =
            |item: &Item| !item.is_wrapped && ["-static", "-static-pie"].contains(&item.text);
        let is_static = args.iter().any(is_drivers_static);
        let (mut mode, mut pushed) = (Mode { is_static, is_whole: false }, Vec::new());
        let (mut items, mut args) = (Vec::new(), args.into_iter());
        while let Some(mut item) = args.next() {
            let of_driver = || find(Tool::Gnu, item.text).filter(|_| !item.is_wrapped);
            if let Some(found) =
                find(Tool::Linker, item.text).filter(|_| !is_drivers_static(&item)).or_else(of_driver)
            {
                let next = found.value.is_none().then(|| args.next()).flatten();
                item.span.end = next.as_ref().map_or(item.span.end, |next| next.span.end);
                item.kind = match (found.entry.meaning, found.value.or(next.map(|next| next.text))) {
                    (_, None) => item.kind,
                    (Meaning::Library, Some(name)) => Kind::Library(name),
                    (Meaning::Respell("-L"), Some(dir)) => Kind::Directory(dir),
                    (Meaning::Respell(name), Some(value)) => Kind::Option(name, value),
                    (_, Some(value)) => Kind::Option(found.name, value),
                };
            }
            if matches!(item.kind, Kind::Option(name, _) if mode.change(name, &mut pushed)) {
                item.kind = Kind::Mode;
            }
            items.push(Item { mode, ..item });
        }
        let mut walk = Self { items, dirs: Vec::new(), is_static };
        let sysroot = walk.values("--sysroot").last().unwrap_or_default();
        for item in &walk.items {
            let Kind::Directory(dir) = item.kind else { continue };
            let inside = dir.strip_prefix('=').or(dir.strip_prefix("$SYSROOT"));
            walk.dirs.push(inside.map_or(dir.to_owned(), |inside| [sysroot, inside].concat()).into());
        }
        walk
    }

    /// Each value of the option that has this usual name.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &'a str> {
        self.items.iter().filter_map(move |item| match item.kind {
            Kind::Option(name, value) if name == option => Some(value),
            _ => None,
        })
    }

    /// Each of `names` in each directory, the earlier directory first.
    pub fn paths(&self, names: &[String]) -> Vec<PathBuf> {
        self.dirs.iter().flat_map(|dir| names.iter().map(move |name| dir.join(name))).collect()
    }
}

/// An item for each argument that the driver keeps or hands to the linker.
fn unwrapped<S: AsRef<str>>(argv: &[S]) -> Vec<Item<'_>> {
    let (mut items, mut span) = (Vec::new(), 0..0);
    for option in parse(Tool::Gnu, argv) {
        span = span.end..span.end + option.args.len();
        let mut add = |text, is_wrapped, span| {
            let kind = if str::starts_with(text, '-') { Kind::Option(text, "") } else { Kind::File };
            items.push(Item { kind, text, is_wrapped, span, mode: Mode::default() });
        };
        match option.meaning() {
            Meaning::Forward(Tool::Linker) => add(option.value, true, span.clone()),
            Meaning::ForwardList(Tool::Linker) => {
                option.value.split(',').for_each(|arg| add(arg, true, span.clone()))
            }
            _ => span.clone().for_each(|at| add(argv[at].as_ref(), false, at..at + 1)),
        }
    }
    items
}

impl Mode {
    /// Whether `option` is one that changes it. `pushed` has the mode at each open `--push-state`.
    fn change(&mut self, option: &str, pushed: &mut Vec<Self>) -> bool {
        match option {
            "-Bstatic" | "-Bdynamic" => self.is_static = option == "-Bstatic",
            "--whole-archive" | "--no-whole-archive" => self.is_whole = option == "--whole-archive",
            "--push-state" => pushed.push(*self),
            "--pop-state" => *self = pushed.pop().unwrap_or(*self),
            _ => return false,
        }
        true
    }

    /// The file names that the linker tries for `-lNAME`, in order.
    pub fn file_names(self, name: &str) -> Vec<String> {
        match name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None if self.is_static => vec![format!("lib{name}.a")],
            None => ["so", "dll.a", "a"].map(|end| format!("lib{name}.{end}")).to_vec(),
        }
    }
}

/// What follows the `name` of an option of MSVC's, which heeds no case.
pub fn msvc_option<'a>(arg: &'a str, name: &str) -> Option<&'a str> {
    let (start, rest) = arg.strip_prefix(['/', '-'])?.split_at_checked(name.len())?;
    start.eq_ignore_ascii_case(name).then_some(rest)
}

/// What `-l` would call the library in `file`.
pub fn name_of(file: &Path) -> &str {
    let name = crate::disk::file_name(file);
    name.strip_suffix(".lib").unwrap_or_else(|| {
        let stem = name.strip_suffix(".a").or(name.split(".so").next()).unwrap_or(name);
        stem.strip_prefix("lib").unwrap_or(stem)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first file that each library of `line` could be.
    fn first_tried(line: &str) -> String {
        let argv = Vec::from_iter(line.split(' '));
        let walk = Walk::of(&argv);
        let library = |item: &Item| match item.kind {
            Kind::Library(name) => {
                Some(walk.paths(&item.mode.file_names(name))[0].to_string_lossy().replace('\\', "/"))
            }
            _ => None,
        };
        crate::text::list(walk.items.iter().filter_map(library))
    }

    #[test]
    fn every_spelling_leads_to_the_file_that_the_linker_takes() {
        assert_eq!(first_tried("-Wl,--library=a,--library,b,--library-path=x"), "x/liba.so, x/libb.so");
        assert_eq!(first_tried("-Wl,-soname -Xlinker -la -o -lb -Lx -lc -static"), "x/libc.a");
        assert_eq!(first_tried("-L=/x -la --sysroot=/s"), "/s/x/liba.so");
        assert_eq!(first_tried("-L x -Wl,-dn -la -Xlinker -call_shared -lb"), "x/liba.a, x/libb.so");
        assert_eq!(
            first_tried("-Lx -la -Wl,--push-state,-static -lb -Wl,--pop-state -lc"),
            "x/liba.so, x/libb.a, x/libc.so"
        );
    }
}
