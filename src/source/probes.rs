//! The files that a translation unit tests for with `__has_include` and its relatives. No depfile lists those that
//! were absent.
//!
//! Macros are followed as far as libraries use them: one that passes its first parameter on is another spelling of
//! the operator, and one that stands for a written-out name is that name.

use std::collections::HashMap;

use memchr::{memchr, memmem, memrchr};

use super::lexer::{self, Kind, Token};
use super::{Include, Scan};

const OPERATORS: &[&str] =
    &["__has_include", "__has_include_next", "__has_include__", "__has_include_next__", "__has_embed"];

/// gcc and clang define these without an underscore.
const PREDEFINED: &[&str] = &["linux", "unix", "i386"];

pub struct Probe {
    pub include: Include,
    /// The scan whose `#if` has it. `None` for one in a macro, which any file can expand.
    pub scan: Option<usize>,
}

/// The probes in the files of one translation unit. An error is the index of a scan that computes a name.
pub fn has_include_probes(scans: &[&Scan]) -> Result<Vec<Probe>, usize> {
    let mut search = Search { scans, operators: Vec::new(), probes: Vec::new(), definitions: HashMap::new() };
    search.operators.extend(OPERATORS.iter().map(|name| name.as_bytes()));
    let mut next = 0;
    while let Some(&operator) = search.operators.get(next) {
        for (index, scan) in scans.iter().enumerate() {
            for line in lines_with(scan, operator) {
                search.visit(&Line::parse(line), operator, next >= OPERATORS.len(), index).ok_or(index)?;
            }
        }
        next += 1;
    }
    Ok(search.probes)
}

/// The directives that hold `word`, once for each place.
fn lines_with<'a>(scan: &'a Scan, word: &[u8]) -> Vec<&'a [u8]> {
    let text = &scan.macro_lines;
    let is_apart = |at: Option<&u8>| at.is_none_or(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let places = memmem::find_iter(text, word)
        .filter(|&at| is_apart(text[..at].last()) && is_apart(text.get(at + word.len())));
    let line = |at: usize| {
        let start = memrchr(0, &text[..at]).map_or(0, |end| end + 1);
        &text[start..at + memchr(0, &text[at..]).unwrap_or_default()]
    };
    places.map(line).collect()
}

/// An `#if`, `#elif` or `#define`.
#[derive(Clone)]
struct Line<'a> {
    text: &'a [u8],
    /// The macro that it defines.
    name: Option<&'a [u8]>,
    /// `None` unless that macro is function-like.
    parameters: Option<Vec<&'a [u8]>>,
    body: Vec<Token<'a>>,
}

impl<'a> Line<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let tokens: Vec<Token> = lexer::tokens(text).collect();
        let (name, parameters, body) = match &tokens[..] {
            [define, name, open, rest @ ..]
                if define.is("define") && open.is("(") && open.start == name.end() =>
            {
                let list = rest.split(|token| token.is(")")).next().unwrap_or_default();
                let named =
                    list.iter().filter(|token| token.kind == Kind::Identifier).map(|token| token.text);
                let parameters = named.chain([&b"__VA_ARGS__"[..]]).collect();
                (Some(name.text), Some(parameters), rest.get(list.len() + 1..))
            }
            [define, name, body @ ..] if define.is("define") => (Some(name.text), None, Some(body)),
            _ => (None, None, tokens.get(1..)),
        };
        Self { text, name, parameters, body: body.unwrap_or_default().to_vec() }
    }

    fn has_parameter(&self, word: &[u8]) -> bool {
        self.parameters.as_ref().is_some_and(|parameters| parameters.contains(&word))
    }
}

struct Search<'a> {
    scans: &'a [&'a Scan],
    /// The built-in ones, then the macros that wrap them.
    operators: Vec<&'a [u8]>,
    probes: Vec<Probe>,
    definitions: HashMap<Vec<u8>, Vec<Line<'a>>>,
}

