//! The demultiplexer: routes each message from a server to the request that it belongs to. It does no I/O.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use yard_wire::{Frame, Json, Message, Object, Outcome, RpcError, era};

use crate::error::{Closed, Failure};
use crate::observer::{MAX_LOG_LINE_BYTES, Observer, truncated};
use crate::server_request::{Responder, ServerRequest};

/// How much is queued for one request whose client reads slowly. Further notifications are dropped.
const MAX_QUEUED_BYTES: usize = 4 << 20;
/// How long a cancelled call still counts as a possible source of the server's messages.
const CANCELLED_CALL_TTL: Duration = Duration::from_secs(30);
const MAX_CANCELLED_CALLS: usize = 1024;

pub enum Event {
    /// `is_certain` is false where it may belong to another call of the same caller.
    Notification {
        method: Cow<'static, str>,
        params: Object,
        is_certain: bool,
    },
    Request(ServerRequest),
    Done(Result<Outcome, Failure>),
}

#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    Call {
        caller: u64,
    },
    /// The hub's own request.
    Internal,
    /// The hub's own `subscriptions/listen` for list changes.
    ListChanges,
    Subscription {
        uri: String,
    },
}

struct Pending {
    role: Role,
    events: VecDeque<Event>,
    queued_bytes: usize,
    is_done: bool,
    waker: Option<Waker>,
}

