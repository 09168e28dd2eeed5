//! Changes to single items of a YAML list, which leave the other items and their comments alone.

use serde_json::Value as Json;
use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices};

use super::render::inline;
use super::splice::{line_end, line_ending, written_at};
use crate::Error;
use crate::yaml::{self, Node, Value};

enum Change<'a> {
    Replace(&'a Json),
    /// The index is the item's position in the old list, if it has only moved.
    Insert(&'a Json, Option<usize>),
    Remove,
}

/// Changes the list at `path` from the items `old` to the items `new`. Neither may be empty.
pub fn set(mut text: String, path: &[&str], old: &[Json], new: &[Json]) -> Result<String, Error> {
    let mut old_lines = None;
    // Changes are applied from the front, so each index refers to the list as edited so far.
    for (at, change) in changes(old, new) {
        let root = yaml::parse(&text)?;
        let Some(list @ Node { value: Value::List(items), .. }) = written_at(&text, &root, path) else {
            break;
        };
        let old_lines: &Vec<String> = old_lines
            .get_or_insert_with(|| items.iter().map(|item| text[lines_of(&text, item)].into()).collect());
        let (range, new) = match (change, text[list.bytes.start..].starts_with('[')) {
            (Change::Replace(value), true) => (items[at].bytes.clone(), value.to_string()),
            (Change::Replace(value), false) => (items[at].bytes.clone(), inline(value)),
            (change, true) => in_brackets(&text, items, at, change),
            (change, false) => in_block(&text, items, at, change, old_lines),
        };
        text.replace_range(range, &new);
    }
    Ok(text)
}

/// Diffs two lists. An item keeps its comment when it moves, or passes it to the most similar item that replaces
/// it.
fn changes<'a>(old: &[Json], new: &'a [Json]) -> Vec<(usize, Change<'a>)> {
    let [old_texts, new_texts] = [old, new].map(|items| Vec::from_iter(items.iter().map(Json::to_string)));
    let diff = capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts);
    let hunks: Vec<_> =
        diff.iter().map(|it| it.as_tag_tuple()).filter(|hunk| hunk.0 != DiffTag::Equal).collect();
    let mut unclaimed: Vec<_> = hunks.iter().flat_map(|hunk| hunk.1.clone()).collect();
    let mut origins = vec![None; new.len()];
    for at in hunks.iter().flat_map(|hunk| hunk.2.clone()) {
        origins[at] = unclaimed.iter().position(|&from| old[from] == new[at]).map(|it| unclaimed.remove(it));
    }
    let mut changes = Vec::new();
    for (_, mut removed, added) in hunks {
        for at in added.clone() {
            let candidates: Vec<_> = removed.clone().filter(|from| unclaimed.contains(from)).collect();
            let later = (at + 1..added.end).filter(|&later| origins[later].is_none()).count();
            let similarity = |from: &usize| {
                let [old, new] = [&old_texts[*from], &new_texts[at]].map(|text| text.to_lowercase());
                (TextDiff::from_chars(old.as_str(), new.as_str()).ratio() * 1000.0) as u32
            };
            let choices = candidates.iter().copied().take(candidates.len().saturating_sub(later).max(1));
            match choices.rev().max_by_key(similarity).filter(|_| origins[at].is_none()) {
                Some(from) => {
                    changes.extend((removed.start..from).map(|_| (at, Change::Remove)));
                    changes.push((at, Change::Replace(&new[at])));
                    removed.start = from + 1;
                }
                None => changes.push((at, Change::Insert(&new[at], origins[at]))),
            }
        }
        changes.extend(removed.map(|_| (added.end, Change::Remove)));
    }
    changes
}

type Splice = (std::ops::Range<usize>, String);

fn in_brackets(text: &str, items: &[Node], at: usize, change: Change) -> Splice {
    match (change, at.checked_sub(1).map(|before| items[before].bytes.end)) {
        (Change::Insert(value, _), Some(end)) => (end..end, format!(", {value}")),
        (Change::Insert(value, _), None) => {
            (items[0].bytes.start..items[0].bytes.start, format!("{value}, "))
        }
        (_, before) => {
            let own = &items[at].bytes;
            let after = text[own.end..].trim_start_matches(' ').strip_prefix(',');
            match (after, before.filter(|&end| text[end..own.start].trim() == ",")) {
                (Some(rest), _) => {
                    (own.start..text.len() - rest.trim_start_matches(' ').len(), String::new())
                }
                (None, Some(end)) => (end..own.end, String::new()),
                (None, None) => (own.clone(), String::new()),
            }
        }
    }
}

fn lines_of(text: &str, item: &Node) -> std::ops::Range<usize> {
    let start = text[..item.bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
    start..line_end(text, item.bytes.end.max(start + 1) - 1)
}

fn in_block(text: &str, items: &[Node], at: usize, change: Change, old_lines: &[String]) -> Splice {
    let lines = |item| lines_of(text, item);
    let Change::Insert(value, origin) = change else { return (lines(&items[at]), String::new()) };
    let first = lines(&items[0]);
    let place = at.checked_sub(1).map_or(first.start, |before| lines(&items[before]).end);
    let margin = &text[first.start..first.end - text[first].trim_start().len()];
    let missing_newline = if text[..place].ends_with('\n') { "" } else { line_ending(text) };
    let moved = origin.map(|from| old_lines[from].trim_end_matches(['\r', '\n']).to_owned());
    let line = moved.unwrap_or_else(|| format!("{margin}- {}", inline(value)));
    (place..place, format!("{missing_newline}{line}{}", line_ending(text)))
}
