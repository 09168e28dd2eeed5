//! The leases that this replica holds: their open requests, and what their next holder has to know.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, watch};
use tokio::time::{Instant, sleep, timeout};
use yard_admin::{CalledServers, Hub};
use yard_auth::{Key, Principal};
use yard_cluster::{Holder, Replica};
use yard_gateway::Resume;
use yard_os::blocking;

use crate::http::sessions::Sessions;

const SAVE_INTERVAL: Duration = Duration::from_millis(250);
/// After this a response goes out, though the database has not answered.
const MAX_SAVE_WAIT: Duration = Duration::from_secs(1);
/// How long new requests wait for the open ones at a time. An open one may itself wait for a client's answer.
const MAX_PAUSE: Duration = Duration::from_secs(1);
const BETWEEN_PAUSES: Duration = Duration::from_millis(250);
/// A key that has not returned in this time is forgotten.
const MAX_ABSENT_DAYS: i64 = 30;
const MOVED: &str =
    "This client has moved to another replica of the hub, so its open requests were cancelled.";

type ByName = HashMap<String, Arc<Lease>>;
/// By the key's id.
type Handover = BTreeMap<String, ClientState>;

#[derive(Clone, Serialize, Deserialize)]
struct ClientState {
    servers: CalledServers,
    sessions: Vec<(String, Resume)>,
    /// Since the epoch.
    day: i64,
}

pub(super) struct HeldLeases {
    hub: Arc<Hub>,
    sessions: Arc<Sessions>,
    replica: &'static Arc<Replica>,
    /// With the id under which they were taken.
    leases: Mutex<(Arc<str>, ByName)>,
}

#[derive(Default)]
struct Lease {
    name: String,
    /// Each open request holds a receiver.
    open: watch::Sender<()>,
    is_paused: watch::Sender<bool>,
    /// Set once the last holder's handover has been read.
    state: OnceCell<Mutex<LeaseState>>,
    /// Those that have made a request that needs no lease. They too are cancelled when this replica is cut off.
    keys_without_lease: Mutex<Vec<Arc<Key>>>,
    /// Held during a save, so that an older handover cannot overwrite a newer one.
    saving: tokio::sync::Mutex<()>,
    /// The hub's count of first calls when the handover was last up to date.
    first_calls: AtomicU64,
}

/// A request counts as open until this is dropped.
pub(super) struct OpenRequest {
    lease: Arc<Lease>,
    _open: watch::Receiver<()>,
}

#[derive(Default)]
struct LeaseState {
    /// Those that have made a request here.
    keys: HashMap<String, Arc<Key>>,
    /// The others, as the last holder left them.
    absent: Handover,
    is_used: bool,
    saved: String,
}

impl HeldLeases {
    pub fn new(hub: Arc<Hub>, sessions: Arc<Sessions>, replica: &'static Arc<Replica>) -> Arc<HeldLeases> {
        Arc::new(HeldLeases {
            hub,
            sessions,
            replica,
            leases: Mutex::new((replica.id(), HashMap::default())),
        })
    }

    /// `None` where the lease may have moved on.
    pub async fn enter(
        self: &Arc<Self>,
        name: &str,
        key: Option<&Arc<Key>>,
    ) -> Result<Option<OpenRequest>, String> {
        self.forget_if_lost();
        let lease = self.lease(name);
        let state = lease.state.get_or_try_init(|| self.read_handover(name)).await?;
        if *lease.is_paused.borrow() {
            _ = lease.is_paused.subscribe().wait_for(|is_paused| !is_paused).await;
            return Ok(None);
        }
        if self.replica.holder(name) != Holder::This || !self.replica.is_valid() {
            return Ok(None);
        }
        let mut state = state.lock();
        state.is_used = true;
        if let Some(key) = key.filter(|key| !state.keys.get(&key.id).is_some_and(|it| Arc::ptr_eq(it, key))) {
            state.keys.insert(key.id.clone(), key.clone());
            if let Some(client) = state.absent.remove(&key.id) {
                self.hub.inherit_client(&Principal::key(key, None), &client.servers, self.replica);
                self.sessions.import(key, client.sessions);
            }
        }
        Ok(Some(OpenRequest { _open: lease.open.subscribe(), lease: lease.clone() }))
    }

    /// For a request that needs no lease. This replica may take the lease meanwhile, and must not end the request when
    /// it hands that over.
    pub fn count_open(&self, name: &str, key: &Arc<Key>) -> watch::Receiver<()> {
        let lease = self.lease(name);
        let mut keys = lease.keys_without_lease.lock();
        if !keys.iter().any(|known| Arc::ptr_eq(known, key)) {
            keys.retain(|known| !known.has_ended());
            keys.push(key.clone());
        }
        lease.open.subscribe()
    }

    fn lease(&self, name: &str) -> Arc<Lease> {
        let new = || Arc::new(Lease { name: name.into(), ..Lease::default() });
        self.leases.lock().1.entry(name.into()).or_insert_with(new).clone()
    }

