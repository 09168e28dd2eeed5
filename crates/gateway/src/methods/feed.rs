//! What a client is told outside any request: on its session's feed in the older era, and on
//! `subscriptions/listen` in the newer.

use std::time::Duration;

use futures_util::future::join_all;
use yard_auth::PrincipalKind;
use yard_supervisor::{Availability, Requirement};
use yard_upstream::Request;
use yard_wire::{Json, ListKind, Message, Object, Outcome, era};

use super::subscriptions::{MAX_SUBSCRIPTIONS, keep_watching, too_many_subscriptions, watch_resource};
use super::tasks::{follow_task, watch_task};
use crate::context::RequestContext;
use crate::session::Session;

/// Changes that come close together cause one more list, not one each.
const MIN_NOTIFY_INTERVAL: Duration = Duration::from_millis(50);
/// Working out a changed list takes time for each tool. Unless the pause grows too, the start of many servers
/// costs the square of their number.
const PAUSE_PER_TOOL: Duration = Duration::from_micros(100);

/// Never ends. It announces list changes on the session's feed.
pub(crate) async fn announce_list_changes(session: &Session) -> Outcome {
    let known_digests = session.state.lock().known_digests;
    let notify =
        |kind: ListKind| session.feed.notify(Message::notification(kind.notification(), Object::new()));
    watch_lists(session, known_digests, notify).await
}

/// Never ends. Without `known_digests`, the client is taken to know the lists as they are now.
async fn watch_lists(
    session: &Session,
    mut known_digests: Option<[u64; 3]>,
    notify: impl Fn(ListKind),
) -> Outcome {
    let (mut echoed, mut was_relisting) = (session.state.lock().announced, false);
    loop {
        let (version, digests, announced, is_relisting, tools) = {
            let view = session.view().await;
            for row in view.rows.iter().filter(|row| row.snapshot.availability == Availability::Starting) {
                row.handle.wake(Requirement::AnyList);
            }
            view.build_table().await;
            let is_relisting = view.rows.iter().any(|row| row.snapshot.relisting.is_some());
            let announced = if is_relisting { echoed } else { session.state.lock().announced };
            let tools = view.table.routes(ListKind::Tools).len();
            (view.version, view.table.digests(), announced, is_relisting, tools)
        };
        if known_digests != Some(digests) {
            session.state.lock().known_digests = Some(digests);
            session.mark_resume_changed();
        }
        let before = known_digests.replace(digests).unwrap_or(digests);
        let is_due = |at: usize| before[at] != digests[at] || echoed[at] != announced[at];
        ListKind::ANNOUNCED.into_iter().filter(|&kind| is_due(kind as usize)).for_each(&notify);
        echoed = announced;
        let rebuilt_tools = if before == digests { 0 } else { tools as u32 };
        // A relist has just begun, so pausing now would delay the notification of its result.
        let has_begun_relist = !std::mem::replace(&mut was_relisting, is_relisting) && is_relisting;
        if !(has_begun_relist && before == digests) {
            tokio::time::sleep(MIN_NOTIFY_INTERVAL.max(PAUSE_PER_TOOL * rebuilt_tools)).await;
        }
        session.changes.changed_since(version).await;
    }
}

pub(crate) async fn listen(context: RequestContext, id: Json, request: Request) -> Outcome {
    let (session, wanted) = (&context.session, request.params.object("notifications").unwrap_or_default());
    let notify = |method: &'static str, params: Object| {
        let meta = params.object(era::META).unwrap_or_default().with(era::SUBSCRIPTION_ID, id.clone());
        context.reply.notify(Message::notification(method, params.with(era::META, meta)));
    };
    let uris: Vec<String> = wanted.get("resourceSubscriptions").and_then(Json::read).unwrap_or_default();
    let task_ids: Vec<String> = wanted.get("taskIds").and_then(Json::read).unwrap_or_default();
    if uris.len() + task_ids.len() > MAX_SUBSCRIPTIONS {
        return Err(too_many_subscriptions());
    }
    if !task_ids.is_empty() {
        context.reply.profile().check_takes_tasks()?;
    }
    let tasks = join_all(task_ids.iter().map(|id| watch_task(&context, id))).await;
    let tasks: Vec<_> = task_ids.iter().zip(tasks).filter_map(|(id, watch)| Some((id, watch?))).collect();
    let watches = join_all(uris.iter().map(|uri| watch_resource(session, uri, context.era))).await;
    let watches: Vec<_> =
        uris.iter().zip(watches).filter_map(|(uri, watch)| Some((uri, watch.ok()?))).collect();
    let wants = |kind: ListKind| wanted.get(kind.filter_key()).is_some_and(Json::is_true);
    let mut granted = Object::new();
    ListKind::ANNOUNCED
        .into_iter()
        .filter(|&kind| wants(kind))
        .for_each(|kind| granted.set(kind.filter_key(), Json::TRUE));
    if !watches.is_empty() {
        granted
            .set("resourceSubscriptions", Json::of(&watches.iter().map(|watch| watch.0).collect::<Vec<_>>()));
    }
    if !tasks.is_empty() {
        granted.set("taskIds", Json::of(&tasks.iter().map(|task| task.0).collect::<Vec<_>>()));
    }
    notify("notifications/subscriptions/acknowledged", Object::new().with("notifications", granted));
    let updated = |update| notify("notifications/resources/updated", update);
    let resources = watches
        .into_iter()
        .map(|(uri, watch)| keep_watching(session, uri, context.era, Some(watch), updated));
    let changed = |state| notify("notifications/tasks", state);
    let tasks = tasks.into_iter().map(|(id, watch)| follow_task(session, id, watch, changed));
    // The stdio proxy repeats its client's request to the next hub, which has to tell what changed in between.
    let known_digests =
        session.state.lock().known_digests.filter(|_| session.principal.kind == PrincipalKind::Connect);
    let lists = watch_lists(session, known_digests, |kind| {
        if wants(kind) {
            notify(kind.notification(), Object::new());
        }
    });
    tokio::join!(lists, join_all(resources), join_all(tasks)).0
}
