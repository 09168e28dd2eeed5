//! The set of values that are known to be secret.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use yard_os::secrets::{MIN_SECRET_BYTES, mask};

const MAX_SECRETS: usize = 20_000;

/// Indexed by prefix, so that masking a line tries only a few of thousands of secrets. An Aho-Corasick automaton would
/// have to be rebuilt for each new one.
#[derive(Default)]
pub(crate) struct Secrets {
    by_prefix: HashMap<[u8; MIN_SECRET_BYTES], Vec<Arc<str>>>,
    oldest_first: VecDeque<Arc<str>>,
}

impl Secrets {
    /// Adds `value`, its parts, and their JSON-escaped and URL-encoded forms, which a server is likely to print.
    pub fn add(&mut self, value: &str) {
        let credentials = ["Bearer ", "Basic ", "Token ", "token "].map(|scheme| value.strip_prefix(scheme));
        let password = url::Url::parse(value).ok().and_then(|url| url.password().map(String::from));
        let parts = value.lines().chain(credentials.into_iter().flatten()).chain(password.as_deref());
        for part in parts.map(str::trim) {
            let quoted = serde_json::Value::from(part).to_string();
            let in_url: String = url::form_urlencoded::byte_serialize(part.as_bytes()).collect();
            if part.len() >= MIN_SECRET_BYTES {
                for form in [part, &quoted[1..quoted.len() - 1], &in_url, &in_url.replace('+', "%20")] {
                    self.insert(form);
                }
            }
        }
    }

    fn insert(&mut self, secret: &str) {
        let Some(start) = secret.as_bytes().first_chunk() else { return };
        let candidates = self.by_prefix.entry(*start).or_default();
        if candidates.iter().any(|known| &**known == secret) {
            return;
        }
        let secret: Arc<str> = secret.into();
        candidates.push(secret.clone());
        self.oldest_first.push_back(secret);
        if self.oldest_first.len() > MAX_SECRETS
            && let Some(oldest) = self.oldest_first.pop_front()
            && let Some(start) = oldest.as_bytes().first_chunk()
            && let Some(mut candidates) = self.by_prefix.remove(start)
        {
            candidates.retain(|known| *known != oldest);
            self.by_prefix.extend((!candidates.is_empty()).then_some((*start, candidates)));
        }
    }

    pub fn mask(&self, text: &str) -> String {
        if self.by_prefix.is_empty() {
            return text.into();
        }
        let starts: HashSet<_> =
            text.as_bytes().array_windows().filter(|start| self.by_prefix.contains_key(*start)).collect();
        mask(text, starts.into_iter().flat_map(|start| &self.by_prefix[start]), MIN_SECRET_BYTES)
    }
}
