//! Receives whatever a server sends that belongs to no open request, and sees every message pass.

use yard_wire::{Message, Object};

use crate::server_request::ServerRequest;

/// Longer lines of a server's log are truncated.
pub(crate) const MAX_LOG_LINE_BYTES: usize = 8 << 10;

pub trait Observer: Send + Sync {
    fn spawned(&self, pid: u32);
    fn sending(&self, _message: &Message) {}
    fn received(&self, _message: &Message) {}
    /// A line of stderr, or a line of stdout that is not a JSON-RPC message.
    fn output(&self, line: &str);
    /// Its sandbox has refused something.
    fn refused(&self, _: yard_sandbox::Refusal) {}
    fn notified(&self, method: &str, params: Object);
    /// Sees each of the server's requests first. It answers one itself, or returns it to be routed to a call.
    fn intercept(&self, request: ServerRequest) -> Option<ServerRequest>;
    /// A request of the server's that came while no call was open.
    fn asked(&self, request: ServerRequest);
}

/// Cuts the start of an overlong line back to a whole word, since half a secret would escape masking.
pub(crate) fn truncated(start: &[u8]) -> String {
    let start = String::from_utf8_lossy(start);
    let whole_words = start.rfind([' ', '"', ',']).map_or("", |end| &start[..end]);
    format!("{whole_words} [the rest of a long line is left out]")
}
