//! Hands each message from a server to the request that it belongs to.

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

use crate::link::{Closed, Failure, Link, ServerRequest};
use crate::stdio::{LINE_BYTES, shortened};

/// What a request may have waiting for a slow client. Further notifications are dropped.
const QUEUED_BYTES: usize = 4 << 20;
/// For this long a cancelled call may still be the source of what the server sends.
const ABANDONED_FOR: Duration = Duration::from_secs(30);
const MOST_ABANDONED: usize = 1024;

/// Hears what belongs to no request.
pub trait Observer: Send + Sync {
    fn spawned(&self, pid: u32);
    /// A line of stderr, or of stdout that is no message.
    fn output(&self, line: &str);
    fn notified(&self, method: &str, params: Object);
    /// Sees each request first, and gives back those that it leaves to a caller.
    fn intercept(&self, ask: ServerRequest) -> Option<ServerRequest>;
    /// A request that came while no call was open.
    fn asked(&self, ask: ServerRequest);
}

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
    Errand,
    /// The hub's own `subscriptions/listen` for list changes.
    ListChanges,
    Watch {
        uri: String,
    },
}

struct Open {
    role: Role,
    events: VecDeque<Event>,
    queued_bytes: usize,
    /// It follows the events. Most requests have nothing else, and so need no queue.
    last: Option<Event>,
    is_done: bool,
    waker: Option<Waker>,
}

