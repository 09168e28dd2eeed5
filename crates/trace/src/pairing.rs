//! Pairs each response with its request, and tells which server a client's message is about.

use std::sync::Arc;

use foldhash::HashMap;

use crate::capture::{Capture, Direction, Event, Peer};
use crate::record::Kind;

/// A cancelled request never gets a response, so the older half is forgotten at this count.
const MAX_OPEN_REQUESTS: usize = 512;

#[derive(PartialEq, Eq, Hash)]
enum Connection {
    Session(u64),
    Process(Arc<str>, u64),
}

/// A request's connection, direction and id.
type RequestKey = (Connection, Direction, String);

pub(crate) struct Paired {
    pub message: Arc<Capture>,
    /// The request that the message answers.
    pub request: Option<Arc<Capture>>,
    pub server: Option<Arc<str>>,
}

pub(crate) struct Pairing {
    /// If it is set, only messages about this server are passed on.
    wanted: Option<Arc<str>>,
    open: HashMap<RequestKey, (Arc<Capture>, Option<Arc<str>>)>,
}

impl Pairing {
    pub fn new(wanted: Option<Arc<str>>) -> Pairing {
        Pairing { wanted, open: HashMap::default() }
    }

    pub fn next(&mut self, event: Event) -> Option<Paired> {
        let paired = match event {
            Event::Message(message) => self.pair(message),
            Event::Routed { session, request, server } => {
                let key = (Connection::Session(session), Direction::ToHub, request);
                let (message, known) = self.open.get_mut(&key).filter(|(_, known)| known.is_none())?;
                *known = Some(server);
                // A reader of one server has not been shown the request yet, as its server was unknown.
                self.wanted.as_ref()?;
                Paired { message: message.clone(), request: None, server: known.clone() }
            }
        };
        (self.wanted.is_none() || self.wanted == paired.server).then_some(paired)
    }

    fn pair(&mut self, message: Arc<Capture>) -> Paired {
        let key = |direction, id: &Option<String>| Some((connection_of(&message), direction, id.clone()?));
        let own = match &message.peer {
            Peer::Client { server, .. } => server.clone(),
            Peer::Server { name, .. } => Some(name.clone()),
        };
        let of_stream = || self.open.get(&key(Direction::ToHub, &message.within)?)?.1.clone();
        let (mut server, mut request) = (own.or_else(of_stream), None);
        match message.kind {
            Kind::Request => {
                self.make_room();
                self.open
                    .extend(key(message.direction, &message.id).zip(Some((message.clone(), server.clone()))));
            }
            Kind::Result | Kind::Error => {
                let asked = match message.direction {
                    Direction::ToHub => Direction::FromHub,
                    Direction::FromHub => Direction::ToHub,
                };
                if let Some((asking, known)) = key(asked, &message.id).and_then(|key| self.open.remove(&key))
                {
                    (request, server) = (Some(asking), server.or(known));
                }
            }
            Kind::Notification | Kind::Output | Kind::Dropped => {}
        }
        Paired { message, request, server }
    }

    fn make_room(&mut self) {
        if self.open.len() >= MAX_OPEN_REQUESTS {
            let mut times: Vec<_> = self.open.values().map(|(request, _)| request.at).collect();
            let median = *times.select_nth_unstable(MAX_OPEN_REQUESTS / 2).1;
            self.open.retain(|_, (request, _)| request.at > median);
        }
    }
}

fn connection_of(message: &Capture) -> Connection {
    match &message.peer {
        Peer::Client { session, .. } => Connection::Session(*session),
        Peer::Server { name, process, .. } => Connection::Process(name.clone(), *process),
    }
}
