//! The links between the pages, and into the checkout.

use std::path::Path;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::page::{self, Page};
use crate::support::repository;

/// The anchors that Git hosts give the headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for (event, place) in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
                let anchor = heading.to_lowercase().replace(is_dropped, "").replace(' ', "-");
                assert!(
                    !anchors.contains(&anchor) || page.path == "CHANGELOG.md",
                    "{place}: #{anchor} is taken"
                );
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in page::all() {
        for (event, place) in page.events() {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let own = Path::new(&page.path);
            let path = if file.is_empty() { own.to_owned() } else { own.parent().unwrap().join(file) };
            let has_anchor =
                || anchor.is_empty() || anchors(&Page::read(&path)).iter().any(|own| own == anchor);
            let is_sound = link.contains("://") || repository().join(&path).exists() && has_anchor();
            if !is_sound {
                broken.push(format!("{place}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::read("README.md").text;
    for page in page::all().iter().filter(|page| page.path.starts_with("docs/")) {
        assert!(readme.contains(&format!("]({})", page.path)), "README.md has no link to {}", page.path);
    }
}
