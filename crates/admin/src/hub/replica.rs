//! Applies to this replica what the others have changed.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use yard_api::Error;
use yard_auth::{Principal, User};
use yard_cluster::{Entry, Kind, Replica, replica};
use yard_os::blocking;
use yard_supervisor::{CalledServers, STOP_GRACE};
use yard_team::ChangedUser;

use super::Hub;
use crate::disabled::DisabledServers;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// However many requests ask for a poll, the database gets no more than one in this time.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(20);
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(2);
/// For a version that could not be installed at first.
const VERSION_RETRY: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct Follower {
    wanted: Notify,
    /// When the last poll that has been applied began.
    polled_at: watch::Sender<Option<Instant>>,
}

impl Hub {
    /// Returns once this replica has all that was changed before the call, or cannot get it soon.
    pub async fn catch_up(&self) {
        if replica().is_some_and(|replica| replica.cut_off_since().is_none()) {
            let (now, mut polled_at) = (Some(Instant::now()), self.follower.polled_at.subscribe());
            self.follower.wanted.notify_one();
            _ = timeout(CATCH_UP_TIMEOUT, polled_at.wait_for(|at| *at >= now)).await;
        }
    }

    /// Never ends.
    pub(crate) async fn follow(self: Arc<Self>, replica: &'static Arc<Replica>) {
        let changes = async {
            loop {
                let began = Instant::now();
                _ = blocking(|| replica.shared.poll()).await;
                let news = replica.shared.take_news();
                self.apply_documents(&news).await;
                self.team().follow_database(news.iter().any(|it| it.kind == Kind::User)).await;
                self.team()
                    .take_changed_users()
                    .into_iter()
                    .for_each(|it| _ = tokio::spawn(self.clone().apply_user(it)));
                self.follower.polled_at.send_replace(Some(began));
                if !news.is_empty() {
                    tokio::spawn(self.clone().apply_to_servers(news, replica));
                }
                sleep(MIN_POLL_INTERVAL).await;
                _ = timeout(POLL_INTERVAL - MIN_POLL_INTERVAL, self.follower.wanted.notified()).await;
            }
        };
        let leases = async {
            loop {
                self.supervisor.follow_leases(replica).await;
                _ = timeout(POLL_INTERVAL, self.follower.polled_at.subscribe().changed()).await;
            }
        };
        let versions = async {
            loop {
                sleep(VERSION_RETRY).await;
                self.supervisor.follow_versions();
            }
        };
        tokio::join!(changes, leases, versions);
    }

    async fn apply_documents(&self, news: &[Entry]) {
        let has = |name| news.iter().any(|it| it.kind == Kind::Document && it.name == name);
        if has("keys.json") {
            _ = self.reload_keys().await.inspect_err(|error| tracing::error!("{error}"));
        }
        if has("versions.json") {
            self.supervisor.follow_versions();
        }
        if has("trust.json") {
            _ = self.reloader.apply_edits().await;
        }
        if has("state.json") {
            self.apply_switches().await;
        }
    }

    async fn apply_switches(&self) {
        let _paused = self.reloader.pause().await;
        let Ok(state) = DisabledServers::load(self.data_dir()) else { return };
        // A replica with a newer server file may have moved a switch to the entry's new name.
        let (servers, is_known) =
            (self.supervisor.servers(), |name| state.entries.iter().all(|all| all.contains_key(name)));
        for (name, server) in servers.iter() {
            match (server.entry().enabled && !state.disabled.contains(name), server.is_disabled()) {
                (true, true) if is_known(name) => server.enable().await,
                (false, false) => server.disable(STOP_GRACE),
                _ => {}
            }
        }
    }

    /// These may have to wait for a renewal or a server's disk, which must not hold up a revocation.
    async fn apply_to_servers(self: Arc<Self>, news: Vec<Entry>, replica: &Replica) {
        for Entry { kind, name, value, .. } in news {
            let ledger_of = name.strip_prefix("definitions/").and_then(|it| it.strip_suffix(".json"));
            match kind {
                Kind::Document if name.starts_with("oauth/") => {
                    yard_oauth::follow_file(self.data_dir().join(name)).await
                }
                Kind::Document if let Some(server) = ledger_of.and_then(|it| self.supervisor.server(it)) => {
                    server.reload_approvals().await
                }
                Kind::Restart
                    if value != Some(replica.id())
                        && let Some(server) = self.supervisor.server(&name) =>
                {
                    server.restart(STOP_GRACE).await
                }
                _ => {}
            }
        }
    }

    async fn apply_user(self: Arc<Self>, ChangedUser { user, credentials }: ChangedUser) {
        let has_other_sign_in = yard_oauth::follow_vault(&user.id).await;
        if has_other_sign_in || credentials.iter().any(|name| yard_config::is_variable_name(name)) {
            self.supervisor.credentials_changed(&user, |server, entry| {
                let (secrets, sign_in) = (entry.user_secrets(), yard_oauth::sign_in_prefix(server));
                let uses = |name: &String| {
                    secrets.contains(name.as_str()) || (has_other_sign_in && name.starts_with(&sign_in))
                };
                credentials.iter().any(uses)
            });
        }
    }

    /// Has the other replicas restart the server too.
    pub(crate) async fn announce_restart(&self, server: &str) -> Result<(), Error> {
        let (Some(replica), server) = (replica(), server.to_owned()) else { return Ok(()) };
        let announce = move || replica.shared.set(Kind::Restart, &server, Some(&replica.id()));
        blocking(announce).await.map(drop).map_err(Error::new)
    }

    /// Returns once no call of this replica goes to one that has given up a lease before.
    pub async fn catch_up_on_leases(&self, replica: &Arc<Replica>) {
        self.catch_up().await;
        self.supervisor.follow_leases(replica).await;
        self.supervisor.earlier_relays_ended().await;
    }

    pub async fn hand_over_servers(&self, replica: &Arc<Replica>) {
        self.supervisor.hand_over_servers(replica).await;
    }

    pub fn first_calls(&self) -> u64 {
        self.supervisor.first_calls()
    }

    pub fn servers_called_by(&self, client: &Principal, replica: &Replica) -> CalledServers {
        self.supervisor.servers_called_by(client, replica)
    }

    pub fn inherit_client(&self, client: &Principal, called: &CalledServers, replica: &Replica) {
        self.supervisor.inherit_client(client, called, replica);
    }

    /// Returns once none of the user's own processes is left, so that another replica can have their files.
    pub async fn stop_processes_of(&self, user: &User) {
        self.supervisor.stop_user(user).await;
    }
}
