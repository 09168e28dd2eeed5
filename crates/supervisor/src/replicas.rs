//! What a supervisor does as one of several: it follows the recorded versions, and the leases of `share: all` servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;
use yard_auth::Principal;
use yard_cluster::{Holder, Replica, server_lease};
use yard_os::blocking;
use yard_packages::{Deployment, Resolve};

use crate::launch::runs_once;
use crate::lifecycle::{Event, UPGRADE_GRACE};
use crate::process::{Process, all_gone};
use crate::progress::Progress;
use crate::server::Server;
use crate::supervisor::Supervisor;

const HANDOVER_POLL: Duration = Duration::from_millis(20);

/// The servers where a client has state. One that runs once for the whole hub has the id of its replica.
pub type CalledServers = BTreeMap<String, Option<String>>;

impl Supervisor {
    /// Brings each server that serves another version than the recorded one to that.
    pub fn follow_versions(&self) {
        self.services().schedule_changed.send_replace(());
        for server in self.servers().values().filter(|it| it.own_deployment().is_ok()) {
            let server = server.clone();
            tokio::spawn(self.stopping().clone().run_until_cancelled_owned(async move {
                if let Err(error) = follow_version(&server).await {
                    let cause =
                        format!("it cannot follow the hub's other replicas to their version: {error}");
                    server.report(Progress::Problem(cause.into()));
                }
            }));
        }
    }

    /// Takes the free leases, and leads each server's launches to its holder.
    pub async fn follow_leases(&self, replica: &Arc<Replica>) {
        for server in self.hub_wide_servers() {
            let holder = replica.holder_or_acquire(&server_lease(&server.name)).await;
            // Its calls wait here until another has it.
            if holder == Holder::Nobody && replica.is_draining() && replica.is_valid() {
                continue;
            }
            let before = self.services().host.holders.lock().insert(server.name.to_string(), holder.clone());
            let grace = match before.filter(|before| *before != holder) {
                None => continue,
                Some(Holder::Other(peer)) if replica.peer(&peer.id).is_some() => UPGRADE_GRACE,
                // Its open calls have nobody to answer them, or no right to an answer from here.
                Some(_) => Duration::ZERO,
            };
            server.update(|lifecycle, now| lifecycle.relocate(grace, now));
        }
    }

    /// Returns once the calls have ended that still go to a server's earlier holder.
    pub async fn earlier_relays_ended(&self) {
        let mut earlier = Vec::new();
        for server in self.hub_wide_servers() {
            let is_earlier =
                |it: &Arc<Process>| it.pool.launch.is_remote() && server.read(|all| all.is_closed(&it.pool));
            earlier.extend(server.processes().into_iter().filter(is_earlier));
        }
        all_gone(&earlier).await;
    }

    /// Stops the `share: all` servers that run here, and returns once others have them. Calls wait meanwhile.
    pub async fn hand_over_servers(&self, replica: &Arc<Replica>) {
        let is_here =
            |server: &Server| self.services().host.holders.lock().get(&*server.name) == Some(&Holder::This);
        let hand_over = async |server: Arc<Server>| {
            let (replica, lease) = (replica.clone(), server_lease(&server.name));
            let release = async {
                let is_released = blocking(move || replica.release(&lease, "")).await.is_ok();
                while is_released && is_here(&server) {
                    sleep(HANDOVER_POLL).await;
                }
            };
            server.while_stopped(release).await;
        };
        join_all(self.hub_wide_servers().into_iter().filter(|server| is_here(server)).map(hand_over)).await;
    }

    fn hub_wide_servers(&self) -> Vec<Arc<Server>> {
        let is_chosen = |it: &&Arc<Server>| !it.is_disabled() && runs_once(&it.entry(), &it.settings());
        self.servers().values().filter(is_chosen).cloned().collect()
    }

    /// It rises whenever [`Self::servers_called_by`] may have gained a server, for any client.
    pub fn first_calls(&self) -> u64 {
        self.services().served_keys.additions()
    }

    pub fn servers_called_by(&self, client: &Principal, replica: &Replica) -> CalledServers {
        let servers = self.servers();
        let called = servers.values().filter(|it| self.services().served_keys.has(&it.name, client.owner.id));
        called.map(|server| (server.name.to_string(), holder_for(server, client, replica))).collect()
    }

    /// The client has come from another replica. Its next result from each server says that its state is gone, unless
    /// that server still runs where it did.
    pub fn inherit_client(&self, client: &Principal, called: &CalledServers, replica: &Replica) {
        for (server, holder) in called.iter().filter_map(|(name, holder)| Some((self.server(name)?, holder)))
        {
            self.services().served_keys.add(&server.name, client.owner.id);
            if holder.is_none() || *holder != holder_for(&server, client, replica) {
                server.mark_state_lost(client.owner.id);
            }
        }
    }
}

/// The replica that runs the server for the whole hub, unless the client has a process of its own.
fn holder_for(server: &Server, client: &Principal, replica: &Replica) -> Option<String> {
    let settings = server.settings();
    let is_own = client.user.is_some() && !settings.is_shared_by_users;
    match replica.holder(&server_lease(&server.name)) {
        _ if is_own || !runs_once(&server.entry(), &settings) => None,
        Holder::This => Some(replica.id().to_string()),
        Holder::Other(peer) => Some(peer.id.to_string()),
        Holder::Nobody => None,
    }
}

/// The recorded lockfile gives it the same dependencies.
async fn follow_version(server: &Arc<Server>) -> Result<(), yard_packages::Error> {
    let (turn, Ok(deployment)) = (server.turn.lock().await, server.own_deployment()) else { return Ok(()) };
    let serving = server.read(|it| Some(it.serving()?.install.as_ref()?.version.clone()));
    let (folder, record) =
        deployment.on_disk(|it| it.record().map(|record| (it.install_dir_of(&record), record))).await?;
    let Some(version) = record.current.filter(|it| serving.is_some_and(|serving| serving != *it)) else {
        return Ok(());
    };
    let installer = server.installer(&server.services.hub_principal);
    installer.install(&folder, &deployment.package, &version, Resolve::Today).await?;
    let leaving = server.processes();
    server.relaunch().await;
    server.report(Progress::Installed { version: &version });
    drop(turn);
    all_gone(&leaving).await;
    let _turn = server.turn.lock().await;
    deployment.on_disk(Deployment::settle).await
}

impl Server {
    /// As after an edit: its launches are resolved again, and open calls finish on the processes that they have.
    async fn relaunch(&self) {
        let found = self.find_install(&self.entry()).await;
        let (entry, is_enabled) = (self.entry(), !self.is_disabled());
        self.send(Event::Configure { entry, is_enabled, has_new_values: true, found });
    }
}
