//! Every block of the manual, for real. `page.rs` says how.

#[path = "../suite/docs/page.rs"]
mod page;
#[path = "../suite/docs/trial.rs"]
mod trial;

#[test]
fn every_block_does_what_its_page_says() {
    let cache = tempfile::tempdir().unwrap();
    trial::run_all(&page::blocks(), trial::Depth::Build, Some(cache.path()), |_| true);
}
