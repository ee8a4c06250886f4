//! Reads the make rule that compilers write with `-MD`.

/// The prerequisites of the first rule, whose target is the plain word that `-MT` gave.
pub fn prerequisites(text: &str) -> Vec<String> {
    let mut paths = vec![String::new()];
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

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_are_undone_and_phony_rules_ignored() {
        let text = "out: a\\ b.cu \\\n $$x/\\#1.h c\\d:é.h\n\nc.h:\n";
        assert_eq!(super::prerequisites(text), ["a b.cu", "$x/#1.h", "c\\d:é.h"]);
    }
}
