//! One replica's membership.
//!
//! Each beats twice a second. One that has been silent for [`EXPIRY`] is deleted by another, which frees its leases and
//! locks. It stops serving before that can happen, by its own clock. A replica deletes others only once it has itself
//! reached the database for that long, so an outage of the database expels nobody.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use yard_os::blocking;
use yard_sql::{Postgres, Result, params};
use yard_store::random_id;

use crate::SharedState;

const BEAT_INTERVAL: Duration = Duration::from_millis(500);
const EXPIRY: Duration = Duration::from_secs(6);
/// How long a beat lets a replica serve. The rest of [`EXPIRY`] is for clocks that differ in pace.
const VALIDITY: Duration = Duration::from_secs(5);
/// A longer pause between two beats counts as a break in reaching the database.
const MAX_BEAT_GAP: Duration = Duration::from_secs(2);

static REPLICA: OnceLock<Arc<Replica>> = OnceLock::new();

/// The replica that this process is. `None` in a single hub.
pub fn replica() -> Option<&'static Arc<Replica>> {
    REPLICA.get()
}

#[derive(Clone, Debug)]
pub struct Peer {
    pub id: Arc<str>,
    pub url: Arc<str>,
    pub is_draining: bool,
}

impl PartialEq for Peer {
    fn eq(&self, other: &Peer) -> bool {
        self.id == other.id
    }
}

pub struct Replica {
    pub shared: Arc<SharedState>,
    pub url: String,
    /// Beats have a connection of their own, so that they wait for nothing.
    beats: Postgres,
    state: Mutex<State>,
    /// Marked when the members, their leases or this one's standing may have changed.
    pub(crate) changed: watch::Sender<()>,
}

struct State {
    id: Arc<str>,
    is_draining: bool,
    /// When the last beat that arrived was sent, and the first of its unbroken run.
    last_beat: Instant,
    reaching_since: Instant,
    valid_until: Instant,
    /// This one too.
    members: HashMap<Arc<str>, Peer>,
}

impl Replica {
    /// It blocks.
    pub fn join(shared: Arc<SharedState>, url: &str) -> Result<Arc<Replica>> {
        shared.connect()?;
        let now = Instant::now();
        let state = State {
            id: "".into(),
            is_draining: false,
            last_beat: now,
            reaching_since: now,
            valid_until: now,
            members: HashMap::default(),
        };
        let (beats, changed) = (shared.database.apart(), watch::Sender::default());
        let replica = Arc::new(Replica { shared, url: url.into(), beats, state: state.into(), changed });
        replica.beat()?;
        _ = REPLICA.set(replica.clone());
        Ok(replica)
    }

    /// It changes when the others have taken this replica for dead. All that it held before is then lost.
    pub fn id(&self) -> Arc<str> {
        self.state.lock().id.clone()
    }

    /// Whether no other replica can have taken over its leases.
    pub fn is_valid(&self) -> bool {
        Instant::now() < self.state.lock().valid_until
    }

    pub fn is_draining(&self) -> bool {
        self.state.lock().is_draining
    }

    pub fn peer(&self, id: &str) -> Option<Peer> {
        self.state.lock().members.get(id).cloned()
    }

