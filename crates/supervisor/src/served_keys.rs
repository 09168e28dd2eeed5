//! `writers.json`: which keys have called which servers, so that the next hub can tell them that their
//! state is gone. The stdio proxy does the same for its session.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;
use yard_auth::OwnerId;
use yard_store::WriteBehind;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stored {
    servers: BTreeMap<Arc<str>, BTreeSet<OwnerId>>,
}

impl yard_os::fs::Document for Stored {
    const FORMAT: u32 = 1;
}

pub(crate) struct ServedKeys {
    stored: WriteBehind<Stored>,
    additions: AtomicU64,
}

impl ServedKeys {
    pub fn open(data_dir: &Path, tasks: &TaskTracker) -> ServedKeys {
        ServedKeys { stored: WriteBehind::open(data_dir.join("writers.json"), tasks), additions: 0.into() }
    }

    pub fn of(&self, server: &str) -> BTreeSet<OwnerId> {
        self.stored.read(|stored| stored.servers.get(server).cloned().unwrap_or_default())
    }

    pub fn has(&self, server: &str, owner: OwnerId) -> bool {
        self.stored.read(|stored| stored.servers.get(server).is_some_and(|owners| owners.contains(&owner)))
    }

    pub fn add(&self, server: &Arc<str>, owner: OwnerId) {
        self.stored.change(|stored| stored.servers.entry(server.clone()).or_default().insert(owner));
        self.additions.fetch_add(1, Relaxed);
    }

    pub fn additions(&self) -> u64 {
        self.additions.load(Relaxed)
    }

    pub fn remove(&self, server: &str, owner: OwnerId) {
        self.stored
            .change(|stored| stored.servers.get_mut(server).is_some_and(|owners| owners.remove(&owner)));
    }
}
