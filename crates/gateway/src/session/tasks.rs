//! A session's tasks. Each keeps its process running until it has ended and its result has expired.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use yard_supervisor::{HoldKind, Lease};
use yard_wire::{Json, Object};

use super::{Session, next_number};

/// For a task that names no time to live, counted from the last request about it.
const DEFAULT_TTL: Duration = Duration::from_hours(24);
/// The client may still come for the result.
const FINISHED_TTL: Duration = Duration::from_mins(5);

pub(crate) const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

fn is_modern_task(result: &Object) -> bool {
    result.get("resultType").is_some_and(|kind| kind.bytes() == br#""task""#)
}

/// The state of the task that a tool's result announces, in either era's way.
pub(crate) fn announced_task(result: &Object) -> Option<Object> {
    let state = if is_modern_task(result) { Some(result.clone()) } else { result.object("task") };
    state.filter(|state| state.get("taskId").is_some())
}

pub(crate) struct Task {
    /// The server's own id. The client knows it by another only where two servers chose the same.
    id: String,
    pub lease: Lease,
    expires_at: watch::Sender<Instant>,
    _expiry: AbortOnDropHandle<()>,
}

impl Task {
    /// Takes note of the task's state as the server reports it.
    pub fn update(&mut self, state: &Object) {
        let ttl = state.get("ttlMs").or(state.get("ttl")).and_then(Json::read).map(Duration::from_millis);
        let has_ended = matches!(state.text("status").as_deref(), Some("completed" | "failed" | "cancelled"));
        if has_ended {
            self.lease = self.lease.another(HoldKind::Standing);
        }
        let stay = if has_ended { FINISHED_TTL } else { DEFAULT_TTL };
        self.expires_at.send_replace(Instant::now() + ttl.map_or(stay, |ttl| ttl.min(stay)));
    }
}

impl Session {
    /// Where `result` announces a task, the session keeps it from now on.
    pub(crate) fn adopt_task(self: &Arc<Self>, lease: &Lease, result: &mut Object) {
        let Some(state) = announced_task(result) else { return };
        let Some(id) = state.text("taskId").map(String::from) else { return };
        let mut known_as = id.clone();
        if self.state.lock().tasks.contains_key(&id) {
            known_as = format!("{id}@{}", next_number());
            let renamed = state.clone().with("taskId", &*known_as);
            *result = if is_modern_task(result) { renamed } else { result.clone().with("task", renamed) };
        }
        let (expires_at, mut expiry) = watch::channel(Instant::now());
        let (session, process, key) = (Arc::downgrade(self), lease.process().clone(), known_as.clone());
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            let expired = async {
                loop {
                    let at = *expiry.borrow_and_update();
                    if !matches!(timeout_at(at, expiry.changed()).await, Ok(Ok(()))) {
                        return;
                    }
                }
            };
            tokio::select! { () = expired => {}, () = process.gone() => {} }
            let _task = session.upgrade().and_then(|session| session.state.lock().tasks.remove(&key));
        }));
        let mut task = Task { id, lease: lease.another(HoldKind::Call), expires_at, _expiry };
        task.update(&state);
        self.state.lock().tasks.insert(known_as, task);
    }

    /// The state of one of this session's tasks, as the client should hear it.
    pub(crate) fn task_changed(&self, server: &str, state: Object) -> Option<Object> {
        let (tasks, id) = (&mut self.state.lock().tasks, state.text("taskId")?.into_owned());
        let (known_as, task) =
            tasks.iter_mut().find(|(_, task)| task.id == id && *task.lease.server().name == *server)?;
        task.update(&state);
        Some(state.with("taskId", &**known_as))
    }

    /// The server's own id for a task, and a hold on its process.
    pub(crate) fn find_task(&self, known_as: &str) -> Option<(String, Lease)> {
        self.state
            .lock()
            .tasks
            .get(known_as)
            .map(|task| (task.id.clone(), task.lease.another(HoldKind::Call)))
    }
}
