//! Each key's HTTP sessions. A session id is a signed token that holds what is needed to reopen the session, so
//! a session survives a restart of the hub, and an idle one can be evicted from memory.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use http::StatusCode;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;
use yard_admin::Hub;
use yard_auth::{Key, Principal};
use yard_gateway::{Endpoint, Resume, Session};
use yard_wire::era::Profile;

use super::reply::Rejection;
use crate::backpressure::ByteBudget;
use crate::session_guard::SessionGuard;

const MAX_SESSIONS_PER_HOLDER: usize = 10_000;
const MAX_EVICTED_PER_HOLDER: usize = 10_000;
const MAX_EXPORTED_PER_KEY: usize = 1024;
/// A client's capabilities go into its session id only up to this size, since proxies refuse long headers.
const MAX_CAPABILITIES_BYTES: usize = 1024;

pub struct Sessions {
    hub: Arc<Hub>,
    idle_timeout: Duration,
    /// By [`holder_id`].
    by_holder: Mutex<HashMap<String, Holder>>,
}

/// The budgets that all connections of a [`Holder`] share.
#[derive(Clone, Default)]
pub struct Budgets {
    pub requests: ByteBudget,
    pub unread: ByteBudget,
}

/// Whom the limits count against: a user with all their keys and clients, or one key of no user.
#[derive(Default)]
struct Holder {
    budgets: Budgets,
    /// By the key's id.
    by_key: HashMap<String, KeySessions>,
}

pub(super) fn holder_id(key: &Key) -> &str {
    key.user.as_ref().map_or(&key.id, |user| &user.id)
}

struct KeySessions {
    key: Arc<Key>,
    stateless: HashMap<Endpoint, SessionGuard>,
    live: HashMap<String, LiveSession>,
    /// The state of evicted sessions that their ids do not hold, oldest first.
    evicted: IndexMap<String, Resume>,
}

struct LiveSession {
    session: SessionGuard,
    endpoint: Endpoint,
    used_at: Instant,
    /// Dropping it ends the open GET stream.
    feed: Option<DropGuard>,
    _expiry: AbortOnDropHandle<()>,
}

impl KeySessions {
    fn end(self, reason: &'static str) {
        let open = self.stateless.values().chain(self.live.values().map(|live| &live.session));
        open.for_each(|it| it.set_end_reason(reason));
    }
}

impl Holder {
    /// Within [`Sessions::with_holder`], which has added the key.
    fn of(&mut self, key: &Key) -> &mut KeySessions {
        self.by_key.get_mut(&key.id).expect("the key was added")
    }

    fn evict(&mut self, key: &Key, id: &str) {
        let Some((id, live)) = self.of(key).live.remove_entry(id) else { return };
        let Some(resume) = live.session.resume_if_needed() else { return };
        if self.by_key.values().map(|it| it.evicted.len()).sum::<usize>() >= MAX_EVICTED_PER_HOLDER {
            self.by_key.values_mut().for_each(|it| _ = it.evicted.drain(..it.evicted.len() / 4));
        }
        self.of(key).evicted.insert(id, resume);
    }

    fn make_room(&mut self) -> Result<(), Rejection> {
        if self.by_key.values().map(|it| it.live.len()).sum::<usize>() >= MAX_SESSIONS_PER_HOLDER {
            let all =
                self.by_key.values().flat_map(|it| it.live.iter().map(|(id, live)| (&it.key, id, live)));
            let idle = all.filter(|(.., live)| !live.session.is_busy());
            let (key, oldest, _) = idle.min_by_key(|(.., live)| live.used_at).ok_or_else(|| {
                Rejection::new(
                    StatusCode::TOO_MANY_REQUESTS,
                    format!("This key or its user has {MAX_SESSIONS_PER_HOLDER} busy sessions, which is the limit."),
                )
            })?;
            self.evict(&key.clone(), &oldest.clone());
        }
        Ok(())
    }
}

/// What a session id is signed for. It is not valid with another key or endpoint.
fn binding<'a>(key: &'a Key, endpoint: &'a Endpoint) -> (&'static str, &'a str, Option<&'a str>) {
    ("session", &key.id, if let Endpoint::Single(server) = endpoint { Some(server) } else { None })
}

