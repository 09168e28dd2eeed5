//! One running hub: its servers and sessions, from its start to its stop.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use yard_api::Error;
use yard_config::ServerFile;
use yard_journal::Journal;
use yard_keys::Keyring;

use crate::client::OwnerId;
use crate::commons::Commons;
use crate::lists::Store;
use crate::memo::Memo;
use crate::reload::Files;
use crate::routing::Tables;
use crate::served_keys::ServedKeys;
use crate::servers::{Admission, Server, find_children};
use crate::session::{Origins, Wishes};
use crate::updates::keep_schedules;
use crate::{Client, Seal, Session, Variables};

/// How long calls get to finish when the hub stops.
const LAST_CALLS: Duration = Duration::from_secs(10);

pub struct Options {
    pub config: PathBuf,
    /// Whether a missing file is an error, or means no servers.
    pub needs_config: bool,
    pub data_dir: PathBuf,
    pub env: Variables,
    /// Such a hub installs and lists a server only once a client wants it.
    pub is_on_demand: bool,
    pub spawner: Arc<dyn yard_os::process::Spawner>,
    pub timeouts: yard_config::Timeouts,
}

pub struct Hub {
    pub(crate) commons: Arc<Commons>,
    pub(crate) file: ArcSwap<ServerFile>,
    pub(crate) files: Files,
    pub(crate) servers: ArcSwap<IndexMap<String, Arc<Server>>>,
    pub(crate) sessions: Mutex<BTreeMap<u64, Weak<Session>>>,
    pub(crate) tables: Tables,
    pub(crate) origins: Memo<Origins>,
    pub(crate) wishes: Memo<Wishes>,
    pub(crate) started_at: Timestamp,
    pub(crate) stopping: CancellationToken,
    keyring: Arc<Keyring>,
    url: OnceLock<String>,
}

impl Hub {
    /// The caller holds the data directory's lock, and is inside a tokio runtime.
    pub fn open(options: Options) -> Result<Arc<Hub>, Error> {
        let Options { config, needs_config, data_dir, env, is_on_demand, spawner, timeouts } = options;
        yard_oauth::preload(&data_dir);
        let keyring = Arc::new(Keyring::open(&data_dir));
        tokio::spawn(keyring.clone().keep_last_use());
        let tasks = TaskTracker::new();
        let commons = Commons {
            config,
            is_on_demand,
            spawner,
            timeouts,
            env,
            dotenv: ArcSwap::default(),
            home: Arc::new(Client::hub()),
            admission: Admission::default(),
            departed: Default::default(),
            store: Store::open(&data_dir),
            journal: Journal::open(&data_dir),
            seal: Seal::open(&data_dir),
            served_keys: ServedKeys::open(&data_dir, &tasks),
            written_files: Memo::open(data_dir.join("written-files.json"), &tasks),
            tasks,
            generation: Default::default(),
            announced: Default::default(),
            activity: watch::Sender::default(),
            plans: watch::Sender::default(),
            data_dir,
        };
        let hub = Arc::new(Hub {
            origins: Memo::open(commons.data_dir.join("links.json"), &commons.tasks),
            wishes: Memo::open(commons.data_dir.join("sessions.json"), &commons.tasks),
            files: Files::new(&commons.config, needs_config),
            commons: Arc::new(commons),
            file: ArcSwap::default(),
            servers: ArcSwap::default(),
            sessions: Mutex::default(),
            tables: Tables::default(),
            started_at: Timestamp::now(),
            stopping: CancellationToken::new(),
            keyring,
            url: OnceLock::new(),
        });
        hub.load_files()?;
        tokio::spawn(keep_schedules(hub.clone()));
        Ok(hub)
    }

    pub fn journal(&self) -> &Arc<Journal> {
        &self.commons.journal
    }

    pub fn keyring(&self) -> &Arc<Keyring> {
        &self.keyring
    }

    pub fn seal(&self) -> &Seal {
        &self.commons.seal
    }

    pub fn config_path(&self) -> &Path {
        &self.commons.config
    }

    pub fn data_dir(&self) -> &Path {
        &self.commons.data_dir
    }

    /// The server file as it was last applied.
    pub fn file(&self) -> Arc<ServerFile> {
        self.file.load_full()
    }

    pub fn is_on_demand(&self) -> bool {
        self.commons.is_on_demand
    }

    /// Where the hub listens on HTTP, if it does.
    pub fn url(&self) -> Option<&str> {
        self.url.get().map(String::as_str)
    }

    pub fn set_url(&self, url: String) {
        _ = self.url.set(url);
    }

    /// Changes with the states of servers, processes and sessions, but not with each call.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.commons.activity.subscribe()
    }

    pub fn has_server(&self, name: &str) -> bool {
        self.servers.load().contains_key(name)
    }

    /// False where the server's `projects` leave this client out.
    pub fn has_server_for(&self, name: &str, client: &Client) -> bool {
        self.servers.load().get(name).is_some_and(|server| server.is_for(client))
    }

    /// Each server and session such that a process holds that session's state.
    pub async fn held_state(&self) -> Vec<String> {
        let servers = self.servers.load_full();
        find_children(servers.values().flat_map(|server| server.processes()).collect()).await;
        let holders = servers.values().flat_map(|server| {
            let sessions = server.state_holders().into_iter().filter(|owner| owner.is_session);
            sessions.map(|owner| format!("{} for {}", server.name, owner.label))
        });
        holders.collect()
    }

    /// Stops the processes of a client that will not return, such as a revoked key.
    pub fn dismiss(&self, client: &Client) {
        self.release(client.owner.id);
    }

    pub(crate) fn release(&self, owner: OwnerId) {
        self.servers.load().values().for_each(|server| server.release(owner));
    }

    /// Lets open calls finish within a bound, and returns once no process is left.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.servers.load().values().for_each(|server| server.switch_off(LAST_CALLS));
        self.commons.tasks.close();
        self.commons.tasks.wait().await;
        yard_oauth::finish_refreshes().await;
        if self.commons.data_dir.exists() {
            self.keyring.save_last_use();
            self.commons.journal.close().await;
        }
    }
}
