//! What a README leaves for its reader to fill in, such as `<YOUR_TOKEN>`.

use std::ops::Range;

use yard_config::{Entry, Source, Template, looks_secret};

use crate::Error;

/// Last words that mark `your-…` as a placeholder rather than a real name.
const NOUNS: &str = "id url uri domain name username user email org organization project host instance \
    company workspace site region database server here";

#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    /// Where it is in the entry, such as `the variable API_KEY`.
    pub location: String,
    /// Not for errors or logs, since a secret may have been mistaken for a placeholder.
    pub text: String,
    pub is_secret: bool,
}

/// Replaces each placeholder with the answer from `ask`. Returns the answers that are secrets.
pub fn fill_placeholders(
    entry: &mut Entry,
    mut ask: impl FnMut(&Placeholder) -> Option<String>,
) -> Result<Vec<String>, Error> {
    let (mut missing, mut secrets) = (Vec::new(), Vec::new());
    for (location, name, template) in values_of(entry) {
        template.replace_text(&mut |text, _| {
            let (mut filled, mut rest) = (String::new(), text);
            while let Some(span) = find(&name, rest) {
                let text = rest[span.clone()].to_owned();
                let is_secret = looks_secret(&name) || looks_secret(&text);
                let Some(value) = ask(&Placeholder { location: location.clone(), text, is_secret }) else {
                    missing.push(location.clone());
                    return None;
                };
                filled.extend([&rest[..span.start], &value]);
                secrets.extend(is_secret.then_some(value));
                rest = &rest[span.end..];
            }
            (rest.len() < text.len()).then(|| Template::escape(&(filled + rest)))
        });
    }
    missing.dedup();
    match missing.is_empty() {
        true => Ok(secrets),
        false => Err(Error(format!(
            "a value is missing: a placeholder stands in {}. Put the real value there, or a variable that has it",
            missing.join(", ")
        ))),
    }
}

pub fn refuse_placeholders(entry: &Entry) -> Result<(), Error> {
    fill_placeholders(&mut entry.clone(), |_| None).map(drop)
}

/// Every value that may hold a placeholder, as (description of its location, name, value).
fn values_of(entry: &mut Entry) -> Vec<(String, String, &mut Template)> {
    let (mut values, mut option) = (Vec::new(), String::new());
    for (at, argument) in entry.args.iter_mut().enumerate() {
        let next = Some(argument.as_written()).filter(|it| it.starts_with('-') && !it.contains('='));
        let name = std::mem::replace(&mut option, next.unwrap_or_default().into());
        values.push((format!("argument {}", at + 1), name, argument));
    }
    values.extend(entry.env.iter_mut().map(|(name, it)| (format!("the variable {name}"), name.clone(), it)));
    if let Source::Remote(remote) = &mut entry.source {
        values.push(("the URL".into(), "url".into(), &mut remote.url));
        values.extend(
            remote.headers.iter_mut().map(|(name, it)| (format!("the header {name}"), name.clone(), it)),
        );
        if let Some(oauth) = &mut remote.oauth {
            for (name, value) in
                [("clientId", &mut oauth.client_id), ("clientSecret", &mut oauth.client_secret)]
            {
                values.extend(value.as_mut().map(|it| (format!("oauth.{name}"), name.into(), it)));
            }
        }
    }
    values
}

/// The first placeholder in the value of `name`.
fn find(name: &str, text: &str) -> Option<Range<usize>> {
    let enclosed = |opening: &'static str, closing: char| {
        let starts = text.match_indices(opening).map(|(start, _)| start);
        starts.filter_map(move |start| Some(start..start + text[start..].find(closing)? + 1))
    };
    let is_bracketed = |span: &Range<usize>| {
        let inner = &text[span.start + 1..span.end - 1];
        let is_phrase = inner.len() >= 3
            && inner.starts_with(char::is_alphabetic)
            && inner.chars().all(|it| it.is_ascii_alphanumeric() || "_-. ".contains(it));
        // Markup and regular expressions have brackets too.
        let is_markup = text.contains("</") || text[..span.start].ends_with(['?', 'P']);
        is_phrase && !is_markup
    };
    let example_path = text.contains("/path/to/").then(|| text.find('=').map_or(0, |at| at + 1)..text.len());
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it));
    let word = words
        .filter(|word| is_placeholder_word(name, word))
        .find_map(|word| text.substr_range(word))
        .map(Range::from);
    let elided = (looks_secret(name) && text.ends_with("..."))
        .then(|| text.rfind(' ').map_or(0, |at| at + 1)..text.len());
    let spans =
        [enclosed("${input:", '}').next(), enclosed("<", '>').find(is_bracketed), example_path, word, elided];
    spans.into_iter().flatten().filter(|span| !span.is_empty()).min_by_key(|span| span.start)
}

/// Matches `YOUR_API_KEY`, `token-here`, `ghp_xxxxxxxx` and the like.
fn is_placeholder_word(name: &str, word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let parts: Vec<_> = lower.split(['_', '-']).collect();
    let is_all_x = |part: &str| part.len() >= 3 && part.bytes().all(|it| it == b'x');
    match parts[..] {
        ["your", .., last] if NOUNS.split(' ').any(|noun| noun == last) => true,
        [_, .., "here"] => looks_secret(word),
        [.., last] if is_all_x(last) => looks_secret(name),
        [.., _] => parts[..parts.len() - 1].contains(&"your") && looks_secret(word),
        [] => false,
    }
}
