//! A name that suits both an artifact and a crate.

/// Well under what a file's name can hold, with all that the tools add to it.
const LONGEST: usize = 48;

/// Rust's keywords and own crates, what Cargo, offcc, CMake and make keep for themselves, and Windows' devices.
const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield \
    alloc core proc-macro proc_macro std test build deps examples incremental offcc temps \
    all clean help install package aux con nul prn";

pub fn of_dir(dir: &str) -> String {
    let words = dir.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let words: Vec<&str> = words.map(|word| word.trim_matches('_')).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-").to_lowercase();
    name.truncate(LONGEST);
    let stem = name.strip_suffix(|c: char| c.is_ascii_digit());
    let is_port = matches!(stem, Some("com" | "lpt"));
    match name.chars().next() {
        None => "app".to_owned(),
        Some('0'..='9') => format!("app-{name}"),
        _ if is_port || RESERVED.split(' ').any(|word| word == name) => format!("{name}-app"),
        _ => name,
    }
}
