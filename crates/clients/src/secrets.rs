//! Takes secrets out of an entry. A value that is wrongly taken for one only moves to `.env`, so the
//! rules lean that way.

use std::collections::BTreeMap;

use yard_config::{Entry, Source, Template, holds_secret, is_credential, is_plain_setting, looks_secret};

use crate::free_name;

/// The options by which `docker` and relays take a variable or a header.
const PAIR_OPTIONS: [&str; 4] = ["-e", "--env", "-H", "--header"];

/// How the names of a server's own variables begin.
pub fn secret_prefix(server: &str) -> String {
    format!("MCPYARD_{}_", shouted(server))
}

/// Puts a variable in the place of each credential in `entry`, and of each variable's or header's value that is
/// not plainly a setting. Gives their values for `.env`. A name in `taken` is used only if it has the same value there.
pub fn extract_secrets(
    server: &str,
    entry: &mut Entry,
    taken: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    Extractor::new(server, taken).run(entry)
}

/// Like [`extract_secrets`], but takes only what looks like a credential.
pub fn extract_credentials(
    server: &str,
    entry: &mut Entry,
    taken: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    Extractor { moves_unknown: false, ..Extractor::new(server, taken) }.run(entry)
}

pub(crate) struct Extractor<'a> {
    prefix: String,
    taken: &'a BTreeMap<String, String>,
    /// Values that move wherever they stand.
    known: &'a [String],
    moves_unknown: bool,
    values: BTreeMap<String, String>,
}

impl<'a> Extractor<'a> {
    pub fn new(server: &str, taken: &'a BTreeMap<String, String>) -> Self {
        Self {
            prefix: secret_prefix(server),
            taken,
            known: &[],
            moves_unknown: true,
            values: BTreeMap::new(),
        }
    }

    pub fn with_known(self, known: &'a [String]) -> Self {
        Self { known, ..self }
    }

    pub fn run(mut self, entry: &mut Entry) -> BTreeMap<String, String> {
        for (name, value) in &mut entry.env {
            self.take(name, value, true);
        }
        let has_user =
            entry.args.iter().any(|it| ["-u", "-U", "--user", "--username"].contains(&it.as_written()));
        let mut option = String::new();
        for argument in &mut entry.args {
            let written = argument.as_written().to_owned();
            let label = match option.as_str() {
                _ if written.starts_with("--") => "argument",
                "" => "argument",
                // Elsewhere it is a port or a package.
                "-p" | "-P" if has_user && !written.starts_with(char::is_numeric) => "password",
                option => option,
            };
            self.take(label, argument, false);
            option = if written.starts_with('-') && !written.contains('=') { written } else { String::new() };
        }
        if let Source::Remote(remote) = &mut entry.source {
            self.take("url", &mut remote.url, false);
            for (name, value) in &mut remote.headers {
                self.take(name, value, true);
            }
            if let Some(oauth) = &mut remote.oauth {
                oauth.client_secret.iter_mut().for_each(|secret| self.take("client_secret", secret, true));
                oauth.params.iter_mut().for_each(|(name, value)| self.take(name, value, false));
            }
        }
        self.values
    }

    /// With `is_private`, the value stays only if it is plainly a setting.
    fn take(&mut self, label: &str, template: &mut Template, is_private: bool) {
        let has_variables = template.variables().next().is_some();
        let takes_pair = PAIR_OPTIONS.contains(&label);
        template.replace_text(&mut |text, is_default| {
            let (kept, label, is_private) = match text.split_once(['=', ':']) {
                // The option stays in sight, for the reader and for the hub's presets.
                Some((option, _)) if label == "argument" && option.starts_with("--") && is_word(option) => {
                    (option.len() + 1, option, false)
                }
                Some((name, value))
                    if is_word(name) && (takes_pair || looks_secret(name)) && !looks_secret(label) =>
                {
                    (text.len() - value.trim_start().len(), name, is_private || takes_pair)
                }
                _ => (0, label, is_private),
            };
            let scheme = ["Bearer ", "Basic ", "Token "].into_iter().find(|it| text[kept..].starts_with(it));
            let (kept, value) = text.split_at(kept + scheme.map_or(0, str::len));
            let is_known = self.known.iter().any(|secret| value.contains(secret));
            let moves = match is_default || !has_variables {
                // Beside a variable, text is usually just its frame.
                false => holds_secret(value),
                true if is_private && self.moves_unknown => !is_plain_setting(label, value),
                true => is_credential(label, value),
            };
            // The hub tells by the variable's name what to mask in results.
            let label = if is_known && !is_credential(label, value) { "secret" } else { label };
            (moves || is_known)
                .then(|| format!("{}${{{}}}", Template::escape(kept), self.store(label, value)))
        });
    }

    fn store(&mut self, label: &str, value: &str) -> String {
        let is_taken =
            |name: &str| self.values.get(name).or(self.taken.get(name)).is_some_and(|it| it != value);
        let name = free_name(&format!("{}{}", self.prefix, shouted(label)), '_', is_taken);
        self.values.insert(name.clone(), value.into());
        name
    }
}

fn is_word(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
}

/// `--api-key` as `API_KEY`.
pub(crate) fn shouted(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_uppercase()
}
