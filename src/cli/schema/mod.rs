//! The JSON Schema of `offcc.toml`, made from the table of keys. It is in draft 4, the one that taplo promises to read.
//!
//! The reader takes many spellings. Each setting has an `enum` of the usual ones, for editors to offer, and a
//! `pattern` for the rest.

#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use super::values::Values;
use crate::project::{Format, Key, Settings, Shape};
use crate::text::Named;

const ARTIFACT_NAME: &str = "^(?!temps$)[A-Za-z0-9_][A-Za-z0-9_.+-]*$";

pub fn text() -> String {
    let settings = |keep: fn(Key) -> bool| -> Map<String, Value> {
        let keys = Key::ALL.iter().filter(|key| keep(**key));
        keys.map(|key| (key.to_string(), reference(key.name()))).collect()
    };
    let artifacts = |description: &str, own: Value| {
        let shared = json!({ "deps": reference("deps"), "override": reference("override") });
        json!({
            "description": description,
            "type": "object",
            "patternProperties": { ARTIFACT_NAME: table(joined(settings(|_| true), [shared, own])) },
            "additionalProperties": false,
        })
    };
    let kind = described("static (the default) or shared", words(&["static", "shared"]));
    let format =
        described("ptx (the default), cubin, fatbin or hsaco", words(&Vec::from_iter(Format::names())));
    let globs = described("The sources that these settings are for: a glob, or a list", many(any_text()));
    let file_override = table(joined(settings(Key::is_per_file), [json!({ "match": globs })]));
    let definitions = joined(
        Key::ALL.iter().map(|&key| (key.to_string(), described(key.help(), setting(key)))).collect(),
        [json!({
            "deps": described("The libraries that this artifact links, and its header libraries", many(any_text())),
            "override": described("Settings for some of the artifact's files", many(vec![reference("one-override")])),
            "one-override": joined(file_override, [json!({ "required": ["match"] })]),
        })],
    );
    let schema = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "title": concat!("offcc.toml, for offcc ", env!("CARGO_PKG_VERSION")),
        "type": "object",
        "properties": {
            "defaults": joined(table(settings(|_| true)), [json!({ "description": "Settings for every artifact" })]),
            "bin": artifacts("Programs, by name", json!({})),
            "lib": artifacts("Libraries, by name", json!({ "kind": kind })),
            "device": artifacts("Device images that a program loads itself, by name", json!({ "format": format })),
            "headers": header_libraries(),
        },
        "additionalProperties": false,
        "definitions": definitions,
    });
    format!("{schema:#}\n")
}

fn header_libraries() -> Value {
    let inside = json!({ "type": "string", "minLength": 1, "not": { "pattern": r"^/|\\|(^|/)\.\.(/|$)" } });
    let keys = json!({
        "git": described("The URL or path of its repository", vec![matching("[^-].*")]),
        "rev": described("The full hash of a commit", vec![matching("[0-9A-Fa-f]{40}|[0-9A-Fa-f]{64}")]),
        "include": joined(Map::new(), [
            described("Its directories of headers, which are all that is checked out", many(vec![inside])),
            json!({ "minItems": 1 }),
        ]),
    });
    let library =
        joined(table(joined(Map::new(), [keys])), [json!({ "required": ["git", "rev", "include"] })]);
    json!({
        "description": "Header libraries from git, which artifacts name in `deps`",
        "type": "object",
        "patternProperties": { ARTIFACT_NAME: library },
        "additionalProperties": false,
    })
}

/// The forms that the value of `key` can have.
fn setting(key: Key) -> Vec<Value> {
    let one = match key.values().1 {
        Values::Switch(others) => {
            let spellings = [Settings::TRUE_WORDS, Settings::FALSE_WORDS, &others].concat();
            let offered = (!others.is_empty()).then(|| json!({ "enum": others }));
            [json!({ "type": "boolean" })].into_iter().chain(offered).chain(spelt(&spellings)).collect()
        }
        Values::OneOf(choices) => words(&choices),
        Values::Count(least, most) => {
            let digits = if least == 0 { "[0-9]+" } else { "0*[1-9][0-9]*" };
            vec![integer(least, most), matching(digits)]
        }
        Values::Like(examples) => (!examples.is_empty())
            .then(|| json!({ "enum": examples }))
            .into_iter()
            .chain(own_form(key))
            .collect(),
        // A list of names may be empty, also where it is written as one string.
        _ if key.shape() == Shape::Names => vec![json!({ "type": ["string", "number", "boolean"] })],
        Values::File | Values::Dir | Values::Program | Values::Text => any_text(),
    };
    match key.shape() {
        Shape::Switch | Shape::Word | Shape::Program => one,
        Shape::Names | Shape::Words | Shape::Paths => many(one),
    }
}

