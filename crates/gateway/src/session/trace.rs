//! A session's side of `mcpyard trace`. Each method returns at once while nobody traces.

use std::sync::Arc;

use yard_trace::{Direction, Peer, Tracer};
use yard_wire::{Json, Message};

use super::{Endpoint, Session};
use crate::reply::ReplyChannel;

impl Session {
    fn active_tracer(&self) -> Option<&Tracer> {
        Some(&**self.shared.supervisor.tracer()).filter(|tracer| tracer.is_on())
    }

    fn as_peer(&self, request: Option<&Json>) -> Peer {
        let server =
            if let Endpoint::Single(name) = &self.endpoint { Some(self.hub_name(name)) } else { None };
        let label = self.principal.session.label.clone();
        let user = self.principal.user.as_ref().map(|user| user.name.clone());
        Peer::Client { session: self.number, label, user, server, request: request.cloned() }
    }

    pub fn trace_received(&self, message: &Message) {
        if let Some(tracer) = self.active_tracer() {
            tracer.message(self.as_peer(None), Direction::ToHub, message);
        }
    }

    /// `request` is the id of the client's request that the message belongs to.
    pub fn trace_sent(&self, message: &Message, request: Option<&Json>) {
        if let Some(tracer) = self.active_tracer() {
            tracer.message(self.as_peer(request), Direction::FromHub, message);
        }
    }

    /// The request that has this reply channel goes to `server`.
    pub(crate) fn trace_route(&self, reply: &Arc<ReplyChannel>, server: &Arc<str>) {
        let Some(tracer) = self.active_tracer() else { return };
        if let Some((id, _)) = self.state.lock().open.values().find(|(_, own)| Arc::ptr_eq(own, reply)) {
            tracer.routed(self.number, id, server);
        }
    }
}
