//! Closes a remote connection gracefully: it takes no new requests, and its open calls finish.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::demux::Demux;
use crate::error::{Closed, Failure};

pub(crate) struct Drain {
    demux: Arc<Demux>,
    calls: TaskTracker,
    cause: OnceLock<Closed>,
    pub begun: CancellationToken,
}

impl Drain {
    pub(super) fn new(demux: Arc<Demux>) -> Arc<Drain> {
        let (calls, cause, begun) = Default::default();
        Arc::new(Drain { demux, calls, cause, begun })
    }

    /// The drain waits until the returned token is dropped.
    pub(super) fn track_call(&self) -> TaskTrackerToken {
        self.calls.token()
    }

    pub(super) fn open_calls(&self) -> usize {
        self.calls.len()
    }

    /// Starts draining. Only the first cause is kept. Returns the failure for the request that triggered it.
    pub(super) fn begin(&self, cause: Closed) -> Failure {
        let failure = Failure::not_sent(cause.cause());
        if self.cause.set(cause.clone()).is_ok() {
            self.begun.cancel();
            self.calls.close();
            let (calls, demux) = (self.calls.clone(), self.demux.clone());
            tokio::spawn(async move {
                calls.wait().await;
                demux.close(cause);
            });
        }
        failure
    }

    pub fn cause(&self) -> Option<Closed> {
        self.cause.get().cloned()
    }
}
