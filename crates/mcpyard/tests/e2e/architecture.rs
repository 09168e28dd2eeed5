//! The crates depend only on those below them in the table of `docs/architecture.md`.

use std::fs::read_to_string;

use yard_testkit::third_party::repository;

const FOR_DEVELOPMENT: [&str; 3] = ["bench", "test-registry", "testkit"];

#[test]
fn crates_depend_only_downward() {
    let page = read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.lines().take_while(|line| !line.starts_with("## "));
    let order: Vec<_> = rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let crates = repository().join("crates");
    assert_eq!(crates.read_dir().unwrap().count(), order.len() + FOR_DEVELOPMENT.len(), "a crate has no row");
    for (at, name) in order.iter().enumerate() {
        let manifest = read_to_string(crates.join(name).join("Cargo.toml")).unwrap();
        let sections = manifest.split("\n[").filter(|section| !section.starts_with("dev-dependencies]"));
        let lines = sections.flat_map(str::lines);
        for used in lines.filter_map(|line| line.strip_prefix("yard-")?.split(['.', ' ']).next()) {
            assert!(order[at + 1..].contains(&used), "{name} depends on {used}, which is not below it");
        }
    }
}
