//! The state that the transports of a running hub share.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use yard_admin::Hub;
use yard_config::Timeouts;
use yard_ui::Ui;

/// `accept` mostly fails because no file descriptor is left, and retrying at once would spin.
pub const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct Daemon {
    pub hub: Arc<Hub>,
    pub ui: Arc<Ui>,
    pub timeouts: Timeouts,
    /// Cancelled when a load balancer should send no more clients. Requests are still served, until `stopping`.
    pub draining: CancellationToken,
    /// Cancelled when shutdown begins. No new request is accepted after that.
    pub stopping: CancellationToken,
    /// The tasks that serve clients. Shutdown gives them time to write their last responses.
    pub connections: TaskTracker,
    /// Counts the connected clients: each holds a receiver.
    clients: watch::Sender<()>,
    client_connected: Notify,
}

impl Daemon {
    pub fn new(hub: Arc<Hub>, timeouts: Timeouts) -> Arc<Daemon> {
        let stopping = CancellationToken::new();
        Arc::new(Daemon {
            ui: Ui::new(hub.clone()),
            hub,
            timeouts,
            draining: stopping.child_token(),
            stopping,
            connections: TaskTracker::new(),
            clients: watch::Sender::new(()),
            client_connected: Notify::new(),
        })
    }

    /// Counts a client as connected until the returned guard is dropped.
    pub fn track_client(&self) -> watch::Receiver<()> {
        self.client_connected.notify_one();
        self.clients.subscribe()
    }

    /// Returns once no client has been connected for [`Timeouts::unused_exit`].
    pub async fn until_unused(&self) {
        loop {
            self.clients.closed().await;
            let next_client = self.client_connected.notified();
            if tokio::time::timeout(self.timeouts.unused_exit, next_client).await.is_err() {
                return;
            }
        }
    }
}
