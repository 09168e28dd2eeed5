//! Words that people and tool authors use for the same thing.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::words::stems;

/// A word may be in several groups. Being a synonym does not carry from one group to the next.
const GROUPS: &[&str] = &[
    "create make new add insert",
    "get read show view see retrieve fetch load display",
    "list show enumerate",
    "search find lookup look query locate recall",
    "update edit change modify patch replace",
    "delete remove erase drop destroy forget",
    "write save store set",
    "run execute exec evaluate",
    "start launch begin",
    "stop end close cancel kill quit",
    "send post publish",
    "open navigate visit go",
    "link relation relationship connect",
    "move rename",
    "copy duplicate clone",
    "reply answer respond",
    "folder directory dir",
    "disk file",
    "website site webpage url",
    "web internet online",
    "image picture photo",
    "user member person people",
    "issue bug ticket",
    "repository repo",
    "database db",
    "documentation docs manual",
    "email mail",
    "event meeting appointment",
    "information info details metadata",
    "configuration config settings",
    "kubernetes k8s",
    "javascript js",
];

/// Abbreviations that stand for several words.
const PHRASES: &[(&str, &str)] = &[("pr", "pull request"), ("prs", "pull request"), ("mr", "merge request")];

/// The stems that may stand in for `stem`.
pub(crate) fn synonyms(stem: &str) -> &'static [String] {
    static BY_STEM: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
        let mut by_stem: HashMap<String, Vec<String>> = HashMap::default();
        for group in GROUPS {
            let group: Vec<String> = group.split(' ').flat_map(stems).collect();
            for stem in &group {
                by_stem
                    .entry(stem.clone())
                    .or_default()
                    .extend(group.iter().filter(|other| *other != stem).cloned());
            }
        }
        by_stem
    });
    BY_STEM.get(stem).map_or(&[], Vec::as_slice)
}

/// `run`, followed by the words that it abbreviates.
pub(crate) fn spelled_out(token: &str) -> impl Iterator<Item = &str> {
    let phrase = PHRASES.iter().find(|(short, _)| short.eq_ignore_ascii_case(token));
    std::iter::once(token).chain(phrase.into_iter().flat_map(|(_, words)| words.split(' ')))
}
