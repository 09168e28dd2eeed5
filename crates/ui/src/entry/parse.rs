//! Validates an entry that a form has produced. Errors use the form's labels, as the user has seen no key or line.

use serde_json::Value;
use yard_config::{Entry, Error};

use super::settings::{ADVANCED, BASIC, Setting};
use crate::reply::UiError;

pub fn parse(entry: &Value) -> Result<Entry, UiError> {
    Entry::parse(&entry.to_string()).map_err(|error| UiError::invalid(in_words_of_the_form(&error)))
}

fn in_words_of_the_form(error: &Error) -> String {
    let message = BASIC.iter().chain(ADVANCED).fold(error.message().to_owned(), |message, setting| {
        let (own_key, label) =
            (setting.path.rsplit('.').next().unwrap_or_default(), format!("“{}”", setting.label));
        let is_sibling = setting.path.split('.').next() == error.key().split('.').next();
        let message = message.replace(&format!("`{}`", setting.path), &label);
        if is_sibling { message.replace(&format!("`{own_key}`"), &label) } else { message }
    });
    match field_of(error.key()) {
        Some(field) => format!("{field}: {message}"),
        None => message,
    }
}

/// Where on the form a key of the entry is. That of a variable or a header ends with its name.
fn field_of(key: &str) -> Option<String> {
    let named = |setting: &Setting| match key.strip_prefix(setting.path)? {
        inner if inner.starts_with('.') => Some(format!("{}, {}", setting.label, &inner[1..])),
        inner => (!inner.starts_with(char::is_alphanumeric)).then(|| setting.label.to_owned()),
    };
    BASIC
        .iter()
        .find_map(named)
        .or_else(|| Some(format!("More settings, {}", ADVANCED.iter().find_map(named)?)))
}
