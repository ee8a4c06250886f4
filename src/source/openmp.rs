//! Where the OpenMP directives are in a preprocessor's output.

use std::collections::BTreeMap;

/// The lines with a directive, by file.
pub fn directives(text: &str) -> BTreeMap<String, Vec<u32>> {
    let (mut files, mut name, mut number) = (BTreeMap::<String, Vec<u32>>::new(), String::new(), 0);
    let mut reaches_other_files = false;
    for line in text.lines() {
        if let Some((next, file)) = marker(line) {
            (number, name) = (next, file);
            files.entry(name.clone()).or_default();
            continue;
        }
        let pragma = line.trim_start().strip_prefix("#pragma omp");
        // The others leave no place in the code, and the compiler's own headers are full of them.
        let is_placed = pragma.is_some_and(|rest| rest.contains("target") || rest.contains("error"));
        let is_attribute = line.contains("omp::") || line.contains("using omp");
        if is_placed || is_attribute && !line.starts_with("#define") {
            files.entry(name.clone()).or_default().push(number);
            // Such a variable is named after the file that declares it.
            reaches_other_files |= line.contains("declare") && line.contains('(');
        }
        number = number.saturating_add(1);
    }
    files.retain(|_, lines| reaches_other_files || !lines.is_empty());
    files
}

/// `# 12 "name" 2`, where the name has C's escapes.
fn marker(line: &str) -> Option<(u32, String)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (mut rest, mut name) = (rest.rsplit_once('"')?.0, Vec::new());
    while let Some((before, escaped)) = rest.split_once('\\') {
        let octal = escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        name.extend(before.bytes().chain(octal.or(escaped.bytes().next())));
        rest = escaped.get(if octal.is_some() { 3 } else { 1 }..)?;
    }
    name.extend(rest.bytes());
    Some((number.parse().ok()?, String::from_utf8_lossy(&name).into_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn directives_are_placed_by_the_line_markers() {
        let text =
            "# 1 \"a.c\"\nint x;\n# 7 \"\\303\\251\\\".h\" 1\n\n#pragma omp target\n# 3 \"a.c\" 2\nint y;\n";
        assert_eq!(Vec::from_iter(super::directives(text)), [("é\".h".to_owned(), vec![8])]);
        let listed = super::directives(&format!("{text}#pragma omp declare target link(y)\n# 1 \"b.h\"\n"));
        assert_eq!((listed.len(), &listed["a.c"]), (3, &vec![4]));
    }
}
