//! One change to a text, recorded so that it can be reverted byte for byte.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hunk {
    before: String,
    after: String,
}

impl Hunk {
    pub fn between(before: &str, after: &str) -> Self {
        let start = common_length(before.chars(), after.chars());
        let (before, after) = (&before[start..], &after[start..]);
        let end = common_length(before.chars().rev(), after.chars().rev());
        Self { before: before[..before.len() - end].into(), after: after[..after.len() - end].into() }
    }

    /// Yields `text` with the change reverted, once for each position where it may have been made.
    pub fn reverted(&self, text: &str) -> impl Iterator<Item = String> {
        let places = text.match_indices(&self.after).take_while(|(_, found)| !found.is_empty());
        places.map(move |(at, found)| [&text[..at], &self.before, &text[at + found.len()..]].concat())
    }
}

fn common_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(ch, _)| ch.len_utf8()).sum()
}