impl Pending {
    fn push(&mut self, event: Event, size: usize) {
        let is_last = matches!(event, Event::Done(_));
        if self.is_done || (self.queued_bytes > MAX_QUEUED_BYTES && !is_last) {
            return;
        }
        self.is_done = is_last;
        self.queued_bytes += size + size_of::<Event>();
        self.events.push_back(event);
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

#[derive(Default)]
struct State {
    last_id: u64,
    open: HashMap<u64, Pending>,
    cancelled: VecDeque<CancelledCall>,
}

struct CancelledCall {
    id: u64,
    caller: u64,
    at: Instant,
}

enum Source {
    Request { id: u64, is_certain: bool },
    NoCall,
    SeveralCallers,
}

impl State {
    /// Infers which call caused a log message or a server's request, since over stdio neither names its call.
    fn source(&self, stream: Option<u64>) -> Source {
        if let Some(id) = stream {
            return Source::Request { id, is_certain: true };
        }
        let open = self.open.iter().filter_map(|(&id, open)| match open.role {
            Role::Call { caller } if !open.is_done => Some((id, caller)),
            _ => None,
        });
        let Some((id, caller)) = open.clone().max() else { return Source::NoCall };
        let recent = self.cancelled.iter().filter(|call| call.at.elapsed() < CANCELLED_CALL_TTL);
        let mut others = open.chain(recent.map(|call| (call.id, call.caller))).filter(|other| other.0 != id);
        let is_certain = others.clone().next().is_none();
        if others.all(|other| other.1 == caller) {
            Source::Request { id, is_certain }
        } else {
            Source::SeveralCallers
        }
    }

    fn push(&mut self, id: u64, event: Event, size: usize) {
        if let Some(open) = self.open.get_mut(&id) {
            open.push(event, size);
        }
    }
}

pub(crate) struct Demux {
    state: Mutex<State>,
    pub observer: Arc<dyn Observer>,
    /// Set while `state` is locked, so that no request is registered after the close.
    closed: OnceLock<Closed>,
    pub closing: CancellationToken,
}

impl Demux {
    pub fn new(observer: Arc<dyn Observer>) -> Arc<Demux> {
        Arc::new(Demux {
            state: Mutex::default(),
            observer,
            closed: OnceLock::new(),
            closing: CancellationToken::new(),
        })
    }

    pub fn register(&self, role: Role) -> Result<u64, Failure> {
        let mut state = self.state.lock();
        if let Some(closed) = self.closed.get() {
            return Err(Failure::NotSent(closed.cause()));
        }
        state.last_id += 1;
        let id = state.last_id;
        state.open.insert(
            id,
            Pending { role, events: VecDeque::new(), queued_bytes: 0, is_done: false, waker: None },
        );
        Ok(id)
    }

    pub fn poll(&self, id: u64, context: &Context<'_>) -> Poll<Event> {
        let mut state = self.state.lock();
        let open = state.open.get_mut(&id).expect("a request is registered for as long as its handle lives");
        if open.events.len() <= 1 {
            open.queued_bytes = 0;
        }
        let event = open.events.pop_front();
        if event.is_none() {
            open.waker.get_or_insert_with(|| Waker::noop().clone()).clone_from(context.waker());
        }
        event.map_or(Poll::Pending, Poll::Ready)
    }

    /// Removes a request. Returns true if it had no response yet, so that the caller sends a cancellation.
    pub fn unregister(&self, id: u64) -> bool {
        let mut state = self.state.lock();
        let Some(open) = state.open.remove(&id).filter(|open| !open.is_done) else { return false };
        if let Role::Call { caller } = open.role {
            if state.cancelled.len() == MAX_CANCELLED_CALLS {
                state.cancelled.pop_front();
            }
            state.cancelled.push_back(CancelledCall { id, caller, at: Instant::now() });
        }
        true
    }

    pub fn is_waiting(&self, id: u64) -> bool {
        self.state.lock().open.get(&id).is_some_and(|open| !open.is_done)
    }

    pub fn is_call(&self, id: u64) -> bool {
        self.state.lock().open.get(&id).is_some_and(|open| matches!(open.role, Role::Call { .. }))
    }

    pub fn subscribed_uris(&self) -> Vec<String> {
        let state = self.state.lock();
        let uris = state.open.values().filter_map(|open| match &open.role {
            Role::Subscription { uri } => Some(uri.clone()),
            _ => None,
        });
        uris.collect()
    }

    pub fn finish(&self, id: u64, outcome: Result<Outcome, Failure>) {
        let mut state = self.state.lock();
        match state.open.get_mut(&id) {
            Some(open) => open.push(Event::Done(outcome), 0),
            None => state.cancelled.retain(|call| call.id != id),
        }
    }

    /// Fails every open request, and refuses new ones. Only the first cause is kept.
    pub fn close(&self, cause: Closed) {
        let mut state = self.state.lock();
        let failure = Failure::OutcomeUnknown(self.closed.get_or_init(|| cause).cause());
        for open in state.open.values_mut() {
            open.push(Event::Done(Err(failure.clone())), 0);
        }
        self.closing.cancel();
    }

    pub fn closed(&self) -> Option<Closed> {
        self.closed.get().cloned()
    }

    pub fn receive_frame(&self, frame: Frame, responder: &Arc<dyn Responder>) {
        match frame {
            // Some runtimes begin their output with a byte order mark.
            Frame::Line(line) if line.starts_with("\u{feff}".as_bytes()) => {
                self.receive(line.slice(3..), None, responder)
            }
            Frame::Line(line) => self.receive(line, None, responder),
            Frame::TooLong { head, tail } => {
                self.reject(Frame::id_at_edge(&head, &tail), &RpcError::too_large())
            }
        }
    }

    /// Routes a message or a batch. `stream` is the id of the request whose HTTP response carried it.
    pub fn receive(&self, bytes: Bytes, stream: Option<u64>, responder: &Arc<dyn Responder>) {
        // A JSON array that holds no message is a log line.
        let is_batch = |members: &Vec<Bytes>| Message::parse(members[0].clone()).is_ok();
        match Message::split_batch(&bytes).filter(is_batch) {
            Some(batch) => batch.into_iter().for_each(|message| self.receive_one(message, stream, responder)),
            None => self.receive_one(bytes, stream, responder),
        }
    }

    fn receive_one(&self, bytes: Bytes, stream: Option<u64>, responder: &Arc<dyn Responder>) {
        let size = bytes.len();
        let message =
            Message::parse(bytes.clone()).or_else(|malformed| match String::from_utf8_lossy(&bytes) {
                Cow::Owned(repaired) => Message::parse(repaired.into()),
                Cow::Borrowed(_) => Err(malformed),
            });
        message.iter().for_each(|message| self.observer.received(message));
        match message {
            Ok(Message::Response { id, outcome }) => {
                match parse_request_id(&id).or(stream.filter(|_| id.is_null())) {
                    Some(id) => self.finish(id, Ok(outcome)),
                    None => self.log_line(&bytes),
                }
            }
            Ok(Message::Notification { method, params }) => self.notification(method, params, stream, size),
            Ok(Message::Request { id, method, params }) => {
                let responder = Arc::new(Observed(responder.clone(), self.observer.clone()));
                self.request(ServerRequest { id, method, params, responder: Some(responder) }, stream, size);
            }
            // A JSON log line may have an `id` too.
            Err(malformed) if malformed.id.is_some() && is_meant_as_response(&bytes) => {
                self.reject(malformed.id, &malformed.error);
            }
            Err(_) => self.log_line(&bytes),
        }
    }

    fn log_line(&self, line: &[u8]) {
        match line.split_at_checked(MAX_LOG_LINE_BYTES) {
            Some((start, _)) => self.observer.output(&truncated(start)),
            None => self.observer.output(&String::from_utf8_lossy(line)),
        }
    }

    fn reject(&self, id: Option<Json>, error: &RpcError) {
        let cause = format!("its answer could not be read: {}", error.0.text("message").unwrap_or_default());
        self.observer.output(&cause);
        if let Some(id) = id.as_ref().and_then(parse_request_id) {
            self.finish(id, Err(Failure::outcome_unknown(cause)));
        }
    }

    fn request(&self, request: ServerRequest, stream: Option<u64>, size: usize) {
        if request.method == "ping" {
            return request.answer(Ok(Object::new()));
        }
        let Some(request) = self.observer.intercept(request) else { return };
        let source = self.state.lock().source(stream);
        match source {
            Source::Request { id, .. } => self.state.lock().push(id, Event::Request(request), size),
            Source::NoCall => self.observer.asked(request),
            Source::SeveralCallers => request.answer(Err(RpcError::internal(
                "Several clients have calls open on this process, so mcpyard cannot tell whom to ask. \
                 Set `share: session` for this server.",
            ))),
        }
    }

    fn notification(&self, method: Cow<'static, str>, params: Object, stream: Option<u64>, size: usize) {
        let mut state = self.state.lock();
        let named = match &*method {
            "notifications/progress" => params.get(era::PROGRESS_TOKEN).cloned(),
            _ => params.get(era::META).and_then(|meta| meta.at(&[era::SUBSCRIPTION_ID])),
        };
        let source = match named {
            Some(named) => Source::Request { id: parse_request_id(&named).unwrap_or(0), is_certain: true },
            None if method == "notifications/resources/updated" => {
                let updated = params.text("uri").unwrap_or_default();
                for open in state.open.values_mut() {
                    if matches!(&open.role, Role::Subscription { uri } if is_within(&updated, uri)) {
                        let (method, params) = (method.clone(), params.clone());
                        open.push(Event::Notification { method, params, is_certain: true }, size);
                    }
                }
                return;
            }
            None if method == "notifications/cancelled" => {
                // The server withdraws one of its own requests. Only the call that received it knows its id, so all
                // are told.
                for open in state.open.values_mut() {
                    let (method, params) = (method.clone(), params.clone());
                    open.push(Event::Notification { method, params, is_certain: false }, size);
                }
                return;
            }
            None if method.ends_with("/list_changed") || method.starts_with("notifications/tasks") => {
                Source::NoCall
            }
            None => state.source(stream),
        };
        match source {
            Source::Request { id, is_certain }
                if state.open.get(&id).is_none_or(|open| open.role != Role::ListChanges) =>
            {
                state.push(id, Event::Notification { method, params, is_certain }, size);
            }
            Source::SeveralCallers => {}
            Source::Request { .. } | Source::NoCall => {
                drop(state);
                self.observer.notified(&method, params);
            }
        }
    }
}

/// Shows the observer each response to a server's request.
struct Observed(Arc<dyn Responder>, Arc<dyn Observer>);

impl Responder for Observed {
    fn respond(self: Arc<Self>, response: Message) {
        self.1.sending(&response);
        self.0.clone().respond(response);
    }
}

/// Some servers give a numeric id back as a string.
pub(crate) fn parse_request_id(id: &Json) -> Option<u64> {
    id.text().trim_matches('"').parse().ok()
}

fn is_meant_as_response(line: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&line[..line.len().min(128)]);
    start.contains("\"result\"") || (start.contains("\"jsonrpc\"") && !start.contains("\"method\""))
}

fn is_within(uri: &str, watched: &str) -> bool {
    uri.strip_prefix(watched)
        .is_some_and(|rest| rest.is_empty() || watched.ends_with('/') || rest.starts_with(['/', '#', '?']))
}

#[cfg(test)]
mod tests;
