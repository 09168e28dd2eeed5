//! Passes one request to another replica, and its response back. What may have arrived is never sent again.

use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, StatusCode, header};
use tokio_util::sync::CancellationToken;
use yard_cluster::{PEER_HEADER, Peer, Purpose, Replica, peer_token};
use yard_wire::{Json, Message, RpcError, code, sse};

use super::{Replicas, is_standing};
use crate::backpressure::Reservation;
use crate::http::reply::{self, Response};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Well below the time after which a replica closes an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const LOST: &str = "The hub's replica that had this request is gone. It may or may not have been carried out, and is not sent again.";

pub(super) fn client() -> reqwest::Result<reqwest::Client> {
    let plain = reqwest::Client::builder().no_proxy().no_brotli().no_deflate().no_gzip().no_zstd();
    let once = plain.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never());
    once.connect_timeout(CONNECT_TIMEOUT).pool_idle_timeout(IDLE_TIMEOUT).build()
}

impl Replicas {
    /// `None` where the peer has certainly not acted on it.
    pub(super) async fn forward(&self, peer: &Peer, head: &Parts, body: &Bytes) -> Option<Response> {
        let url = format!("{}{}", peer.url, head.uri.path_and_query().map_or("/", |it| it.as_str()));
        // Parsing resolves `..`, which would lead past the checks that the path has had here.
        let Some(url) = url::Url::parse(&url).ok().filter(|url| url.path() == head.uri.path()) else {
            return Some(reply::text(StatusCode::NOT_FOUND, "There is no such page.\n"));
        };
        let token = peer_token(self.daemon.hub.signer(), peer, Purpose::Forwarding);
        let request = self.client.request(head.method.clone(), url).headers(end_to_end(head.headers.clone()));
        let request = request.header(PEER_HEADER, token).body(body.clone());
        let (stopping, open) = match is_standing(head) {
            true => (self.daemon.stopping.clone(), None),
            false => (CancellationToken::new(), Some(self.forwarded.token())),
        };
        let mut dead = Box::pin(until_dead(self.replica, peer.clone()));
        let sent = tokio::select! {
            biased;
            sent = request.send() => sent.map_err(|error| error.is_connect()),
            () = &mut dead => Err(false),
        };
        let mut upstream = match sent {
            Err(true) => return None,
            Ok(response) if response.status() == StatusCode::MISDIRECTED_REQUEST => return None,
            Ok(response) => response,
            Err(false) => {
                return Some(match failure(body) {
                    Some(failure) => reply::json(StatusCode::OK, &failure, Reservation::default()),
                    None => reply::text(StatusCode::BAD_GATEWAY, LOST),
                });
            }
        };
        let (status, headers) = (upstream.status(), end_to_end(std::mem::take(upstream.headers_mut())));
        // A stream can still end with an error for its request.
        let asked = is_event_stream(&headers).then(|| body.clone());
        let chunks =
            futures_util::stream::unfold(Some((upstream, dead, stopping, open, asked)), async |state| {
                let mut state = state?;
                let (upstream, dead, stopping, _, asked) = &mut state;
                let chunk = tokio::select! {
                    biased;
                    chunk = upstream.chunk() => chunk.ok(),
                    () = dead => None,
                    () = stopping.cancelled() => return None,
                };
                match (chunk, asked) {
                    (Some(chunk), _) => Some((Ok(chunk?), Some(state))),
                    (None, Some(asked)) => {
                        // The empty line ends an event that was cut short.
                        let mut event = b"\n\n".to_vec();
                        sse::write(&failure(asked)?, &mut event);
                        Some((Ok(event.into()), None))
                    }
                    (None, None) => Some((Err(LOST), None)),
                }
            });
        let mut response = Response::new(Body::from_stream(chunks));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Some(response)
    }
}

async fn until_dead(replica: &Replica, peer: Peer) {
    let mut changes = replica.changes();
    while replica.peer(&peer.id).is_some() {
        _ = changes.changed().await;
    }
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    for name in [header::CONNECTION, header::TRANSFER_ENCODING, header::EXPECT, header::UPGRADE, header::TE] {
        headers.remove(name);
    }
    headers.remove(PEER_HEADER);
    headers
}

pub(super) fn is_event_stream(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream")
}

pub(super) fn request_id(body: &Bytes) -> Option<Json> {
    let Ok(Message::Request { id, .. }) = Message::parse_from_client(body.clone()) else { return None };
    Some(id)
}

fn failure(request: &Bytes) -> Option<Message> {
    Some(Message::Response {
        id: request_id(request)?,
        outcome: Err(RpcError::new(code::INTERNAL_ERROR, LOST)),
    })
}
