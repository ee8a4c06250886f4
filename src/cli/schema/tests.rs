//! A real validator and the manifest reader judge the same manifests. They are too many to start offcc for each.

use std::process::Command;

use crate::project::{Key, manifest};
use crate::text::Named;

/// Every setting gets each of these.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "true", "false", "0", "1", "3", "4", "17", "90", "1000", "65536", "8.6", "1979-05-27", "[]", "{}", "[[]]",
    "''", "['']", "'x'", "['x', 'y']", "'a b'", "'Yes'", "'OFF'", "'0'", "'8'", "'S'", "'-DX'", "'=1'", "'N=4'",
    "\"a\\nb\"",
    "'CUDA'", "'cudax'", "'C++'", "'c+'", "'Thin'", "'Per-Thread'", "'gnu++2b'", "'C11'", "'c++1'", "'c++170'",
    "'SM90A'", "'8.6+PTX'", "'8.10'", "'90a-real'", "'compute_80'", "'compute_80-real'", "'sm_8000'", "'sm_80sm_90'",
    "'sm_80, gfx90a;host'", "['sm_80', 90]", "['sm_80', 'x']", "'gfx'", "'gfx11-generic'", "'gfx90a:xnack'",
    "'gfx90a:xnack-:sramecc+'", "'gfx90a:xnack+:xnack-'", "'>=sm_80'", "'>= 8.0'", "'>=sm_90a'", "'>=gfx90a'",
    "'arm64-linux'", "'x86_64--linux'", "'use=p'", "'use='", "'USE=p'", "'Generate'",
    "{ use = 'p' }", "{ use = '' }", "{ use = 'p', x = 1 }",
];

const LAYOUTS: &[&str] = &[
    "[lib.a]\nkind = 'shared'",
    "[lib.a]\nkind = 'Shared'",
    "[bin.a]\nkind = 'static'",
    "[device.a]\nformat = 'CUBIN'",
    "[device.a]\nformat = 'elf'",
    "[lib.a]\nformat = 'ptx'",
    "[lib.a]\n[bin.b]\ndeps = 'a'",
    "[lib.a]\n[bin.b]\ndeps = [['a']]",
    "[defaults]\ndeps = []\n[bin.a]",
    "[defaults]\nsourcse = []\n[bin.a]",
    "[bins.a]",
    "rdc = true\n[bin.a]",
    "bin = 1",
    "[bin]\na = 1",
    "[bin.temps]",
    "[bin.temps2]",
    "[bin.'3d_a-b.c+']",
    "[bin.'-a']",
    "[bin.'a b']",
    "[bin.a.override]\nmatch = '*.cu'",
    "[[bin.a.override]]\nmatch = ['a', 'b']\n[[bin.a.override]]\nmatch = 'c'",
    "[[bin.a.override]]\ndebug = true",
    "[[bin.a.override]]\nmatch = 'a'\ndeps = []",
];

fn is_read(text: &str) -> bool {
    manifest::parse(manifest::FILE_NAME, text).and_then(|spec| spec.select(&[])).is_ok()
}

#[test]
fn the_schema_and_the_reader_agree() {
    let mut manifests: Vec<String> = LAYOUTS.iter().map(|&text| text.to_owned()).collect();
    let (git, rev) = ("git = 'u'", &*format!("rev = '{}'", "a1".repeat(20)));
    let includes = ["'a/b'", "['.', 'a..b']", "[]", "''", "'/a'", "'a/../..'", "'a'\ntag = 'v'"];
    let tables = includes.map(|value| format!("{git}\n{rev}\ninclude = {value}")).into_iter().chain(
        [["git = '-u'", rev], [git, "rev = 'main'"], [git, ""]]
            .map(|keys| keys.join("\n") + "\ninclude = 'a'"),
    );
    manifests.extend(tables.map(|table| format!("[bin.a]\ndeps = 'h'\n[headers.h]\n{table}")));
    for &key in Key::ALL {
        let set = |value: &str| format!("[bin.a]\n{key} = {value}");
        let mut values: Vec<String> =
            key.values().1.offered().iter().map(|word| format!("'{word}'")).collect();
        values.iter().for_each(|value| assert!(is_read(&set(value)), "{key} offers {value}"));
        values.extend(VALUES.iter().map(|&value| value.to_owned()));
        manifests.extend(values.iter().map(|value| set(value)));
        let good = values.iter().find(|value| is_read(&set(value))).expect("a good value for each key");
        let tables = ["[lib.a]", "[device.a]", "[bin.a]\n[defaults]", "[[bin.a.override]]\nmatch = 'a'"];
        manifests.extend(tables.map(|table| format!("{table}\n{key} = {good}")));
    }

    let dir = tempfile::tempdir().unwrap();
    let [schema, list] = ["schema.json", "manifests.json"].map(|name| dir.path().join(name));
    std::fs::write(&schema, super::text()).unwrap();
    std::fs::write(&list, serde_json::to_string(&manifests).unwrap()).unwrap();
    let validator = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/validate.py");
    let output = Command::new(validator).args([schema, list]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let faults: Vec<Option<String>> = serde_json::from_slice(&output.stdout).unwrap();

    assert_eq!(faults.len(), manifests.len());
    let disputed: Vec<_> =
        manifests.iter().zip(&faults).filter(|(text, fault)| is_read(text) != fault.is_none()).collect();
    assert!(disputed.is_empty(), "{disputed:#?}");
}
