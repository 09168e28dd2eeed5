//! The sending half of a connection, whatever its transport.

use std::sync::Arc;

use tokio::task::JoinHandle;
use yard_wire::headers::Mirror;
use yard_wire::{Era, MAX_MESSAGE_BYTES, Message};

use crate::error::Failure;
use crate::observer::Observer;
use crate::pipe::{Outbox, PushError};
use crate::remote::{Http, LegacySse, Streamable};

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

    /// Sends a message. Over HTTP it returns the task of the exchange, which can be aborted to cancel it.
    pub fn send(
        &self,
        message: Message,
        era: Era,
        mirrors: &[Mirror],
        observer: &dyn Observer,
    ) -> Result<Option<JoinHandle<()>>, Failure> {
        observer.sending(&message);
        match self {
            Link::Pipe(outbox) => match outbox.try_push(MAX_MESSAGE_BYTES, |out| message.write(out)) {
                Ok(()) => Ok(None),
                Err(PushError::Full) => Err(Failure::not_sent("it has stopped reading its input")),
                Err(PushError::Closed) => Err(Failure::not_sent("it has closed its input")),
            },
            Link::Streamable(remote) => Ok(Some(remote.send(message, era, mirrors))),
            Link::LegacySse(remote) => Ok(Some(remote.send(message))),
        }
    }
}
