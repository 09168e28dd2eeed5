//! From prose, identifiers and schemas to comparable words.

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;

const STOP_WORDS: &str = "a about am an and any are as at be by can do does for from has have how i if in into is \
                      it its me my of on one or our some that the their these this to was what when which who \
                      will with you your";

/// Splits text into runs of letters and digits. Very long runs are data, such as an example token, and are skipped.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|token| (1..=120).contains(&token.len()))
}

/// The stems of one token. `GitHub` yields itself and its parts, so it matches both `github` and `hub`.
pub(crate) fn stems(token: &str) -> Vec<String> {
    // Chinese and Japanese have no spaces between words, so character bigrams are indexed instead.
    if token.chars().any(|c| matches!(c, '\u{3040}'..='\u{9fff}')) && token.chars().nth(2).is_some() {
        let characters: Vec<char> = token.to_lowercase().chars().collect();
        return characters.windows(2).map(String::from_iter).collect();
    }
    let (whole, parts) = (token.to_lowercase(), token.to_snake_case());
    let stemmer = Stemmer::create(Algorithm::English);
    std::iter::once(whole.as_str())
        .chain(parts.split('_').filter(|part| *part != whole && part.len() > 1))
        .filter(|word| !STOP_WORDS.split(' ').any(|stop_word| stop_word == *word))
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

/// The names, descriptions and choices of a schema's own parameters.
pub(crate) fn parameter_text(schema: &str) -> String {
    let schema: Value = serde_json::from_str(schema).unwrap_or_default();
    let mut words = Vec::new();
    for (name, parameter) in schema["properties"].as_object().into_iter().flatten() {
        words.push(name.as_str());
        words.extend(parameter["description"].as_str());
        words.extend(parameter["enum"].as_array().into_iter().flatten().filter_map(Value::as_str));
    }
    words.join(" ")
}
