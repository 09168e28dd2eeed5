//! Hands each message to the readers that have room for it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::sync::Notify;
use yard_wire::{Json, Message};

use crate::capture::{Capture, Direction, Event, Peer, short};
use crate::record::Kind;

/// How far a reader may fall behind before it loses messages.
const MAX_QUEUED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Tracer {
    is_on: AtomicBool,
    queues: Mutex<Vec<Arc<Queue>>>,
}

pub(crate) struct Queue {
    /// The one server that its reader follows.
    pub server: Option<Arc<str>>,
    pub backlog: Mutex<Backlog>,
    pub filled: Notify,
}

#[derive(Default)]
pub(crate) struct Backlog {
    pub events: Vec<Event>,
    /// How many messages came after `events`, and found no room.
    pub dropped: u64,
    bytes: usize,
}

impl Tracer {
    /// Whether anyone is reading. Callers check it before they prepare anything for the other methods.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    pub fn message(&self, peer: Peer, direction: Direction, message: &Message) {
        self.publish(&peer, || Capture::of_message(peer.clone(), direction, message));
    }

    /// A line from the peer that is no message, such as one of a server's stderr.
    pub fn output(&self, peer: Peer, line: &[u8]) {
        self.publish(&peer, || Capture::new(peer.clone(), Direction::ToHub, Kind::Output, line));
    }

    /// Tells which server a client's request is for.
    pub fn routed(&self, session: u64, request: &Json, server: &Arc<str>) {
        let Some(request) = short(request.text()) else { return };
        for queue in self.queues.lock().iter() {
            queue.push(0, || Event::Routed { session, request: request.clone(), server: server.clone() });
        }
    }

    fn publish(&self, peer: &Peer, capture: impl Fn() -> Capture) {
        let server = match peer {
            Peer::Client { server, .. } => server.as_ref(),
            Peer::Server { name, .. } => Some(name),
        };
        let mut captured = None;
        for queue in self.queues.lock().iter() {
            if queue.server.as_ref().zip(server).is_none_or(|(wanted, own)| wanted == own) {
                queue.push(1, || Event::Message(captured.get_or_insert_with(|| Arc::new(capture())).clone()));
            }
        }
    }

    pub(crate) fn attach(&self, server: Option<&str>) -> Arc<Queue> {
        let queue = Queue { server: server.map(Arc::from), backlog: Mutex::default(), filled: Notify::new() };
        let (queue, mut queues) = (Arc::new(queue), self.queues.lock());
        queues.push(queue.clone());
        self.is_on.store(true, Relaxed);
        queue
    }

    pub(crate) fn detach(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        queues.retain(|other| !Arc::ptr_eq(other, queue));
        self.is_on.store(!queues.is_empty(), Relaxed);
    }
}

impl Queue {
    /// With no room, the event is never made, and `messages` more count as dropped.
    fn push(&self, messages: u64, event: impl FnOnce() -> Event) {
        let mut backlog = self.backlog.lock();
        if backlog.bytes >= MAX_QUEUED_BYTES {
            backlog.dropped += messages;
            return;
        }
        let event = event();
        backlog.bytes += event.weight();
        backlog.events.push(event);
        self.filled.notify_one();
    }
}