impl<'a> Search<'a> {
    /// Takes in each use of `operator` in `line`. `None` if a name is computed.
    fn visit(&mut self, line: &Line<'a>, operator: &[u8], is_macro: bool, scan: usize) -> Option<()> {
        for at in (0..line.body.len()).filter(|&at| line.body[at].text == operator) {
            let mut before = line.body[..at].iter().rev().filter(|token| !token.is("("));
            if before.next().is_some_and(|token| token.is("defined")) {
                continue;
            }
            let is_first_parameter = |token: &Token| line.parameters.iter().any(|all| all[0] == token.text);
            match &line.body[at + 1..] {
                [] if line.parameters.is_none() => self.add_operator(line.name?),
                [open, name, end, ..] if open.is("(") && name.kind == Kind::Identifier && end.is(")") => {
                    match is_first_parameter(name) {
                        true => self.add_operator(line.name?),
                        false if line.has_parameter(name.text) => return None,
                        false => self.add_macro(name.text, 0)?,
                    }
                }
                [open, first, ..] if open.is("(") => {
                    let scan = line.name.is_none().then_some(scan);
                    self.add_name(line, first, is_macro || scan.is_none(), scan)?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn add_operator(&mut self, name: &'a [u8]) {
        self.operators.extend((!self.operators.contains(&name)).then_some(name));
    }

    /// The name that starts at `first`. Where it passes through a macro, the words between `<` and `>` are expanded.
    fn add_name(&mut self, line: &Line, first: &Token, is_expanded: bool, scan: Option<usize>) -> Option<()> {
        let include = Include::parse(&line.text[first.start..])?;
        let words = lexer::tokens(include.name.as_bytes()).filter(|token| token.kind == Kind::Identifier);
        for word in words.filter(|_| is_expanded && !include.is_quoted) {
            let is_predefined = PREDEFINED.iter().any(|name| word.is(name));
            let is_macro = self.definitions(word.text).iter().any(|line| line.parameters.is_none());
            (!line.has_parameter(word.text) && !is_predefined && !is_macro).then_some(())?;
        }
        self.probes.push(Probe { include, scan });
        Some(())
    }

    /// Each name that the object-like macro `name` stands for anywhere.
    fn add_macro(&mut self, name: &[u8], depth: usize) -> Option<()> {
        let definitions = self.definitions(name).clone();
        // A macro that nothing defines stands in a branch that is not taken, unless it is the compiler's own.
        (depth < 8 && !(definitions.is_empty() && name.starts_with(b"__") && name.ends_with(b"__")))
            .then_some(())?;
        definitions.iter().try_for_each(|line| match &line.body[..] {
            [] => Some(()),
            [other] if other.kind == Kind::Identifier => self.add_macro(other.text, depth + 1),
            [first, ..] => self.add_name(line, first, true, None),
        })
    }

    fn definitions(&mut self, name: &[u8]) -> &Vec<Line<'a>> {
        self.definitions.entry(name.to_vec()).or_insert_with(|| {
            let lines = self.scans.iter().flat_map(|scan| lines_with(scan, name));
            let defines = |line: &&[u8]| lexer::tokens(line).nth(1).is_some_and(|token| token.text == name);
            lines.filter(defines).map(Line::parse).filter(|line| line.name.is_some()).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(texts: &[&str]) -> Option<String> {
        let scans: Vec<Scan> = texts.iter().map(|text| Scan::of(text.as_bytes())).collect();
        let probes = has_include_probes(&scans.iter().collect::<Vec<_>>()).ok()?;
        Some(crate::text::unique(probes.into_iter().map(|probe| probe.include.name)).join(" "))
    }

    #[test]
    fn names_are_followed_through_the_macros_that_libraries_use() {
        let direct = "#ifdef __has_include\n#elif defined(__has_include) && __has_include /**/ ( <a/b.h> ) || \\\n __has_embed(\"c\" limit(1))";
        assert_eq!(names(&[direct, "#define __has_include(x) 0"]).unwrap(), "a/b.h c");
        let wrappers =
            "#define HAS(x) __has_include(x)\n#define ALSO(...) (HAS(__VA_ARGS__) || 0)\n#define SAME ALSO";
        assert_eq!(names(&["#if SAME(<a.h>) && defined HAS", wrappers]).unwrap(), "a.h");
        let named = "#define A \"../a.h\"\n#define B <b.h>\n#define A B\n#if __has_include_next(A) || __has_include(UNSET)";
        assert_eq!(names(&[named]).unwrap(), "../a.h b.h");
    }

    #[test]
    fn a_computed_name_is_not_guessed() {
        for text in [
            "#if __has_include(STRING(a.h))",
            "#define HAS(x) __has_include(#x)",
            "#define HAS(x) __has_include(<x.h>)",
            "#define HAS(x, y) __has_include(y)",
            "#define DIR a\n#define HAS(x) __has_include(x)\n#if HAS(<DIR/b.h>)",
            "#define A STRING(a.h)\n#if __has_include(A)",
            "#define A A\n#if __has_include(A)",
            "#if __has_include(__FILE__)",
            "#if APPLY(__has_include, <a.h>)",
        ] {
            assert_eq!(names(&[text]), None, "{text}");
        }
    }
}
