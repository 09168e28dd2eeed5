//! Keeps the secrets of an entry off the page, and those typed into the page out of the server file.

use std::collections::BTreeMap;

use serde_json::Value;
use yard_clients::{extract_credentials, extract_secrets};
use yard_config::Entry;
use yard_journal::Journal;

use super::parse::parse;
use crate::reply::UiError;

pub const PLACEHOLDER_START: &str = "[hidden ";

/// The values that placeholders stand for in a form. Placeholders are numbered over all of the entry's strings, so
/// they mean the same when the form is posted, even if the hub has learned of more secrets meanwhile.
#[derive(Default)]
pub struct Hidden(Vec<String>);

impl Hidden {
    /// Hides likely and known credentials, literal queries, variables and headers, and any value that would not
    /// survive a round trip through a form field.
    pub fn extract(entry: &Entry, journal: &Journal) -> (Value, Hidden) {
        let (mut shown, mut hidden) = (entry.to_json(), Vec::new());
        let mut cleaned = entry.clone();
        extract_credentials("", &mut cleaned, &BTreeMap::new());
        each_text(&mut shown, &cleaned.to_json(), "", &mut |key, text, clean| {
            let is_secret = text != clean
                || (["env", "headers"].contains(&key) && !text.contains("${") && !text.is_empty())
                || (key == "url" && text.contains('?') && !text.contains("${"))
                || (["env", "headers", "args", "url"].contains(&key) && journal.mask(text) != *text);
            let is_fragile = text.contains(['\n', '\r'])
                || text.contains(PLACEHOLDER_START)
                || text.trim() != text
                || (key == "args" && text.is_empty());
            hidden.push(text.clone());
            if is_secret || is_fragile {
                *text = placeholder(hidden.len() - 1);
            }
        });
        (shown, Hidden(hidden))
    }

    pub fn restore(&self, entry: &mut Value) -> Result<(), UiError> {
        let mut outcome = Ok(());
        each_text(entry, &Value::Null, "", &mut |key, text, _| match (0..self.0.len())
            .find(|&at| placeholder(at) == *text)
        {
            Some(at) => text.clone_from(&self.0[at]),
            None if text.contains(PLACEHOLDER_START) => {
                let message =
                    format!("{key}: a hidden value cannot be changed in part. Type the whole of it");
                outcome = Err(UiError::invalid(message));
            }
            None => {}
        });
        outcome
    }
}

fn placeholder(at: usize) -> String {
    format!("{PLACEHOLDER_START}{}]", at + 1)
}

/// Replaces each credential that `old` did not have with a variable, and returns their values for `.env`.
pub fn move_new_secrets(
    name: &str,
    entry: &Entry,
    old: &Entry,
    dotenv: &BTreeMap<String, String>,
) -> Result<(Entry, BTreeMap<String, String>), UiError> {
    let (mut written, mut cleaned) = (entry.to_json(), entry.clone());
    let mut values = extract_secrets(name, &mut cleaned, dotenv);
    each_text(&mut written, &cleaned.to_json(), "", &mut |_, text, clean| {
        if !old.templates().any(|known| known.as_written() == text) {
            *text = clean.into();
        }
    });
    let entry = parse(&written)?;
    let is_used = |name: &str| entry.templates().flat_map(|it| it.variables()).any(|used| used == name);
    values.retain(|name, _| is_used(name));
    Ok((entry, values))
}

/// Calls `visit` for each string, with its top-level key and the string at the same path in `twin`.
fn each_text(value: &mut Value, twin: &Value, key: &str, visit: &mut dyn FnMut(&str, &mut String, &str)) {
    match value {
        Value::String(text) => visit(key, text, twin.as_str().unwrap_or_default()),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| each_text(item, &twin[at], key, visit))
        }
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| {
            each_text(member, &twin[name], if key.is_empty() { name } else { key }, visit)
        }),
        _ => {}
    }
}
