//! The event streams of Streamable HTTP: a request's own, and the one on which a server speaks outside any request.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method};
use reqwest::Response;
use tokio::time::{Instant, sleep, timeout};

use super::Streamable;
use super::body::{Events, is_stream};
use super::http::Purpose;
use super::refusal::Refusal;
use crate::link::{Failure, Link};

const RECONNECT_AFTER: Duration = Duration::from_secs(1);
const MIN_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_secs(60);
const MAX_FAILED_RESUMPTIONS: u32 = 3;

/// What a stream leaves for the one that resumes it.
#[derive(Default)]
struct Position {
    last_id: Option<String>,
    retry: Option<Duration>,
}

impl Position {
    fn pause(&self) -> Duration {
        self.retry.unwrap_or(RECONNECT_AFTER).clamp(MIN_PAUSE, MAX_PAUSE)
    }
}

impl Streamable {
    /// Reads a request's own stream. A server may close it early, and is then polled until it has the answer.
    pub(super) async fn follow(self: &Arc<Self>, response: Response, id: Option<u64>) -> Result<(), Failure> {
        let (mut position, mut failures) = (Position::default(), 0);
        let mut ended = self.read(response, id, &mut position).await;
        let is_owed = || id.is_some_and(|id| self.http.demux.is_waiting(id)) && self.session.lock().is_legacy;
        while is_owed() && position.last_id.is_some() && failures < MAX_FAILED_RESUMPTIONS {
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
        position: &mut Position,
    ) -> Result<(), Failure> {
        let (link, mut events) = (Link::Streamable(self.clone()), Events::new(response));
        events.decoder.last_id = position.last_id.take();
        let ended = loop {
            match events.next().await {
                Ok(Some(event)) => self.http.demux.receive(event.data, id, &link),
                ended => break ended.map(drop),
            }
            self.is_listening.send_modify(|_| ());
            if id.is_some_and(|id| !self.http.demux.is_waiting(id)) {
                // Reading to the end lets the connection be used again.
                self.spawn(async move { _ = timeout(RECONNECT_AFTER, events.next()).await });
                return Ok(());
            }
        };
        *position =
            Position { last_id: events.decoder.last_id, retry: events.decoder.retry.or(position.retry) };
        ended
    }

    async fn open_stream(&self, position: &Position) -> Result<Response, Failure> {
        let last_id = position.last_id.as_deref().and_then(|id| HeaderValue::from_str(id).ok());
        let resume = last_id.map(|id| (HeaderName::from_static("last-event-id"), id));
        self.request(Purpose::Optional, Method::GET, resume.into_iter().collect(), None).await
    }

    /// For a request that the server only accepted. Returns early if no stream can bring its answer.
    pub(super) async fn wait_for_answer(&self, id: u64) {
        let mut is_listening = self.is_listening.subscribe();
        _ = is_listening.wait_for(|is_listening| !is_listening || !self.http.demux.is_waiting(id)).await;
    }

    /// Keeps the GET stream of the older era open, if the server has one.
    pub fn listen(self: &Arc<Self>) {
        let this = self.clone();
        self.is_listening.send_replace(true);
        self.spawn(async move {
            this.keep_listening().await;
            this.is_listening.send_replace(false);
        });
    }

    async fn keep_listening(self: &Arc<Self>) {
        let (mut position, mut backoff, mut has_worked) = (Position::default(), Duration::ZERO, false);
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
                    if has_worked && self.has_expired(&Refusal::read(response).await).await {
                        self.http.retire_expired();
                        return;
                    }
                    // It may only have forgotten the event.
                    if position.last_id.take().is_none() {
                        return;
                    }
                }
                _ => {}
            }
            let is_healthy = is_polled || opened_at.elapsed() > MAX_PAUSE;
            backoff =
                if is_healthy { position.pause() } else { (backoff * 2).clamp(RECONNECT_AFTER, MAX_PAUSE) };
            sleep(backoff).await;
        }
    }
}

/// With 409, the server has not yet noticed that the last stream broke.
fn is_final(response: &Response) -> bool {
    !matches!(response.status().as_u16(), 408 | 409 | 429 | 500 | 502..)
}