    async fn read_handover(&self, name: &str) -> Result<Mutex<LeaseState>, String> {
        let (replica, name) = (self.replica, name.to_owned());
        let saved = blocking(move || replica.handover(&name))
            .await
            .map_err(|it| format!("This request was not sent, as {it}."))?;
        let saved = saved.unwrap_or_else(|| "{}".into());
        let mut absent: Handover = serde_json::from_str(&saved).unwrap_or_default();
        absent.retain(|_, client| today() - client.day < MAX_ABSENT_DAYS);
        Ok(LeaseState { absent, saved, ..LeaseState::default() }.into())
    }

    fn handover(&self, state: &mut LeaseState) -> String {
        state.keys.retain(|_, key| !key.has_ended() || key.is_replaced());
        let mut handover = state.absent.clone();
        for (id, key) in &state.keys {
            let servers = self.hub.servers_called_by(&Principal::key(key, None), self.replica);
            let client = ClientState { servers, sessions: self.sessions.export(key), day: today() };
            handover.extend(
                (!client.servers.is_empty() || !client.sessions.is_empty()).then(|| (id.clone(), client)),
            );
        }
        serde_json::to_string(&handover).expect("plain data")
    }

    fn all(&self) -> Vec<Arc<Lease>> {
        self.leases.lock().1.values().cloned().collect()
    }

    /// Saves each handover that has changed, in case this replica dies. A further call changes none. Never ends.
    pub async fn keep_handovers(self: Arc<Self>) {
        loop {
            sleep(SAVE_INTERVAL).await;
            self.forget_if_lost();
            for lease in self.all() {
                // A request that is open now may change more before the next look.
                let was_used = |state: &Mutex<LeaseState>| {
                    std::mem::replace(&mut state.lock().is_used, !lease.open.is_closed())
                };
                if lease.state.get().is_some_and(was_used) {
                    self.save(&lease).await;
                }
            }
        }
    }

    /// Await it before answering. Once a client has had a result from a server, its next replica knows to tell it that
    /// the state is lost.
    pub async fn save_first_calls(self: &Arc<Self>, OpenRequest { lease, .. }: &OpenRequest) {
        if lease.first_calls.load(Relaxed) != self.hub.first_calls() && self.replica.cut_off_since().is_none()
        {
            let (this, lease) = (self.clone(), lease.clone());
            _ = timeout(MAX_SAVE_WAIT, tokio::spawn(async move { this.save(&lease).await })).await;
        }
    }

    async fn save(&self, lease: &Lease) {
        // A paused lease is being released, which saves it.
        let Some(state) = lease.state.get().filter(|_| !*lease.is_paused.borrow()) else { return };
        let _saving = lease.saving.lock().await;
        let (first_calls, handover) = (self.hub.first_calls(), self.handover(&mut state.lock()));
        if handover != state.lock().saved {
            let (replica, name) = (self.replica, lease.name.clone());
            match blocking(move || replica.save_handover(&name, &handover).map(|()| handover)).await {
                Ok(saved) => state.lock().saved = saved,
                Err(_) => state.lock().is_used = true,
            }
        }
        lease.first_calls.store(first_calls, Relaxed);
    }

    /// Others may serve these clients by now, so what is left of them here must not be found again.
    fn forget_if_lost(self: &Arc<Self>) {
        let (mut leases, id) = (self.leases.lock(), self.replica.id());
        if leases.0 != id || !self.replica.is_valid() {
            for lease in std::mem::replace(&mut *leases, (id, HashMap::default())).1.into_values() {
                tokio::spawn(self.close(&lease));
            }
        }
    }

    /// The sessions end at once. What is returned waits for a user's processes to save their files.
    fn close(&self, lease: &Lease) -> impl Future<Output = ()> + use<> {
        let keys = lease.state.get().map(|state| std::mem::take(&mut state.lock().keys)).unwrap_or_default();
        let without_lease = std::mem::take(&mut *lease.keys_without_lease.lock());
        keys.values().chain(&without_lease).for_each(|key| self.sessions.close(key, MOVED));
        let (hub, user) = (self.hub.clone(), keys.values().find_map(|key| key.user.clone()));
        async move {
            if let Some(user) = user {
                hub.stop_processes_of(&user).await;
            }
        }
    }

    pub async fn release_all(&self, grace: Duration) {
        let deadline = Instant::now() + grace;
        let held = self.all().into_iter().filter(|lease| self.replica.holder(&lease.name) == Holder::This);
        join_all(held.map(|lease| self.release(lease, deadline))).await;
    }

    async fn release(&self, lease: Arc<Lease>, deadline: Instant) {
        let Ok(state) = lease.state.get_or_try_init(|| self.read_handover(&lease.name)).await else { return };
        loop {
            lease.is_paused.send_replace(true);
            if timeout(MAX_PAUSE, lease.open.closed()).await.is_ok() || Instant::now() >= deadline {
                break;
            }
            lease.is_paused.send_replace(false);
            sleep(BETWEEN_PAUSES).await;
        }
        let _saving = lease.saving.lock().await;
        let (replica, name, handover) = (self.replica, lease.name.clone(), self.handover(&mut state.lock()));
        self.close(&lease).await;
        state.lock().is_used = false;
        // After a failure the lease is freed when this replica leaves, or is taken for dead.
        _ = blocking(move || replica.release(&name, &handover))
            .await
            .inspect_err(|error| tracing::warn!("{error}"));
        lease.is_paused.send_replace(false);
    }
}

fn today() -> i64 {
    Timestamp::now().as_second() / 86_400
}
