//! When a user's own launch needs no pool. A pool for each user and server would be most of a team's memory, and most
//! of them would never have a process.

use std::sync::Arc;

use yard_auth::User;
use yard_catalog::Catalog;
use yard_config::Approve;

use super::{Binding, Lifecycle};
use crate::launch::Launch;
use crate::lists::StoredLists;
use crate::revision::{Pool, ServerRevision};

/// What is kept of such a launch. It is resolved again when a process is needed.
pub(crate) struct Dormant {
    revision: Arc<ServerRevision>,
    stored: StoredLists,
}

impl Dormant {
    /// `None` where only a process can say what the server's tools are.
    pub fn new(revision: &Arc<ServerRevision>, stored: StoredLists) -> Option<Dormant> {
        has_tools(&stored).then(|| Dormant { revision: revision.clone(), stored })
    }
}

fn has_tools(stored: &StoredLists) -> bool {
    stored.catalog().is_some_and(|catalog| !catalog.awaits_tools())
}

impl Lifecycle {
    /// `pool` is the launch's, if it has one.
    pub fn may_be_dormant(&self, revision: &ServerRevision, launch: &Launch, pool: Option<&Pool>) -> bool {
        let Some(personal) = &launch.personal else { return false };
        let is_at_rest = |pool: &Pool| {
            let state = self.pool(pool);
            state.sharing.slots.is_empty() && state.health.is_clean() && state.retry.is_none()
        };
        // Sign-ins, watched files, roots and approvals all work on a pool that has no process.
        let entry = &revision.entry;
        pool.is_none_or(is_at_rest)
            && self.is_open(revision)
            && !(launch.is_remote()
                || !launch.watched.is_empty()
                || entry.roots
                || entry.approve == Approve::Changes)
            && !self.runs_for(&personal.user)
    }

    /// Whether a client of `pool` would be dormant if its launch were resolved now.
    pub fn has_come_to_rest(&self, pool: &Pool) -> bool {
        self.may_be_dormant(&pool.revision, &pool.launch, Some(pool)) && has_tools(&self.pool(pool).stored)
    }

    /// While it does, each of the user's sessions has its pool, and so sees what a process of its own lists.
    pub fn runs_for(&self, user: &User) -> bool {
        self.processes.iter().any(|process| process.pool.launch.is_of(user) && self.slot(process).is_some())
    }

    /// `None` also where another revision serves by now.
    pub fn dormant_catalog(&self, binding: &Binding) -> Option<Arc<Catalog>> {
        let Binding::Dormant(dormant) = binding else { return None };
        dormant.stored.catalog().filter(|_| self.serves(&dormant.revision))
    }
}
