//! The options that tell a preprocessor where to look, what to include first, and what to define.

#[derive(Clone, Copy)]
enum Role {
    Directory,
    /// A directory after the last [`Role::Prefix`].
    Prefixed,
    Prefix,
    Forced,
    Define,
    Other,
}

/// A longer spelling comes before one that it begins with.
const OPTIONS: &[(&str, Role)] = &[
    ("--define-macro", Role::Define),
    ("--embed-dir", Role::Directory),
    ("--imacros", Role::Forced),
    ("--include-directory-after", Role::Directory),
    ("--include-directory", Role::Directory),
    ("--include-path", Role::Directory),
    ("--include", Role::Forced),
    ("--pre-include", Role::Forced),
    ("--system-include", Role::Directory),
    ("-D", Role::Define),
    ("-FI", Role::Forced),
    ("-I", Role::Directory),
    ("-cxx-isystem", Role::Directory),
    ("-external:I", Role::Directory),
    ("-idirafter", Role::Directory),
    ("-imacros", Role::Forced),
    ("-imsvc", Role::Directory),
    ("-include-pch", Role::Other),
    ("-include", Role::Forced),
    ("-internal-isystem", Role::Directory),
    ("-iprefix", Role::Prefix),
    ("-iquote", Role::Directory),
    ("-isystem-after", Role::Directory),
    ("-isystem", Role::Directory),
    ("-iwithprefixbefore", Role::Prefixed),
    ("-iwithprefix", Role::Prefixed),
    ("-stdlib++-isystem", Role::Directory),
    ("/D", Role::Define),
    ("/FI", Role::Forced),
    ("/I", Role::Directory),
];

#[derive(Default)]
pub struct Preprocessor {
    pub directories: Vec<String>,
    /// The names of `-include` and `-imacros`.
    pub forced: Vec<String>,
    pub defines: Vec<String>,
}

impl Preprocessor {
    /// Reads a command of gcc, clang, cl or nvcc. One directory or name too many costs only a look.
    pub fn read(args: &[String]) -> Self {
        let mut args = args.iter().flat_map(|arg| unwrapped(arg));
        let (mut found, mut prefix) = (Self::default(), "");
        while let Some(arg) = args.next() {
            let known = OPTIONS.iter().find_map(|&(name, role)| Some((arg.strip_prefix(name)?, role)));
            let Some((joined, role)) = known else { continue };
            let value = if joined.is_empty() {
                args.next().unwrap_or_default()
            } else {
                joined.trim_start_matches('=')
            };
            match role {
                Role::Directory => found.directories.push(value.to_owned()),
                Role::Prefixed => found.directories.push([prefix, value].concat()),
                Role::Prefix => prefix = value,
                Role::Forced => found.forced.push(value.to_owned()),
                Role::Define => found.defines.push(value.to_owned()),
                Role::Other => {}
            }
        }
        found
    }
}

/// An argument without the option that hands it to another program.
pub(super) fn unwrapped(arg: &str) -> Vec<&str> {
    let lists = ["-Wp,", "-Wa,", "-Wl,", "-Xcompiler=", "--compiler-options="];
    match lists.iter().find_map(|option| arg.strip_prefix(option)) {
        Some(list) => list.split(',').collect(),
        None if arg.starts_with("-X") && !arg.contains('=') => Vec::new(),
        None => vec![arg],
    }
}

/// Those of a gcc's or clang's options that change where it looks for headers, libraries and programs by itself, or
/// have it look at the machine.
pub fn choosing_directories<'a>(args: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    const WITH_VALUE: &[&str] =
        &["--config", "--sysroot", "--target", "-B", "-isysroot", "-specs", "-target"];
    const OTHERS: &[&str] = &[
        "--gcc-",
        "--ld-path=",
        "--specs=",
        "-fuse-ld=",
        "-march=native",
        "-mcpu=native",
        "-mtune=native",
        "-m32",
        "-m64",
        "-mx32",
        "-nostdinc",
        "-stdlib=",
    ];
    let (mut args, mut chosen) = (args.into_iter(), Vec::new());
    while let Some(arg) = args.next() {
        if arg.starts_with("-X") && !arg.contains('=') {
            args.next();
        } else if WITH_VALUE.iter().chain(OTHERS).any(|start| arg.starts_with(start)) {
            chosen.push(arg.to_owned());
            chosen.extend(WITH_VALUE.contains(&arg).then(|| args.next()).flatten().map(String::from));
        }
    }
    chosen
}
