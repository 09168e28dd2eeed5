//! Keeps the secrets of an entry off the page, and those typed into the page out of the server file.

use std::collections::BTreeMap;

use serde_json::Value;
use yard_clients::{extract_credentials, extract_secrets};
use yard_config::Entry;
use yard_journal::Journal;

use super::form::parse;
use crate::reply::Refusal;

pub const MARK_START: &str = "[hidden ";

/// The values that a page does not get. A mark counts all of the entry's texts, so that it means the same
/// when the form comes back, even if the hub has learned of more secrets meanwhile.
#[derive(Default)]
pub struct Hidden(Vec<String>);

impl Hidden {
    /// Hides what looks like a credential or is known as one, any query, variable or header that is written
    /// out, and whatever a field could not give back unchanged.
    pub fn take_from(entry: &Entry, journal: &Journal) -> (Value, Hidden) {
        let (mut shown, mut hidden) = (entry.to_json(), Vec::new());
        let mut cleaned = entry.clone();
        extract_credentials("", &mut cleaned, &BTreeMap::new());
        each_text(&mut shown, &cleaned.to_json(), "", &mut |key, text, clean| {
            let is_secret = text != clean
                || (["env", "headers"].contains(&key) && !text.contains("${") && !text.is_empty())
                || (key == "url" && text.contains('?') && !text.contains("${"))
                || (["env", "headers", "args", "url"].contains(&key) && journal.mask(text) != *text);
            let is_fragile = text.contains(['\n', '\r'])
                || text.contains(MARK_START)
                || text.trim() != text
                || (key == "args" && text.is_empty());
            hidden.push(text.clone());
            if is_secret || is_fragile {
                *text = mark(hidden.len() - 1);
            }
        });
        (shown, Hidden(hidden))
    }

    pub fn put_back(&self, entry: &mut Value) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        each_text(entry, &Value::Null, "", &mut |key, text, _| match (0..self.0.len())
            .find(|&at| mark(at) == *text)
        {
            Some(at) => text.clone_from(&self.0[at]),
            None if text.contains(MARK_START) => {
                let advice = format!("{key}: a hidden value cannot be changed in part. Type the whole of it");
                outcome = Err(Refusal::invalid(advice));
            }
            None => {}
        });
        outcome
    }
}

fn mark(at: usize) -> String {
    format!("{MARK_START}{}]", at + 1)
}

/// Puts a variable in the place of each credential that `old` did not have, and gives their values for `.env`.
pub fn move_new_secrets(
    name: &str,
    entry: &Entry,
    old: &Entry,
    dotenv: &BTreeMap<String, String>,
) -> Result<(Entry, BTreeMap<String, String>), Refusal> {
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

/// Gives `visit` each string with the entry's key that it is under, and what stands at its place in `twin`.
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
