//! Passes on what a process says outside any call to the one session that uses it.

use yard_supervisor::Listener;
use yard_upstream::ServerRequest;
use yard_wire::{ListKind, Message, Object};

use super::{Endpoint, Session};
use crate::permit::ConcurrencyPermit;
use crate::reply::wants_log;

impl Listener for Session {
    fn on_notification(&self, server: &str, method: &str, params: Object) {
        if let Some(kind) = ListKind::ANNOUNCED.into_iter().find(|kind| kind.notification() == method) {
            // A client that faces one server hears what that announces, even where the list ends up the same.
            self.state.lock().announced[kind as usize] += u64::from(self.endpoint != Endpoint::Merged);
            return;
        }
        let Some(profile) = self.profile() else { return };
        let params = match method {
            "notifications/message" => wants_log(&profile, &params).then_some(params),
            "notifications/tasks/status" => self.task_changed(server, params),
            "notifications/progress" | "notifications/cancelled" => None,
            _ => Some(params),
        };
        if let Some(params) = params {
            self.feed.notify(Message::Notification { method: method.to_owned().into(), params });
        }
    }

    fn on_request(&self, request: ServerRequest) {
        match self.profile() {
            Some(profile) => self.feed.forward(request, &profile, &ConcurrencyPermit::new(None)),
            None => request
                .answer(Err(yard_wire::RpcError::internal("This client can be asked only during a call."))),
        }
    }
}
