//! Each key's sessions. The id of one of the `initialize` era is sealed and holds what it takes to open that
//! session again, so it survives a restart of the hub, and an idle one can be dropped from memory.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use http::StatusCode;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;
use yard_hub::{Client, Endpoint, Exchange, Hub, Resume, Session};
use yard_keys::Key;
use yard_wire::era::Profile;

use super::reply::Refusal;
use crate::budget::ByteBudget;
use crate::session_guard::SessionGuard;

const MOST_PER_KEY: usize = 10_000;
const MOST_REMEMBERED: usize = 10_000;
/// Proxies refuse long headers.
const LONGEST_CAPABILITIES: usize = 1024;

pub struct Sessions {
    hub: Arc<Hub>,
    idle_limit: Duration,
    /// By the key's id.
    tenants: Mutex<HashMap<String, Tenant>>,
}

/// What all of a key's connections draw on.
#[derive(Clone, Default)]
pub struct Budgets {
    pub requests: ByteBudget,
    pub results: ByteBudget,
}

struct Tenant {
    key: Arc<Key>,
    budgets: Budgets,
    stateless: HashMap<Endpoint, SessionGuard>,
    live: HashMap<String, Live>,
    /// What the ids of past sessions do not say, oldest first.
    past: IndexMap<String, Resume>,
}

struct Live {
    session: SessionGuard,
    endpoint: Endpoint,
    used_at: Instant,
    /// Ends the open GET stream.
    feed: Option<DropGuard>,
    _expiry: AbortOnDropHandle<()>,
}

impl Tenant {
    fn put_away(&mut self, id: &str) {
        let Some((id, live)) = self.live.remove_entry(id) else { return };
        let Some(resume) = live.session.0.resume_if_needed() else { return };
        if self.past.len() >= MOST_REMEMBERED {
            self.past.drain(..MOST_REMEMBERED / 4);
        }
        self.past.insert(id, resume);
    }

    fn make_room(&mut self) -> Result<(), Refusal> {
        if self.live.len() >= MOST_PER_KEY {
            let idle = self.live.iter().filter(|(_, live)| !live.session.0.is_busy());
            let (oldest, _) = idle.min_by_key(|(_, live)| live.used_at).ok_or_else(|| {
                Refusal::new(
                    StatusCode::TOO_MANY_REQUESTS,
                    format!("This key has {MOST_PER_KEY} busy sessions, which is the limit."),
                )
            })?;
            self.put_away(&oldest.clone());
        }
        Ok(())
    }
}

fn binding<'a>(key: &'a Key, endpoint: &'a Endpoint) -> (&'static str, &'a str, Option<&'a str>) {
    ("session", &key.id, if let Endpoint::Single(server) = endpoint { Some(server) } else { None })
}

fn not_found() -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        "This session has ended, or belongs to another key or endpoint. Send `initialize` again.",
    )
}

impl Sessions {
    pub fn new(hub: Arc<Hub>, idle_limit: Duration) -> Arc<Sessions> {
        Arc::new(Sessions { hub, idle_limit, tenants: Mutex::default() })
    }

