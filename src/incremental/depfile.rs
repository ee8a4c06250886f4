//! Reads the make rule that compilers write with `-MD`, or the JSON that cl writes with `-sourceDependencies`.

use std::path::Path;

/// The prerequisites of the first rule, whose target is the plain word that `-MT` gave.
pub fn prerequisites(text: &str) -> Vec<String> {
    if text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        return listed_in_json(text);
    }
    let (text, mut paths) = (text.replace("\r\n", "\n"), vec![String::new()]);
    let mut chars = text.split_once(':').map_or("", |(_, rest)| rest).chars().peekable();
    while let Some(c) = chars.next() {
        let literal = match c {
            '\\' => chars.next_if(|next| " #:\t\n".contains(*next)).unwrap_or(c),
            '$' => chars.next_if_eq(&'$').unwrap_or(c),
            '\n' => break,
            ' ' | '\t' | '\r' => '\n',
            _ => c,
        };
        match paths.last_mut() {
            Some(path) if literal != '\n' => path.push(literal),
            _ => paths.push(String::new()),
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

/// The files in a linker's depfile that are still there. Only lld escapes their names, but each linker gives every one
/// a rule of its own.
pub fn of_linker(text: &str, cwd: &Path) -> Vec<String> {
    let names = crate::text::unique(text.lines().skip(1).filter_map(|line| line.strip_suffix(':')));
    let file = |name: &str| {
        let unescaped = prerequisites(&format!(": {name}")).concat();
        [name.to_owned(), unescaped].into_iter().find(|name| cwd.join(name).is_file())
    };
    names.into_iter().filter_map(file).collect()
}

/// The strings of the list `Includes`.
fn listed_in_json(text: &str) -> Vec<String> {
    let list = text.split_once("\"Includes\"").and_then(|(_, rest)| rest.split_once('['));
    let (mut chars, mut paths) = (list.map_or("", |(_, rest)| rest).chars(), Vec::new());
    while chars.find(|c| "\"]".contains(*c)) == Some('"') {
        let mut units = Vec::new();
        while let Some(c) = chars.next().filter(|&c| c != '"') {
            match if c == '\\' { chars.next().map(|next| (next, true)) } else { Some((c, false)) } {
                Some(('u', true)) => {
                    units.extend(u16::from_str_radix(&String::from_iter(chars.by_ref().take(4)), 16))
                }
                Some((c, _)) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
                None => {}
            }
        }
        paths.push(String::from_utf16_lossy(&units));
    }
    paths
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_has_its_own_line_ends_and_cl_its_own_format() {
        let text = "out : C:\\a\\ b.cu \\\r\n  C:/c.h\r\n";
        assert_eq!(super::prerequisites(text), [r"C:\a b.cu", "C:/c.h"]);
        let text = r#"{"Version": "1.2", "Data": {"Source": "c:\\a.cpp",
            "Includes": ["c:\\users\\[é]\\a b.h", "c:\\caf\u00e9.h"], "ImportedModules": ["m"]}}"#;
        assert_eq!(super::prerequisites(text), [r"c:\users\[é]\a b.h", r"c:\café.h"]);
        assert!(super::prerequisites(r#"{"Data": {"Includes": [], "PCH": "a"}}"#).is_empty());
    }

    #[test]
    fn escapes_are_undone_and_phony_rules_ignored() {
        let text = "out: a\\ b.cu \\\n $$x/\\#1.h c\\d:é.h\n\nc.h:\n";
        assert_eq!(super::prerequisites(text), ["a b.cu", "$x/#1.h", "c\\d:é.h"]);
    }
}
