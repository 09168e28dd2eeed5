//! The set of servers, kept in step with the server file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwap;
use foldhash::HashMap;
use futures_util::future::join_all;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use yard_api::Reloaded;
use yard_auth::{OwnerId, Principal, Variables};
use yard_config::{Entry, ServerFile, Source, Timeouts};
use yard_journal::{Journal, Retention};
use yard_os::process::Spawner;
use yard_store::{TokenSigner, WriteBehind};

use crate::admission::Admission;
use crate::changes::{ChangeSignal, Subscribers};
use crate::driver::drive;
use crate::handle::ServerHandle;
use crate::launch::Host;
use crate::lifecycle::{Event, Lifecycle, STOP_GRACE};
use crate::lists::ListStore;
use crate::secrets::SecretCache;
use crate::served_keys::ServedKeys;
use crate::server::Server;
use crate::services::Services;

pub struct Options {
    /// The server file.
    pub config: PathBuf,
    pub data_dir: PathBuf,
    /// For a replica: the volume on which servers keep their files, if the hub has one.
    pub volume: Option<PathBuf>,
    pub env: Variables,
    /// Such a hub installs and lists a server only once a client wants it.
    pub is_on_demand: bool,
    pub spawner: Arc<dyn Spawner>,
    pub timeouts: Timeouts,
}

pub struct Supervisor {
    services: Arc<Services>,
    admission: Arc<Admission>,
    file: ArcSwap<ServerFile>,
    /// In the order of the server file.
    servers: ArcSwap<IndexMap<String, Arc<Server>>>,
    /// Those that have left the file and still have processes, or clients to tell. One that returns is reused.
    removed: Mutex<HashMap<String, Arc<Server>>>,
    subscribers: Subscribers,
    stopping: CancellationToken,
}

impl Supervisor {
    /// It has no servers until the first [`Self::apply`]. It waits for `tasks` when it stops.
    pub fn new(
        options: Options,
        journal: Arc<Journal>,
        signer: Arc<TokenSigner>,
        tasks: TaskTracker,
    ) -> Arc<Supervisor> {
        let Options { config, data_dir, volume, env, is_on_demand, spawner, timeouts } = options;
        let services = Services {
            secrets: SecretCache::new(spawner.clone(), timeouts.secret_command),
            spawner,
            timeouts,
            lists: ListStore::open(&data_dir),
            signer: signer.clone(),
            tracer: Arc::default(),
            served_keys: ServedKeys::open(&data_dir, &tasks),
            written_files: WriteBehind::open(data_dir.join("written-files.json"), &tasks),
            hub_principal: Arc::new(Principal::hub()),
            tasks,
            status_changes: watch::Sender::default(),
            schedule_changed: watch::Sender::default(),
            memory_may_grow: Default::default(),
            user_subscribers: Default::default(),
            host: Host {
                data_dir,
                volume,
                holders: Mutex::default(),
                signer,
                config,
                is_on_demand,
                env,
                dotenv: ArcSwap::default(),
                secrets: ArcSwap::default(),
                shares_files: false.into(),
                guard_fault: Default::default(),
                journal,
            },
        };
        Arc::new(Supervisor {
            services: Arc::new(services),
            admission: Arc::default(),
            file: ArcSwap::default(),
            servers: ArcSwap::default(),
            removed: Mutex::default(),
            subscribers: Subscribers::default(),
            stopping: CancellationToken::new(),
        })
    }

    pub(crate) fn services(&self) -> &Services {
        &self.services
    }

    /// The server file as it was last applied.
    pub fn file(&self) -> Arc<ServerFile> {
        self.file.load_full()
    }

    pub fn dotenv(&self) -> Arc<Variables> {
        self.services.host.dotenv.load_full()
    }

