//! Handles what a process says outside any call.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use tokio::time::Instant;
use yard_trace::{Direction, Peer, Tracer};
use yard_upstream::{Observer, Remote, ServerRequest, Target};
use yard_wire::{Json, Message, Object, RpcError, code};

use crate::lease::assign_roots;
use crate::lifecycle::Event;
use crate::process::Process;
use crate::server::Server;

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

/// The process owns its connection, which owns this, so both references are weak.
pub(super) struct ProcessObserver {
    server: Weak<Server>,
    process: Weak<Process>,
    tracer: Arc<Tracer>,
    /// Its last lines may come when the process is gone.
    user: Option<Arc<str>>,
}

impl ProcessObserver {
    pub fn new(server: &Arc<Server>, process: &Arc<Process>) -> ProcessObserver {
        let tracer = server.services.tracer.clone();
        let user = process.user_name().map(Arc::from);
        ProcessObserver { server: Arc::downgrade(server), process: Arc::downgrade(process), tracer, user }
    }

    /// `None` while nobody traces.
    fn traced_peer(&self) -> Option<Peer> {
        let (server, process) = self.tracer.is_on().then(|| self.upgrade())??;
        if let Target::Remote(Remote { account: Some(account), .. }) = &process.pool.launch.target {
            // The tokens may have been renewed since the launch made them known.
            account
                .secrets()
                .iter()
                .for_each(|token| server.journal().add_secret_of(process.user_name(), token));
        }
        Some(Peer::Server {
            name: server.name.clone(),
            process: process.id,
            pid: process.pid(),
            user: self.user.clone(),
        })
    }

    fn upgrade(&self) -> Option<(Arc<Server>, Arc<Process>)> {
        self.server.upgrade().zip(self.process.upgrade())
    }
}

impl Observer for ProcessObserver {
    fn spawned(&self, pid: u32) {
        if let Some(process) = self.process.upgrade() {
            process.pid.store(pid, Relaxed);
            *process.spawned_at.lock() = Some(Instant::now());
        }
    }

    fn sending(&self, message: &Message) {
        if let Some(peer) = self.traced_peer() {
            self.tracer.message(peer, Direction::FromHub, message);
        }
    }

    fn received(&self, message: &Message) {
        if let Some(peer) = self.traced_peer() {
            self.tracer.message(peer, Direction::ToHub, message);
        }
    }

    fn output(&self, line: &str) {
        if let Some(peer) = self.traced_peer() {
            self.tracer.output(peer, line.as_bytes());
        }
        if let Some(server) = self.server.upgrade() {
            server.journal().log_of(self.user.as_deref(), &server.name, line);
        }
    }

    fn refused(&self, refusal: yard_sandbox::Refusal) {
        if let Some((server, process)) = self.upgrade() {
            server.record_refusal(&process, refusal);
        }
    }

    fn notified(&self, method: &str, params: Object) {
        let Some((server, process)) = self.upgrade() else { return };
        let listener = process.listeners.lock().sole();
        if let Some(listener) = listener.filter(|_| !process.has_several_users()) {
            listener.on_notification(&server.name, method, params);
        }
        if method.ends_with("/list_changed") && process.list_changes.announce(method) {
            server.pool_changed(&process.pool);
        }
    }

    fn intercept(&self, request: ServerRequest) -> Option<ServerRequest> {
        let (server, process) = self.upgrade()?;
        if request.method != "roots/list" {
            return Some(request);
        }
        if !process.pool.revision.entry.roots {
            let refusal = "mcpyard passes roots only to a server whose entry has `roots: true`.";
            request.answer(Err(RpcError::new(code::METHOD_NOT_FOUND, refusal)));
            return None;
        }
        server.send(Event::RootsRequested(&process.pool));
        let Some(roots) = server.read(|it| Some(it.slot(&process)?.roots.clone()))? else {
            return Some(request);
        };
        request.answer(assign_roots(&server, &process, &roots));
        None
    }

    fn asked(&self, request: ServerRequest) {
        let Some((server, process)) = self.upgrade() else { return };
        let listener = process.listeners.lock().sole();
        match listener {
            _ if request.method == "roots/list" => {
                request.answer(assign_roots(&server, &process, &Json::NULL))
            }
            Some(listener) => listener.on_request(request),
            None => request
                .answer(Err(RpcError::internal("No call is open, so mcpyard cannot tell whom to ask."))),
        }
    }
}
