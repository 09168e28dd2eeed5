//! Requests that a server of the legacy era sends to its client, such as sampling and elicitation.

use std::borrow::Cow;
use std::sync::Arc;

use yard_wire::{Json, Message, Object, Outcome, RpcError};

/// The transport on which a server's request is answered.
pub(crate) trait Responder: Send + Sync {
    fn respond(self: Arc<Self>, response: Message);
}

/// Dropping it unanswered sends the server an error.
pub struct ServerRequest {
    pub id: Json,
    pub method: Cow<'static, str>,
    pub params: Object,
    /// `None` once no response is due.
    pub(crate) responder: Option<Arc<dyn Responder>>,
}

impl ServerRequest {
    pub fn answer(mut self, outcome: Outcome) {
        self.respond(outcome);
    }

    /// Drops a request that the server has cancelled, without a response.
    pub fn forget(mut self) {
        self.responder = None;
    }

    fn respond(&mut self, outcome: Outcome) {
        if let Some(responder) = self.responder.take() {
            responder.respond(Message::Response { id: self.id.clone(), outcome });
        }
    }
}

impl Drop for ServerRequest {
    fn drop(&mut self) {
        // An HTTP transport sends from a new task, which needs a runtime.
        if self.responder.is_some() && tokio::runtime::Handle::try_current().is_ok() {
            self.respond(Err(RpcError::internal("The call ended before its client answered.")));
        }
    }
}
