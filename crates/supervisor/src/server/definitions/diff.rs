//! A change as a person reads it.

use std::time::Duration;

use similar::TextDiff;
use yard_api::ChangeView;

use super::ledger::{Change, Version};

const CONTEXT_LINES: usize = 3;
/// After this long, the diff is right but not the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(50);

pub(super) fn view(Change { at, subject, before, after }: &Change) -> ChangeView {
    // A description is one line of JSON, so each of its own lines gets one more here.
    let lines = |version: &Option<Version>| {
        version.as_ref().map_or(String::new(), |it| visible(&it.text).replace("\\n", "\\n\n") + "\n")
    };
    let (old, new) = (lines(before), lines(after));
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(&old, &new);
    let hunk = |group: &Vec<_>| -> String {
        group
            .iter()
            .flat_map(|it| diff.iter_changes(it))
            .map(|line| format!("{}{}", line.tag(), line.value()))
            .collect()
    };
    let sha256 = |version: &Option<Version>| version.as_ref().map(|it| it.sha256.clone());
    ChangeView {
        at: *at,
        subject: visible(subject).replace('\n', "\\n"),
        previous_sha256: sha256(before),
        sha256: sha256(after),
        diff: Vec::from_iter(diff.grouped_ops(CONTEXT_LINES).iter().map(hunk)).join(" …\n"),
    }
}

/// Escapes what a model reads and a person does not see, such as tag characters and zero-width spaces.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

#[test]
fn hidden_characters_are_shown() {
    assert_eq!(
        visible("Größe 大\u{200b}\u{e0041}\u{fe0f}\u{1b}"),
        r"Größe 大\u{200b}\u{e0041}\u{fe0f}\u{1b}"
    );
}
