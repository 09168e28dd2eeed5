//! The sending half of a connection, whatever its transport.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use tokio::task::JoinHandle;
use yard_wire::headers::Mirror;
use yard_wire::{Era, Json, MAX_MESSAGE_BYTES, Message, Object, Outcome, RpcError};

use crate::pipe::{Outbox, Refusal};
use crate::remote::{Http, LegacySse, Streamable};

/// Why a request got no answer.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The server has not seen the request.
    NotSent(String),
    /// The server may have acted on it, so it must not be sent again.
    OutcomeUnknown(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Failure::NotSent(cause) | Failure::OutcomeUnknown(cause)) = self;
        formatter.write_str(cause)
    }
}

/// Why a connection ended, or never began.
#[derive(Clone, Debug, PartialEq)]
pub enum Closed {
    Lost(String),
    NeedsLogin,
}

impl Closed {
    pub(crate) fn session_expired() -> Closed {
        Closed::Lost("its session expired".into())
    }

    /// The server is well, and has only forgotten the session.
    pub fn is_session_expiry(&self) -> bool {
        *self == Closed::session_expired()
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Closed::Lost(cause) => cause,
            Closed::NeedsLogin => "it needs a sign-in",
        })
    }
}

#[derive(Clone)]
pub(crate) enum Link {
    Pipe(Outbox),
    Streamable(Arc<Streamable>),
    LegacySse(Arc<LegacySse>),
}

impl Link {
    pub fn http(&self) -> Option<&Http> {
        match self {
            Link::Pipe(_) => None,
            Link::Streamable(remote) => Some(&remote.http),
            Link::LegacySse(remote) => Some(&remote.http),
        }
    }

    /// Over HTTP each message has a task, which ends with its response and can be aborted.
    pub fn send(
        &self,
        message: Message,
        era: Era,
        mirrors: &[Mirror],
    ) -> Result<Option<JoinHandle<()>>, Failure> {
        match self {
            Link::Pipe(outbox) => match outbox.try_push(MAX_MESSAGE_BYTES, |out| message.write(out)) {
                Ok(()) => Ok(None),
                Err(Refusal::Full) => Err(Failure::NotSent("it has stopped reading its input".into())),
                Err(Refusal::Closed) => Err(Failure::NotSent("it has closed its input".into())),
            },
            Link::Streamable(remote) => Ok(Some(remote.send(message, era, mirrors))),
            Link::LegacySse(remote) => Ok(Some(remote.send(message))),
        }
    }
}

/// A request from a server of the older era. Dropping it unanswered refuses it.
pub struct ServerRequest {
    pub id: Json,
    pub method: Cow<'static, str>,
    pub params: Object,
    pub(crate) link: Option<Link>,
}

impl ServerRequest {
    pub fn answer(mut self, outcome: Outcome) {
        self.respond(outcome);
    }

    /// The server has cancelled it, and expects no answer.
    pub fn forget(mut self) {
        self.link = None;
    }

    fn respond(&mut self, outcome: Outcome) {
        if let Some(link) = self.link.take() {
            _ = link.send(Message::Response { id: self.id.clone(), outcome }, Era::Legacy, &[]);
        }
    }
}

impl Drop for ServerRequest {
    fn drop(&mut self) {
        if self.link.is_some() && tokio::runtime::Handle::try_current().is_ok() {
            self.respond(Err(RpcError::internal("The call ended before its client answered.")));
        }
    }
}
