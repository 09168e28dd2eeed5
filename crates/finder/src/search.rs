//! Ranks the profiles and a registry's servers against a person's words.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use yard_search::{Doc, Index};

use crate::listing::Listing;
use crate::profiled::profiled;
use crate::registry::Registry;

const MAX_PROFILES: usize = 8;
const MAX_FROM_REGISTRY: usize = 20;
/// How many of the words a registry is asked for.
const MAX_TERMS: usize = 4;
/// The official registry refuses a shorter term.
const MIN_TERM_CHARS: usize = 3;
/// Words that would match nearly every server.
const COMMON_WORDS: [&str; 14] =
    ["a", "an", "and", "for", "from", "in", "mcp", "my", "of", "server", "servers", "the", "to", "with"];

pub struct Found {
    /// The profiles, and then the registry's servers, each best first.
    pub listings: Vec<Listing>,
    /// Why the registry's servers are missing, or some of them.
    pub warning: Option<String>,
}

/// With no words, it gives every profile and asks no registry.
pub async fn find(query: &str, registry: Result<Option<Registry>, String>) -> Found {
    let words = query.split_whitespace().map(str::to_lowercase);
    let words: Vec<_> = words.filter(|word| !COMMON_WORDS.contains(&word.as_str())).collect();
    if words.is_empty() {
        return Found { listings: profiled(), warning: None };
    }
    let (listed, warning) = match registry {
        Ok(Some(registry)) => candidates(&registry, &words).await,
        other => (Vec::new(), other.err()),
    };
    let rank = move || {
        let mut listings = ranked(profiled(), &words, MAX_PROFILES);
        listings.extend(ranked(listed, &words, MAX_FROM_REGISTRY));
        listings
    };
    Found { listings: yard_os::blocking(rank).await, warning }
}

/// A registry matches only a part of a name. `github` is in most namespaces, so `/github` is asked for too.
async fn candidates(registry: &Registry, words: &[String]) -> (Vec<Listing>, Option<String>) {
    let terms = words.iter().take(MAX_TERMS).flat_map(|word| [format!("/{word}"), word.clone()]);
    let terms: Vec<_> = terms.filter(|term| term.chars().count() >= MIN_TERM_CHARS).collect();
    let (mut by_name, mut warning) = (BTreeMap::new(), None);
    for outcome in join_all(terms.iter().map(|term| registry.search(term))).await {
        match outcome {
            Ok(listings) => by_name.extend(listings.into_iter().map(|listing| (listing.id.clone(), listing))),
            Err(cause) => warning = Some(cause),
        }
    }
    (by_name.into_values().collect(), warning)
}

/// Whole words count first. After them come the servers that have a word inside their name.
fn ranked(listings: Vec<Listing>, words: &[String], limit: usize) -> Vec<Listing> {
    let docs = listings.iter().map(|listing| Doc {
        server: &listing.name,
        name: &listing.name,
        title: listing.publisher.trim_start_matches("io.github."),
        description: &listing.description,
        parameters: "",
    });
    let best = Index::new(docs).search(&words.join(" "), limit);
    let has_word = |listing: &Listing| {
        let names =
            format!("{} {}", listing.id.trim_start_matches("io.github."), listing.source()).to_lowercase();
        words.iter().any(|word| {
            (word.len() >= MIN_TERM_CHARS && names.contains(word)) || listing.id.eq_ignore_ascii_case(word)
        })
    };
    let named = |at: &usize| listings[*at].id.eq_ignore_ascii_case(&words.join(" "));
    let others = (0..listings.len()).filter(|at| has_word(&listings[*at]));
    let order: Vec<_> = (0..listings.len()).filter(named).chain(best).chain(others).collect();
    let mut listings: Vec<_> = listings.into_iter().map(Some).collect();
    order.into_iter().filter_map(|at| listings[at].take()).take(limit).collect()
}
