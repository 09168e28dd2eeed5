//! The one place where a transport opens, recovers and ends a session.

use std::ops::Deref;
use std::sync::Arc;

use yard_admin::Hub;
use yard_auth::{Policy, Principal};
use yard_gateway::{Endpoint, Resume, Session};

/// Ends its session when it is dropped, also during a panic.
pub struct SessionGuard(Arc<Session>);

impl SessionGuard {
    /// With `resume`, the session continues one that an earlier hub served, or that was evicted from memory.
    pub fn open(
        hub: &Arc<Hub>,
        principal: impl Into<Arc<Principal>>,
        endpoint: Endpoint,
        policy: Policy,
        resume: Option<Resume>,
    ) -> SessionGuard {
        let session = SessionGuard(hub.open_session(principal.into(), endpoint, policy));
        if let Some(resume) = resume {
            session.restore(resume);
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
