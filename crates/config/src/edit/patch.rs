//! Edits an entry in place, touching only the settings that differ.

use serde_json::Value as Json;

use super::items;
use super::splice::{self, Content, written_at};
use crate::keys::file::SERVERS;
use crate::yaml::{self, Value};
use crate::{Error, ServerFile};

/// Changes the entry `name` from `old` to `new`. The caller must verify the result by parsing it.
pub fn entry(text: String, name: &str, old: &Json, new: &Json) -> Result<String, Error> {
    let path = [SERVERS.name, name];
    let mut text = patch(text, &path, Some(old), Some(new))?;
    // A setting merged in by `<<` cannot be removed, but a null overrides it.
    if let Some(now) = ServerFile::parse(&text).ok().and_then(|file| Some(file.servers.get(name)?.to_json()))
    {
        for key in
            now.as_object().into_iter().flatten().map(|(key, _)| key).filter(|key| new.get(key).is_none())
        {
            text = set(&text, &[SERVERS.name, name, key], Some(&Json::Null))?;
        }
    }
    Ok(text)
}

fn patch(mut text: String, path: &[&str], old: Option<&Json>, new: Option<&Json>) -> Result<String, Error> {
    if old == new {
        return Ok(text);
    }
    let root = yaml::parse(&text)?;
    let written = written_at(&text, &root, path);
    let alias =
        written.filter(|node| text[node.bytes.start..].starts_with('*')).map(|node| node.bytes.clone());
    match (old, new, written.map(|node| &node.value)) {
        (Some(Json::Object(old)), Some(Json::Object(new)), Some(Value::Map { .. })) => {
            let loses_keys = old.keys().any(|key| !new.contains_key(key));
            match alias {
                // Null overrides work only directly under an entry, so a deeper alias that loses keys is written
                // out.
                Some(_) if loses_keys && path.len() > 2 => {
                    return set(&text, path, Some(&new.clone().into()));
                }
                Some(alias) => text.replace_range(alias.clone(), &format!("{{ <<: {} }}", &text[alias])),
                None => {}
            }
            let mut keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
            keys.try_fold(text, |text, key| patch(text, &[path, &[key]].concat(), old.get(key), new.get(key)))
        }
        (Some(Json::Array(old)), Some(Json::Array(new)), Some(Value::List(_))) if alias.is_none() => {
            items::set(text, path, old, new)
        }
        // This includes a value merged in by `<<`, which is overridden as a whole.
        _ => set(&text, path, new),
    }
}

fn set(text: &str, path: &[&str], json: Option<&Json>) -> Result<String, Error> {
    splice::set(text, path, json.map(|json| Content { json, lines: None }).as_ref())
}
