//! Hashes a preprocessor's output without its line numbers, and finds what makes that hash too little.
//!
//! `-E` prints most pragmas as they were written, and acts on none of the compiler's. So its text stands for the
//! source only if each pragma is of a kind that cannot change the preprocessor, and names no macro. `-dD` keeps the
//! macros' definitions in the text, so that their names are known.

use std::collections::HashSet;

use memchr::{memchr, memmem, memrchr};

use super::lexer::{self, Kind};

/// The pragmas that only the parser acts on, by their first words.
const PARSER_PRAGMAS: &[&str] = &[
    "GCC diagnostic ignored",
    "GCC diagnostic pop",
    "GCC diagnostic push",
    "GCC diagnostic warning",
    "GCC ivdep",
    "GCC novector",
    "GCC unroll",
    "GCC visibility",
    "STDC",
    "clang attribute",
    "clang diagnostic ignored",
    "clang diagnostic pop",
    "clang diagnostic push",
    "clang diagnostic warning",
    "clang force_cuda_host_device",
    "clang fp contract",
    "clang fp reassociate",
    "clang loop",
    "clang optimize",
    "endregion",
    "hd_warning_disable",
    "message",
    "nounroll",
    "nv_diag_default",
    "nv_diag_suppress",
    "nv_diagnostic",
    "nv_exec_check_disable",
    "omp",
    "pack",
    "redefine_extname",
    "region",
    "unroll",
    "weak",
];

