//! Takes secrets out of an entry. A value that is wrongly taken for one only moves to `.env`, so the
//! rules lean that way.

use std::collections::BTreeMap;

use yard_config::{Entry, Source, Template, holds_secret, is_credential, is_plain_setting, looks_secret};

use crate::naming::{unique_name, upper_snake_case};
use crate::one_password::is_reference;

/// Options of `docker` and of proxies such as `mcp-remote` that take a variable or a header.
const PAIR_OPTIONS: [&str; 4] = ["-e", "--env", "-H", "--header"];

/// The prefix of the variables that hold a server's secrets.
pub fn secret_prefix(server: &str) -> String {
    format!("MCPYARD_{}_", upper_snake_case(server))
}

/// Replaces each credential in `entry` with a variable, and likewise each `env` or header value that is not plainly
/// a setting. Returns the variables for `.env`. A name in `taken` is reused only for the same value.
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
    /// Values that are secrets wherever they appear.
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

    /// Teammates have to set each variable themselves, so only credentials move.
    pub fn for_shared_file(prefix: String, taken: &'a BTreeMap<String, String>) -> Self {
        Self { prefix, moves_unknown: false, ..Self::new("", taken) }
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
                // Without a user option, `-p` usually means a port or a package.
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

    /// Moves the secrets in one value to variables. With `assume_secret`, anything that is not plainly a setting
    /// counts as one.
    fn take(&mut self, label: &str, template: &mut Template, assume_secret: bool) {
        let has_variables = template.variables().next().is_some();
        let takes_pair = PAIR_OPTIONS.contains(&label);
        template.replace_text(&mut |text, is_default| {
            let (kept, label, assume_secret) = match text.split_once(['=', ':']) {
                // Keep `--option=` in the file, for its reader and for the hub's presets.
                Some((option, _)) if label == "argument" && option.starts_with("--") && is_word(option) => {
                    (option.len() + 1, option, false)
                }
                Some((name, value))
                    if is_word(name) && (takes_pair || looks_secret(name)) && !looks_secret(label) =>
                {
                    (text.len() - value.trim_start().len(), name, assume_secret || takes_pair)
                }
                _ => (0, label, assume_secret),
            };
            let scheme = ["Bearer ", "Basic ", "Token "].into_iter().find(|it| text[kept..].starts_with(it));
            let (kept, value) = text.split_at(kept + scheme.map_or(0, str::len));
            let is_known = self.known.iter().any(|secret| value.contains(secret));
            let moves = match is_default || !has_variables {
                // A reference is no secret itself. As a variable's whole value, the hub can resolve it.
                _ if is_reference(value) => assume_secret && self.moves_unknown && !has_variables,
                // Text around a variable is usually a harmless prefix or suffix.
                false => holds_secret(value),
                true if assume_secret && self.moves_unknown => !is_plain_setting(label, value),
                true => is_credential(label, value),
            };
            // The hub masks a value in results only if its variable's name looks secret.
            let label = if is_known && !is_credential(label, value) { "secret" } else { label };
            (moves || (is_known && !is_reference(value)))
                .then(|| format!("{}${{{}}}", Template::escape(kept), self.store(label, value)))
        });
    }

    fn store(&mut self, label: &str, value: &str) -> String {
        let is_taken =
            |name: &str| self.values.get(name).or(self.taken.get(name)).is_some_and(|it| it != value);
        let name = unique_name(&format!("{}{}", self.prefix, upper_snake_case(label)), '_', is_taken);
        self.values.insert(name.clone(), value.into());
        name
    }
}

fn is_word(text: &str) -> bool {
    text.chars().all(|ch| ch.is_ascii_alphanumeric() || "_-.".contains(ch))
}
