//! One client's state: its open requests, subscriptions and tasks, and its view of the servers.

mod handles;
mod link_origins;
mod listener;
mod prefs;
mod shared;
mod tasks;
mod trace;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use arc_swap::ArcSwapOption;
use foldhash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use yard_auth::{Policy, Principal};
use yard_supervisor::{ChangeSignal, Listener};
use yard_wire::era::Profile;
use yard_wire::{Json, Message, Outcome};

use crate::reply::ReplyChannel;
use handles::Handles;
pub(crate) use shared::SharedState;
pub use shared::{AdminTools, OnStep, SessionInfo};
use tasks::Task;
pub(crate) use tasks::{RELATED_TASK, announced_task};
pub use view::{Row, View};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// Every server that the client's policy allows, with tools and prompts named `<server>-<name>`.
    Merged,
    /// One server under its own names.
    Single(String),
}

/// The work that answers one request.
pub(crate) type Work = BoxFuture<'static, Outcome>;

pub struct Session {
    pub(crate) number: u64,
    pub(crate) shared: Arc<SharedState>,
    pub(crate) principal: Arc<Principal>,
    pub(crate) endpoint: Endpoint,
    pub(crate) policy: Policy,
    pub(crate) admin_tools: Option<Arc<dyn AdminTools>>,
    /// This session, as processes know it.
    pub(crate) listener: Weak<dyn Listener>,
    /// Raised when one of its servers changes, or the set of them.
    pub(crate) changes: Arc<ChangeSignal>,
    view: ArcSwapOption<View>,
    /// Locked while a view is built, so that waiting requests keep their order.
    handles: tokio::sync::Mutex<Handles>,
    /// Carries what the client is told outside any request, in the era that has sessions.
    pub(crate) feed: Arc<ReplyChannel>,
    pub(crate) state: Mutex<SessionState>,
    is_resume_changed: AtomicBool,
    /// The answer to requests that are open when it ends. Without one they are cancelled, as their client has left.
    pub(crate) end_reason: OnceLock<&'static str>,
}

#[derive(Default)]
pub(crate) struct SessionState {
    /// From `initialize`. In the newer era each request brings its own.
    pub profile: Option<Profile>,
    /// The client's roots, until it says that they have changed.
    pub roots: Option<Json>,
    /// How often the client has said that its roots have changed.
    pub roots_changes: u64,
    /// The open requests, with their ids.
    pub open: HashMap<u64, (Json, Arc<ReplyChannel>)>,
    /// How many of them have lost their connection.
    pub unattended: usize,
    pub parked: HashMap<u64, Parked>,
    pub subscriptions: BTreeMap<String, AbortOnDropHandle<()>>,
    pub tasks: BTreeMap<String, Task>,
    /// The servers whose processes may hold state from its calls.
    pub called: BTreeSet<Arc<str>>,
    /// The servers that were asked for a tool which their list lacked.
    pub asked_for_tool: BTreeSet<Arc<str>>,
    /// The digests of the lists as the client last heard of them.
    pub known_digests: Option<[u64; 3]>,
    /// How many changes of each list its one server has announced.
    pub announced: [u64; 3],
    pub has_ended: bool,
}

/// A request that has answered with an input-required result, and waits for the client's retry.
pub(crate) struct Parked {
    pub work: Work,
    pub reply: Arc<ReplyChannel>,
    pub _expiry: AbortOnDropHandle<()>,
}

/// Distinct within one hub.
pub(crate) fn next_number() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    COUNT.fetch_add(1, Relaxed)
}

impl Session {
    pub(crate) fn new(
        shared: Arc<SharedState>,
        principal: Arc<Principal>,
        endpoint: Endpoint,
        policy: Policy,
        admin_tools: Option<Arc<dyn AdminTools>>,
    ) -> Arc<Session> {
        let changes = Arc::default();
        shared.supervisor.subscribe(&changes, &principal);
        Arc::new_cyclic(|this: &Weak<Session>| Session {
            number: next_number(),
            shared,
            principal,
            endpoint,
            policy,
            admin_tools,
            listener: this.clone(),
            changes,
            view: ArcSwapOption::empty(),
            handles: Default::default(),
            feed: Arc::new(ReplyChannel::for_feed()),
            state: Mutex::default(),
            is_resume_changed: AtomicBool::new(false),
            end_reason: OnceLock::new(),
        })
    }

    /// What the client declared in `initialize`.
    pub fn profile(&self) -> Option<Profile> {
        self.state.lock().profile.clone()
    }

    pub(crate) fn set_profile(&self, profile: Profile) {
        self.state.lock().profile = Some(profile);
        self.mark_resume_changed();
    }

    /// Whether it gets the search tools in place of the servers' own.
    pub(crate) fn is_searching(&self) -> bool {
        self.policy.search && self.endpoint == Endpoint::Merged
    }

    pub(crate) fn mark_resume_changed(&self) {
        self.is_resume_changed.store(true, Relaxed);
    }

    /// True once after each change to [`Self::resume`].
    pub fn take_resume_changed(&self) -> bool {
        self.is_resume_changed.swap(false, Relaxed)
    }

    /// Takes a client's notification, or its answer to a server's request.
    pub fn receive(&self, message: Message) {
        match message {
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                let state = self.state.lock();
                let mut named = state.open.values().filter(|(id, _)| Some(id) == params.get("requestId"));
                // Where a client has used one id twice, either call may be the one it still wants.
                if let (Some((_, reply)), None) = (named.next(), named.next()) {
                    reply.cancel();
                }
            }
            Message::Notification { method, .. } if method == "notifications/roots/list_changed" => {
                let mut state = self.state.lock();
                (state.roots, state.roots_changes) = (None, state.roots_changes + 1);
            }
            Message::Response { id, outcome } => {
                let open: Vec<_> = self.state.lock().open.values().map(|(_, reply)| reply.clone()).collect();
                if let Some(request) =
                    open.iter().chain([&self.feed]).find_map(|it| it.take_input_request(&id))
                {
                    request.answer(outcome.map(Json::from));
                }
            }
            Message::Notification { .. } | Message::Request { .. } => {}
        }
    }

    /// Whether the client waits for a response, listens on a stream or has a task.
    pub fn is_busy(&self) -> bool {
        let state = self.state.lock();
        state.open.len() > state.unattended || !state.tasks.is_empty()
    }

    /// For a session that the hub is about to end while its client still waits.
    pub fn set_end_reason(&self, reason: &'static str) {
        _ = self.end_reason.set(reason);
    }

    /// Cancels what is open, and stops the processes that were this session's alone.
    pub fn end(&self) {
        let state = std::mem::replace(
            &mut *self.state.lock(),
            SessionState { has_ended: true, ..Default::default() },
        );
        state.open.values().for_each(|(_, reply)| reply.cancel());
        drop(state);
        if self.principal.session.is_session {
            self.shared.supervisor.release(self.principal.session.id);
        }
        self.shared.sessions.lock().remove(&self.number);
        self.shared.supervisor.status_changed();
    }
}
