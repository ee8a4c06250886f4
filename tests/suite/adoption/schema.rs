//! The schema, under a real validator. A unit test compares it with the reader, value by value.

use crate::support::{Project, repository, text};

#[test]
fn every_manifest_of_ours_is_valid_under_the_copy_that_init_names() {
    let project = Project::new();
    let mut manifests = vec!["[bin.a]\nsourcse = []".to_owned()];
    for model in ["cuda", "hip", "openmp"] {
        project.offcc(&["init", model, "--model", model]).ok();
        manifests.push(project.read(format!("{model}/offcc.toml")));
    }
    let schema = format!("cuda/{}", manifests[1].lines().next().unwrap().strip_prefix("#:schema ").unwrap());
    assert_eq!(project.read(&schema), project.offcc(&["export", "schema"]).ok().stdout);
    for pattern in ["examples/*/offcc.toml", "scripts/*/offcc.toml"] {
        let found = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&text(repository())))).unwrap();
        manifests.extend(found.map(|path| project.read(path.unwrap())));
    }
    assert!(manifests.len() >= 7);

    project.write("manifests.json", serde_json::to_string(&manifests).unwrap());
    let faults =
        project.run(repository().join("tests/support/validate.py"), &[&schema, "manifests.json"]).ok().json();
    let (misspelt, ours) = faults.as_array().unwrap().split_first().unwrap();
    assert!(misspelt.as_str().unwrap().contains("sourcse"));
    assert!(ours.iter().all(|fault| fault.is_null()), "{ours:?}");
}
