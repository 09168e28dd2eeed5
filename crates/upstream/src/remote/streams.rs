//! The SSE streams of Streamable HTTP: each request's response stream, and the standalone GET stream.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method};
use reqwest::Response;
use tokio::time::{Instant, sleep, timeout};
use yard_os::Backoff;

use super::Streamable;
use super::body::{Events, is_stream};
use super::error_response::ErrorResponse;
use super::http::Purpose;
use crate::error::Failure;
use crate::server_request::Responder;

const RECONNECT: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
/// How long a stream may take to end after its response.
const STREAM_END_TIMEOUT: Duration = Duration::from_secs(1);
const MIN_PAUSE: Duration = Duration::from_millis(20);
const MAX_FAILED_RESUMPTIONS: u32 = 3;

/// The last event id and the retry interval, with which a broken stream is resumed.
#[derive(Default)]
struct ResumeState {
    last_id: Option<String>,
    retry: Option<Duration>,
}

impl ResumeState {
    fn pause(&self) -> Duration {
        self.retry.unwrap_or(RECONNECT.first).clamp(MIN_PAUSE, RECONNECT.max)
    }
}

impl Streamable {
    /// Reads a request's own stream. A server may close it early, and is then polled until it has the answer.
    pub(super) async fn follow(self: &Arc<Self>, response: Response, id: Option<u64>) -> Result<(), Failure> {
        let (mut position, mut failures) = (ResumeState::default(), 0);
        let mut ended = self.read(response, id, &mut position).await;
        let is_pending =
            || id.is_some_and(|id| self.http.demux.is_waiting(id)) && self.session.lock().is_legacy;
        while is_pending() && position.last_id.is_some() && failures < MAX_FAILED_RESUMPTIONS {
            sleep(position.pause()).await;
            let before = position.last_id.clone();
            // The request was delivered, so no failure here may count as "not sent".
            match self.open_stream(&position).await {
                Ok(response) if is_stream(&response) => {
                    ended = self.read(response, id, &mut position).await;
                    failures = if ended.is_err() && position.last_id == before { failures + 1 } else { 0 };
                }
                Ok(response) if is_final(&response) => break,
                _ => failures += 1,
            }
        }
        ended
    }

    async fn read(
        self: &Arc<Self>,
        response: Response,
        id: Option<u64>,
        position: &mut ResumeState,
    ) -> Result<(), Failure> {
        let (responder, mut events) = (self.clone() as Arc<dyn Responder>, Events::new(response));
        events.decoder.last_id = position.last_id.take();
        let ended = loop {
            match events.next().await {
                Ok(Some(event)) => self.http.demux.receive(event.data, id, &responder),
                ended => break ended.map(drop),
            }
            self.is_listening.send_modify(|_| ());
            if id.is_some_and(|id| !self.http.demux.is_waiting(id)) {
                // Reading to the end lets the connection be used again.
                self.spawn(async move { _ = timeout(STREAM_END_TIMEOUT, events.next()).await });
                return Ok(());
            }
        };
        *position =
            ResumeState { last_id: events.decoder.last_id, retry: events.decoder.retry.or(position.retry) };
        ended
    }

    async fn open_stream(&self, position: &ResumeState) -> Result<Response, Failure> {
        let last_id = position.last_id.as_deref().and_then(|id| HeaderValue::from_str(id).ok());
        let resume = last_id.map(|id| (HeaderName::from_static("last-event-id"), id));
        self.request(Purpose::Optional, Method::GET, resume.into_iter().collect(), None).await
    }

    /// Waits for the response to a request that got 202 Accepted. Returns early without a GET stream.
    pub(super) async fn wait_for_answer(&self, id: u64) {
        let mut is_listening = self.is_listening.subscribe();
        _ = is_listening.wait_for(|is_listening| !is_listening || !self.http.demux.is_waiting(id)).await;
    }

    /// Keeps the GET stream of the legacy era open, if the server has one.
    pub fn listen(self: &Arc<Self>) {
        let this = self.clone();
        self.is_listening.send_replace(true);
        self.spawn(async move {
            this.keep_listening().await;
            this.is_listening.send_replace(false);
        });
    }

    async fn keep_listening(self: &Arc<Self>) {
        let (mut position, mut failures, mut has_worked) = (ResumeState::default(), 0, false);
        loop {
            let (opened_at, mut is_polled) = (Instant::now(), false);
            match self.open_stream(&position).await {
                Ok(response) if is_stream(&response) => {
                    let before = position.last_id.clone();
                    let ended = self.read(response, None, &mut position).await;
                    is_polled = position.last_id != before || (ended.is_ok() && position.retry.is_some());
                    has_worked = true;
                }
                Ok(response) if is_final(&response) => {
                    if has_worked && self.has_expired(&ErrorResponse::read(response).await).await {
                        self.http.close_expired();
                        return;
                    }
                    // The server may only have rejected `Last-Event-ID`, so retry once without it.
                    if position.last_id.take().is_none() {
                        return;
                    }
                }
                _ => {}
            }
            let is_healthy = is_polled || opened_at.elapsed() > RECONNECT.max;
            sleep(if is_healthy { position.pause() } else { RECONNECT.delay(failures) }).await;
            failures = if is_healthy { 0 } else { failures + 1 };
        }
    }
}

/// Whether a retry is pointless. A 409 means that the server has yet to notice that the last stream broke.
fn is_final(response: &Response) -> bool {
    !matches!(response.status().as_u16(), 408 | 409 | 429 | 500 | 502..)
}
