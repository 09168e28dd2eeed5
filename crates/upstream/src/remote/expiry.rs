//! Finds out whether a server of the older era has forgotten the session.
//!
//! The specification says 404, but servers answer with many statuses and words, and use the same ones for other
//! faults. A call must not be sent twice on a guess, so a request that has worked before is tried again.

use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use tokio::time::timeout;
use yard_wire::{Message, Object, code};

use super::body::{Events, is_stream};
use super::http::Http;
use super::refusal::Refusal;
use crate::demux::Role;
use crate::link::Failure;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

impl Http {
    /// Whether `post` is refused in the same way for a request of `method`, which has worked before.
    pub(super) async fn confirms_expiry<F: Future<Output = Result<Response, Failure>>>(
        &self,
        refusal: &Refusal,
        method: &'static str,
        post: impl FnOnce(Bytes) -> F,
    ) -> bool {
        if !may_mean_expiry(refusal) {
            return false;
        }
        let Ok(id) = self.demux.register(Role::Errand) else { return false };
        // Only the number is needed, as the answer is read here.
        self.demux.forget(id);
        let probe = Message::Request { id: id.into(), method: method.into(), params: Object::new() };
        let is_refused_alike = async {
            let Ok(response) = post(probe.to_bytes()).await else { return false };
            if is_stream(&response) {
                _ = Events::new(response).next().await;
                return false;
            }
            let again = Refusal::read(response).await;
            again.status == refusal.status && may_mean_expiry(&again)
        };
        timeout(PROBE_TIMEOUT, is_refused_alike).await.unwrap_or(false)
    }
}

fn may_mean_expiry(refusal: &Refusal) -> bool {
    let error = match Message::parse(refusal.body.clone()) {
        Ok(Message::Response { outcome: Ok(_), .. }) => return false,
        Ok(Message::Response { outcome: Err(error), .. }) => Some(error),
        _ => None,
    };
    let words = refusal.explanation().unwrap_or_default().to_lowercase();
    match refusal.status.as_u16() {
        _ if error.is_some_and(|error| error.code() == code::METHOD_NOT_FOUND) => false,
        400 | 404 | 410 => true,
        _ => words.contains("session") || words.contains("initializ"),
    }
}