    fn with_tenant<T>(
        self: &Arc<Self>,
        key: &Arc<Key>,
        act: impl FnOnce(&mut Tenant) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut tenants = self.tenants.lock();
        if let Some(tenant) = tenants.get_mut(&key.id).filter(|tenant| Arc::ptr_eq(&tenant.key, key)) {
            return act(tenant);
        }
        if key.revoked.is_cancelled() {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, yard_keys::Refusal::Unknown.to_string()));
        }
        let (sessions, watched) = (self.clone(), key.clone());
        tokio::spawn(async move {
            watched.revoked.cancelled().await;
            sessions.tenants.lock().retain(|_, tenant| !Arc::ptr_eq(&tenant.key, &watched));
            sessions.hub.dismiss(&Client::key(&watched, None));
        });
        let tenant = Tenant {
            key: key.clone(),
            budgets: Budgets::default(),
            stateless: HashMap::default(),
            live: HashMap::default(),
            past: IndexMap::new(),
        };
        act(tenants.entry(key.id.clone()).insert_entry(tenant).into_mut())
    }

    pub fn budgets(self: &Arc<Self>, key: &Arc<Key>) -> Result<Budgets, Refusal> {
        self.with_tenant(key, |tenant| Ok(tenant.budgets.clone()))
    }

    /// For requests of the newer era, and others that name no session.
    pub fn stateless(self: &Arc<Self>, key: &Arc<Key>, endpoint: &Endpoint) -> Result<Arc<Session>, Refusal> {
        let open = || {
            SessionGuard(self.hub.open_session(Client::key(key, None), endpoint.clone(), key.scope.clone()))
        };
        self.with_tenant(key, |tenant| {
            Ok(tenant.stateless.entry(endpoint.clone()).or_insert_with(open).0.clone())
        })
    }

    /// The id for a new session.
    pub fn issue(&self, key: &Key, endpoint: &Endpoint, mut profile: Profile) -> String {
        if profile.capabilities.bytes().len() > LONGEST_CAPABILITIES {
            profile = Profile::plain(profile.revision);
        }
        self.hub.seal().close(&(yard_hub::random_id(), profile), &binding(key, endpoint))
    }

    fn with_live<T>(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
        id: &str,
        act: impl FnOnce(&mut Live) -> T,
    ) -> Result<T, Refusal> {
        self.with_tenant(key, |tenant| {
            if let Some(live) = tenant.live.get_mut(id).filter(|live| live.endpoint == *endpoint) {
                live.used_at = Instant::now();
                return Ok(act(live));
            }
            let (_, profile): (u64, Profile) =
                self.hub.seal().unseal(id, &binding(key, endpoint)).ok_or_else(not_found)?;
            if self.hub.has_session_ended(id) {
                return Err(not_found());
            }
            tenant.make_room()?;
            let resume = tenant.past.shift_remove(id).unwrap_or(profile.into());
            let session =
                self.hub.open_session(Client::key(key, Some(id)), endpoint.clone(), key.scope.clone());
            session.go_on_from(resume);
            let _expiry = AbortOnDropHandle::new(tokio::spawn(self.clone().expire(key.clone(), id.into())));
            let live = Live {
                session: SessionGuard(session),
                endpoint: endpoint.clone(),
                used_at: Instant::now(),
                feed: None,
                _expiry,
            };
            Ok(act(tenant.live.entry(id.into()).or_insert(live)))
        })
    }

    pub fn find(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
        id: &str,
    ) -> Result<Arc<Session>, Refusal> {
        self.with_live(key, endpoint, id, |live| live.session.0.clone())
    }

    /// The session's GET stream, and the sign that a newer one has replaced it.
    pub fn feed(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
        id: &str,
    ) -> Result<(Exchange, CancellationToken), Refusal> {
        let replaced = CancellationToken::new();
        self.with_live(key, endpoint, id, |live| {
            live.feed = Some(replaced.clone().drop_guard());
            (live.session.0.feed(), replaced)
        })
    }

    pub fn delete(self: &Arc<Self>, key: &Arc<Key>, endpoint: &Endpoint, id: &str) -> Result<(), Refusal> {
        self.find(key, endpoint, id)?;
        self.with_tenant(key, |tenant| {
            tenant.live.remove(id);
            self.hub.note_session_end(id);
            Ok(())
        })
    }

    /// Many clients vanish without DELETE.
    async fn expire(self: Arc<Self>, key: Arc<Key>, id: String) {
        let mut due = Instant::now() + self.idle_limit;
        loop {
            tokio::time::sleep_until(due).await;
            let mut tenants = self.tenants.lock();
            let Some(tenant) = tenants.get_mut(&key.id) else { return };
            let Some(live) = tenant.live.get(&id) else { return };
            due = if live.session.0.is_busy() { Instant::now() } else { live.used_at } + self.idle_limit;
            if due <= Instant::now() {
                return tenant.put_away(&id);
            }
        }
    }
}
