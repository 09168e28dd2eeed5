//! One client's conversation with the hub. Both eras and every front meet here, so each feature exists once.

mod admin_tools;
mod built_in;
mod dispatch;
mod exchange;
mod extensions;
mod feed;
mod greeting;
mod input;
mod line;
mod lists;
mod origins;
mod place;
mod prompts;
mod relay;
mod resources;
mod resume;
mod search;
mod subscriptions;
mod task_bridge;
mod tasks;
mod tools;
mod wishes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use yard_keys::Scope;
use yard_wire::era::Profile;
use yard_wire::{Json, Message};

use crate::routing::View;
use crate::servers::Audience;
use crate::{Client, Endpoint, Hub};
pub(crate) use admin_tools::admin_tool_names;
pub use dispatch::Incoming;
pub use exchange::Exchange;
use line::Line;
pub(crate) use origins::Origins;
pub use resume::Resume;
pub(crate) use wishes::Wishes;

pub struct Session {
    number: u64,
    hub: Arc<Hub>,
    pub(crate) client: Arc<Client>,
    endpoint: Endpoint,
    scope: Scope,
    pub(crate) since: Timestamp,
    audience: Weak<dyn Audience>,
    view: ArcSwapOption<View>,
    /// What a client of the older era is told outside any request.
    feed: Arc<Line>,
    state: Mutex<State>,
    /// Whether its [`Resume`] has changed since a front last took it.
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    /// From `initialize`. In the newer era each request brings its own.
    profile: Option<Profile>,
    /// Those of a client of the older era, until it says that they changed.
    roots: Option<Json>,
    /// The open requests, with their ids.
    open: HashMap<u64, (Json, Arc<Line>)>,
    /// How many of them have lost their connection.
    unattended: usize,
    parked: HashMap<u64, input::Parked>,
    subscriptions: BTreeMap<String, AbortOnDropHandle<()>>,
    tasks: BTreeMap<String, tasks::Task>,
    /// The servers whose processes may hold something from its calls.
    called: BTreeSet<Arc<str>>,
    /// The servers that were asked for a tool which their list lacked.
    asked_for_tool: BTreeSet<Arc<str>>,
    /// The digests of the lists as the client was last told of them.
    told: Option<[u64; 3]>,
    /// How many changes of each list its one server has announced.
    announced: [u64; 3],
    has_ended: bool,
}

/// Distinct within one hub.
fn next_number() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    COUNT.fetch_add(1, Relaxed)
}

impl Hub {
    /// The front calls [`Session::end`] when the client has gone.
    pub fn open_session(self: &Arc<Self>, client: Client, endpoint: Endpoint, scope: Scope) -> Arc<Session> {
        let session = self.unlisted_session(Arc::new(client), endpoint, scope);
        self.sessions.lock().insert(session.number, Arc::downgrade(&session));
        self.commons.stir();
        session
    }

    /// One that `status` does not show.
    pub(crate) fn unlisted_session(
        self: &Arc<Self>,
        client: Arc<Client>,
        endpoint: Endpoint,
        scope: Scope,
    ) -> Arc<Session> {
        Arc::new_cyclic(|this: &Weak<Session>| Session {
            number: next_number(),
            hub: self.clone(),
            client,
            endpoint,
            scope,
            since: Timestamp::now(),
            audience: this.clone(),
            view: ArcSwapOption::empty(),
            feed: Arc::new(Line::for_feed()),
            state: Mutex::default(),
            has_news: AtomicBool::new(false),
        })
    }
}

impl Session {
    pub(crate) fn view(&self) -> Arc<View> {
        match self.view.load_full() {
            Some(view) if view.generation == self.hub.commons.generation() => view,
            old => self.renew_view(old.is_none()),
        }
    }

    fn renew_view(&self, look_at_disk: bool) -> Arc<View> {
        let old = self.view.load_full();
        let view =
            View::new(&self.hub, &self.client, &self.endpoint, &self.scope, old.as_deref(), look_at_disk);
        let view = Arc::new(view);
        self.view.store(Some(view.clone()));
        view
    }

    /// Takes a client's notification, or its answer to a server's request.
    pub fn hear(&self, message: Message) {
        match message {
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                let state = self.state.lock();
                let mut named = state.open.values().filter(|(id, _)| Some(id) == params.get("requestId"));
                // Where a client has used one id twice, either call may be the one it still wants.
                if let (Some((_, line)), None) = (named.next(), named.next()) {
                    line.cancel();
                }
            }
            Message::Notification { method, .. } if method == "notifications/roots/list_changed" => {
                self.state.lock().roots = None;
            }
            Message::Response { id, outcome } => {
                let open: Vec<_> = self.state.lock().open.values().map(|(_, line)| line.clone()).collect();
                if let Some(question) =
                    open.iter().chain([&self.feed]).find_map(|line| line.take_question(&id))
                {
                    question.settle(outcome.map(Json::from));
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

    /// Cancels what is open, and stops the processes that were this session's alone.
    pub fn end(&self) {
        let state = std::mem::replace(&mut *self.state.lock(), State { has_ended: true, ..State::default() });
        state.open.values().for_each(|(_, line)| line.cancel());
        drop(state);
        self.view.store(None);
        if self.client.session.is_session {
            self.hub.release(self.client.session.id);
        }
        self.hub.sessions.lock().remove(&self.number);
        self.hub.commons.stir();
    }
}
