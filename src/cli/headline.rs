//! Reads the line of a tool's message that gives its place and severity.

use std::ops::Range;

use crate::text::named_enum;

named_enum! {
    pub enum Severity {
        Error = "error",
        Warning = "warning",
        Note = "note",
    }
}

const LABELS: &[(&str, Severity)] = &[
    ("error", Severity::Error),
    ("fatal error", Severity::Error),
    ("fatal", Severity::Error),
    ("catastrophic error", Severity::Error),
    ("internal compiler error", Severity::Error),
    ("warning", Severity::Warning),
    ("note", Severity::Note),
    ("remark", Severity::Note),
    ("Remark", Severity::Note),
    ("info", Severity::Note),
];

/// They write `ptxas warning : text`, with no colon after their name.
const NVIDIA_TOOLS: &[&str] = &["nvcc ", "ptxas ", "nvlink ", "fatbinary "];

pub struct Headline<'a> {
    pub severity: Severity,
    /// Where the line says so, with any code and the colon.
    pub label: Range<usize>,
    pub place: Option<Location<'a>>,
    pub text: &'a str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: Option<u32>,
}

impl<'a> Headline<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        if line.starts_with(' ') {
            return None;
        }
        let tool = NVIDIA_TOOLS.iter().find(|tool| line.starts_with(**tool)).map_or(0, |tool| tool.len());
        let separators = line.match_indices([':', ';']).filter(|(at, _)| line[at + 1..].starts_with(' '));
        [tool].into_iter().chain(separators.map(|(at, _)| at + 2)).find_map(|start| {
            let (label, text) = line[start..].split_once(':')?;
            let (_, severity) =
                LABELS.iter().find(|(word, _)| label.strip_prefix(word).is_some_and(is_code))?;
            Some(Self {
                severity: *severity,
                label: start..start + label.len() + 1,
                place: Location::read(line[tool..start].trim_end_matches([':', ';', ' '])),
                text: text.trim(),
            })
        })
    }
}

/// Nothing, nvcc's ` #177-D`, or Microsoft's ` C2065`.
fn is_code(text: &str) -> bool {
    let code = text.trim();
    code.is_empty()
        || text.starts_with(' ') && !code.contains(' ') && code.contains(|c: char| c.is_ascii_digit())
}

impl<'a> Location<'a> {
    /// `a.c:3:5`, `a.c:3`, `a.cu(3)`, `a.c(3,5)` or `a.ptx, line 3`.
    fn read(text: &'a str) -> Option<Self> {
        let last_number = |text: &'a str, separator: &str| {
            let (rest, number) = text.rsplit_once(separator)?;
            Some((rest, number.parse().ok()?))
        };
        let (text, before_line, before_column) = match text.strip_suffix(')') {
            Some(text) => (text, "(", ","),
            None if text.contains(", line ") => (text, ", line ", ":"),
            None => (text, ":", ":"),
        };
        let with_column = last_number(text, before_column)
            .and_then(|(rest, column)| Some((last_number(rest, before_line)?, Some(column))));
        let ((file, line), column) = with_column.or_else(|| Some((last_number(text, before_line)?, None)))?;
        Some(Self { file, line, column })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_form_is_read() {
        use Severity::{Error, Note, Warning};
        for (line, severity, place, text) in [
            (
                "a b:c.cu:3:5: fatal error: no: error: x",
                Error,
                Some(("a b:c.cu", 3, Some(5))),
                "no: error: x",
            ),
            ("é.c:3: warning: x [-Wall]", Warning, Some(("é.c", 3, None)), "x [-Wall]"),
            ("a(1).cu(3): warning #177-D: x", Warning, Some(("a(1).cu", 3, None)), "x"),
            (r"C:\a.cpp(3,5): error C2065: 'x': no", Error, Some((r"C:\a.cpp", 3, Some(5))), "'x': no"),
            ("ptxas a.ptx, line 12; error   : x", Error, Some(("a.ptx", 12, None)), "x"),
            ("nvlink error   : x in 'a.o'", Error, None, "x in 'a.o'"),
            ("ptxas info    : 0 bytes gmem", Note, None, "0 bytes gmem"),
            ("ld.lld: error: undefined symbol: f", Error, None, "undefined symbol: f"),
            ("a.obj : error LNK2019: x", Error, None, "x"),
            ("error.c:1:2: note: x", Note, Some(("error.c", 1, Some(2))), "x"),
            ("Remark: The warnings can be suppressed", Note, None, "The warnings can be suppressed"),
            ("warning: x", Warning, None, "x"),
        ] {
            let read = Headline::read(line).expect(line);
            let place = place.map(|(file, line, column)| Location { file, line, column });
            assert_eq!((read.severity, read.place, read.text), (severity, place, text), "{line}");
        }
        for line in [
            "",
            ":",
            "    3 | error: x",
            "a.c: In function 'error':",
            "errors: 2",
            "In file included from a.c:1:",
        ] {
            assert!(Headline::read(line).is_none(), "{line}");
        }
    }
}
