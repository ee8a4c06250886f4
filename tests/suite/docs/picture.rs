//! The picture of a job graph in `docs/architecture.md`.

use std::collections::BTreeSet;

use super::page::Page;
use crate::support::{OFFCC, Project, repository};

const PICTURE: &str = "docs/images/job-graph.svg";

/// Each job as `NUMBER LABEL`, and each edge as `FROM->TO`.
fn planned(dot: &str) -> BTreeSet<String> {
    let part = |line: &str| match line.split_once(" [label=\"") {
        Some((number, label)) => Some(format!("{number} {}", label.split('"').next()?.replace("\\n", " "))),
        None => line.contains(" -> ").then(|| line.replace([' ', ';'], "")),
    };
    dot.lines().map(str::trim).filter_map(part).collect()
}

/// The same, from the titles and texts of Graphviz's groups.
fn drawn(svg: &str) -> BTreeSet<String> {
    let part = |group: &str| {
        let ends =
            group.lines().filter_map(|line| line.strip_suffix("</title>").or(line.strip_suffix("</text>")));
        let texts: Vec<&str> = ends.filter_map(|line| line.rsplit('>').next()).collect();
        texts.join(" ").replace("&#45;", "-").replace("&gt;", ">")
    };
    svg.split("<g ")
        .filter(|group| group.starts_with("id=\"node") || group.starts_with("id=\"edge"))
        .map(part)
        .collect()
}

#[test]
fn it_shows_what_the_planner_plans() {
    let blocks = Page::read("docs/architecture.md").blocks().unwrap();
    let recipe =
        &blocks.iter().find(|block| block.text.contains(PICTURE)).expect("the picture's command").text;
    // All of it but Graphviz, which the default suite does without.
    let before_drawing = recipe.rsplit_once('|').unwrap().0;
    let mut project = Project::new();
    project
        .first_on_path("bin")
        .symlink("bin/offcc", OFFCC)
        .symlink("examples", repository().join("examples"));
    let dot = project.run("bash", &["-eo", "pipefail", "-c", before_drawing]).ok().stdout;
    let (planned, drawn) =
        (planned(&dot), drawn(&std::fs::read_to_string(repository().join(PICTURE)).unwrap()));
    let differences: Vec<_> = planned.symmetric_difference(&drawn).collect();
    assert!(planned.len() > 10, "{dot}");
    assert!(differences.is_empty(), "the picture differs in {differences:?}; draw it again:\n{recipe}");
}
