//! `/replica/`: what only other replicas may ask.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use http::{HeaderMap, Request, StatusCode};
use hyper::body::Incoming;
use yard_auth::{Key, Principal, Variables};
use yard_cluster::{
    CLIENT_HEADER, Holder, PEER_HEADER, Peer, Purpose, SERVERS_PATH, peer_token, read_peer_token,
};
use yard_gateway::Endpoint;

use super::{PAGES_LEASE, Replicas, holding, is_standing};
use crate::http::access::text;
use crate::http::mcp::McpHandler;
use crate::http::reply::{self, Rejection, Response};

/// For how many milliseconds it has reached the database without a break.
pub(super) const STATUS_PATH: &str = "/replica/status";
pub(super) const EXPELLED_PATH: &str = "/replica/expelled";
pub(super) const CATCH_UP_PATH: &str = "/replica/catch-up";
const LINK_PATH: &str = "/replica/ui-link";
const ASK_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn misdirected() -> Rejection {
    Rejection::new(
        StatusCode::MISDIRECTED_REQUEST,
        "The replica that this request went to had lost its lease, so nothing was done. Try again.",
    )
}

fn forbidden() -> Rejection {
    Rejection::new(StatusCode::FORBIDDEN, "Only the hub's own replicas may send this.")
}

impl Replicas {
    /// This replica's id, if the request is from another. One that claims to be and is not, or that is for an earlier
    /// life of this replica, is an error.
    pub(super) fn addressee(
        &self,
        headers: &HeaderMap,
        purpose: Purpose,
    ) -> Result<Option<Arc<str>>, Rejection> {
        let Some(token) = text(headers, PEER_HEADER) else { return Ok(None) };
        let receiver = read_peer_token(self.daemon.hub.signer(), token, purpose).ok_or_else(forbidden)?;
        Some(self.replica.id()).filter(|id| **id == *receiver).map(Some).ok_or_else(misdirected)
    }

    pub(in crate::http) async fn answer_peer(
        &self,
        request: Request<Incoming>,
        mcp: &McpHandler,
    ) -> Result<Response, Rejection> {
        self.addressee(request.headers(), Purpose::Asking)?.ok_or_else(forbidden)?;
        let plain = |text: String| Ok(reply::with_type(StatusCode::OK, "text/plain", text));
        let server = match request.uri().path() {
            STATUS_PATH => return plain(self.replica.reaching_for().as_millis().to_string()),
            EXPELLED_PATH => {
                self.replica.end_validity();
                return Ok(reply::empty(StatusCode::OK));
            }
            _ if !self.replica.is_valid() => return Err(misdirected()),
            CATCH_UP_PATH => {
                self.daemon.hub.catch_up_on_leases(self.replica).await;
                return Ok(reply::empty(StatusCode::OK));
            }
            LINK_PATH => {
                let admin = self.daemon.hub.admin(Principal::console("CLI", Variables::new(), None));
                return plain(self.daemon.ui.invite(&admin));
            }
            path => Endpoint::Single(path.strip_prefix(SERVERS_PATH).ok_or_else(forbidden)?.into()),
        };
        let client: u64 =
            text(request.headers(), CLIENT_HEADER).and_then(|it| it.parse().ok()).ok_or_else(forbidden)?;
        let key = self
            .relayed_keys
            .lock()
            .entry(client)
            .or_insert_with(|| Arc::new(Key::relayed(&client.to_string())))
            .clone();
        let (head, body) = request.into_parts();
        let open = (!is_standing(&head)).then(|| self.forwarded.token());
        Ok(holding(
            mcp.handle(key, server, Request::from_parts(head, axum::body::Body::new(body))).await?,
            open,
        ))
    }

    pub(super) async fn ask(&self, peer: &Peer, path: &str) -> reqwest::Result<String> {
        self.ask_within(ASK_TIMEOUT, peer, path).await
    }

    pub(super) async fn ask_within(
        &self,
        limit: Duration,
        peer: &Peer,
        path: &str,
    ) -> reqwest::Result<String> {
        let request = self.client.post(format!("{}{path}", peer.url)).timeout(limit);
        let request =
            request.header(PEER_HEADER, peer_token(self.daemon.hub.signer(), peer, Purpose::Asking));
        request.send().await?.error_for_status()?.text().await
    }

    /// The path of a one-time link, unless this replica has the pages itself.
    pub async fn link_from_holder(&self) -> anyhow::Result<Option<String>> {
        self.daemon.hub.catch_up().await;
        match self.holder(PAGES_LEASE).await.map_err(|cause| anyhow!(cause))? {
            Holder::This => Ok(None),
            Holder::Other(peer) => self.ask(&peer, LINK_PATH).await.map(Some).map_err(|_| {
                anyhow!(
                    "the replica at {}, which has the web UI, does not answer. Try again in 10 s",
                    peer.url
                )
            }),
            Holder::Nobody => Err(anyhow!("no replica has the web UI just now. Try again in 10 s")),
        }
    }
}
