//! What a server runs. These values never change; their state is in the server's `Lifecycle`.

use std::sync::Arc;

use yard_auth::Principal;
use yard_config::Entry;
use yard_packages::Install;

use crate::launch::{Launch, Settings};
use crate::lists::ListCache;

/// One entry with one install. A reload, a restart or an upgrade replaces a server's revision with a new one.
pub(crate) struct ServerRevision {
    pub id: u64,
    pub entry: Arc<Entry>,
    pub settings: Arc<Settings>,
    pub install: Option<Install>,
    pub lists: ListCache,
}

/// A revision with one client's variables filled in. Clients whose launches are identical have the same pool, and
/// it lasts while a handle or a process refers to it.
pub(crate) struct Pool {
    pub id: u64,
    pub revision: Arc<ServerRevision>,
    pub launch: Launch,
    /// Retries are started for this principal.
    pub first_principal: Arc<Principal>,
}

impl Pool {
    pub fn settings(&self) -> &Settings {
        &self.revision.settings
    }
}
