//! Helpers for reading the keys of a client's entry.

use serde_json::Value;

use crate::Error;

/// The value of the first of `keys` that the entry has.
pub(super) fn first<'a>(entry: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &entry[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

pub(super) fn unsupported(key: &str) -> Error {
    Error(format!("the hub has no counterpart for its `{key}`"))
}
