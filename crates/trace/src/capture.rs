//! What is copied of a message on a call's path. Pairing and masking are left to the reader.

use std::sync::Arc;

use bytes::Buf;
use jiff::Timestamp;
use yard_wire::{Json, Message, Pieces, headers};

use crate::record::Kind;

/// How much of a message is shown.
pub(crate) const MAX_SHOWN_BYTES: usize = 64 << 10;
/// This much more is copied, so that a secret which lies across the cut is still masked.
pub(crate) const MASKING_MARGIN: usize = 8 << 10;
/// Longer ids, methods and names are left out, since a part of one could be a part of a secret.
const MAX_NAME_BYTES: usize = 300;

/// The other end of one of the hub's connections.
#[derive(Clone)]
pub enum Peer {
    Client {
        session: u64,
        label: Arc<str>,
        user: Option<Arc<str>>,
        /// The server, if the session has only that one.
        server: Option<Arc<str>>,
        /// The client's request on whose stream the message goes out.
        request: Option<Json>,
    },
    Server {
        name: Arc<str>,
        /// The user whose own process it is.
        user: Option<Arc<str>>,
        process: u64,
        pid: Option<u32>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    ToHub,
    FromHub,
}

pub(crate) enum Event {
    Message(Arc<Capture>),
    /// A client's request turned out to be for this server.
    Routed {
        session: u64,
        request: String,
        server: Arc<str>,
    },
}

pub(crate) struct Capture {
    pub at: Timestamp,
    pub peer: Peer,
    pub direction: Direction,
    pub kind: Kind,
    /// As JSON text.
    pub id: Option<String>,
    /// The id of the client's request that the message belongs to, as JSON text.
    pub within: Option<String>,
    pub method: Option<String>,
    /// The tool, prompt or resource.
    pub name: Option<String>,
    pub size: usize,
    /// The message, or the start of a long one.
    pub head: Vec<u8>,
}

impl Capture {
    pub fn of_message(peer: Peer, direction: Direction, message: &Message) -> Capture {
        let (kind, id, call) = match message {
            Message::Request { id, method, params } => (Kind::Request, Some(id), Some((method, params))),
            Message::Notification { method, params } => (Kind::Notification, None, Some((method, params))),
            Message::Response { id, outcome: Ok(_) } => (Kind::Result, Some(id), None),
            Message::Response { id, outcome: Err(_) } => (Kind::Error, Some(id), None),
        };
        let name = call.and_then(|(method, params)| params.text(headers::name_parameter(method)?));
        // `Pieces` refers to large values, so only the head is copied.
        let mut written = Pieces::default();
        message.write(&mut written);
        Capture {
            id: id.and_then(|id| short(id.text())),
            method: call.and_then(|(method, _)| short(method)),
            name: name.and_then(|name| short(&name)),
            ..Capture::new(peer, direction, kind, written)
        }
    }

    pub fn new(mut peer: Peer, direction: Direction, kind: Kind, mut content: impl Buf) -> Capture {
        let size = content.remaining();
        let mut head = vec![0; size.min(MAX_SHOWN_BYTES + MASKING_MARGIN)];
        content.copy_to_slice(&mut head);
        // A `Json` keeps the whole buffer alive that it was read from, so it is not queued.
        let within = match &mut peer {
            Peer::Client { request, .. } => request.take().and_then(|id| short(id.text())),
            Peer::Server { .. } => None,
        };
        let at = Timestamp::now();
        Capture { at, peer, direction, kind, id: None, within, method: None, name: None, size, head }
    }
}

pub(crate) fn short(text: &str) -> Option<String> {
    (text.len() <= MAX_NAME_BYTES).then(|| text.into())
}

impl Event {
    /// About how much memory it holds.
    pub fn weight(&self) -> usize {
        size_of::<Capture>() + if let Event::Message(capture) = self { capture.head.len() } else { 0 }
    }
}