fn not_found() -> Rejection {
    Rejection::new(
        StatusCode::NOT_FOUND,
        "This session has ended, or belongs to another key or endpoint. Send `initialize` again.",
    )
}

impl Sessions {
    pub fn new(hub: Arc<Hub>, idle_timeout: Duration) -> Arc<Sessions> {
        Arc::new(Sessions { hub, idle_timeout, by_holder: Mutex::default() })
    }

    fn with_holder<T>(
        self: &Arc<Self>,
        key: &Arc<Key>,
        act: impl FnOnce(&mut Holder) -> Result<T, Rejection>,
    ) -> Result<T, Rejection> {
        let mut by_holder = self.by_holder.lock();
        if let Some(holder) = by_holder.get_mut(holder_id(key))
            && holder.by_key.get(&key.id).is_some_and(|of_key| Arc::ptr_eq(&of_key.key, key))
        {
            return act(holder);
        }
        if key.has_ended() {
            return Err(Rejection::new(StatusCode::UNAUTHORIZED, yard_auth::Refusal::Unknown.to_string()));
        }
        let (sessions, watched) = (self.clone(), key.clone());
        tokio::spawn(async move {
            watched.ended().await;
            let reason = match watched.is_replaced() {
                true => "Your roles have changed, so your open requests were cancelled.",
                false if watched.user.is_some() || !watched.revoked.is_cancelled() => {
                    "This client's access has ended, so its open requests were cancelled."
                }
                false => "This key was revoked, so its open requests were cancelled.",
            };
            sessions.remove(&watched).into_iter().for_each(|of_key| of_key.end(reason));
            if !watched.is_replaced() {
                sessions.hub.dismiss(&Principal::key(&watched, None));
            }
        });
        let of_key = KeySessions {
            key: key.clone(),
            stateless: HashMap::default(),
            live: HashMap::default(),
            evicted: IndexMap::new(),
        };
        let holder = by_holder.entry(holder_id(key).into()).or_default();
        holder.by_key.insert(key.id.clone(), of_key);
        act(holder)
    }

    /// A key that has taken its place under the same id stays.
    fn remove(&self, key: &Arc<Key>) -> Option<KeySessions> {
        let mut by_holder = self.by_holder.lock();
        let by_key = &mut by_holder.get_mut(holder_id(key))?.by_key;
        let removed = by_key.extract_if(|_, it| Arc::ptr_eq(&it.key, key)).next();
        if by_key.is_empty() {
            by_holder.remove(holder_id(key));
        }
        removed.map(|(_, of_key)| of_key)
    }

    pub fn budgets(self: &Arc<Self>, key: &Arc<Key>) -> Result<Budgets, Rejection> {
        self.with_holder(key, |holder| Ok(holder.budgets.clone()))
    }

    /// The key's shared session, for requests that have no session id.
    pub fn stateless(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
    ) -> Result<Arc<Session>, Rejection> {
        let open = || {
            SessionGuard::open(
                &self.hub,
                Principal::key(key, None),
                endpoint.clone(),
                key.policy.clone(),
                None,
            )
        };
        self.with_holder(key, |holder| {
            Ok(holder.of(key).stateless.entry(endpoint.clone()).or_insert_with(open).clone())
        })
    }

    /// Makes the id for a new session, which is opened on its first use.
    pub fn issue(&self, key: &Key, endpoint: &Endpoint, mut profile: Profile) -> String {
        if profile.capabilities.bytes().len() > MAX_CAPABILITIES_BYTES {
            profile = Profile::plain(profile.revision);
        }
        self.hub.signer().sign(&(yard_store::random_id(), profile), &binding(key, endpoint))
    }

