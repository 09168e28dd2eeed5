//! One running hub: its parts, from its start to its stop.

mod replica;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use yard_api::Error;
use yard_auth::{Keyring, Principal};
use yard_config::ServerFile;
use yard_gateway::Gateway;
use yard_journal::Journal;
use yard_os::blocking;
use yard_store::{SECRET_KEY_VARIABLE, TokenSigner};
use yard_supervisor::{Options, Supervisor, enforce_memory_limit, run_schedules, scan_children};
use yard_team::Team;

use crate::reload::{Reloader, Renamer};

pub struct Hub {
    pub(crate) supervisor: Arc<Supervisor>,
    gateway: Gateway,
    pub(crate) reloader: Arc<Reloader>,
    /// Held from an edit of the server file until it is applied, so that two edits are never read as a rename.
    pub(crate) editing: tokio::sync::Mutex<()>,
    journal: Arc<Journal>,
    signer: Arc<TokenSigner>,
    keyring: Arc<Keyring>,
    team: Arc<Team>,
    /// When a key that is nobody's was last put on record.
    pub(crate) refusal_recorded_at: parking_lot::Mutex<Option<tokio::time::Instant>>,
    pub(crate) follower: replica::Follower,
    config: PathBuf,
    data_dir: PathBuf,
    is_on_demand: bool,
    pub(crate) started_at: Timestamp,
}

impl Hub {
    /// The caller holds the data directory's lock. Without `needs_config`, a missing server file means no servers.
    pub async fn open(options: Options, needs_config: bool) -> Result<Arc<Hub>, Error> {
        let (config, data_dir) = (options.config.clone(), options.data_dir.clone());
        yard_oauth::preload(&data_dir);
        let (is_on_demand, timeouts, tasks) = (options.is_on_demand, options.timeouts, TaskTracker::new());
        let shared = yard_cluster::replica().map(|replica| replica.shared.clone());
        let (journal, signer) = match &shared {
            Some(shared) => (
                Journal::shared(&shared.database).map_err(Error::new)?,
                Arc::new(TokenSigner::open_shared(&data_dir).map_err(Error::new)?),
            ),
            None => (Journal::open(&data_dir), Arc::new(TokenSigner::open(&data_dir))),
        };
        let team = Team::open(yard_team::Options {
            data_dir: data_dir.clone(),
            secret_key: options.env.get(SECRET_KEY_VARIABLE).filter(|key| !key.is_empty()).cloned(),
            shared,
            signer: signer.clone(),
            journal: journal.clone(),
            timeouts,
            tasks: tasks.clone(),
        })?;
        let supervisor = Supervisor::new(options, journal.clone(), signer.clone(), tasks.clone());
        let gateway =
            Gateway::open(&data_dir, supervisor.clone(), journal.clone(), signer.clone(), timeouts, &tasks);
        let renamer = Renamer {
            supervisor: supervisor.clone(),
            team: team.clone(),
            journal: journal.clone(),
            signer: signer.clone(),
            data_dir: data_dir.clone(),
            tasks,
        };
        let reloader = Reloader::start(&config, needs_config, renamer).await?;
        let keyring = Arc::new(Keyring::open(&data_dir));
        _ = team.add_users(keyring.users()).await.inspect_err(|error| tracing::error!("{error}"));
        tokio::spawn(keyring.clone().keep_last_use());
        stop_users_without_access(&team, supervisor.clone());
        tokio::spawn(run_schedules(supervisor.clone()));
        tokio::spawn(enforce_memory_limit(supervisor.clone()));

        let hub = Arc::new(Hub {
            supervisor,
            gateway,
            reloader,
            editing: Default::default(),
            journal,
            signer,
            keyring,
            team,
            refusal_recorded_at: Default::default(),
            follower: Default::default(),
            config,
            data_dir,
            is_on_demand,
            started_at: Timestamp::now(),
        });
        yard_cluster::replica().into_iter().for_each(|replica| _ = tokio::spawn(hub.clone().follow(replica)));
        Ok(hub)
    }

    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    pub fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    pub fn keyring(&self) -> &Arc<Keyring> {
        &self.keyring
    }

    pub fn team(&self) -> &Arc<Team> {
        &self.team
    }

