//! The set of values that are known to be secret.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use yard_os::secrets::{MIN_SECRET_BYTES, mask};

/// Indexed by prefix, so that masking a line tries only a few of thousands of secrets. An Aho-Corasick automaton would
/// have to be rebuilt for each new one.
pub(crate) struct Secrets {
    /// Past this many, the oldest is forgotten.
    capacity: usize,
    known: HashSet<Arc<str>>,
    by_prefix: HashMap<[u8; MIN_SECRET_BYTES], Vec<Arc<str>>>,
    oldest_first: VecDeque<Arc<str>>,
}

impl Secrets {
    pub fn new(capacity: usize) -> Secrets {
        let (known, by_prefix, oldest_first) = Default::default();
        Secrets { capacity, known, by_prefix, oldest_first }
    }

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
        if self.known.contains(secret) {
            return;
        }
        let secret: Arc<str> = secret.into();
        self.known.insert(secret.clone());
        self.by_prefix.entry(*start).or_default().push(secret.clone());
        self.oldest_first.push_back(secret);
        if self.oldest_first.len() > self.capacity
            && let Some(oldest) = self.oldest_first.pop_front()
            && let Some(start) = oldest.as_bytes().first_chunk()
            && let Some(mut candidates) = self.by_prefix.remove(start)
        {
            self.known.remove(&oldest);
            // Each prefix has its secrets oldest first too.
            candidates.remove(0);
            self.by_prefix.extend((!candidates.is_empty()).then_some((*start, candidates)));
        }
    }

    pub fn mask(&self, text: &str) -> String {
        mask_all(&[self], text)
    }

    /// The secrets whose prefix is in `text`.
    fn candidates(&self, text: &str) -> impl Iterator<Item = &Arc<str>> {
        let text = if self.by_prefix.is_empty() { "" } else { text };
        let starts: HashSet<_> =
            text.as_bytes().array_windows().filter(|start| self.by_prefix.contains_key(*start)).collect();
        starts.into_iter().flat_map(|start| &self.by_prefix[start])
    }
}

/// In one pass, since masking one secret first could cut another in two.
pub(crate) fn mask_all(sets: &[&Secrets], text: &str) -> String {
    mask(text, sets.iter().flat_map(|set| set.candidates(text)), MIN_SECRET_BYTES)
}
