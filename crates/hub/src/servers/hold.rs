//! A pause in a server's service, during which its tools stay listed and new calls wait.

use std::sync::Arc;

use super::server::{LONG_GRACE, runs_alike};
use super::{Edition, Phase, Server};

/// When it is dropped, the install that served before serves again.
pub(crate) struct Held {
    server: Arc<Server>,
    closed: Option<Arc<Edition>>,
}

impl Server {
    /// Its processes stop once their calls have ended, and none starts. The caller holds its turn.
    pub fn hold(self: &Arc<Self>) -> Held {
        self.state.lock().is_held = true;
        let closed = self.edition();
        closed.iter().for_each(|edition| edition.close(LONG_GRACE));
        Held { server: self.clone(), closed }
    }

    fn resume(self: &Arc<Self>, edition: Arc<Edition>) {
        self.enter(Phase::Open(edition), LONG_GRACE);
        self.start_unasked();
    }
}

impl Held {
    /// Lets the calls through to whatever install is on the disk by now.
    pub fn reopen(mut self) {
        (self.closed, self.server.state.lock().is_held) = (None, false);
        if !self.server.is_off() {
            self.server.reopen(LONG_GRACE);
        }
    }

    /// Lets the calls through to `next`, whose version is the recorded one.
    pub fn hand_to(self, next: &Arc<Edition>) {
        let server = &self.server;
        server.state.lock().is_held = false;
        if server.is_off() {
            return;
        }
        match runs_alike(&next.entry, &server.entry()) {
            true => server.resume(next.clone()),
            false => server.reopen(LONG_GRACE),
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let server = &self.server;
        server.state.lock().is_held = false;
        if let Some(closed) = self.closed.take().filter(|closed| server.serves(closed)) {
            server.resume(server.new_edition(closed.install.clone()));
        }
    }
}
