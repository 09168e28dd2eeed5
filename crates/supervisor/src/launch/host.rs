//! The hub's own paths and variables, against which entries are resolved.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arc_swap::ArcSwap;
use indexmap::IndexMap;
use tokio::sync::OnceCell;
use yard_auth::Variables;
use yard_config::SecretCommand;
use yard_journal::Journal;
use yard_packages::is_base_variable;

pub(crate) struct Host {
    pub data_dir: PathBuf,
    pub volume: Option<PathBuf>,
    /// For each `share: all` server, the replica that its launches lead to.
    pub holders: parking_lot::Mutex<foldhash::HashMap<String, yard_cluster::Holder>>,
    pub signer: Arc<yard_store::TokenSigner>,
    /// The server file.
    pub config: PathBuf,
    pub is_on_demand: bool,
    pub env: Variables,
    pub dotenv: ArcSwap<Variables>,
    pub secrets: ArcSwap<IndexMap<String, SecretCommand>>,
    /// The server file's `auth.acceptSharedFiles`.
    pub shares_files: AtomicBool,
    /// Why this machine cannot enforce the guard, once a user's launch has had to know.
    pub guard_fault: OnceCell<Option<String>>,
    /// It learns each secret that a launch uses, so as to mask it.
    pub journal: Arc<Journal>,
}

impl Host {
    /// From the environment of `serve`, or else from `.env`. A hub on demand has inherited one session's
    /// environment, which must not reach other sessions.
    pub fn variable(&self, name: &str) -> Option<String> {
        let own = self.env.get(name).filter(|_| !self.is_on_demand || is_base_variable(name));
        own.cloned().or_else(|| self.dotenv.load().get(name).cloned())
    }

    pub fn files_dir(&self) -> &Path {
        self.volume.as_deref().unwrap_or(&self.data_dir)
    }

    pub fn accepts_shared_files(&self) -> bool {
        self.shares_files.load(Relaxed)
    }

    pub async fn check_guard(&self) -> Option<&str> {
        let probe = || yard_sandbox::unsupported(yard_sandbox::Level::Guard, false);
        self.guard_fault.get_or_init(probe).await.as_deref()
    }

    /// A server's default working directory.
    pub fn work_folder(&self, server: &str) -> PathBuf {
        self.data_dir.join("work").join(yard_config::storage_name(server))
    }
}
