//! The collaborators that the supervisor gives to each of its servers.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use yard_auth::Principal;
use yard_config::Timeouts;
use yard_os::process::Spawner;
use yard_store::{TokenSigner, WriteBehind};

use crate::changes::UserSubscribers;
use crate::launch::{Host, WrittenFiles};
use crate::lists::ListStore;
use crate::secrets::SecretCache;
use crate::served_keys::ServedKeys;

/// What a client is told of a panic. It costs one request or one process, never the hub.
pub const INTERNAL_ERROR: &str = "mcpyard met a fault of its own. Its log says where; please report it";

pub(crate) struct Services {
    pub host: Host,
    pub spawner: Arc<dyn Spawner>,
    pub timeouts: Timeouts,
    pub lists: ListStore,
    pub secrets: SecretCache,
    pub signer: Arc<TokenSigner>,
    pub tracer: Arc<yard_trace::Tracer>,
    pub served_keys: ServedKeys,
    pub written_files: WriteBehind<WrittenFiles>,
    /// The principal for which a server is started before any client asks.
    pub hub_principal: Arc<Principal>,
    /// The hub exits only once these have ended.
    pub tasks: TaskTracker,
    /// Counts the changes of what `status` shows.
    pub status_changes: watch::Sender<u64>,
    pub user_subscribers: UserSubscribers,
    /// Marked when an update check or a nightly run may be due at another time.
    pub schedule_changed: watch::Sender<()>,
    /// Notified at each start and call, and when the limit may have changed.
    pub memory_may_grow: tokio::sync::Notify,
}

impl Services {
    pub fn status_changed(&self) {
        self.status_changes.send_modify(|count| *count += 1);
    }
}
