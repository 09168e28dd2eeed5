//! What a process says outside any call.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use yard_upstream::{Observer, ServerRequest};
use yard_wire::{Json, Object, Outcome, RpcError, code};

use super::Process;
use crate::client::OwnerId;

/// What the hub declares to every process, so that lists do not depend on who asked first. Servers show their
/// MCP Apps only to a client that declares that extension.
pub(super) fn declared_capabilities(has_roots: bool) -> Json {
    const APPS: &str = r#"{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}"#;
    let declared = Object::new()
        .with("sampling", Json::literal(r#"{"tools":{}}"#))
        .with("elicitation", Json::literal(r#"{"form":{},"url":{}}"#))
        .with("extensions", Json::literal(APPS));
    if has_roots { declared.with("roots", Json::literal(r#"{"listChanged":true}"#)) } else { declared }.into()
}

/// A session, as a process knows it.
pub(crate) trait Audience: Send + Sync {
    fn notified(&self, server: &str, method: &str, params: Object);
    fn asked(&self, ask: ServerRequest);
}

/// Once two sessions have used a process, nobody can tell for which of them it speaks.
#[derive(Default)]
pub(super) enum Listeners {
    #[default]
    Nobody,
    One(OwnerId, Weak<dyn Audience>),
    Several,
}

impl Listeners {
    pub fn add(&mut self, owner: OwnerId, audience: &Weak<dyn Audience>) {
        *self = match self {
            Listeners::One(_, known) if Weak::ptr_eq(known, audience) => return,
            Listeners::One(known, ended) if *known != owner || ended.strong_count() > 0 => Listeners::Several,
            Listeners::Several => return,
            _ => Listeners::One(owner, audience.clone()),
        };
    }
}

impl Process {
    fn audience(&self) -> Option<Arc<dyn Audience>> {
        match &*self.listeners.lock() {
            Listeners::One(_, audience) => audience.upgrade(),
            _ => None,
        }
    }

    /// From now on it serves only clients with these roots. `null` stands for a client that has none.
    pub fn give_roots(self: &Arc<Self>, roots: &Json) -> Outcome {
        let given = self.with_slot(|slot| slot.roots.get_or_insert_with(|| roots.detached()).clone());
        match given.filter(|roots| !roots.is_null()) {
            Some(roots) => Ok(Object::new().with("roots", roots)),
            None => Err(RpcError::new(code::METHOD_NOT_FOUND, "This client has no roots.")),
        }
    }
}

pub(super) struct Watcher(pub Weak<Process>);

impl Observer for Watcher {
    fn spawned(&self, pid: u32) {
        if let Some(process) = self.0.upgrade() {
            process.pid.store(pid, Ordering::Relaxed);
            *process.spawned_at.lock() = tokio::time::Instant::now();
        }
    }

    fn output(&self, line: &str) {
        if let Some(process) = self.0.upgrade() {
            let server = process.pool.server();
            server.commons.journal.log(&server.name, line);
        }
    }

    fn notified(&self, method: &str, params: Object) {
        let Some(process) = self.0.upgrade() else { return };
        if let Some(audience) = process.audience().filter(|_| !process.has_several_users()) {
            audience.notified(&process.pool.server().name, method, params);
        }
        if method.ends_with("/list_changed") {
            process.list_again(method);
        }
    }

    fn intercept(&self, ask: ServerRequest) -> Option<ServerRequest> {
        let process = self.0.upgrade()?;
        if ask.method != "roots/list" {
            return Some(ask);
        }
        if !process.pool.edition.entry.roots {
            let refusal = "mcpyard passes roots only to a server whose entry has `roots: true`.";
            ask.answer(Err(RpcError::new(code::METHOD_NOT_FOUND, refusal)));
            return None;
        }
        process.pool.note_asks_for_roots();
        let Some(roots) = process.with_slot(|slot| slot.roots.clone())? else { return Some(ask) };
        ask.answer(process.give_roots(&roots));
        None
    }

    fn asked(&self, ask: ServerRequest) {
        let Some(process) = self.0.upgrade() else { return };
        match process.audience() {
            _ if ask.method == "roots/list" => ask.answer(process.give_roots(&Json::NULL)),
            Some(audience) => audience.asked(ask),
            None => {
                ask.answer(Err(RpcError::internal("No call is open, so mcpyard cannot tell whom to ask.")))
            }
        }
    }
}
