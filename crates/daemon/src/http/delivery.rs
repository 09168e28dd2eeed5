//! Delivers an exchange to an HTTP client: as plain JSON if the response comes first and soon, else as a stream
//! of server-sent events.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::poll_immediate;
use http::StatusCode;
use tokio::time::error::Elapsed;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use yard_gateway::{Exchange, Session};
use yard_wire::{Era, Message, code, sse};

use super::event_queue::EventQueue;
use super::reply::{self, Response};
use crate::backpressure::{self, ByteBudget, Reservation, Verdict};
use crate::daemon::Daemon;

/// How long to wait for a response before sending the headers of an event stream instead.
const HEADERS_TIMEOUT: Duration = Duration::from_secs(2);
/// How many times that wait is repeated while the server is still starting.
const MAX_HEADER_WAITS: usize = 8;
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
/// Notifications that are ready together are joined into chunks of about this size.
const CHUNK_BYTES: usize = 32 << 10;

/// The client to which an exchange is delivered.
#[derive(Clone)]
pub struct Recipient {
    pub daemon: Arc<Daemon>,
    pub session: Arc<Session>,
    pub era: Era,
    /// The key's budget for messages that it has not read yet.
    pub unread: ByteBudget,
}

pub struct Delivery {
    recipient: Recipient,
    /// `None` once it has been delivered.
    exchange: Option<Exchange>,
    /// The request's body counts against the key's budget until the exchange ends.
    request: Reservation,
}

impl Drop for Delivery {
    /// Lets an unfinished request run on. Before 2026-07-28, closing the connection does not cancel it.
    fn drop(&mut self) {
        let Recipient { daemon, era, .. } = &self.recipient;
        if let Some(exchange) =
            self.exchange.take().filter(|exchange| *era == Era::Legacy && !exchange.is_standing())
        {
            let request = std::mem::take(&mut self.request);
            daemon.connections.spawn(async move { (exchange.finish_unattended().await, request) });
        }
    }
}

impl Delivery {
    pub fn new(recipient: Recipient, exchange: Exchange, request: Reservation) -> Delivery {
        Delivery { recipient, exchange: Some(exchange), request }
    }

    fn exchange(&mut self) -> &mut Exchange {
        self.exchange.as_mut().expect("it is taken only at the end")
    }

    /// Applies the slow-client policy. Returns `None` if the client is not to get the message.
    fn admit(&self, message: Message, is_behind: bool) -> Option<(Message, Reservation)> {
        let admitted = match backpressure::admit(message, |bytes| self.recipient.unread.reserve(bytes)) {
            Verdict::Send(message, reservation) => Some((message, reservation)),
            Verdict::SendUnlessBehind(message) => (!is_behind).then(|| (message, Reservation::default())),
            Verdict::Reject(response) => {
                self.recipient.session.receive(response);
                None
            }
        };
        let request = self.exchange.as_ref().map(Exchange::id);
        admitted.inspect(|(message, _)| self.recipient.session.trace_sent(message, request))
    }

    /// Waits for the exchange's first message, which is `None` if the request was cancelled. Fails if it is time
    /// to send the headers of an event stream without it.
    pub async fn first_message(&mut self, may_stream: bool) -> Result<Option<Message>, Elapsed> {
        if !may_stream && !self.exchange().is_standing() {
            return Ok(self.exchange().response().await);
        }
        // From 2026-07-28 on, some of a server's errors have their own HTTP status, which early headers rule out.
        let mut waits_left = if self.recipient.era == Era::Modern { MAX_HEADER_WAITS } else { 1 };
        loop {
            let first = timeout(HEADERS_TIMEOUT, self.exchange().next()).await;
            waits_left -= 1;
            if first.is_ok() || waits_left == 0 || self.exchange().time_with_server() > HEADERS_TIMEOUT / 2 {
                return first;
            }
        }
    }

    /// Ends an exchange whose first message was its response, or that was cancelled. Returns what to send.
    pub fn finish_with(mut self, response: Option<Message>) -> Option<(Message, Reservation)> {
        self.exchange = None;
        self.admit(response?, false)
    }

    pub async fn respond(mut self, may_stream: bool) -> Response {
        let era = self.recipient.era;
        match self.first_message(may_stream).await {
            Ok(response @ Some(Message::Response { .. })) => {
                let (response, reservation) = self.finish_with(response).expect("a response is always sent");
                reply::json(status_of(&response, era), &response, reservation)
            }
            Ok(None) if !may_stream => reply::empty(StatusCode::NO_CONTENT),
            first => self.stream(first.ok().flatten(), None),
        }
    }

    /// Responds with an event stream, which `replaced` ends early. A task of its own fills the stream, so that a
    /// slow client holds up no server.
    pub fn stream(mut self, mut first: Option<Message>, replaced: Option<CancellationToken>) -> Response {
        let ((queue, body), daemon) = (EventQueue::new(), self.recipient.daemon.clone());
        let stopping =
            if self.exchange().is_standing() { daemon.stopping.clone() } else { CancellationToken::new() };
        let replaced = replaced.unwrap_or_default();
        if first.is_none() {
            queue.push(sse::KEEP_ALIVE);
        }
        daemon.connections.spawn(async move {
            loop {
                let next = match first.take() {
                    Some(first) => Ok(Some(first)),
                    None => tokio::select! {
                        biased;
                        () = queue.closed() => return,
                        () = stopping.cancelled() => return,
                        () = replaced.cancelled() => return,
                        next = timeout(KEEP_ALIVE_INTERVAL, self.exchange().next()) => next,
                    },
                };
                match next {
                    Ok(Some(message)) => self.push_chunk(message, &queue).await,
                    Ok(None) => break,
                    Err(_) if queue.is_behind() => {}
                    Err(_) => queue.push(sse::KEEP_ALIVE),
                }
            }
            self.finish_with(None);
        });
        reply::event_stream(body)
    }

    /// Queues `first` as one chunk with the messages that are ready after it, up to a request or a response.
    async fn push_chunk(&mut self, first: Message, queue: &EventQueue) {
        let (mut chunk, mut reservation, mut next) = (Vec::new(), Reservation::default(), Some(first));
        while let Some(message) = next.take() {
            let is_notification = matches!(message, Message::Notification { .. });
            if let Some(admitted) = self.admit(message, queue.is_behind()) {
                sse::write(&admitted.0, &mut chunk);
                reservation = admitted.1;
            }
            if is_notification && chunk.len() < CHUNK_BYTES {
                next = poll_immediate(self.exchange().next()).await.flatten();
            }
        }
        if !chunk.is_empty() {
            // The limits count a chunk's length, so it must keep no spare capacity.
            queue.push(reservation.attach_to(chunk.into_boxed_slice().into()));
        }
    }
}

fn status_of(response: &Message, era: Era) -> StatusCode {
    let (Message::Response { outcome: Err(error), .. }, Era::Modern) = (response, era) else {
        return StatusCode::OK;
    };
    match error.code() {
        code::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}
