//! `links.json`: which servers have handed out a URI that none of their lists covers.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use yard_store::stable_id;

const MAX_LINKS: usize = 16_384;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct LinkOrigins {
    /// By the URI's digest, as a URI may be private. Oldest first, and so are the servers of each.
    links: IndexMap<String, Vec<Arc<str>>>,
}

impl yard_os::fs::Document for LinkOrigins {
    const FORMAT: u32 = 1;
}

fn key(uri: &str) -> String {
    format!("{:x}", stable_id(uri))
}

impl LinkOrigins {
    pub(crate) fn of(&self, uri: &str) -> &[Arc<str>] {
        self.links.get(&key(uri)).map_or(&[], Vec::as_slice)
    }

    /// Returns true if the server is new for the URI, so that the caller saves the table.
    pub(crate) fn add(&mut self, uri: &str, server: &Arc<str>) -> bool {
        if self.of(uri).contains(server) {
            return false;
        }
        if self.links.len() >= MAX_LINKS {
            self.links.drain(..MAX_LINKS / 4);
        }
        self.links.entry(key(uri)).or_default().push(server.clone());
        true
    }
}
