//! Brings an exchange to an HTTP client: as plain JSON where the response comes first and soon, else as events.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::poll_immediate;
use http::{HeaderMap, StatusCode};
use tokio::sync::mpsc;
use tokio::time::error::Elapsed;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use yard_hub::Exchange;
use yard_wire::{Era, Message, code, sse};

use super::reply::{self, Response};
use crate::budget::{self, BEHIND_BYTES, ByteBudget, Reservation};
use crate::daemon::Daemon;

const HEADERS_WITHIN: Duration = Duration::from_secs(2);
/// For this many such periods, the headers wait for a server that is still starting.
const MOST_PERIODS: usize = 8;
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(15);

const MOST_EVENTS: usize = 1 << 17;
/// Notifications that are ready together leave in pieces of about this size.
const PIECE_BYTES: usize = 32 << 10;

pub struct Delivery {
    daemon: Arc<Daemon>,
    exchange: Option<Exchange>,
    era: Era,
    results: ByteBudget,
    request: Reservation,
}

impl Drop for Delivery {
    /// Before 2026-07-28, a closed connection does not cancel its request.
    fn drop(&mut self) {
        if let Some(exchange) =
            self.exchange.take().filter(|exchange| self.era == Era::Legacy && !exchange.is_standing())
        {
            let request = std::mem::take(&mut self.request);
            self.daemon.connections.spawn(async move { (exchange.finish_unattended().await, request) });
        }
    }
}

impl Delivery {
    pub fn new(daemon: &Arc<Daemon>, exchange: Exchange, era: Era, results: ByteBudget) -> Delivery {
        Delivery {
            daemon: daemon.clone(),
            exchange: Some(exchange),
            era,
            results,
            request: Reservation::default(),
        }
    }

    pub fn holding(mut self, request: Reservation) -> Delivery {
        self.request = request;
        self
    }

    /// A response counts against its key's allowance until the client has read it.
    fn charge(&self, message: Message) -> (Message, Reservation) {
        let Message::Response { id, .. } = &message else { return (message, Reservation::default()) };
        match self.results.hold(message.size()) {
            Some(held) => (message, held),
            None => (budget::too_much_unread(id), Reservation::default()),
        }
    }

    fn exchange(&mut self) -> &mut Exchange {
        self.exchange.as_mut().expect("it is taken only at the end")
    }

    fn finish(&mut self) {
        self.exchange = None;
    }

    /// The newer era gives some of a server's errors their own HTTP status, which early headers would rule out.
    async fn first_message(&mut self) -> Result<Option<Message>, Elapsed> {
        let mut periods_left = if self.era == Era::Modern { MOST_PERIODS } else { 1 };
        loop {
            let first = timeout(HEADERS_WITHIN, self.exchange().next()).await;
            periods_left -= 1;
            if first.is_ok() || periods_left == 0 || self.exchange().time_with_server() > HEADERS_WITHIN / 2 {
                return first;
            }
        }
    }

    /// Fails where a client that takes streams has waited long enough for its headers.
    pub async fn first(&mut self, may_stream: bool) -> Result<Option<Message>, Elapsed> {
        match may_stream || self.exchange().is_standing() {
            true => self.first_message().await,
            false => Ok(self.exchange().response().await),
        }
    }

    /// `response` is what `first` gave, which is nothing for a cancelled request.
    pub fn finish_with(mut self, response: Option<Message>) -> Option<(Message, Reservation)> {
        self.finish();
        response.map(|response| self.charge(response))
    }

    pub async fn respond(mut self, may_stream: bool, headers: HeaderMap) -> Response {
        match self.first(may_stream).await {
            Ok(Some(response @ Message::Response { .. })) => {
                self.finish();
                let (response, held) = self.charge(response);
                reply::json(status_of(&response, self.era), headers, &response, held)
            }
            Ok(None) if !may_stream => reply::empty(StatusCode::NO_CONTENT),
            first => {
                let response = self.stream(first.ok().flatten(), None);
                // What is ready then leaves in one write with the headers.
                tokio::task::yield_now().await;
                response
            }
        }
    }

    /// `first` and the notifications that are ready after it, and then the message that did not go with them.
    async fn notifications_from(&mut self, first: Message) -> (Bytes, Option<Message>) {
        let (mut piece, mut next) = (Vec::new(), Some(first));
        while let Some(notification) =
            next.take_if(|next| matches!(next, Message::Notification { .. }) && piece.len() < PIECE_BYTES)
        {
            sse::write(&notification, &mut piece);
            next = poll_immediate(self.exchange().next()).await.flatten();
        }
        (piece.into_boxed_slice().into(), next)
    }

    /// A task does the work, so that a slow client holds up no server. `replaced` ends the stream early.
    pub fn stream(mut self, mut first: Option<Message>, replaced: Option<CancellationToken>) -> Response {
        let (sender, mut receiver) = mpsc::channel::<Bytes>(MOST_EVENTS);
        let unread = Arc::new(AtomicUsize::new(0));
        let read = unread.clone();
        let events = futures_util::stream::poll_fn(move |context| {
            let event = std::task::ready!(receiver.poll_recv(context));
            read.fetch_sub(event.as_ref().map_or(0, Bytes::len), Relaxed);
            event.map(Ok::<_, Infallible>).into()
        });
        let daemon = self.daemon.clone();
        let stopping =
            if self.exchange().is_standing() { daemon.stopping.clone() } else { CancellationToken::new() };
        let work = async move {
            let replaced = replaced.unwrap_or_default();
            let mut event = first.is_none().then_some((sse::KEEP_ALIVE, false));
            loop {
                if let Some((event, may_be_dropped)) = event.take()
                    && !(may_be_dropped
                        && (unread.load(Relaxed) > BEHIND_BYTES || sender.capacity() < MOST_EVENTS / 2))
                {
                    unread.fetch_add(event.len(), Relaxed);
                    _ = sender.try_send(event);
                }
                let next = match first.take() {
                    Some(first) => Ok(Some(first)),
                    None => tokio::select! {
                        biased;
                        () = sender.closed() => return,
                        () = stopping.cancelled() => return,
                        () = replaced.cancelled() => return,
                        next = timeout(KEEP_ALIVE_EVERY, self.exchange().next()) => next,
                    },
                };
                event = Some(match next {
                    Ok(Some(message @ Message::Notification { .. })) => {
                        let piece;
                        (piece, first) = self.notifications_from(message).await;
                        (piece, true)
                    }
                    Ok(Some(message)) => {
                        let ((message, held), mut piece) = (self.charge(message), Vec::new());
                        sse::write(&message, &mut piece);
                        (held.along_with(piece.into()), false)
                    }
                    Ok(None) => return self.finish(),
                    Err(_) => (sse::KEEP_ALIVE, true),
                });
            }
        };
        daemon.connections.spawn(work);
        reply::event_stream(Body::from_stream(events))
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
