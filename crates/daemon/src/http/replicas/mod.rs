//! Brings each request to the replica that has its client's lease.
//!
//! A user has one lease for all their clients, a key with no user has its own, and all pages share one. The replica
//! that a client reaches first takes its lease. A call that leaves nothing behind needs none, and runs where it lands.

mod forward;
mod held;
mod outage;
mod peers;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::join_all;
use http::request::Parts;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;
use yard_auth::Key;
use yard_cluster::{Holder, Peer, Purpose, Replica};
use yard_gateway::{Endpoint, Incoming as McpRequest};
use yard_wire::{MAX_MESSAGE_BYTES, Message, headers};

use super::access::text;
use super::body;
use super::reply::{Rejection, Response};
use super::sessions::{Sessions, holder_id};
use crate::backpressure::ByteBudget;
use crate::daemon::Daemon;
use held::{HeldLeases, OpenRequest};

const PAGES_LEASE: &str = "pages";
const MAX_PAGE_BODY_BYTES: usize = 2 << 20;
/// How long a request waits for a replica that will take it. A dead one's leases are free well within that.
const PLACEMENT_TIMEOUT: Duration = Duration::from_secs(12);
const IN_FLIGHT: Duration = Duration::from_secs(1);
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(50);

static REPLICAS: OnceLock<Arc<Replicas>> = OnceLock::new();

pub struct Replicas {
    daemon: Arc<Daemon>,
    replica: &'static Arc<Replica>,
    sessions: Arc<Sessions>,
    held: Arc<HeldLeases>,
    client: reqwest::Client,
    /// Set once it has reached itself at the address that it gives the others.
    is_reachable: AtomicBool,
    page_bodies: ByteBudget,
    /// The calls that this replica passes on, for clients and for other replicas.
    forwarded: TaskTracker,
    relayed_keys: parking_lot::Mutex<foldhash::HashMap<u64, Arc<Key>>>,
}

impl Replicas {
    pub fn start(
        daemon: &Arc<Daemon>,
        sessions: &Arc<Sessions>,
        replica: &'static Arc<Replica>,
    ) -> anyhow::Result<()> {
        let this = Arc::new(Replicas {
            daemon: daemon.clone(),
            replica,
            sessions: sessions.clone(),
            held: HeldLeases::new(daemon.hub.clone(), sessions.clone(), replica),
            client: forward::client()?,
            is_reachable: false.into(),
            page_bodies: ByteBudget::default(),
            forwarded: TaskTracker::new(),
            relayed_keys: Default::default(),
        });
        tokio::spawn(this.held.clone().keep_handovers());
        tokio::spawn(this.clone().outlast_outages());
        tokio::spawn(this.clone().tell_the_expelled());
        tokio::spawn(this.clone().check_own_address());
        _ = REPLICAS.set(this);
        Ok(())
    }

