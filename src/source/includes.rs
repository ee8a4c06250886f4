//! What one source or header asks the compiler to look for. Conditions are not evaluated, so every branch counts.

use memchr::memmem;

use super::lexer::{self, Kind, Lexer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Include {
    pub name: String,
    /// The compiler looks beside the including file first.
    pub is_quoted: bool,
}

impl Include {
    /// Reads the `"name"` or `<name>` that `text` begins with.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let (is_quoted, name) = lexer::header_name(text)?;
        Some(Self { name: String::from_utf8_lossy(name).into_owned(), is_quoted })
    }
}

#[derive(Debug, Default)]
pub struct Scan {
    pub includes: Vec<Include>,
    /// A macro gives the name of an `#include`.
    pub has_computed_include: bool,
    /// Each `#if`, `#elif` and `#define` from its name on, with a NUL after it.
    pub(super) macro_lines: Vec<u8>,
    /// It names `__DATE__` or `__TIME__`.
    pub reads_clock: bool,
    /// It names `__TIMESTAMP__`.
    pub reads_file_time: bool,
    /// The files of `.incbin`. `None` stands for one whose name is not written out, and for an `.include`.
    pub assembler_files: Vec<Option<String>>,
    /// It has a comment that silences gcc's `-Wimplicit-fallthrough`.
    pub has_fallthrough_comment: bool,
}

impl Scan {
    pub fn of(text: &[u8]) -> Self {
        let text = lexer::spliced(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
        let mut scan = Self::default();
        lexer::lines(&text).filter_map(lexer::directive).for_each(|directive| scan.add_directive(directive));
        let hints = [
            "__DATE__", "__TIME", ".inc", "all thr", "allthr", "all-thr", "alls thr", "all Thr", "allThr",
            "ALLTHR", "ALL THR",
        ];
        if hints.iter().any(|hint| memmem::find(&text, hint.as_bytes()).is_some()) {
            scan.add_tokens(&text);
        }
        scan
    }

    /// For the macros of a command line, each given as `NAME` or `NAME=VALUE`.
    pub fn of_defines<'a>(defines: impl IntoIterator<Item = &'a str>) -> Self {
        let lines = defines.into_iter().map(|define| format!("#define {}\n", define.replacen('=', " ", 1)));
        Self::of(lines.collect::<String>().as_bytes())
    }

    fn add_directive(&mut self, directive: &[u8]) {
        let mut tokens = lexer::tokens(directive);
        let Some(name) = tokens.next() else { return };
        match name.text {
            b"include" | b"include_next" | b"import" | b"embed" => {
                let include = tokens.next().and_then(|first| Include::parse(&directive[first.start..]));
                self.has_computed_include |= include.is_none();
                self.includes.extend(include);
            }
            b"if" | b"elif" | b"define" => {
                self.macro_lines.extend_from_slice(&directive[name.start..]);
                self.macro_lines.push(0);
            }
            _ => {}
        }
    }

    fn add_tokens(&mut self, text: &[u8]) {
        for token in Lexer::new(text) {
            match (token.kind, token.text) {
                (Kind::Identifier, b"__DATE__" | b"__TIME__") => self.reads_clock = true,
                (Kind::Identifier, b"__TIMESTAMP__") => self.reads_file_time = true,
                (Kind::Literal, literal) => self.add_assembly(&String::from_utf8_lossy(literal)),
                (Kind::Comment, comment) => {
                    let letters: String = comment
                        .iter()
                        .filter(|byte| byte.is_ascii_alphabetic())
                        .map(|&byte| byte as char)
                        .collect();
                    let letters = letters.to_ascii_lowercase();
                    self.has_fallthrough_comment |=
                        letters.contains("fallthr") || letters.contains("fallsthr");
                }
                _ => {}
            }
        }
    }

    fn add_assembly(&mut self, literal: &str) {
        // Outside a raw string, the quotes around the file's name are escaped.
        let quote = if literal.starts_with('"') { "\\\"" } else { "\"" };
        for rest in literal.split(".incbin").skip(1) {
            let name = rest.trim_start().strip_prefix(quote).and_then(|rest| rest.split_once(quote));
            let plain = name.map(|(name, _)| name).filter(|name| !name.contains(['\\', '%']));
            self.assembler_files.push(plain.map(String::from));
        }
        let mut includes = literal.split(".include").skip(1);
        self.assembler_files
            .extend(includes.any(|rest| rest.trim_start().starts_with(quote)).then_some(None));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_found_however_they_are_written() {
        let text = "\u{feff}#include <a//b.h>\n /* x\n */ # /**/ inc\\\nlude_next \"c\\d.h\"\r\n%:import<e>\n// #include <no>\n";
        let scan = Scan::of(text.as_bytes());
        let names: Vec<_> = scan.includes.iter().map(|include| (&*include.name, include.is_quoted)).collect();
        assert_eq!(names, [("a//b.h", false), ("c\\d.h", true), ("e", false)]);
        assert!(!scan.has_computed_include && Scan::of(b"#include NAME").has_computed_include);
    }

    #[test]
    fn the_clock_and_the_assemblers_files_count_only_in_code() {
        let scan = Scan::of(b"char q = '\"'; // __DATE__\n/* no\n * .incbin */ f(\"__TIME__\", a.incbin); /");
        assert!(!scan.reads_clock && scan.assembler_files.is_empty());
        assert!(Scan::of(b"/**/ f(\"\\\"http://*\" __TIME__); /*").reads_clock);
        let scan =
            Scan::of(br#"asm(".incbin \"a b\"\n.incbin \"" NAME "\"" R"(.incbin "c")" ".include \"d\"");"#);
        assert_eq!(scan.assembler_files, [Some("a b".to_owned()), None, Some("c".to_owned()), None]);
    }
}