    /// Why no local server starts for the hub's users, if it has any and none does.
    pub async fn isolation_fault(&self) -> Option<String> {
        let cause = if self.team.has_users() { self.supervisor.isolation_fault().await } else { None }?;
        Some(format!(
            "no local server starts for a user, as {cause}. Mend that, or set `auth.acceptSharedFiles: true` to let users' servers see each other's files"
        ))
    }

    pub fn signer(&self) -> &TokenSigner {
        &self.signer
    }

    pub fn config_path(&self) -> &Path {
        &self.config
    }

    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// The server file as it was last applied.
    pub fn file(&self) -> Arc<ServerFile> {
        self.supervisor.file()
    }

    pub fn is_on_demand(&self) -> bool {
        self.is_on_demand
    }

    /// Where the hub listens on HTTP, if it does.
    pub fn url(&self) -> Option<&str> {
        self.gateway.url()
    }

    pub fn set_url(&self, url: String) {
        self.gateway.set_url(url);
    }

    /// Changes with the states of servers, processes and sessions, but not with each call.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.supervisor.status_changes()
    }

    /// Whether some client may have a server of this name.
    pub fn has_server(&self, name: &str) -> bool {
        self.supervisor.server(name).is_some()
            || self.file().trusted.iter().any(|it| it.names.contains_key(name))
    }

    /// The error says why the client has no server of this name. With `must_be_near`, one of another project is none.
    pub async fn check_server(
        &self,
        name: &str,
        principal: &Arc<Principal>,
        must_be_near: bool,
    ) -> Result<(), Error> {
        let (project, file) = (self.supervisor.project_servers(principal).await, self.config.display());
        let server = project.resolve(name).filter(|it| project.name_of(it).is_some());
        let Some(server) = server.and_then(|it| self.supervisor.server(it)) else {
            let unknown = format!("{file} has no server named {name:.100}");
            return Err(Error(
                project.notice().map_or(unknown, |notice| format!("{name:.100} is unavailable. {notice}")),
            ));
        };
        if must_be_near {
            let handle = self.supervisor.handle(&server, principal);
            handle.refresh().await;
            if handle.is_in_other_project() {
                return Err(Error(format!(
                    "{name} belongs to another project. Add this folder to its `projects` in {file}"
                )));
            }
        }
        Ok(())
    }

    /// Applies the server file and `.env` if they have changed. Returns false if that has to wait for a save to end.
    pub async fn follow_files(&self) -> bool {
        self.reloader.follow().await
    }

    /// Tells the hub that a program is writing one of those files, or has closed it.
    pub fn note_saving(&self, is_saving: bool) {
        self.reloader.set_saving(is_saving);
    }

    /// Reads `keys.json` again, and revokes what is no longer in it.
    pub async fn reload_keys(&self) -> Result<(), Error> {
        let keyring = self.keyring.clone();
        blocking(move || keyring.reload()).await.map_err(Error::new)?;
        self.team.add_users(self.keyring.users()).await
    }

    /// Each server and session such that a process holds that session's state.
    pub async fn held_state(&self) -> Vec<String> {
        let servers = Vec::from_iter(self.supervisor.servers().values().cloned());
        scan_children(&servers).await;
        let holders = servers.iter().flat_map(|server| {
            let sessions = server.state_holders().into_iter().filter(|owner| owner.is_session);
            sessions.map(|owner| format!("{} for {}", server.name, owner.label))
        });
        holders.collect()
    }

    /// Stops the processes of a client that will not return, such as a revoked key.
    pub fn dismiss(&self, principal: &Principal) {
        self.supervisor.release(principal.owner.id);
    }

    /// Lets open calls finish within `grace`, and returns once no process is left.
    pub async fn stop(&self, grace: Duration) {
        self.supervisor.stop(grace).await;
        yard_oauth::finish_refreshes().await;
        if self.data_dir.exists() {
            let keyring = self.keyring.clone();
            blocking(move || keyring.save_last_use()).await;
            self.journal.flush().await;
        }
    }
}

fn stop_users_without_access(team: &Team, supervisor: Arc<Supervisor>) {
    let runtime = tokio::runtime::Handle::current();
    team.on_access_ended(move |user| {
        let supervisor = supervisor.clone();
        runtime.spawn(async move { supervisor.stop_user(&user).await });
    });
}
