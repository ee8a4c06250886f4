//! What a build learns from reading a file: its hash, and for source text, what else its meaning rests on.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memchr_iter, memmem, memrchr};

pub type Hash = [u8; 32];

/// It names `__DATE__` or `__TIME__`.
pub const CLOCK: u8 = 1;
/// It makes a compiler read something that no depfile lists.
pub const UNLISTED: u8 = 2;
/// It asks for its own line numbers after preprocessing.
pub const LINES: u8 = 4;
/// It asks for the names of types.
pub const TYPE_NAMES: u8 = 8;

const SOURCE_MARKS: &[(&str, u8)] = &[
    ("__DATE__", CLOCK),
    ("__TIME__", CLOCK),
    ("__TIMESTAMP__", UNLISTED),
    (".incbin", UNLISTED),
    (r#".include \""#, UNLISTED),
];

const PREPROCESSED_MARKS: &[(&str, u8)] = &[
    ("__builtin_LINE", LINES),
    ("__builtin_COLUMN", LINES),
    ("__builtin_source_location", LINES),
    ("__PRETTY_FUNCTION__", TYPE_NAMES),
    ("__FUNCSIG__", TYPE_NAMES),
    (".incbin", UNLISTED),
    (r#".include \""#, UNLISTED),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Bytes,
    /// As source text, unless it is binary.
    Source,
    Preprocessed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub hash: Hash,
    /// For a preprocessor's output: the hash of all but its layout.
    pub tokens: Option<Hash>,
    pub marks: u8,
    /// The headers that it tests for with `__has_include`, joined by slashes.
    pub sought: Box<str>,
}

impl Contents {
    pub fn read(path: &Path, reading: Reading) -> io::Result<Self> {
        let (mut file, mut text) = (std::fs::File::open(path)?, Vec::new());
        file.by_ref().take(1024).read_to_end(&mut text)?;
        if reading == Reading::Bytes || reading == Reading::Source && text.contains(&0) {
            let hash = blake3::Hasher::new().update(&text).update_reader(file)?.finalize().into();
            return Ok(Self { hash, ..Self::default() });
        }
        file.read_to_end(&mut text)?;
        Ok(Self::of(&text, reading))
    }

    /// For a file that is in memory.
    pub fn of(text: &[u8], reading: Reading) -> Self {
        let plain = Self { hash: blake3::hash(text).into(), ..Self::default() };
        match reading {
            Reading::Bytes => plain,
            Reading::Source => Self { marks: source_marks(text), sought: sought(text).into(), ..plain },
            Reading::Preprocessed => {
                Self { tokens: Some(tokens(text)), marks: marks(text, PREPROCESSED_MARKS), ..plain }
            }
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let flags = [self.marks, self.tokens.is_some().into()];
        let tokens = self.tokens.as_ref().map_or(&[][..], |tokens| tokens);
        [&self.hash[..], &flags, tokens, self.sought.as_bytes()].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (&hash, rest) = bytes.split_first_chunk()?;
        let (&[marks, has_tokens], rest) = rest.split_first_chunk()?;
        let (tokens, rest) = match has_tokens {
            0 => (None, rest),
            _ => rest.split_first_chunk().map(|(&tokens, rest)| (Some(tokens), rest))?,
        };
        Some(Self { hash, tokens, marks, sought: std::str::from_utf8(rest).ok()?.into() })
    }
}

fn marks(text: &[u8], words: &[(&str, u8)]) -> u8 {
    let found = words.iter().filter(|(word, _)| memmem::find(text, word.as_bytes()).is_some());
    found.fold(0, |marks, (_, mark)| marks | mark)
}

pub fn source_marks(text: &[u8]) -> u8 {
    match marks(text, SOURCE_MARKS) {
        // In a raw string, what looks like a comment is none.
        found if found == 0 || raw_strings(text).next().is_some() => found,
        _ => marks(&without_comments(text), SOURCE_MARKS),
    }
}

fn without_comments(mut text: &[u8]) -> Vec<u8> {
    let mut code = Vec::new();
    let mut quote = None;
    loop {
        let past = |end: &[u8]| memmem::find(&text[2..], end).map_or(text.len(), |at| at + 2 + end.len());
        let (length, is_code) = match (text, quote) {
            ([], _) => return code,
            ([b'/', b'/', ..], None) => (past(b"\n"), false),
            ([b'/', b'*', ..], None) => (past(b"*/"), false),
            ([b'\\', _, ..], _) => (2, true),
            (&[byte, ..], _) => {
                let open = quote.or(b"\"'".contains(&byte).then_some(byte));
                quote = open.filter(|_| byte != b'\n' && quote != Some(byte));
                (1, true)
            }
        };
        code.extend_from_slice(if is_code { &text[..length] } else { b" " });
        text = &text[length..];
    }
}

/// Libraries wrap the test in macros such as `BOOST_HAS_INCLUDE`.
fn sought(text: &[u8]) -> String {
    let header = |at: usize| {
        let line = &text[at..at + memchr(b'\n', &text[at..]).unwrap_or(text.len() - at)];
        let argument = line[memchr(b'(', line)? + 1..].trim_ascii_start();
        let name = argument.strip_prefix(b"<").or(argument.strip_prefix(b"\""))?;
        name.split(|byte| b">\"".contains(byte)).next().map(String::from_utf8_lossy)
    };
    let tests = ["has_include", "HAS_INCLUDE"].into_iter().flat_map(|word| memmem::find_iter(text, word));
    tests.filter_map(header).collect::<Vec<_>>().join("/")
}

/// Hashes the lines without their indentation, blank ones and numbers, but with the files that they came from.
fn tokens(text: &[u8]) -> Hash {
    let mut kept = Vec::with_capacity(text.len());
    let mut raw = raw_strings(text).peekable();
    let (mut start, mut file, mut last_file): (usize, &[u8], &[u8]) = (0, b"", b"");
    for end in memchr_iter(b'\n', text).chain([text.len()]) {
        while raw.next_if(|range| range.end <= start).is_some() {}
        let is_raw = raw.peek().is_some_and(|range| range.start < end);
        let line = if is_raw { &text[start..end] } else { text[start..end].trim_ascii() };
        start = end + 1;
        if let Some(name) = marked_file(line).filter(|_| !is_raw) {
            file = name;
        } else if is_raw || !line.is_empty() {
            if std::mem::replace(&mut last_file, file) != file {
                kept.extend_from_slice(&[b"\0", file, b"\n"].concat());
            }
            kept.extend_from_slice(line);
            kept.push(b'\n');
        }
    }
    blake3::hash(&kept).into()
}

/// The quoted name in `# 12 "a.h" 1` or `#line 12 "a.h"`.
fn marked_file(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(b"#")?;
    let rest = rest.strip_prefix(b"line").unwrap_or(rest).trim_ascii_start();
    rest.first().filter(|byte| byte.is_ascii_digit())?;
    Some(&rest[memchr(b'"', rest)?..=memrchr(b'"', rest)?])
}

/// Where `R"x(…)x"` may stand, inside which layout counts. One too many only costs a rebuild.
fn raw_strings(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, b"R\"").filter_map(|start| {
        let body = &text[start + 2..];
        let is_delimiter = |byte: &&u8| !byte.is_ascii_whitespace() && !b"()\\".contains(byte);
        let length = body.iter().take(16).take_while(is_delimiter).count();
        body.get(length).filter(|&&byte| byte == b'(')?;
        let end = [b")", &body[..length], b"\""].concat();
        Some(start..start + 2 + memmem::find(body, &end)? + end.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_ignore_layout_and_nothing_else() {
        let same = |a: &str, b: &str| tokens(a.as_bytes()) == tokens(b.as_bytes());
        let plain = "# 1 \"a.cu\"\nint a;\nint b;\n";
        assert!(same(plain, "# 1 \"a.cu\"\n\n  int a; \r\n# 1 \"empty.h\" 1\n# 40 \"a.cu\" 2\nint b;"));
        assert!(same(plain, "#line 3 \"a.cu\"\nint a;\nint b;\n"));
        assert!(!same(plain, "# 1 \"b.cu\"\nint a;\nint b;\n"));
        assert!(!same(plain, "# 1 \"a.cu\"\nint a;\n#pragma unroll\nint b;\n"));
        assert!(!same("a\nb", "ab"));
        for other in [
            "R\"x(a\n\n)\"\nb)x\"",
            "R\"x(a\n)\"\n b)x\"",
            "R\"x(a\n)\"\n# 1 \"f\"\nb)x\"",
            "R\"x(a \n)\"\nb)x\"",
        ] {
            assert!(!same("R\"x(a\n)\"\nb)x\"", other), "{other}");
        }
        assert!(same("f(\"ERROR\");\nR\"(a)\";\nb;", "f(\"ERROR\");\n\nR\"(a)\";\n\nb;"));
    }

    #[test]
    fn source_text_tells_what_it_rests_on() {
        assert_eq!(source_marks(b"char q = '\"'; // __DATE__\n/* no\n * .incbin */ int a; /"), 0);
        assert_eq!(source_marks(b"/**/ f(\"\\\"http://*\" __TIME__); /*"), CLOCK);
        assert_eq!(
            sought(b"#if __has_include( <a/b.h>) || X_HAS_INCLUDE(\"c.h\")\n#ifdef __has_include"),
            "a/b.h/c.h"
        );
    }
}
