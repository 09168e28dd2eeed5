//! Detects that a legacy server has forgotten the session.
//!
//! The specification says 404, but servers answer with many statuses and messages, and use the same ones for other
//! errors. A call must not be sent twice on a guess, so the hub confirms by repeating a request that worked before.

use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use tokio::time::timeout;
use yard_wire::{Message, Object, code};

use super::body::{Events, is_stream};
use super::error_response::ErrorResponse;
use super::http::Http;
use crate::demux::Role;
use crate::error::Failure;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

impl Http {
    /// Whether a probe with `method`, which has worked before in this session, is rejected in the same way.
    pub(super) async fn confirms_expiry<F: Future<Output = Result<Response, Failure>>>(
        &self,
        rejection: &ErrorResponse,
        method: &'static str,
        post: impl FnOnce(Bytes) -> F,
    ) -> bool {
        if !may_mean_expiry(rejection) {
            return false;
        }
        let Ok(id) = self.demux.register(Role::Internal) else { return false };
        // Only a unique id is needed, since the response is read here.
        self.demux.unregister(id);
        let probe = Message::Request { id: id.into(), method: method.into(), params: Object::new() };
        let is_refused_alike = async {
            let Ok(response) = post(probe.to_bytes()).await else { return false };
            if is_stream(&response) {
                _ = Events::new(response).next().await;
                return false;
            }
            let again = ErrorResponse::read(response).await;
            again.status == rejection.status && may_mean_expiry(&again)
        };
        timeout(PROBE_TIMEOUT, is_refused_alike).await.unwrap_or(false)
    }
}

fn may_mean_expiry(rejection: &ErrorResponse) -> bool {
    let error = match Message::parse(rejection.body.clone()) {
        Ok(Message::Response { outcome: Ok(_), .. }) => return false,
        Ok(Message::Response { outcome: Err(error), .. }) => Some(error),
        _ => None,
    };
    let message = rejection.explanation().unwrap_or_default().to_lowercase();
    match rejection.status.as_u16() {
        _ if error.is_some_and(|error| error.code() == code::METHOD_NOT_FOUND) => false,
        400 | 404 | 410 => true,
        _ => message.contains("session") || message.contains("initializ"),
    }
}
