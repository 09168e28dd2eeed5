//! Suggests a fix for an unknown key.

use crate::error::IMPORT_INSTEAD;
use crate::keys::{Key, entry, file, package, tools};

/// Keys that other programs use, each with this file's key for the same thing.
const SYNONYMS: &[(&str, Key)] = &[
    ("arguments", entry::ARGS),
    ("cmd", entry::COMMAND),
    ("description", entry::TITLE),
    ("disabled", entry::ENABLED),
    ("environment", entry::ENV),
    ("exclude", tools::DENY),
    ("httpUrl", entry::URL),
    ("include", tools::ALLOW),
    ("pip", package::PYPI),
    ("serverUrl", entry::URL),
    ("timeout", entry::CALL_TIMEOUT),
    ("uvx", package::PYPI),
];

/// The hint for `key`, which is not one of the keys of its `section`.
pub fn for_key(key: &str, section: &[Key]) -> String {
    let known = names(section);
    let in_entry = known == names(entry::ALL);
    let belongs_to = |section| names(section).contains(&key);
    match key {
        "mcpServers" | "mcp_servers" | "context_servers" | "mcp" => return IMPORT_INSTEAD.into(),
        "type" if in_entry => {
            return "Remove it: `package`, `command` or `url` says what a server is. \
                    `mcpyard import FILE` translates a client's configuration"
                .into();
        }
        _ if in_entry && belongs_to(package::ALL) => return "Move it under `package`".into(),
        _ if in_entry && belongs_to(tools::ALL) => return "Move it under `tools`".into(),
        _ if !in_entry && belongs_to(entry::ALL) => {
            return "It belongs directly under a server's name. Check the indentation".into();
        }
        _ => {}
    }
    let normalize = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let similarity = |name: &str| strsim::normalized_damerau_levenshtein(&normalize(name), &normalize(key));
    let synonym = SYNONYMS.iter().find(|(theirs, ours)| *theirs == key && known.contains(&ours.name));
    let closest = known.iter().copied().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    match synonym.map(|(_, ours)| ours.name).or(closest.filter(|name| similarity(name) > 0.6)) {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None if known == names(file::ALL) => {
            format!("Indent a server under `servers`. Known here: {}", known.join(", "))
        }
        None => format!("Known here: {}", known.join(", ")),
    }
}

fn names(section: &[Key]) -> Vec<&'static str> {
    section.iter().map(|key| key.name).collect()
}
