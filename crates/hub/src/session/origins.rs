//! `links.json`: which servers have handed out a URI that none of their lists covers.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::stable_id::stable_id;

const MOST: usize = 16_384;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Origins {
    /// By the URI's digest, as a URI may be private. Oldest first, and so are the servers of each.
    links: IndexMap<String, Vec<Arc<str>>>,
}

impl yard_os::fs::Document for Origins {
    const FORMAT: u32 = 1;
}

fn key(uri: &str) -> String {
    format!("{:x}", stable_id(uri))
}

impl Origins {
    pub(super) fn of(&self, uri: &str) -> &[Arc<str>] {
        self.links.get(&key(uri)).map_or(&[], Vec::as_slice)
    }

    /// Says whether that is news.
    pub(super) fn add(&mut self, uri: &str, server: &Arc<str>) -> bool {
        if self.of(uri).contains(server) {
            return false;
        }
        if self.links.len() >= MOST {
            self.links.drain(..MOST / 4);
        }
        self.links.entry(key(uri)).or_default().push(server.clone());
        true
    }
}
