//! One connection on the socket, as commands and sessions use it.

use std::sync::Arc;

use tokio::net::unix::OwnedReadHalf;
use yard_api::Note;
use yard_upstream::pipe::{LineReader, Outbox};
use yard_wire::{MAX_MESSAGE_BYTES, Sink};

use crate::daemon::Daemon;

pub struct Connection {
    pub daemon: Arc<Daemon>,
    pub input: LineReader<OwnedReadHalf>,
    pub output: Outbox,
}

/// How the hub closes a connection.
pub enum Close {
    Now,
    /// Leave it open until the process exits, which is how `stop` learns of that.
    AtExit,
    /// The hub is stopping and has not read the greeting, so the client should try the next hub.
    Declined,
}

pub fn send_note(output: &Outbox, note: &Note) {
    _ = output
        .try_push(MAX_MESSAGE_BYTES, |out| serde_json::to_writer(out.text(), note).expect("plain data"));
}