    /// The others.
    pub fn peers(&self) -> Vec<Peer> {
        let state = self.state.lock();
        state.members.values().filter(|peer| peer.id != state.id).cloned().collect()
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Since when it has not reached the database, if it does not.
    pub fn cut_off_since(&self) -> Option<Instant> {
        Some(self.state.lock().last_beat).filter(|at| at.elapsed() > MAX_BEAT_GAP)
    }

    /// For how long it has reached the database without a break.
    pub fn reaching_for(&self) -> Duration {
        if self.cut_off_since().is_some() {
            Duration::ZERO
        } else {
            self.state.lock().reaching_since.elapsed()
        }
    }

    /// No other replica had reached the database without a break since before `since`, so none can expel this one yet.
    /// Once it has lapsed, one may have, and only the database can say.
    pub fn extend_validity(&self, since: Instant) {
        let mut state = self.state.lock();
        if Instant::now() < state.valid_until {
            state.valid_until = state.valid_until.max(since + VALIDITY);
        }
    }

    /// Another replica has said that this one is taken for dead.
    pub fn end_validity(&self) {
        self.state.lock().valid_until = Instant::now();
    }

    /// It takes no new leases, and the others learn that with its next beat.
    pub fn begin_draining(&self) {
        self.state.lock().is_draining = true;
    }

    /// Never ends.
    pub async fn keep_alive(self: Arc<Self>) {
        let mut was_reached = true;
        loop {
            let (this, due) = (self.clone(), Instant::now() + BEAT_INTERVAL);
            let outcome = blocking(move || this.beat()).await;
            match (&outcome, std::mem::replace(&mut was_reached, outcome.is_ok())) {
                (Err(error), true) => tracing::warn!("{error}"),
                (Ok(()), false) => tracing::info!("the database is back"),
                _ => {}
            }
            sleep_until(due).await;
        }
    }

    fn beat(&self) -> Result<()> {
        let (sent_at, may_expel) = (Instant::now(), self.reaching_for() > EXPIRY);
        let (mut id, is_draining) = (self.id(), i64::from(self.is_draining()));
        let renew = "UPDATE replicas SET seen_at = now(), is_draining = ?2 WHERE id = ?1 RETURNING id";
        let is_new = self.beats.query(renew, params![&*id, is_draining])?.is_empty();
        if is_new {
            if !id.is_empty() {
                tracing::warn!(
                    "the other replicas took this one for dead, so it gives up its clients and joins anew"
                );
            }
            id = format!("{:016x}", random_id()).into();
            self.beats.query(
                "INSERT INTO replicas VALUES (?1, ?2, ?3, now())",
                params![&*id, &self.url, is_draining],
            )?;
        }
        let members =
            "SELECT id, url, is_draining, (extract(epoch FROM now() - seen_at) * 1000)::BIGINT FROM replicas";
        let (mut rows, expiry) = (self.beats.query(members, &[])?, EXPIRY.as_millis() as i64);
        // A query that was held up says nothing about the others.
        if may_expel && sent_at.elapsed() < MAX_BEAT_GAP && rows.iter().any(|row| row.integer(3) > expiry) {
            let expel = "DELETE FROM replicas WHERE seen_at < now() - ?1 * INTERVAL '1 millisecond' RETURNING id, url";
            for expelled in self.beats.query(expel, params![expiry])? {
                tracing::warn!("the replica at {} is taken for dead", expelled.text(1));
                rows.retain(|row| row.text(0) != expelled.text(0));
            }
        }
        let peer = |row: &yard_sql::Row| Peer {
            id: row.text(0).into(),
            url: row.text(1).into(),
            is_draining: row.integer(2) != 0,
        };
        let mut state = self.state.lock();
        if state.last_beat.elapsed() > MAX_BEAT_GAP {
            state.reaching_since = Instant::now();
        }
        state.members = rows.iter().map(peer).map(|peer| (peer.id.clone(), peer)).collect();
        (state.id, state.last_beat, state.valid_until) =
            (id, sent_at, state.valid_until.max(sent_at + VALIDITY));
        self.changed.send_replace(());
        Ok(())
    }

    pub(crate) fn add_member(&self, peer: Peer) {
        self.state.lock().members.insert(peer.id.clone(), peer);
    }

    /// Frees all that it holds. Call it once [`Self::keep_alive`] has been dropped.
    pub async fn leave(self: &Arc<Self>) {
        let this = self.clone();
        _ = blocking(move || this.beats.query("DELETE FROM replicas WHERE id = ?1", params![&*this.id()]))
            .await;
    }
}
