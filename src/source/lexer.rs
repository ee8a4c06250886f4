//! C's preprocessing tokens and logical lines, in text whose line splices are gone.

use std::borrow::Cow;

use memchr::{memchr, memchr3, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Number,
    /// A string or character literal, with its quotes.
    Literal,
    Comment,
    Newline,
    /// One byte of punctuation.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    pub fn skip_to(&mut self, at: usize) {
        self.at = at;
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        while let b' ' | b'\t' | b'\r' | 0x0b | 0x0c = self.text.get(self.at)? {
            self.at += 1;
        }
        let (start, rest) = (self.at, &self.text[self.at..]);
        let (kind, length) = match rest {
            [b'\n', ..] => (Kind::Newline, 1),
            [b'/', b'/', ..] => (Kind::Comment, memchr(b'\n', rest).unwrap_or(rest.len())),
            [b'/', b'*', body @ ..] => {
                (Kind::Comment, memmem::find(body, b"*/").map_or(rest.len(), |at| at + 4))
            }
            [b'"' | b'\'', ..] => (Kind::Literal, quoted(rest)),
            [b'0'..=b'9', ..] => (Kind::Number, number(rest)),
            [byte, ..] if is_word(*byte) => {
                let length = rest.iter().position(|&byte| !is_word(byte)).unwrap_or(rest.len());
                raw_string(rest, length).map_or((Kind::Identifier, length), |length| (Kind::Literal, length))
            }
            _ => (Kind::Other, 1),
        };
        self.at += length;
        Some(Token { kind, text: &rest[..length], start })
    }
}

/// A literal that is not closed ends with its line, as the apostrophe in `#error don't` does.
fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text.get(at..).unwrap_or_default() {
            [] => return text.len(),
            [b'\n', ..] => return at,
            [b'\\', next, ..] if *next != b'\n' => at += 2,
            [byte, ..] if *byte == text[0] => return at + 1,
            _ => at += 1,
        }
    }
}

/// The apostrophe in `1'000` opens no literal.
fn number(text: &[u8]) -> usize {
    let goes_on = |at: usize| {
        is_word(text[at])
            || text[at] == b'.'
            || text[at] == b'\'' && text.get(at + 1).is_some_and(|&next| is_word(next))
    };
    (1..text.len()).find(|&at| !goes_on(at)).unwrap_or(text.len())
}

/// The length of `R"x(…)x"`, if the first `prefix` bytes of `text` begin one.
fn raw_string(text: &[u8], prefix: usize) -> Option<usize> {
    let body = text[prefix..].strip_prefix(b"\"")?;
    matches!(&text[..prefix], b"R" | b"LR" | b"uR" | b"UR" | b"u8R").then_some(())?;
    let open =
        body.iter().take(17).position(|byte| b"() \\\t\n".contains(byte)).filter(|&at| body[at] == b'(')?;
    let close = [b")", &body[..open], b"\""].concat();
    Some(memmem::find(body, &close).map_or(text.len(), |at| prefix + 1 + at + close.len()))
}

/// The tokens of one line, without its comments.
pub fn tokens(line: &[u8]) -> impl Iterator<Item = Token<'_>> {
    Lexer::new(line).filter(|token| token.kind != Kind::Comment)
}

/// Splits at the line breaks that are outside comments and raw strings.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        text.first()?;
        // Most lines have neither, and need no tokens.
        let end = match memchr3(b'\n', b'/', b'"', text) {
            Some(at) if text[at] == b'\n' => Some(at),
            _ => Lexer::new(text).find(|token| token.kind == Kind::Newline).map(|token| token.start),
        };
        let line = &text[..end.unwrap_or(text.len())];
        text = text.get(line.len() + 1..).unwrap_or_default();
        Some(line)
    })
}

/// Joins each line that ends in a backslash to the next. Compilers allow spaces after the backslash.
pub fn spliced(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut joined, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr_iter(b'\\', text) {
        let spaces = text[at + 1..].iter().take_while(|byte| b" \t\r".contains(byte)).count();
        if text.get(at + 1 + spaces) == Some(&b'\n') {
            joined.extend_from_slice(&text[copied..at]);
            copied = at + spaces + 2;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned([&joined, &text[copied..]].concat()) }
}

/// What follows the `#` of a directive.
pub fn directive(line: &[u8]) -> Option<&[u8]> {
    let mut line = line.trim_ascii_start();
    if line.starts_with(b"/*") {
        line = &line[tokens(line).next()?.start..];
    }
    line.strip_prefix(b"#").or(line.strip_prefix(b"%:"))
}

/// Whether the `"name"` or `<name>` that `text` begins with is quoted, and the name.
pub fn header_name(text: &[u8]) -> Option<(bool, &[u8])> {
    let [open @ (b'"' | b'<'), rest @ ..] = text else { return None };
    let is_quoted = *open == b'"';
    Some((is_quoted, &rest[..memchr(if is_quoted { b'"' } else { b'>' }, rest)?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<String> {
        lines(&spliced(text.as_bytes())).map(|line| String::from_utf8_lossy(line).into_owned()).collect()
    }

    #[test]
    fn lines_end_where_the_compiler_ends_them() {
        assert_eq!(split("a /* b\nc */ d\ne \\ \r\nf"), ["a /* b\nc */ d", "e f"]);
        assert_eq!(split("u8R\"x(\n)\"\n)x\"\nERROR\"(\nb"), ["u8R\"x(\n)\"\n)x\"", "ERROR\"(", "b"]);
        assert_eq!(
            split("'\"' \"\\\"/*\"\n1'000 /*\n*/\ndon't /*\nx"),
            ["'\"' \"\\\"/*\"", "1'000 /*\n*/", "don't /*", "x"]
        );
    }

    #[test]
    fn any_bytes_give_tokens_that_cover_all_but_spaces() {
        let pieces = ["\"", "'", "R\"", "(", ")", "/", "*", "\\", "\n", " ", "1", "a", "#", "é", "\r", "%:"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let visible =
                |bytes: Vec<u8>| Vec::from_iter(bytes.into_iter().filter(|byte| !b" \r".contains(byte)));
            let lexed = Lexer::new(text.as_bytes()).flat_map(|token| token.text.to_vec()).collect();
            assert_eq!(visible(lexed), visible(text.clone().into_bytes()), "{text:?}");
            let rejoined = lines(text.as_bytes()).collect::<Vec<_>>().join(&b'\n');
            assert_eq!(rejoined.trim_ascii_end(), text.as_bytes().trim_ascii_end(), "{text:?}");
            super::super::Scan::of(text.as_bytes());
            super::super::Digest::of(text.as_bytes());
        }
    }
}
