//! What a client is told outside any request: on its session's feed in the older era, and on
//! `subscriptions/listen` in the newer.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use yard_upstream::{Request, ServerRequest};
use yard_wire::{Json, ListKind, Message, Object, Outcome, Revision, era};

use super::dispatch::Asked;
use super::place::Place;
use super::relay::wants_log;
use super::subscriptions::{MOST_SUBSCRIPTIONS, too_many_subscriptions};
use super::{Exchange, Session};
use crate::Endpoint;
use crate::client::Kind;
use crate::servers::{Audience, Presence, Wanted};

/// Changes that come close together cause one more list, not one each.
const BETWEEN_CHANGES: Duration = Duration::from_millis(50);
/// Working out a changed list takes time for each tool. Unless the pause grows too, the start of many servers
/// costs the square of their number.
const PAUSE_PER_TOOL: Duration = Duration::from_micros(100);

impl Session {
    /// The stream of a client of the older era. It never ends by itself, and only one should be open.
    pub fn feed(self: &Arc<Self>) -> Exchange {
        let session = self.clone();
        let work = async move {
            let told = session.state.lock().told;
            let tell = |kind: ListKind| {
                session.feed.notify(Message::notification(kind.notification(), Object::new()))
            };
            session.watch_lists(told, tell).await
        };
        Exchange::new(self, Json::NULL, "".into(), Revision::NEWEST_LEGACY, self.feed.clone(), Box::pin(work))
    }

    /// Never ends. `told` is what the client knows already, and else that is what there is now.
    async fn watch_lists(&self, mut told: Option<[u64; 3]>, tell: impl Fn(ListKind)) -> Outcome {
        let (mut echoed, mut was_relisting) = (self.state.lock().announced, false);
        loop {
            let (generation, digests, announced, is_relisting, tools) = {
                let view = self.view();
                for row in view.rows.iter().filter(|row| row.seen.presence == Presence::Coming) {
                    row.server.wake(&row.seat, &self.client, Wanted::Anything);
                }
                let is_relisting = view.rows.iter().any(|row| row.seen.relisting.is_some());
                let announced = if is_relisting { echoed } else { self.state.lock().announced };
                let tools = view.table.routes(ListKind::Tools).len();
                (view.generation, view.table.digests(), announced, is_relisting, tools)
            };
            if told != Some(digests) {
                self.state.lock().told = Some(digests);
                self.note_news();
            }
            let before = told.replace(digests).unwrap_or(digests);
            let is_due = |at: usize| before[at] != digests[at] || echoed[at] != announced[at];
            ListKind::ANNOUNCED.into_iter().filter(|&kind| is_due(kind as usize)).for_each(&tell);
            echoed = announced;
            let worked_out = if before == digests { 0 } else { tools as u32 };
            // A server has only just announced a change, and a pause would hold back the news of it.
            let is_news_near = !std::mem::replace(&mut was_relisting, is_relisting) && is_relisting;
            if !(is_news_near && before == digests) {
                tokio::time::sleep(BETWEEN_CHANGES.max(PAUSE_PER_TOOL * worked_out)).await;
            }
            self.hub.commons.changed_since(generation).await;
        }
    }
}

impl Audience for Session {
    fn notified(&self, server: &str, method: &str, params: Object) {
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

    fn asked(&self, ask: ServerRequest) {
        match self.profile() {
            Some(profile) => self.feed.forward(ask, &profile, &Place::new(None)),
            None => {
                ask.answer(Err(yard_wire::RpcError::internal("This client can be asked only during a call.")))
            }
        }
    }
}

impl Asked {
    pub(super) async fn listen(self, id: Json, request: Request) -> Outcome {
        let (session, asked) = (&self.session, request.params.object("notifications").unwrap_or_default());
        let tell = |method: &'static str, params: Object| {
            let meta = params.object(era::META).unwrap_or_default().with(era::SUBSCRIPTION_ID, id.clone());
            self.line.notify(Message::notification(method, params.with(era::META, meta)));
        };
        let uris: Vec<String> = asked.get("resourceSubscriptions").and_then(Json::read).unwrap_or_default();
        let task_ids: Vec<String> = asked.get("taskIds").and_then(Json::read).unwrap_or_default();
        if uris.len() + task_ids.len() > MOST_SUBSCRIPTIONS {
            return Err(too_many_subscriptions());
        }
        if !task_ids.is_empty() {
            self.line.profile().check_takes_tasks()?;
        }
        let tasks = join_all(task_ids.iter().map(|id| self.watch_task(id))).await;
        let tasks: Vec<_> = task_ids.iter().zip(tasks).filter_map(|(id, watch)| Some((id, watch?))).collect();
        let watches = join_all(uris.iter().map(|uri| session.watch(uri, self.era))).await;
        let watches: Vec<_> =
            uris.iter().zip(watches).filter_map(|(uri, watch)| Some((uri, watch.ok()?))).collect();
        let wants = |kind: ListKind| asked.get(kind.filter_key()).is_some_and(Json::is_true);
        let mut granted = Object::new();
        ListKind::ANNOUNCED
            .into_iter()
            .filter(|&kind| wants(kind))
            .for_each(|kind| granted.set(kind.filter_key(), Json::TRUE));
        if !watches.is_empty() {
            granted.set(
                "resourceSubscriptions",
                Json::of(&watches.iter().map(|watch| watch.0).collect::<Vec<_>>()),
            );
        }
        if !tasks.is_empty() {
            granted.set("taskIds", Json::of(&tasks.iter().map(|task| task.0).collect::<Vec<_>>()));
        }
        tell("notifications/subscriptions/acknowledged", Object::new().with("notifications", granted));
        let updated = |update| tell("notifications/resources/updated", update);
        let resources = watches
            .into_iter()
            .map(|(uri, watch)| session.keep_watching(uri, self.era, Some(watch), updated));
        let changed = |state| tell("notifications/tasks", state);
        let tasks = tasks.into_iter().map(|(id, watch)| session.follow_task(id, watch, changed));
        // A front repeats its client's request to the next hub, which has to tell what changed in between.
        let told = session.state.lock().told.filter(|_| session.client.kind == Kind::Connect);
        let lists = session.watch_lists(told, |kind| {
            if wants(kind) {
                tell(kind.notification(), Object::new());
            }
        });
        tokio::join!(lists, join_all(resources), join_all(tasks)).0
    }
}
