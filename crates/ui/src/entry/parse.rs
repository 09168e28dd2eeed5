//! Validates an entry that a form has produced.

use serde_json::Value;
use yard_config::Entry;

use crate::reply::UiError;

pub fn parse(entry: &Value) -> Result<Entry, UiError> {
    // The line number refers to generated JSON, which the user never sees.
    Entry::parse(&entry.to_string())
        .map_err(|error| UiError::invalid(error.to_string().replacen("line 1: ", "", 1)))
}
