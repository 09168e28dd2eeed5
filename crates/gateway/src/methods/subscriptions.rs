//! Subscriptions to resources. Each outlasts its process, and follows the client to its own.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use yard_os::Backoff;
use yard_supervisor::{HoldKind, Lease, LeaseRequest};
use yard_upstream::{Request, Subscription};
use yard_wire::{Era, Json, Message, Object, Outcome, Revision, RpcError, era};

use crate::context::{RequestContext, text_param};
use crate::links::{qualify_uri, route_uri};
use crate::session::Session;

pub(crate) const MAX_SUBSCRIPTIONS: usize = 1024;
const RESUBSCRIBE_BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));

/// A subscription on one process.
pub(crate) struct ResourceWatch {
    lease: Lease,
    subscription: Subscription,
}

pub(crate) async fn watch_resource(
    session: &Session,
    uri: &str,
    era: Era,
) -> Result<ResourceWatch, RpcError> {
    let mut own = Object::new().with("uri", uri);
    let (view, row) = route_uri(session, &mut own, era).await?;
    let row = &view.rows[row];
    let roots = row.handle.needs_roots().then(|| session.state.lock().roots.clone().unwrap_or(Json::NULL));
    let request = LeaseRequest { era, hold: HoldKind::Standing, roots: roots.as_ref() };
    let lease = row.handle.lease(request).await.map_err(RpcError::internal)?;
    lease.record_use();
    let own = text_param(&own, "uri")?;
    let subscribed = timeout(lease.settings().start_timeout, lease.connection().subscribe(&own)).await;
    let subscribed =
        subscribed.map_err(|_| RpcError::internal("The server did not answer the subscription."))?;
    let subscription = subscribed.map_err(|failure| RpcError::internal(lease.explain(&failure)))??;
    Ok(ResourceWatch { lease, subscription })
}

/// Never ends. `notify` gets the `params` of each update.
pub(crate) async fn keep_watching(
    session: &Session,
    uri: &str,
    era: Era,
    mut first: Option<ResourceWatch>,
    notify: impl Fn(Object),
) {
    let mut failures = 0;
    loop {
        let version = session.changes.version();
        let watch = match first.take() {
            Some(watch) => Ok(watch),
            None => watch_resource(session, uri, era).await,
        };
        if let Ok(watch) = watch
            && follow_updates(session, watch, &notify).await
        {
            failures = 0;
            continue;
        }
        sleep(RESUBSCRIBE_BACKOFF.first).await;
        _ = timeout(RESUBSCRIBE_BACKOFF.delay(failures), session.changes.changed_since(version)).await;
        failures = failures.saturating_add(1);
    }
}

/// Returns whether it ended because the client has moved to another process.
async fn follow_updates(session: &Session, mut watch: ResourceWatch, notify: impl Fn(Object)) -> bool {
    loop {
        let version = session.changes.version();
        if !watch.lease.is_current() {
            return true;
        }
        let mut update = tokio::select! {
            biased;
            update = watch.subscription.next() => match update {
                Some(update) => update,
                None => return false,
            },
            () = session.changes.changed_since(version) => continue,
        };
        era::remove_meta(&mut update, era::SUBSCRIPTION_ID);
        let view = session.view().await;
        view.build_table().await;
        let row = view.row_of(watch.lease.server());
        notify(row.and_then(|row| qualify_uri(session, &view, row, update.clone())).unwrap_or(update));
    }
}

/// Updates go to the feed.
pub(crate) fn keep_subscription(session: &Arc<Session>, uri: String, first: Option<ResourceWatch>) {
    let (owner, watched) = (session.clone(), uri.clone());
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let notify =
            |update| owner.feed.notify(Message::notification("notifications/resources/updated", update));
        keep_watching(&owner, &watched, Revision::NEWEST_LEGACY.era(), first, notify).await;
    }));
    let mut state = session.state.lock();
    if !state.has_ended {
        state.subscriptions.insert(uri, task);
    }
}

pub(crate) async fn subscribe(context: RequestContext, request: Request) -> Outcome {
    let uri = text_param(&request.params, "uri")?;
    if context.session.state.lock().subscriptions.len() >= MAX_SUBSCRIPTIONS {
        return Err(too_many_subscriptions());
    }
    let watch = watch_resource(&context.session, &uri, context.era).await?;
    keep_subscription(&context.session, uri, Some(watch));
    context.session.save_prefs();
    Ok(Object::new())
}

pub(crate) fn unsubscribe(context: &RequestContext, request: &Request) -> Outcome {
    context.session.state.lock().subscriptions.remove(&text_param(&request.params, "uri")?);
    context.session.save_prefs();
    Ok(Object::new())
}

pub(crate) fn too_many_subscriptions() -> RpcError {
    RpcError::invalid_params(format!("The limit is {MAX_SUBSCRIPTIONS} subscriptions. End some first."))
}
