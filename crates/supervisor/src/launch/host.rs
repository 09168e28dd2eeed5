//! The hub's own paths and variables, against which entries are resolved.

use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use indexmap::IndexMap;
use yard_auth::Variables;
use yard_config::SecretCommand;
use yard_journal::Journal;
use yard_packages::is_base_variable;

pub(crate) struct Host {
    pub data_dir: PathBuf,
    /// The server file.
    pub config: PathBuf,
    pub is_on_demand: bool,
    pub env: Variables,
    pub dotenv: ArcSwap<Variables>,
    pub secrets: ArcSwap<IndexMap<String, SecretCommand>>,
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

    /// A server's default working directory.
    pub fn work_folder(&self, server: &str) -> PathBuf {
        self.data_dir.join("work").join(yard_config::storage_name(server))
    }
}
