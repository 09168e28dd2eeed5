//! The lists that were rendered last. Each policy has lists of its own, so not all can be kept.

use std::sync::{Arc, Weak};

use indexmap::IndexMap;
use parking_lot::Mutex;
use yard_wire::{Era, Json, ListKind};

use super::RouteTable;

/// Beside the newest list, which is kept whatever its size.
const KEPT_BYTES: usize = 8 << 20;

/// A table's address, which its `Weak` keeps from being reused, a kind of list and an era.
type Key = (usize, usize, Era);

/// Oldest first.
#[derive(Default)]
pub(super) struct RenderCache(Mutex<IndexMap<Key, (Weak<RouteTable>, Json)>>);

impl RenderCache {
    pub fn get(&self, table: &Arc<RouteTable>, kind: ListKind, era: Era) -> Option<Json> {
        Some(self.0.lock().get(&key(table, kind, era))?.1.clone())
    }

    pub fn list(&self, table: &Arc<RouteTable>, kind: ListKind, era: Era) -> Json {
        if let Some(list) = self.get(table, kind, era) {
            return list;
        }
        let list = table.render(kind, era);
        let mut kept = self.0.lock();
        kept.retain(|_, (table, _)| table.strong_count() > 0);
        let mut bytes = 0;
        let too_old = kept.values().rposition(|(_, list)| {
            bytes += list.bytes().len();
            bytes > KEPT_BYTES
        });
        kept.drain(..too_old.map_or(0, |at| at + 1));
        kept.insert(key(table, kind, era), (Arc::downgrade(table), list.clone()));
        list
    }
}

fn key(table: &Arc<RouteTable>, kind: ListKind, era: Era) -> Key {
    (Arc::as_ptr(table).addr(), kind as usize, era)
}