    /// Runs `act` on the session, after reopening it if it is not in memory.
    fn with_live<T>(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
        id: &str,
        act: impl FnOnce(&mut LiveSession) -> T,
    ) -> Result<T, Rejection> {
        self.with_holder(key, |holder| {
            if let Some(live) = holder.of(key).live.get_mut(id).filter(|live| live.endpoint == *endpoint) {
                live.used_at = Instant::now();
                return Ok(act(live));
            }
            let (_, profile): (u64, Profile) =
                self.hub.signer().verify(id, &binding(key, endpoint)).ok_or_else(not_found)?;
            if self.hub.gateway().is_session_deleted(id) {
                return Err(not_found());
            }
            holder.make_room()?;
            let of_key = holder.of(key);
            let resume = of_key.evicted.shift_remove(id).unwrap_or(profile.into());
            let client = Principal::key(key, Some(id));
            let session =
                SessionGuard::open(&self.hub, client, endpoint.clone(), key.policy.clone(), Some(resume));
            let _expiry = AbortOnDropHandle::new(tokio::spawn(self.clone().expire(key.clone(), id.into())));
            let live = LiveSession {
                session,
                endpoint: endpoint.clone(),
                used_at: Instant::now(),
                feed: None,
                _expiry,
            };
            Ok(act(of_key.live.entry(id.into()).or_insert(live)))
        })
    }

    pub fn find(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
        id: &str,
    ) -> Result<Arc<Session>, Rejection> {
        self.with_live(key, endpoint, id, |live| live.session.clone())
    }

    /// Ends the session's open GET stream, if it has one. The returned token ends the new stream in its turn.
    pub fn replace_feed(
        self: &Arc<Self>,
        key: &Arc<Key>,
        endpoint: &Endpoint,
        id: &str,
    ) -> Result<(Arc<Session>, CancellationToken), Rejection> {
        let replaced = CancellationToken::new();
        self.with_live(key, endpoint, id, |live| {
            live.feed = Some(replaced.clone().drop_guard());
            (live.session.clone(), replaced)
        })
    }

    pub fn delete(self: &Arc<Self>, key: &Arc<Key>, endpoint: &Endpoint, id: &str) -> Result<(), Rejection> {
        self.find(key, endpoint, id)?;
        self.with_holder(key, |holder| {
            holder.of(key).live.remove(id);
            self.hub.gateway().mark_session_deleted(id);
            Ok(())
        })
    }

    /// What another replica needs to go on with the key's sessions, by their ids. The latest come first.
    pub fn export(&self, key: &Key) -> Vec<(String, Resume)> {
        let by_holder = self.by_holder.lock();
        let Some(of_key) = by_holder.get(holder_id(key)).and_then(|it| it.by_key.get(&key.id)) else {
            return Vec::new();
        };
        let live =
            of_key.live.iter().filter_map(|(id, it)| Some((id.clone(), it.session.resume_if_needed()?)));
        let evicted = of_key.evicted.iter().rev().map(|(id, resume)| (id.clone(), resume.clone()));
        live.chain(evicted).take(MAX_EXPORTED_PER_KEY).collect()
    }

    pub fn import(self: &Arc<Self>, key: &Arc<Key>, exported: Vec<(String, Resume)>) {
        _ = self.with_holder(key, |holder| {
            holder.of(key).evicted.extend(exported.into_iter().rev());
            Ok(())
        });
    }

    /// Ends the key's sessions here, and stops its processes.
    pub fn close(&self, key: &Arc<Key>, reason: &'static str) {
        self.remove(key).into_iter().for_each(|of_key| of_key.end(reason));
        self.hub.dismiss(&Principal::key(key, None));
    }

    /// Evicts the session once it has been idle, since many clients leave without a DELETE.
    async fn expire(self: Arc<Self>, key: Arc<Key>, id: String) {
        let mut due = Instant::now() + self.idle_timeout;
        loop {
            tokio::time::sleep_until(due).await;
            let mut by_holder = self.by_holder.lock();
            let Some(holder) = by_holder.get_mut(holder_id(&key)) else { return };
            let Some(live) = holder.by_key.get(&key.id).and_then(|it| it.live.get(&id)) else { return };
            due = if live.session.is_busy() { Instant::now() } else { live.used_at } + self.idle_timeout;
            if due <= Instant::now() {
                return holder.evict(&key, &id);
            }
        }
    }
}