const FEATURE_WORDS: &[(&str, Features)] = &[
    ("__builtin_LINE", Features::LINES),
    ("__builtin_FILE", Features::LINES),
    ("__builtin_COLUMN", Features::LINES),
    ("__builtin_source_location", Features::LINES),
    // In a pragma, where a later stage expands it.
    ("__LINE__", Features::LINES),
    ("__PRETTY_FUNCTION__", Features::TYPE_NAMES),
    ("__FUNCSIG__", Features::TYPE_NAMES),
    ("__builtin_FUNCSIG", Features::TYPE_NAMES),
    ("__builtin_dump_struct", Features::TYPE_NAMES),
    (".incbin", Features::ASSEMBLER_FILES),
    (r#".include \""#, Features::ASSEMBLER_FILES),
];

/// A set of the things in a source that can make a result depend on more than its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub u8);

impl Features {
    /// It asks for its line numbers or file names after preprocessing.
    pub const LINES: Self = Self(1);
    /// It asks for the names of types.
    pub const TYPE_NAMES: Self = Self(2);
    /// It has a directive that may mean more to the compiler than `-E` shows.
    pub const OPAQUE_DIRECTIVE: Self = Self(4);
    /// It has the assembler read a file.
    pub const ASSEMBLER_FILES: Self = Self(8);

    pub fn has(self, feature: Self) -> bool {
        self.0 & feature.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    /// Of the lines without their numbers, indentation and blank ones, but with the places where another file begins.
    pub tokens: [u8; 32],
    /// Of the names of those files.
    pub files: [u8; 32],
    /// The same with the indentation.
    pub indented: [u8; 32],
    pub features: Features,
}

impl Digest {
    pub fn of(text: &[u8]) -> Self {
        let (mut kept, mut indents) = (Vec::with_capacity(text.len()), Vec::new());
        let (mut macros, mut in_pragmas, mut is_opaque) = (Vec::new(), HashSet::new(), false);
        let (mut origin, mut last_origin) = (Origin::default(), Origin::default());
        let (mut main, mut files) = (None, blake3::Hasher::new());
        for line in lexer::lines(text) {
            // A `#` that a macro gave is printed after a space.
            if let Some(directive) = line.strip_prefix(b"#") {
                if let Some(marked) = Origin::marked(directive) {
                    origin = marked;
                    main.get_or_insert(marked.file);
                    continue;
                }
                let mut words = lexer::tokens(directive).filter(|token| token.kind == Kind::Identifier);
                match words.next().map(|word| word.text).unwrap_or_default() {
                    b"define" | b"undef" => {
                        macros.extend(words.next().map(|name| name.text));
                        continue;
                    }
                    b"pragma" => {
                        let words: Vec<&[u8]> = words.map(|word| word.text).collect();
                        is_opaque |= !is_parser_pragma(&words);
                        in_pragmas.extend(words);
                    }
                    _ => is_opaque = true,
                }
            }
            let code = line.trim_ascii();
            if code.is_empty() {
                continue;
            }
            if std::mem::replace(&mut last_origin, origin) != origin {
                // Some warnings are only for the source itself.
                kept.extend([0, origin.is_system.into(), (main == Some(origin.file)).into(), b'\n']);
                files.update(origin.file).update(b"\n");
            }
            indents.extend(((line.len() - line.trim_ascii_start().len()) as u32).to_le_bytes());
            kept.extend_from_slice(code);
            kept.push(b'\n');
        }
        // `-dD` does not list the macros that change by themselves, such as `__COUNTER__`.
        let is_built_in = |word: &&[u8]| word.starts_with(b"__") && word.ends_with(b"__");
        is_opaque |=
            in_pragmas.iter().any(is_built_in) || macros.iter().any(|name| in_pragmas.contains(name));

        let found = FEATURE_WORDS.iter().filter(|(word, _)| memmem::find(&kept, word.as_bytes()).is_some());
        let features =
            found.map(|&(_, feature)| feature).chain(is_opaque.then_some(Features::OPAQUE_DIRECTIVE));
        let tokens = blake3::hash(&kept).into();
        Self {
            tokens,
            files: files.finalize().into(),
            indented: blake3::keyed_hash(&tokens, &indents).into(),
            features: Features(features.fold(0, |all, feature| all | feature.0)),
        }
    }
}

fn is_parser_pragma(words: &[&[u8]]) -> bool {
    let begins =
        |known: &&str| known.split(' ').enumerate().all(|(at, word)| words.get(at) == Some(&word.as_bytes()));
    // That one changes `__FLT_EVAL_METHOD__`, and can follow another option of `clang fp`.
    PARSER_PRAGMAS.iter().any(begins) && !words.contains(&&b"eval_method"[..])
}

/// Where the lines after a line marker come from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Origin<'a> {
    file: &'a [u8],
    /// Compilers accept more in a system header.
    is_system: bool,
}

impl<'a> Origin<'a> {
    /// Reads what follows the `#` in `# 12 "a.h" 1 3` or `#line 12 "a.h"`.
    fn marked(directive: &'a [u8]) -> Option<Self> {
        let rest = directive.strip_prefix(b"line").unwrap_or(directive).trim_ascii_start();
        rest.first().filter(|byte| byte.is_ascii_digit())?;
        let end = memrchr(b'"', rest)?;
        Some(Self { file: &rest[memchr(b'"', rest)?..end], is_system: rest[end..].contains(&b'3') })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        let [a, b] = [a, b].map(|text| Digest::of(text.as_bytes()));
        (a.tokens, a.files) == (b.tokens, b.files)
    }

    #[test]
    fn tokens_ignore_layout_and_nothing_else() {
        let plain = "# 1 \"a.cu\"\nint a;\nint b;\n";
        assert!(same(plain, "# 1 \"a.cu\"\n\n  int a; \r\n# 1 \"empty.h\" 1\n# 40 \"a.cu\" 2\nint b;"));
        assert!(same(plain, "#line 3 \"a.cu\"\n#define A 1\nint a;\n#undef A\nint b;\n"));
        assert!(!same(plain, "# 1 \"b.cu\"\nint a;\nint b;\n"));
        assert!(!same(plain, "# 1 \"a.cu\" 3\nint a;\nint b;\n"));
        assert!(!same(plain, "# 1 \"a.cu\"\nint a;\n#pragma unroll\nint b;\n"));
        assert!(!same(plain, "# 1 \"a.cu\"\nint a;\n #define A\nint b;\n"));
        assert!(!same("a\nb", "ab"));
        assert_eq!(
            Digest::of(plain.as_bytes()).tokens,
            Digest::of(plain.replace("a.cu", "b.cu").as_bytes()).tokens
        );
        for other in [
            "R\"x(a\n\n)\"\nb)x\"",
            "R\"x(a\n)\"\n b)x\"",
            "R\"x(a\n)\"\n# 1 \"f\"\nb)x\"",
            "R\"x(a \n)\"\nb)x\"",
        ] {
            assert!(!same("R\"x(a\n)\"\nb)x\"", other), "{other}");
        }
        assert!(same("f(\"ERROR\");\nR\"(a)\";\nb;", "f(\"ERROR\");\n\nR\"(a)\";\n\nb;"));
        assert_ne!(Digest::of(b"a;\nb;").indented, Digest::of(b"a;\n  b;").indented);
    }

    #[test]
    fn only_known_pragmas_without_macros_survive() {
        let is_opaque = |text: &str| Digest::of(text.as_bytes()).features.has(Features::OPAQUE_DIRECTIVE);
        for text in
            ["#pragma unroll N", "#define M 1\n#pragma pack(push, 8)", "#define W\n#pragma message(\"W\")"]
        {
            assert!(!is_opaque(text), "{text}");
        }
        for text in [
            "#define N 2\n#pragma unroll (N + 1)",
            "#define full disable\n#pragma clang loop unroll(full)\n#undef full",
            "#pragma unroll __COUNTER__",
            "#pragma GCC target(\"avx2\")",
            "#pragma GCC diagnostic error \"-Wall\"",
            "#pragma clang fp contract(on) eval_method(double)",
            "#pragma never_heard_of",
            "#ident \"a\"",
        ] {
            assert!(is_opaque(text), "{text}");
        }
    }
}