    /// The hub's own value of a variable, or the one in `.env`.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.services.host.variable(name)
    }

    /// The hub's own environment, and whether it has that from the session that started it on demand.
    pub fn environment(&self) -> (&Variables, bool) {
        (&self.services.host.env, self.services.host.is_on_demand)
    }

    pub fn tracer(&self) -> &Arc<yard_trace::Tracer> {
        &self.services.tracer
    }

    pub fn work_folder(&self, server: &str) -> PathBuf {
        self.services.host.work_folder(server)
    }

    /// The folder that has `users/`.
    pub fn files_dir(&self) -> &std::path::Path {
        self.services.host.files_dir()
    }

    pub fn servers(&self) -> Arc<IndexMap<String, Arc<Server>>> {
        self.servers.load_full()
    }

    pub fn server(&self, name: &str) -> Option<Arc<Server>> {
        self.servers.load().get(name).cloned()
    }

    pub fn handle(&self, server: &Arc<Server>, principal: &Arc<Principal>) -> Arc<ServerHandle> {
        ServerHandle::new(server.clone(), principal.clone(), self.admission.clone(), false)
    }

    /// One for a session to keep. A user's may be dormant, and then has no [`ServerHandle::target`].
    pub fn session_handle(&self, server: &Arc<Server>, principal: &Arc<Principal>) -> Arc<ServerHandle> {
        ServerHandle::new(server.clone(), principal.clone(), self.admission.clone(), principal.user.is_some())
    }

    /// Raises `signal` whenever a server is added, removed or moved, and when the principal's credentials change.
    pub fn subscribe(&self, signal: &Arc<ChangeSignal>, principal: &Principal) {
        self.subscribers.add(signal);
        if let Some(user) = &principal.user {
            self.services.user_subscribers.add(user, signal);
        }
    }

    /// Marked whenever something that `status` shows has changed, but not at each call.
    pub fn status_changes(&self) -> watch::Receiver<u64> {
        self.services.status_changes.subscribe()
    }

    pub fn status_changed(&self) {
        self.services.status_changed();
    }

    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }

    /// Touches only the servers that have changed. `renames` has each old name with its new one. The caller makes
    /// sure that two do not overlap.
    pub async fn apply(
        &self,
        file: ServerFile,
        dotenv: Variables,
        disabled: &BTreeSet<String>,
        renames: &[(String, String)],
    ) -> Reloaded {
        let (before, old_dotenv, mut reloaded) = (self.servers(), self.dotenv(), Reloaded::default());
        let (old_file, mut servers, mut changes) = (self.file(), IndexMap::new(), Vec::new());
        for (name, entry) in &file.servers {
            let server = self.find_or_add(name, entry);
            let is_enabled = entry.enabled && !disabled.contains(name);
            let has_new_values = entry.variables().any(|name| {
                old_dotenv.get(name) != dotenv.get(name)
                    || old_file.secrets.get(name) != file.secrets.get(name)
            }) || (old_file.auth.accept_shared_files != file.auth.accept_shared_files
                && !matches!(entry.source, Source::Remote(_)));
            let has_changed =
                *server.entry() != *entry || has_new_values || is_enabled == server.is_disabled();
            match before.contains_key(name) {
                true => reloaded.changed.extend(has_changed.then(|| name.clone())),
                false => reloaded.added.push(name.clone()),
            }
            if has_changed {
                let (found, entry) = (server.find_install(entry).await, Arc::new(entry.clone()));
                changes.push((server.clone(), Event::Configure { entry, is_enabled, has_new_values, found }));
            }
            servers.insert(name.clone(), server);
        }
        if self.stopping.is_cancelled() {
            return Reloaded::default();
        }

        // Nothing below waits, so no client sees half of the file applied.
        self.services.host.dotenv.store(Arc::new(dotenv));
        self.services.host.secrets.store(Arc::new(file.secrets.clone()));
        self.services.host.shares_files.store(file.auth.accept_shared_files, Relaxed);
        self.admission.set_limits(&file.limits);
        let retention = Retention { max_age: file.activity.max_age, max_bytes: file.activity.max_size };
        self.services.host.journal.set_retention(retention);
        if file.limits.memory != old_file.limits.memory {
            self.services.memory_may_grow.notify_one();
        }
        for (old, new) in renames {
            servers
                .get(new)
                .zip(self.server_or_removed(old))
                .inspect(|(new, old)| new.inherit_processes(old));
        }
        changes.into_iter().for_each(|(server, event)| server.send(event));
        let mut removed = self.removed.lock();
        for (name, server) in before.iter().filter(|(name, _)| !servers.contains_key(*name)) {
            server.disable(STOP_GRACE);
            server.journal().forget(name);
            removed.insert(name.clone(), server.clone());
            reloaded.removed.push(name.clone());
        }
        removed.retain(|name, _| !servers.contains_key(name));
        removed
            .extract_if(|_, server| !server.read(Lifecycle::has_remains))
            .for_each(|(_, it)| it.dropped.cancel());
        let has_same_names = before.keys().eq(servers.keys()) && old_file.trusted == file.trusted;
        self.file.store(Arc::new(file));
        self.servers.store(Arc::new(servers));
        if !has_same_names {
            self.subscribers.notify();
        }
        self.services.schedule_changed.send_replace(());
        reloaded
    }

    fn server_or_removed(&self, name: &str) -> Option<Arc<Server>> {
        self.server(name).or_else(|| self.removed.lock().get(name).cloned())
    }

    fn find_or_add(&self, name: &str, entry: &Entry) -> Arc<Server> {
        self.server_or_removed(name).unwrap_or_else(|| {
            let server = Server::new(name, entry, self.services.clone());
            tokio::spawn(drive(server.clone(), self.admission.clone()));
            server
        })
    }

    /// Waits until the processes of all removed servers are gone.
    pub async fn removed_servers_drained(&self) {
        let removed: Vec<_> = self.removed.lock().values().cloned().collect();
        join_all(removed.iter().map(|server| server.drained())).await;
    }

    /// Stops the processes of an owner that will not return.
    pub fn release(&self, owner: OwnerId) {
        for server in self.servers.load().values().chain(self.removed.lock().values()) {
            server.send(Event::OwnerLeft(owner));
            self.services.served_keys.remove(&server.name, owner);
        }
    }

    /// Lets open calls finish within `grace`, and returns once no process is left.
    pub async fn stop(&self, grace: Duration) {
        self.stopping.cancel();
        let servers = self.servers();
        servers.values().for_each(|server| server.disable(grace));
        join_all(servers.values().map(|server| server.drained())).await;
        self.services.tasks.close();
        self.services.tasks.wait().await;
    }
}
