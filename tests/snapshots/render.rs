//! Plans as text that makes a readable diff.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

const WIDTH: usize = 150;
/// A generated file of more lines is shown as its hash.
const MOST_LINES: usize = 20;

/// What comes before a hash of absolute paths, which differ from run to run.
pub const PATH_HASHES: &[&str] = &["/.cuda-", "/.nvvm-", "/.headers/", "/.offcc/libraries/"];
/// A compiler-style call also derives a source's id from its absolute path.
pub const CALL_HASHES: &[&str] = &["-cuid=", "-frandom-seed=0x", "-frandom-seed 0x", "--orig_src_path_name "];

/// Numbers the hashes after each of `prefixes`, so that the text still shows which of them are equal.
pub fn number_hashes(text: &str, prefixes: &[&str]) -> String {
    let (mut text, mut count) = (text.to_owned(), 0);
    for prefix in prefixes {
        let hash = |rest: &str| rest.chars().take_while(char::is_ascii_hexdigit).collect::<String>();
        while let Some(hash) = text.split(prefix).skip(1).map(hash).find(|hash| hash.len() >= 8) {
            count += 1;
            text = text.replace(&hash, &format!("HASH{count}"));
        }
    }
    text
}

fn quote(argument: &str) -> String {
    match argument.is_empty() || argument.contains([' ', '\n', '"', '\'', '\\']) || argument.starts_with('#')
    {
        true => format!("'{}'", argument.replace('\'', r"'\''")),
        false => argument.to_owned(),
    }
}

pub fn line(arguments: &[String]) -> String {
    Vec::from_iter(arguments.iter().map(|argument| quote(argument))).join(" ")
}

/// Shortens the work directory: `$W` from the project, `$w` from the output directory, and `$/W` in full.
fn abbreviate(text: &str) -> String {
    let mut text = text.to_owned();
    for (out, name) in [
        ("/project/target/out/", "$/W"),
        ("/project/build/", "$/W"),
        ("target/out/", "$W"),
        ("build/", "$W"),
        ("", "$w"),
    ] {
        text = text.replace(&format!("{out}.offcc/work"), name);
    }
    text
}

/// A labelled list, wrapped. An empty one gives nothing.
fn field(label: &str, items: impl IntoIterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items.into_iter().map(|item| abbreviate(&item)) {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < WIDTH => *line += &format!(" {item}"),
            Some(_) => lines.push(format!("      {item}")),
            None => lines.push(format!("  {label} {item}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn command(arguments: &[String]) -> String {
    let show = |argument: &String| match argument.lines().count() {
        0 | 1 => quote(argument),
        2..=MOST_LINES => quote(argument).replace('\n', "\n      |"),
        lines => format!("<{lines} lines, {}>", &blake3::hash(argument.as_bytes()).to_hex()[..8]),
    };
    field("$", arguments.iter().map(show))
}

fn strings(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap()
}

/// Sorted, as `directory/{a,b}`.
fn by_directory(paths: &Value) -> Vec<(String, String)> {
    let mut directories: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for path in strings(paths) {
        let (directory, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
        directories.entry(directory.to_owned()).or_default().push(name.to_owned());
    }
    let group = |(directory, mut names): (String, Vec<String>)| {
        names.sort();
        (directory, if names.len() == 1 { names.remove(0) } else { format!("{{{}}}", names.join(",")) })
    };
    directories.into_iter().map(group).collect()
}

/// The output of `offcc plan --format json`.
pub fn graph(plan: &Value) -> String {
    let mut text = String::new();
    // A long list of files, such as ROCm's device libraries, is spelt out once.
    let mut listed = HashMap::new();
    for (index, job) in plan["jobs"].as_array().unwrap().iter().enumerate() {
        text += &format!("\n{index}:");
        for part in ["kind", "artifact", "source", "arch"].iter().filter_map(|key| job[key].as_str()) {
            text += &format!(" {part}");
        }
        let usual = [
            ("lto", Value::Null),
            ("slots", 1.into()),
            ("cwd", "/project".into()),
            ("after", Value::Array(Vec::new())),
        ];
        for (key, _) in usual.iter().filter(|(key, usual)| job[key] != *usual) {
            text += &format!(", {key} {}", job[key].to_string().replace('"', ""));
        }
        text += &format!("\n{}", command(&strings(&job["command"])));
        if let Some(launched) = job["launched"].as_object() {
            text +=
                &field(&format!("launched (remote: {})", launched["remote"]), strings(&launched["command"]));
        }
        let variables = job["env"].as_object().unwrap().iter();
        text += &field(
            "env",
            variables.map(|(name, value)| format!("{name}={}", quote(value.as_str().unwrap()))),
        );
        for (label, key) in [("in", "inputs"), ("out", "outputs")] {
            let show = |(directory, names): (String, String)| {
                let first = *listed.entry((directory.clone(), names.clone())).or_insert(index);
                if first < index && names.len() > 100 {
                    format!("{directory}{{as in {first}}}")
                } else {
                    directory + &names
                }
            };
            text += &field(label, by_directory(&job[key]).into_iter().map(show));
        }
        for key in ["depfile", "stdout"] {
            text += &field(key, job[key].as_str().map(String::from));
        }
    }
    text += "\nproducts\n";
    for product in plan["artifacts"].as_array().unwrap() {
        text += &field(&format!("{}:", product["name"].as_str().unwrap()), strings(&product["files"]));
    }
    text
}

/// The output of `-###`, where commands are indented and notices are not.
pub fn commands<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let show = |line: &str| match line.starts_with(' ') {
        true => format!("\n{}", command(&shlex::split(line).unwrap())),
        false => format!("{line}\n"),
    };
    lines.map(show).collect()
}

/// The jobs that a build script ran, sorted since their order is the scheduler's, and what it told Cargo to link.
pub fn build_script(mut jobs: Vec<Vec<String>>, stdout: &str) -> String {
    jobs.sort();
    // The watched paths include the places where this machine has no toolkit.
    let directives = stdout.lines().filter(|line| line.starts_with("cargo:") && !line.contains(":rerun-if-"));
    let directives: String = directives.map(|line| format!("{line}\n")).collect();
    jobs.iter().map(|job| format!("\n{}", command(job))).chain([format!("\n{directives}")]).collect()
}
