//! Opens sessions, and keeps what they have in common.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;
use yard_auth::{Policy, Principal};
use yard_catalog::RouteTables;
use yard_config::Timeouts;
use yard_journal::Journal;
use yard_store::{TokenSigner, WriteBehind};
use yard_supervisor::Supervisor;

use crate::session::{AdminTools, Endpoint, Session, SessionInfo, SharedState};

pub struct Gateway(Arc<SharedState>);

impl Gateway {
    pub fn open(
        data_dir: &Path,
        supervisor: Arc<Supervisor>,
        journal: Arc<Journal>,
        signer: Arc<TokenSigner>,
        timeouts: Timeouts,
        tasks: &TaskTracker,
    ) -> Gateway {
        Gateway(Arc::new(SharedState {
            supervisor,
            journal,
            signer,
            input_timeout: timeouts.input,
            url: Default::default(),
            tables: RouteTables::default(),
            origins: WriteBehind::open(data_dir.join("links.json"), tasks),
            prefs: WriteBehind::open(data_dir.join("sessions.json"), tasks),
            sessions: Mutex::default(),
        }))
    }

    /// The transport calls [`Session::end`] when the client has gone.
    pub fn open_session(
        &self,
        principal: Arc<Principal>,
        endpoint: Endpoint,
        policy: Policy,
        admin_tools: Arc<dyn AdminTools>,
    ) -> Arc<Session> {
        let info = SessionInfo { principal, since: Timestamp::now() };
        let admin_tools = policy.admin.then_some(admin_tools);
        let session = Session::new(self.0.clone(), info.principal.clone(), endpoint, policy, admin_tools);
        self.0.sessions.lock().insert(session.number, info);
        self.0.supervisor.status_changed();
        session
    }

    /// A session for the hub's own use, on the merged endpoint. It is not among [`Self::sessions`].
    pub fn internal_session(&self, principal: Arc<Principal>, policy: Policy) -> Arc<Session> {
        Session::new(self.0.clone(), principal, Endpoint::Merged, policy, None)
    }

    /// Where the hub listens on HTTP, if it does.
    pub fn url(&self) -> Option<&str> {
        self.0.url.get().map(String::as_str)
    }

    pub fn set_url(&self, url: String) {
        _ = self.0.url.set(url);
    }

    /// Oldest first.
    pub fn sessions(&self) -> Vec<SessionInfo> {
        self.0.sessions.lock().values().cloned().collect()
    }

    /// A client has deleted the HTTP session with this id, which may never be opened again.
    pub fn mark_session_deleted(&self, id: &str) {
        self.0.prefs.change(|prefs| prefs.mark_deleted(id));
    }

    pub fn is_session_deleted(&self, id: &str) -> bool {
        self.0.prefs.read(|prefs| prefs.is_deleted(id))
    }
}
