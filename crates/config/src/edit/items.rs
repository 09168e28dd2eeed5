//! Changes to single items of a YAML list, which leave the other items and their comments alone.

use serde_json::Value as Json;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::render::inline;
use super::splice::{line_end, line_ending, written_at};
use crate::Error;
use crate::yaml::{self, Node, Value};

enum Change<'a> {
    Replace(&'a Json),
    Insert(&'a Json),
    Remove,
}

/// Makes the list that is written at `path`, and has the items `old`, have the items `new`. Neither is empty.
pub fn set(mut text: String, path: &[&str], old: &[Json], new: &[Json]) -> Result<String, Error> {
    let [old_texts, new_texts] = [old, new].map(|items| Vec::from_iter(items.iter().map(Json::to_string)));
    let mut changes = Vec::new();
    for (tag, gone, come) in
        capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts).iter().map(|it| it.as_tag_tuple())
    {
        if tag != DiffTag::Equal {
            let replaced = gone.len().min(come.len());
            changes.extend(come.clone().enumerate().map(|(number, at)| match number < replaced {
                true => (at, Change::Replace(&new[at])),
                false => (at, Change::Insert(&new[at])),
            }));
            changes.extend((replaced..gone.len()).map(|_| (come.end, Change::Remove)));
        }
    }
    // From the front, so each index counts the items as they will be.
    for (at, change) in changes {
        let root = yaml::parse(&text)?;
        let Some(list @ Node { value: Value::List(items), .. }) = written_at(&text, &root, path) else {
            break;
        };
        let (range, new) = match (change, text[list.bytes.start..].starts_with('[')) {
            (Change::Replace(value), true) => (items[at].bytes.clone(), value.to_string()),
            (Change::Replace(value), false) => (items[at].bytes.clone(), inline(value)),
            (change, true) => in_brackets(&text, items, at, change),
            (change, false) => in_block(&text, items, at, change),
        };
        text.replace_range(range, &new);
    }
    Ok(text)
}

type Splice = (std::ops::Range<usize>, String);

fn in_brackets(text: &str, items: &[Node], at: usize, change: Change) -> Splice {
    match (change, at.checked_sub(1).map(|before| items[before].bytes.end)) {
        (Change::Insert(value), Some(end)) => (end..end, format!(", {value}")),
        (Change::Insert(value), None) => (items[0].bytes.start..items[0].bytes.start, format!("{value}, ")),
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

fn in_block(text: &str, items: &[Node], at: usize, change: Change) -> Splice {
    let lines = |item: &Node| {
        let start = text[..item.bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
        start..line_end(text, item.bytes.end.max(start + 1) - 1)
    };
    let Change::Insert(value) = change else { return (lines(&items[at]), String::new()) };
    let first = lines(&items[0]);
    let place = at.checked_sub(1).map_or(first.start, |before| lines(&items[before]).end);
    let margin = &text[first.start..first.end - text[first].trim_start().len()];
    let unended = if text[..place].ends_with('\n') { "" } else { line_ending(text) };
    (place..place, format!("{unended}{margin}- {}{}", inline(value), line_ending(text)))
}
