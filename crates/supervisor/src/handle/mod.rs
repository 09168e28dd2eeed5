//! One client's handle on one server, and what it sees of that. `resolve` keeps it current, and `start` gets it a process.

mod resolve;
mod start;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use yard_auth::Principal;
use yard_upstream::Target;

use crate::admission::Admission;
use crate::launch::MissingCredentials;
use crate::lifecycle::{Binding, ServerSnapshot, ServerStatus};
use crate::pools::launch_with_secrets;
use crate::revision::Pool;
use crate::server::Server;

pub struct ServerHandle {
    pub server: Arc<Server>,
    principal: Arc<Principal>,
    admission: Arc<Admission>,
    resolved: Mutex<Resolved>,
    /// Only a session's handle is kept for long enough to be worth that.
    may_be_dormant: bool,
}

struct Resolved {
    binding: Binding,
    epoch: u64,
    /// A request is about to start a process, so the binding must not be dormant.
    needs_pool: bool,
}

impl ServerHandle {
    pub(crate) fn new(
        server: Arc<Server>,
        principal: Arc<Principal>,
        admission: Arc<Admission>,
        may_be_dormant: bool,
    ) -> Arc<Self> {
        let resolved = Mutex::new(Resolved { binding: Binding::Unbound, epoch: 0, needs_pool: false });
        Arc::new(ServerHandle { server, principal, admission, resolved, may_be_dormant })
    }

    fn binding(&self) -> Binding {
        self.resolved.lock().binding.clone()
    }

    pub fn snapshot(&self) -> ServerSnapshot {
        let binding = self.binding();
        let mut snapshot = self.server.read(|lifecycle| lifecycle.snapshot(&binding, &self.principal));
        if !snapshot.has_placeholder() {
            snapshot.catalog = snapshot.catalog.map(|catalog| self.server.reviewed(&snapshot.entry, catalog));
        }
        snapshot
    }

    pub fn missing_credentials(&self) -> Option<Arc<MissingCredentials>> {
        self.principal.user.as_ref()?;
        let binding = self.binding();
        self.server.read(|lifecycle| lifecycle.missing_credentials(&binding))
    }

    pub fn status(&self) -> ServerStatus {
        let binding = self.binding();
        let mut status = self.server.read(|lifecycle| lifecycle.status(&binding, &self.principal));
        status.catalog = status.catalog.map(|catalog| self.server.reviewed(&self.server.entry(), catalog));
        status
    }

    /// Whether a process of the client's launch is ready.
    pub fn is_running(&self) -> bool {
        self.pool().is_some_and(|pool| self.server.read(|it| it.has_run_since(&pool, Instant::now())))
    }

    pub fn is_in_other_project(&self) -> bool {
        matches!(self.binding(), Binding::OtherProject)
    }

    /// Whether the client's projects or variables keep the server from it.
    pub fn is_hidden(&self) -> bool {
        matches!(self.binding(), Binding::OtherProject | Binding::Invalid(_))
    }

    fn pool(&self) -> Option<Arc<Pool>> {
        let binding = self.binding();
        self.server.read(|lifecycle| lifecycle.serving_pool(&binding).cloned())
    }

    /// What the client's launch runs or reaches.
    pub fn target(&self) -> Option<Target> {
        Some(self.pool()?.launch.target.clone())
    }

    /// The same, with the values of its secrets, whose commands may have to run.
    pub async fn target_with_secrets(&self) -> Result<Option<Target>, String> {
        let Some(pool) = self.pool() else { return Ok(None) };
        let launch = launch_with_secrets(&self.server, &pool, &self.principal).await?;
        Ok(Some(launch.as_ref().unwrap_or(&pool.launch).target.clone()))
    }

    /// Whether a lease needs the client's roots.
    pub fn needs_roots(&self) -> bool {
        let Binding::Pool(pool) = self.binding() else { return false };
        pool.revision.entry.roots && self.server.read(|lifecycle| lifecycle.quirks(&pool).asks_for_roots)
    }

    /// Why the client cannot use the server, with its state. `None` where it can, or may yet.
    pub fn refusal(&self) -> Option<String> {
        let binding = self.binding();
        self.server.read(|lifecycle| lifecycle.refusal(&self.server.name, &binding, &self.principal))
    }
}
