//! The one place where a transport opens, recovers and ends a session.

use std::ops::Deref;
use std::sync::Arc;

use yard_hub::{Client, Endpoint, Hub, Resume, Session};
use yard_keys::Scope;

/// Ends its session when it is dropped, also during a panic.
pub struct SessionGuard(Arc<Session>);

impl SessionGuard {
    /// With `resume`, the session continues one that an earlier hub served, or that was evicted from memory.
    pub fn open(
        hub: &Arc<Hub>,
        client: Client,
        endpoint: Endpoint,
        scope: Scope,
        resume: Option<Resume>,
    ) -> SessionGuard {
        let session = SessionGuard(hub.open_session(client, endpoint, scope));
        if let Some(resume) = resume {
            session.go_on_from(resume);
        }
        session
    }
}

impl Deref for SessionGuard {
    type Target = Arc<Session>;

    fn deref(&self) -> &Arc<Session> {
        &self.0
    }
}

impl Drop for SessionGuard {
    fn drop(&mut self) {
        self.0.end();
    }
}
