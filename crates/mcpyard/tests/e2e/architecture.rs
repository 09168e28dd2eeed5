//! The rules of `docs/architecture.md` that can be read off the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use yard_testkit::third_party::repository;

const FOR_DEVELOPMENT: [&str; 3] = ["bench", "test-registry", "testkit"];

/// The product's crates, from the top of the page's first table to its bottom.
fn layers() -> Vec<String> {
    let page = read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.lines().take_while(|line| !line.starts_with("## "));
    rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next()).map(String::from).collect()
}

/// Each file's path within the crate's `src`, and its code without the unit tests.
fn sources(name: &str) -> Vec<(PathBuf, String)> {
    let root = repository().join("crates").join(name).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files =
        files.filter(|path| path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs"));
    let read = |path: PathBuf| {
        let code = read_to_string(&path).unwrap().split("\nmod tests {").next().unwrap().to_owned();
        (path.strip_prefix(&root).unwrap().into(), code)
    };
    files.map(read).collect()
}

#[test]
fn crates_depend_only_downward() {
    let (order, crates) = (layers(), repository().join("crates"));
    assert_eq!(crates.read_dir().unwrap().count(), order.len() + FOR_DEVELOPMENT.len(), "a crate has no row");
    for (at, name) in order.iter().enumerate() {
        let manifest = read_to_string(crates.join(name).join("Cargo.toml")).unwrap();
        let sections = manifest.split("\n[").filter(|section| !section.starts_with("dev-dependencies]"));
        let lines = sections.flat_map(str::lines);
        for used in lines.filter_map(|line| line.strip_prefix("yard-")?.split(['.', ' ']).next()) {
            assert!(
                order[at + 1..].iter().any(|it| it == used),
                "{name} depends on {used}, which is not below it"
            );
        }
    }
}

/// What each top-level module of a crate imports of the others, directly or through the crate's re-exports.
fn imports(name: &str) -> BTreeMap<String, BTreeSet<String>> {
    let [re_export, import, word] =
        [r"use (\w+)::([^;]*);", r"\bcrate::(\w+|\{[^;]*\};)", r"\w+"].map(|it| Regex::new(it).unwrap());
    let module_of = |path: &Path| path.with_extension("").iter().next().unwrap().to_str().unwrap().to_owned();
    let (roots, files): (Vec<_>, Vec<_>) =
        sources(name).into_iter().partition(|(path, _)| ["lib", "main"].contains(&&*module_of(path)));
    let mut homes = BTreeMap::from_iter(files.iter().map(|(path, _)| (module_of(path), module_of(path))));
    for found in roots.iter().flat_map(|(_, code)| re_export.captures_iter(code)) {
        for item in word.find_iter(&found[2]) {
            homes.entry(item.as_str().into()).or_insert(found[1].into());
        }
    }
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (path, code) in &files {
        let items = import.find_iter(code).flat_map(|found| word.find_iter(found.as_str()));
        let used = items.filter_map(|item| homes.get(item.as_str())).filter(|it| **it != module_of(path));
        imports.entry(module_of(path)).or_default().extend(used.cloned());
    }
    imports
}

#[test]
fn no_modules_of_a_crate_import_each_other_in_a_circle() {
    for name in layers() {
        let mut left = imports(&name);
        while let Some((leaf, _)) = left.iter().find(|(_, used)| used.iter().all(|it| !left.contains_key(it)))
        {
            left.remove(&leaf.clone());
        }
        assert!(left.is_empty(), "{name} has a circle among {left:#?}");
    }
}

#[test]
fn the_core_names_an_era_only_to_bridge_tasks() {
    let files = ["admin", "gateway", "supervisor", "catalog", "auth", "store"].into_iter().flat_map(sources);
    let naming = files.filter(|(_, code)| code.contains("Era::Legacy") || code.contains("Era::Modern"));
    assert_eq!(Vec::from_iter(naming.map(|(path, _)| path)), [Path::new("pipeline/task_bridge.rs")]);
}
