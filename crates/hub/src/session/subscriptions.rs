//! Subscriptions to resources. Each outlasts its process, and follows the client to its own.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use yard_upstream::{Request, Subscription};
use yard_wire::{Era, Message, Object, Outcome, RpcError, era};

use super::Session;
use super::dispatch::{Asked, text_param};
use crate::servers::{Hold, Lease, Need};

pub(super) const MOST_SUBSCRIPTIONS: usize = 1024;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A subscription on one process.
pub(super) struct Watch {
    lease: Lease,
    subscription: Subscription,
}

impl Session {
    pub(super) async fn watch(&self, uri: &str, era: Era) -> Result<Watch, RpcError> {
        let mut own = Object::new().with("uri", uri);
        let (view, row) = self.route_uri(&mut own, era).await?;
        let (row, roots) = (&view.rows[row], self.state.lock().roots.clone());
        let need = Need { client: &self.client, era, hold: Hold::Standing, roots: roots.as_ref() };
        let lease = row.server.lease(&row.seat, need).await.map_err(RpcError::internal)?;
        lease.note_use();
        let own = text_param(&own, "uri")?;
        let subscribed = timeout(lease.settings().start_timeout, lease.connection().subscribe(&own)).await;
        let subscribed =
            subscribed.map_err(|_| RpcError::internal("The server did not answer the subscription."))?;
        let subscription = subscribed.map_err(|failure| RpcError::internal(lease.explain(&failure)))??;
        Ok(Watch { lease, subscription })
    }

    /// Never ends. `tell` gets the `params` of each update.
    pub(super) async fn keep_watching(
        &self,
        uri: &str,
        era: Era,
        mut first: Option<Watch>,
        tell: impl Fn(Object),
    ) {
        let mut pause = FIRST_PAUSE;
        loop {
            let generation = self.hub.commons.generation();
            let watch = match first.take() {
                Some(watch) => Ok(watch),
                None => self.watch(uri, era).await,
            };
            if let Ok(watch) = watch
                && self.follow(watch, &tell).await
            {
                pause = FIRST_PAUSE;
                continue;
            }
            sleep(FIRST_PAUSE).await;
            _ = timeout(pause, self.hub.commons.changed_since(generation)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Returns whether it ended because the client has moved to another process.
    async fn follow(&self, mut watch: Watch, tell: impl Fn(Object)) -> bool {
        loop {
            let generation = self.hub.commons.generation();
            if !watch.lease.is_current() {
                return true;
            }
            let mut update = tokio::select! {
                biased;
                update = watch.subscription.next() => match update {
                    Some(update) => update,
                    None => return false,
                },
                () = self.hub.commons.changed_since(generation) => continue,
            };
            era::remove_meta(&mut update, era::SUBSCRIPTION_ID);
            let view = self.view();
            let row = view.rows.iter().position(|row| Arc::ptr_eq(&row.server, watch.lease.server()));
            tell(row.and_then(|row| self.hand_out(&view, row, update.clone())).unwrap_or(update));
        }
    }

    /// Updates go to the feed.
    pub(super) fn keep_subscription(self: &Arc<Self>, uri: String, first: Option<Watch>) {
        let (session, watched) = (self.clone(), uri.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let tell = |update| {
                session.feed.notify(Message::notification("notifications/resources/updated", update))
            };
            session.keep_watching(&watched, Era::Legacy, first, tell).await;
        }));
        let mut state = self.state.lock();
        if !state.has_ended {
            state.subscriptions.insert(uri, task);
        }
    }
}

impl Asked {
    pub(super) async fn subscribe(self, request: Request) -> Outcome {
        let uri = text_param(&request.params, "uri")?;
        if self.session.state.lock().subscriptions.len() >= MOST_SUBSCRIPTIONS {
            return Err(too_many_subscriptions());
        }
        let watch = self.session.watch(&uri, self.era).await?;
        self.session.keep_subscription(uri, Some(watch));
        self.session.store_wish();
        Ok(Object::new())
    }

    pub(super) fn unsubscribe(&self, request: &Request) -> Outcome {
        self.session.state.lock().subscriptions.remove(&text_param(&request.params, "uri")?);
        self.session.store_wish();
        Ok(Object::new())
    }
}

pub(super) fn too_many_subscriptions() -> RpcError {
    RpcError::invalid_params(format!("The limit is {MOST_SUBSCRIPTIONS} subscriptions. End some first."))
}
