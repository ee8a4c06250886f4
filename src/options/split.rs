//! The ways in which several arguments are packed into a file or into one.

/// The arguments in a response file. Unlike a shell, compilers give `#` and `$` no meaning there.
pub fn response_file(text: &str) -> Vec<String> {
    split(text.trim_start_matches('\u{feff}'), char::is_whitespace)
}

/// The value of an option that hands a list to another tool. gcc splits `-Wl,a,b` at every comma. nvcc hands
/// `-Xcompiler -Wall,-fPIC` to a shell.
pub fn list(option: &str, value: &str) -> Vec<String> {
    match option.ends_with(',') {
        true => value.split(',').map(String::from).collect(),
        false => split(value, |c| c == ',' || c.is_whitespace()),
    }
}

/// The entries of a value such as nvcc's `-DA=1,B`. Double quotes keep an entry whole, and stay in it.
pub fn nvcc_values(list: &str) -> Vec<String> {
    let (mut values, mut value, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut chars = list.chars();
    while let Some(c) = chars.next() {
        is_quoted ^= c == '"';
        match c {
            '\\' => value.extend(chars.next()),
            ',' if !is_quoted => values.push(std::mem::take(&mut value)),
            _ => value.push(c),
        }
    }
    values.into_iter().chain([value]).filter(|value| !value.is_empty()).collect()
}

fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<String> {
    let (mut args, mut arg, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => arg.get_or_insert_default().extend(chars.next()),
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (_, None) if is_separator(c) => args.extend(arg.take()),
            _ => arg.get_or_insert_default().push(c),
        }
    }
    args.extend(arg);
    args
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_keep_a_list_entry_whole() {
        let args = super::list("-Xcompiler", r#"-Wall,-fPIC -O2,"-Wl,-rpath,a b",-Wl\,-z\,now,#x"#);
        assert_eq!(args, ["-Wall", "-fPIC", "-O2", "-Wl,-rpath,a b", "-Wl,-z,now", "#x"]);
    }
}