fn own_form(key: Key) -> Vec<Value> {
    match key {
        Key::Arch | Key::DefaultArch | Key::OnlyArch | Key::NeedsArch => archs(key),
        Key::Std => vec![matching(&in_any_case(r"((gnu|c)(\+\+)?)?[0-9].")), integer(10, Some(99))],
        Key::Define | Key::PublicDefine => {
            vec![json!({ "type": ["string", "number", "boolean"], "pattern": r"^[^=\r\n-][^\r\n]*$" })]
        }
        Key::Target => vec![matching("[A-Za-z0-9_.]+(-[A-Za-z0-9_.]+)+")],
        Key::Pgo => {
            let profile = json!({ "use": described("A profile, or a directory of them", any_text()) });
            vec![
                json!({ "enum": [false] }),
                matching(&format!("{}|use=.+", in_any_case("off|false|generate|generate-host"))),
                json!({ "type": "object", "properties": profile, "required": ["use"], "additionalProperties": false }),
            ]
        }
        _ => any_text(),
    }
}

fn archs(key: Key) -> Vec<Value> {
    let takes_minimum = matches!(key, Key::NeedsArch | Key::OnlyArch);
    let open = if key == Key::OnlyArch { "" } else { "native|all|all-major|" };
    let number = r"[_-]*[0-9]{1,2}\.?[0-9]";
    let nvidia = format!(r"compute{number}(a|f)?|(sm)?{number}(a|f)?(-real|-virtual|\+ptx)?");
    let amd = "gfx[0-9][0-9A-Za-z-]*(:sramecc[+-](:xnack[+-])?|:xnack[+-](:sramecc[+-])?)?";
    let minimum = if takes_minimum { format!("|>= ?(sm)?{number}") } else { String::new() };
    let one = in_any_case(&format!("{open}host|{nvidia}|{amd}{minimum}"));
    vec![
        matching(&format!(r"[,; \t\n]*(({one})([,; \t\n]+|$))*")),
        integer(10, Some(999)),
        json!({ "type": "number", "not": { "type": "integer" }, "minimum": 1, "maximum": 99.9 }),
    ]
}

fn words(choices: &[&str]) -> Vec<Value> {
    [json!({ "enum": choices })].into_iter().chain(spelt(choices)).collect()
}

/// Each of `words` in any case, and without quotes if it is a number.
fn spelt(words: &[&str]) -> Vec<Value> {
    let numbers: Vec<u64> = words.iter().filter_map(|word| word.parse().ok()).collect();
    let bare = (!numbers.is_empty()).then(|| json!({ "type": "integer", "enum": numbers }));
    bare.into_iter().chain([matching(&in_any_case(&words.join("|").replace('+', r"\+")))]).collect()
}

/// A schema's patterns have no flags. Letters in brackets stay as they are.
fn in_any_case(pattern: &str) -> String {
    let mut is_in_brackets = false;
    let either = |c: char| {
        is_in_brackets = c == '[' || is_in_brackets && c != ']';
        match c.is_ascii_lowercase() && !is_in_brackets {
            true => format!("[{c}{}]", c.to_ascii_uppercase()),
            false => c.to_string(),
        }
    };
    pattern.chars().map(either).collect()
}

fn matching(pattern: &str) -> Value {
    json!({ "type": "string", "pattern": format!("^({pattern})$") })
}

fn integer(least: u64, most: Option<u64>) -> Value {
    let mut form = json!({ "type": "integer", "minimum": least });
    most.into_iter().for_each(|most| form["maximum"] = most.into());
    form
}

/// The reader takes a number or a boolean as it is typed.
fn any_text() -> Vec<Value> {
    vec![json!({ "type": ["string", "number", "boolean"], "minLength": 1 })]
}

/// A list, or one entry in its place.
fn many(forms: Vec<Value>) -> Vec<Value> {
    [json!({ "type": "array", "items": { "anyOf": forms } })].into_iter().chain(forms).collect()
}

fn described(description: &str, forms: Vec<Value>) -> Value {
    json!({ "description": description, "anyOf": forms })
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn table(properties: Map<String, Value>) -> Map<String, Value> {
    joined(Map::new(), [json!({ "type": "object", "properties": properties, "additionalProperties": false })])
}

fn joined<const N: usize>(mut entries: Map<String, Value>, objects: [Value; N]) -> Map<String, Value> {
    entries.extend(objects.iter().filter_map(Value::as_object).flat_map(Map::clone));
    entries
}