impl Open {
    fn push(&mut self, event: Event, size: usize) {
        let is_last = matches!(event, Event::Done(_));
        if self.is_done || (self.queued_bytes > QUEUED_BYTES && !is_last) {
            return;
        }
        self.is_done = is_last;
        if is_last {
            self.last = Some(event);
        } else {
            self.queued_bytes += size + size_of::<Event>();
            self.events.push_back(event);
        }
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

#[derive(Default)]
struct State {
    last_id: u64,
    open: HashMap<u64, Open>,
    abandoned: VecDeque<Abandoned>,
}

struct Abandoned {
    id: u64,
    caller: u64,
    at: Instant,
}

enum Source {
    Request { id: u64, is_certain: bool },
    Nobody,
    SeveralCallers,
}

impl State {
    /// Over a pipe, a log message or a server's request does not say which call it is for.
    fn source(&self, stream: Option<u64>) -> Source {
        if let Some(id) = stream {
            return Source::Request { id, is_certain: true };
        }
        let open = self.open.iter().filter_map(|(&id, open)| match open.role {
            Role::Call { caller } if !open.is_done => Some((id, caller)),
            _ => None,
        });
        let Some((id, caller)) = open.clone().max() else { return Source::Nobody };
        let recent = self.abandoned.iter().filter(|call| call.at.elapsed() < ABANDONED_FOR);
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
    /// Set under the lock of `state`, so that no request slips in after it.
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
            return Err(Failure::NotSent(closed.to_string()));
        }
        state.last_id += 1;
        let id = state.last_id;
        state.open.insert(
            id,
            Open { role, events: VecDeque::new(), queued_bytes: 0, last: None, is_done: false, waker: None },
        );
        Ok(id)
    }

    pub fn poll(&self, id: u64, context: &Context<'_>) -> Poll<Event> {
        let mut state = self.state.lock();
        let open = state.open.get_mut(&id).expect("a request is registered for as long as its handle lives");
        if open.events.len() <= 1 {
            open.queued_bytes = 0;
        }
        let event = open.events.pop_front().or_else(|| open.last.take());
        if event.is_none() {
            open.waker.get_or_insert_with(|| Waker::noop().clone()).clone_from(context.waker());
        }
        event.map_or(Poll::Pending, Poll::Ready)
    }

    /// Returns whether the server still owed an answer.
    pub fn forget(&self, id: u64) -> bool {
        let mut state = self.state.lock();
        let Some(open) = state.open.remove(&id).filter(|open| !open.is_done) else { return false };
        if let Role::Call { caller } = open.role {
            if state.abandoned.len() == MOST_ABANDONED {
                state.abandoned.pop_front();
            }
            state.abandoned.push_back(Abandoned { id, caller, at: Instant::now() });
        }
        true
    }

    pub fn is_waiting(&self, id: u64) -> bool {
        self.state.lock().open.get(&id).is_some_and(|open| !open.is_done)
    }

    pub fn is_call(&self, id: u64) -> bool {
        self.state.lock().open.get(&id).is_some_and(|open| matches!(open.role, Role::Call { .. }))
    }

    pub fn watched_uris(&self) -> Vec<String> {
        let state = self.state.lock();
        let uris = state.open.values().filter_map(|open| match &open.role {
            Role::Watch { uri } => Some(uri.clone()),
            _ => None,
        });
        uris.collect()
    }

    pub fn finish(&self, id: u64, outcome: Result<Outcome, Failure>) {
        let mut state = self.state.lock();
        match state.open.get_mut(&id) {
            Some(open) => open.push(Event::Done(outcome), 0),
            None => state.abandoned.retain(|call| call.id != id),
        }
    }

    /// Fails every open request. The first cause stands.
    pub fn close(&self, cause: Closed) {
        self.close_before(None, cause);
    }

    /// The same, where the request `unsent` is known not to have been acted on. Gives that one's failure.
    pub fn close_before(&self, unsent: Option<u64>, cause: Closed) -> Failure {
        let (mut state, not_sent) = (self.state.lock(), Failure::NotSent(cause.to_string()));
        unsent.into_iter().for_each(|id| state.push(id, Event::Done(Err(not_sent.clone())), 0));
        let failure = Failure::OutcomeUnknown(self.closed.get_or_init(|| cause).to_string());
        for open in state.open.values_mut() {
            open.push(Event::Done(Err(failure.clone())), 0);
        }
        self.closing.cancel();
        not_sent
    }

    pub fn closed(&self) -> Option<Closed> {
        self.closed.get().cloned()
    }

    pub fn receive_frame(&self, frame: Frame, link: &Link) {
        match frame {
            // Some runtimes begin their output with a byte order mark.
            Frame::Line(line) if line.starts_with("\u{feff}".as_bytes()) => {
                self.receive(line.slice(3..), None, link)
            }
            Frame::Line(line) => self.receive(line, None, link),
            Frame::TooLong { head, tail } => {
                self.reject(Frame::id_at_edge(&head, &tail), &RpcError::too_large())
            }
        }
    }

    /// `stream` is the request on whose own HTTP response the message came.
    pub fn receive(&self, bytes: Bytes, stream: Option<u64>, link: &Link) {
        // An array of anything else is a line of the server's log.
        let is_batch = |members: &Vec<Bytes>| Message::parse(members[0].clone()).is_ok();
        match Message::split_batch(&bytes).filter(is_batch) {
            Some(batch) => batch.into_iter().for_each(|message| self.receive_one(message, stream, link)),
            None => self.receive_one(bytes, stream, link),
        }
    }

    fn receive_one(&self, bytes: Bytes, stream: Option<u64>, link: &Link) {
        let size = bytes.len();
        let message =
            Message::parse(bytes.clone()).or_else(|malformed| match String::from_utf8_lossy(&bytes) {
                Cow::Owned(repaired) => Message::parse(repaired.into()),
                Cow::Borrowed(_) => Err(malformed),
            });
        match message {
            Ok(Message::Response { id, outcome }) => match our_id(&id).or(stream.filter(|_| id.is_null())) {
                Some(id) => self.finish(id, Ok(outcome)),
                None => self.stray(&bytes),
            },
            Ok(Message::Notification { method, params }) => self.notification(method, params, stream, size),
            Ok(Message::Request { id, method, params }) => {
                self.request(ServerRequest { id, method, params, link: Some(link.clone()) }, stream, size);
            }
            // A JSON log line may have an `id` too.
            Err(malformed) if malformed.id.is_some() && is_meant_as_response(&bytes) => {
                self.reject(malformed.id, &malformed.error);
            }
            Err(_) => self.stray(&bytes),
        }
    }

    fn stray(&self, line: &[u8]) {
        match line.split_at_checked(LINE_BYTES) {
            Some((start, _)) => self.observer.output(&shortened(start)),
            None => self.observer.output(&String::from_utf8_lossy(line)),
        }
    }

    fn reject(&self, id: Option<Json>, error: &RpcError) {
        let cause = format!("its answer could not be read: {}", error.0.text("message").unwrap_or_default());
        self.observer.output(&cause);
        if let Some(id) = id.as_ref().and_then(our_id) {
            self.finish(id, Err(Failure::OutcomeUnknown(cause)));
        }
    }

    fn request(&self, ask: ServerRequest, stream: Option<u64>, size: usize) {
        if ask.method == "ping" {
            return ask.answer(Ok(Object::new()));
        }
        let Some(ask) = self.observer.intercept(ask) else { return };
        let source = self.state.lock().source(stream);
        match source {
            Source::Request { id, .. } => self.state.lock().push(id, Event::Request(ask), size),
            Source::Nobody => self.observer.asked(ask),
            Source::SeveralCallers => ask.answer(Err(RpcError::internal(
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
            Some(named) => Source::Request { id: our_id(&named).unwrap_or(0), is_certain: true },
            None if method == "notifications/resources/updated" => {
                let updated = params.text("uri").unwrap_or_default();
                for open in state.open.values_mut() {
                    if matches!(&open.role, Role::Watch { uri } if is_within(&updated, uri)) {
                        let (method, params) = (method.clone(), params.clone());
                        open.push(Event::Notification { method, params, is_certain: true }, size);
                    }
                }
                return;
            }
            None if method == "notifications/cancelled" => {
                // Only the call that holds the withdrawn request knows its id.
                for open in state.open.values_mut() {
                    let (method, params) = (method.clone(), params.clone());
                    open.push(Event::Notification { method, params, is_certain: false }, size);
                }
                return;
            }
            None if method.ends_with("/list_changed") || method.starts_with("notifications/tasks") => {
                Source::Nobody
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
            Source::Request { .. } | Source::Nobody => {
                drop(state);
                self.observer.notified(&method, params);
            }
        }
    }
}

/// Some servers give a numeric id back as a string.
pub(crate) fn our_id(id: &Json) -> Option<u64> {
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