    /// On a replica, once it listens.
    pub fn get() -> Option<&'static Replicas> {
        REPLICAS.get().map(Arc::as_ref)
    }

    async fn check_own_address(self: Arc<Self>) {
        for attempt in 0.. {
            let own =
                Peer { id: self.replica.id(), url: self.replica.url.as_str().into(), is_draining: false };
            if self.ask(&own, peers::STATUS_PATH).await.is_ok() {
                return self.is_reachable.store(true, Relaxed);
            } else if attempt == 0 {
                tracing::error!(
                    "this replica does not answer at {}, so it is not ready. Correct MCPYARD_ADVERTISE_URL",
                    own.url
                );
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// Why a load balancer should send it no clients.
    pub(super) fn fault(&self) -> Option<&'static str> {
        match self.replica.is_valid() {
            false => Some("cut off from the database\n"),
            true => (!self.is_reachable.load(Relaxed)).then_some("not reachable at its advertised URL\n"),
        }
    }

    /// Has the request answered by `here` or by another replica. With no `client` it is for a page.
    pub(super) async fn route(
        &self,
        client: Option<(&Arc<Key>, &Endpoint)>,
        request: Request<Incoming>,
        here: impl AsyncFnOnce(Request<Full<Bytes>>) -> Result<Response, Rejection>,
    ) -> Result<Response, Rejection> {
        let ((head, body), key) = (request.into_parts(), client.map(|(key, _)| key));
        let addressee = self.addressee(&head.headers, Purpose::Forwarding)?;
        let is_from_peer = addressee.is_some();
        let (lease, budget, limit) = match key {
            Some(key) => (lease_of(key), self.sessions.budgets(key)?.requests, MAX_MESSAGE_BYTES + 1),
            None => (PAGES_LEASE.into(), self.page_bodies.clone(), MAX_PAGE_BODY_BYTES),
        };
        let (body, reservation) =
            body::read(Limited::new(body, limit), &budget, self.daemon.timeouts.http_stall).await?;
        if let Some((key, endpoint)) =
            client.filter(|_| self.replica.holder(&lease) != Holder::This && !is_from_peer)
            && self.runs_anywhere(key, endpoint, &head, &body).await
        {
            drop(reservation);
            let open = self.held.count_open(&lease, key);
            return Ok(holding(here(Request::from_parts(head, Full::new(body))).await?, open));
        }
        let (deadline, mut has_caught_up) = (Instant::now() + PLACEMENT_TIMEOUT, false);
        let unavailable = |message: &str| {
            Rejection::new(StatusCode::SERVICE_UNAVAILABLE, message)
                .for_request(forward::request_id(&body).unwrap_or(yard_wire::Json::NULL))
        };
        while Instant::now() < deadline {
            let target = match self.holder(&lease).await.map_err(|cause| unavailable(&cause))? {
                // The sender may have given this request up, if this replica was taken for dead meanwhile.
                Holder::This if addressee.as_ref().is_none_or(|id| *id == self.replica.id()) => {
                    let entered = self.held.enter(&lease, key).await.map_err(|cause| unavailable(&cause))?;
                    let Some(open) = entered else { continue };
                    drop(reservation);
                    let is_standing = is_standing(&head);
                    let response = here(Request::from_parts(head, Full::new(body))).await?;
                    return Ok(if is_standing { response } else { self.after_saving(response, open).await });
                }
                _ if is_from_peer && has_caught_up => return Err(peers::misdirected()),
                _ if is_from_peer => None,
                Holder::Other(peer) => Some(peer),
                _ => self
                    .replica
                    .peers()
                    .into_iter()
                    .find(|peer| self.replica.is_draining() && !peer.is_draining),
            };
            if let Some(peer) = target
                && let Some(response) = self.forward(&peer, &head, &body).await
            {
                return Ok(response);
            }
            if std::mem::replace(&mut has_caught_up, true) {
                sleep(RETRY_DELAY).await;
            }
            self.daemon.hub.catch_up().await;
        }
        Err(unavailable("No replica of the hub could take this request, so it was not sent. Try again."))
    }

    /// Holds back the response, or each part of its stream, until the lease's handover has the servers that were called.
    async fn after_saving(&self, response: Response, open: OpenRequest) -> Response {
        if !forward::is_event_stream(response.headers()) {
            self.held.save_first_calls(&open).await;
            return response;
        }
        let guards = Arc::new((self.held.clone(), open));
        let delay = move |chunk| {
            let guards = guards.clone();
            async move { (guards.0.save_first_calls(&guards.1).await, chunk).1 }
        };
        response.map(|body| axum::body::Body::from_stream(body.into_data_stream().then(delay)))
    }

    /// Whether this replica can answer the request as well as the lease's holder. A request with a session id cannot
    /// run here, as its cancellation would go to the holder.
    async fn runs_anywhere(&self, key: &Arc<Key>, endpoint: &Endpoint, head: &Parts, body: &Bytes) -> bool {
        if head.method != Method::POST || head.headers.contains_key(headers::SESSION) {
            return false;
        }
        let Ok(Message::Request { id, method, params }) = Message::parse_from_client(body.clone()) else {
            return false;
        };
        let Some(call) = McpRequest::new(id, method, params).ok().filter(McpRequest::is_plain_call) else {
            return false;
        };
        let Ok(session) = self.sessions.stateless(key, endpoint) else { return false };
        session.leaves_no_state(&call).await && self.replica.is_valid() && !self.replica.is_draining()
    }

    /// It takes a lease that is free. `Nobody` where it may not yet, or no longer.
    async fn holder(&self, lease: &str) -> Result<Holder, String> {
        let holder = self.replica.holder_or_acquire(lease).await;
        let is_outage =
            || self.replica.cut_off_since().is_some_and(|since| since.elapsed() > PLACEMENT_TIMEOUT);
        match holder {
            Holder::Nobody if is_outage() => {
                Err("The hub cannot reach its database, so this request was not sent. Try again once that is back.".into())
            }
            holder => Ok(holder),
        }
    }

    /// Gives the clients and servers to the other replicas, each once its open calls have ended or after `grace`.
    pub async fn hand_over(&self, grace: Duration) {
        self.replica.begin_draining();
        if self.replica.peers().iter().any(|peer| !peer.is_draining) && self.replica.cut_off_since().is_none()
        {
            let servers = timeout(grace, self.daemon.hub.hand_over_servers(self.replica));
            _ = tokio::join!(self.held.release_all(grace), servers);
            // The others have to learn of it, and what they have under way to arrive, before this one stops listening.
            join_all(
                self.replica
                    .peers()
                    .iter()
                    .map(|peer| self.ask_within(CATCH_UP_TIMEOUT, peer, peers::CATCH_UP_PATH)),
            )
            .await;
            sleep(IN_FLIGHT).await;
        }
    }

    pub async fn forwarded_calls_ended(&self) {
        self.forwarded.close();
        self.forwarded.wait().await;
    }
}

fn lease_of(key: &Key) -> String {
    format!("{} {}", if key.user.is_some() { "user" } else { "key" }, holder_id(key))
}

/// A stream that waits for news. Nothing waits for its end, and its client opens another.
fn is_standing(head: &Parts) -> bool {
    head.method == Method::GET || text(&head.headers, headers::METHOD) == Some("subscriptions/listen")
}

/// Keeps `guard` until a response that is a stream has ended.
fn holding(response: Response, guard: impl Send + Sync + 'static) -> Response {
    if !forward::is_event_stream(response.headers()) {
        return response;
    }
    let keep = move |frame| {
        let _guard = &guard;
        frame
    };
    response.map(|body| axum::body::Body::new(body.map_frame(keep)))
}
