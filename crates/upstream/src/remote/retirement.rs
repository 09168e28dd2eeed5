//! Ends a remote connection without cutting off its open calls, each of which has an HTTP exchange of its own.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::demux::Demux;
use crate::link::{Closed, Failure};

pub(crate) struct Retirement {
    demux: Arc<Demux>,
    calls: TaskTracker,
    cause: OnceLock<Closed>,
    pub begun: CancellationToken,
}

impl Retirement {
    pub(super) fn new(demux: Arc<Demux>) -> Arc<Retirement> {
        let (calls, cause, begun) = Default::default();
        Arc::new(Retirement { demux, calls, cause, begun })
    }

    /// Held until a call has its outcome.
    pub(super) fn hold(&self) -> TaskTrackerToken {
        self.calls.token()
    }

    pub(super) fn open_calls(&self) -> usize {
        self.calls.len()
    }

    /// From now on the connection counts as closed, and takes no request. The first cause stands. Returns the
    /// failure of the request that was turned away.
    pub(super) fn begin(&self, cause: Closed) -> Failure {
        let failure = Failure::NotSent(cause.to_string());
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
