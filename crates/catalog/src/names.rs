//! The names of tools and prompts on the merged endpoint.

use std::sync::Arc;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

/// Model APIs take 64 characters, and a client adds a prefix such as `mcp__mcpyard__`.
const MAX_NAME_CHARS: usize = 50;
const HASH_BYTES: usize = 4;
const MAX_STEM_CHARS: usize = MAX_NAME_CHARS - 1 - 2 * HASH_BYTES;

fn is_legal_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

pub(crate) fn is_valid_for_models(name: &str) -> bool {
    name.len() <= MAX_NAME_CHARS && name.chars().all(is_legal_letter)
}

/// A distinct name for each pair of server and own name, in order. It does not depend on that order.
pub(crate) fn merged(pairs: &[(&str, &str)], is_for_models: bool) -> Vec<Arc<str>> {
    let mut names: Vec<Option<Arc<str>>> = vec![None; pairs.len()];
    let mut taken = HashSet::default();
    // Of `a` with `b-c` and `a-b` with `c`, the second keeps the plain name.
    let mut order: Vec<usize> = (0..pairs.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(pairs[at].0.len()));
    for &at in &order {
        let plain: Arc<str> = format!("{}-{}", pairs[at].0, pairs[at].1).into();
        let is_legal = !is_for_models || is_valid_for_models(&plain);
        if is_legal && taken.insert(plain.clone()) {
            names[at] = Some(plain);
        }
    }
    let named = pairs.iter().zip(names).map(|((server, own), name)| {
        let mut others = (0..).map(|attempt| hashed_name(server, own, attempt));
        name.or_else(|| others.find(|name| taken.insert(name.clone()))).expect("the attempts never end")
    });
    named.collect()
}

pub(crate) fn hashed_name(server: &str, own: &str, attempt: u32) -> Arc<str> {
    let plain = format!("{server}-{own}");
    let stem = plain.chars().map(|letter| if is_legal_letter(letter) { letter } else { '_' });
    let hash = Sha256::digest(format!("{server}\0{own}\0{attempt}"));
    format!("{}_{}", stem.take(MAX_STEM_CHARS).collect::<String>(), hex::encode(&hash[..HASH_BYTES])).into()
}

/// Whether `name` ends as those of [`hashed_name`] do.
pub fn has_hash(name: &str) -> bool {
    let is_hash = |end: &str| end.len() == 2 * HASH_BYTES && end.bytes().all(|it| it.is_ascii_hexdigit());
    name.rsplit_once('_').is_some_and(|(_, end)| is_hash(end))
}

/// Whether the tools of one of these servers can have a bearing on the names of the other's.
pub fn may_clash(one: &str, other: &str) -> bool {
    could_name(one, &format!("{other}-")) || could_name(other, &format!("{one}-"))
}

/// Whether `name` may turn out to be one of this server's, once its list is known.
pub fn could_name(server: &str, name: &str) -> bool {
    match server.split_at_checked(MAX_STEM_CHARS) {
        Some((stem, _)) => name.starts_with(stem),
        None => name.strip_prefix(server).is_some_and(|rest| rest.starts_with('-')),
    }
}
