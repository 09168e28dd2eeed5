//! Requests to a server, in the same terms for both eras.

use std::borrow::Cow;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::task::JoinHandle;
use yard_wire::era::{self, Profile};
use yard_wire::headers::Mirror;
use yard_wire::{Era, Json, Message, Object, Outcome, Revision, RpcError, code};

use crate::demux::{Demux, Event, Role};
use crate::error::{Closed, Failure};
use crate::link::Link;

/// A client's request, without the `_meta` fields that are specific to a protocol era.
#[derive(Clone)]
pub struct Request {
    pub method: Cow<'static, str>,
    pub params: Object,
    pub meta: Object,
}

impl Request {
    pub fn new(method: &'static str, params: Object) -> Request {
        Request { method: method.into(), params, meta: Object::new() }
    }
}

#[derive(Clone)]
pub struct Connection {
    pub(crate) demux: Arc<Demux>,
    pub(crate) link: Link,
    pub(crate) era: Era,
    /// The capabilities that the hub declares in its own requests.
    profile: Profile,
    is_logging: Arc<AtomicBool>,
}

impl Connection {
    pub(crate) fn new(demux: Arc<Demux>, link: Link, capabilities: Json) -> Connection {
        let profile = Profile { capabilities, ..Profile::plain(Revision::NEWEST) };
        Connection { demux, link, era: Era::Legacy, profile, is_logging: Arc::default() }
    }

    pub fn era(&self) -> Era {
        self.era
    }

    pub fn is_remote(&self) -> bool {
        self.link.http().is_some()
    }

    pub(crate) fn capabilities(&self) -> Json {
        self.profile.capabilities.clone()
    }

    /// Sends a client's request. `caller` tells clients apart, and `mirrors` are the tool's header parameters.
    pub fn call(
        &self,
        request: Request,
        caller: u64,
        profile: &Profile,
        mirrors: &[Mirror],
    ) -> Result<Call, Failure> {
        self.start(request, Role::Call { caller }, self.era, profile, mirrors)
    }

    pub(crate) fn start_internal(&self, request: Request, role: Role, era: Era) -> Result<Call, Failure> {
        self.start(request, role, era, &self.profile, &[])
    }

    /// Sends a request of the hub's own.
    pub async fn request(&self, method: &'static str, params: Object) -> Result<Outcome, Failure> {
        self.start_internal(Request::new(method, params), Role::Internal, self.era)?.outcome().await
    }

    fn start(
        &self,
        request: Request,
        role: Role,
        era: Era,
        profile: &Profile,
        mirrors: &[Mirror],
    ) -> Result<Call, Failure> {
        let Request { method, mut params, mut meta } = request;
        if let Some(cause) = self.drain_cause() {
            return Err(Failure::not_sent(cause.cause()));
        }
        let id = self.demux.register(role)?;
        let mut call = Call { demux: self.demux.clone(), id, sent: None };
        // Two clients may choose the same progress token, so the request's id replaces it.
        if meta.get(era::PROGRESS_TOKEN).is_some() {
            meta.set(era::PROGRESS_TOKEN, id);
        }
        if era == Era::Modern {
            profile.put_into(&mut meta);
        }
        if !meta.is_empty() {
            params.set(era::META, meta);
        }
        let is_cancellable = !matches!(&*method, "initialize" | "server/discover");
        let message = Message::Request { id: id.into(), method, params };
        let task = self.link.send(message, era, mirrors, &*self.demux.observer)?;
        // Since 2026-07-28, closing the HTTP response is the cancellation.
        let cancels_by_message = is_cancellable && (era == Era::Legacy || task.is_none());
        call.sent = Some(Sent { task, cancel_on: cancels_by_message.then(|| self.link.clone()) });
        Ok(call)
    }

    /// Sends a notification without parameters. Only the legacy era has client notifications.
    pub async fn notify(&self, method: &'static str) {
        let message = Message::notification(method, Object::new());
        if let Ok(Some(task)) = self.link.send(message, Era::Legacy, &[], &*self.demux.observer) {
            _ = tokio::time::timeout(Duration::from_secs(5), task).await;
        }
    }

    /// Sets a legacy server's log level to `debug`. All clients share that level, so the hub filters for each.
    pub async fn enable_logging(&self) {
        if self.era == Era::Legacy && !self.is_logging.swap(true, Ordering::Relaxed) {
            let set_level = self.request("logging/setLevel", Object::new().with("level", "debug"));
            _ = tokio::time::timeout(Duration::from_secs(2), set_level).await;
        }
    }

    pub async fn subscribe(&self, uri: &str) -> Result<Result<Subscription, RpcError>, Failure> {
        let role = Role::Subscription { uri: uri.into() };
        if self.era == Era::Legacy {
            let call = Call { demux: self.demux.clone(), id: self.demux.register(role)?, sent: None };
            let subscription = Subscription { call, unsubscribe: Some((self.clone(), uri.into())) };
            let outcome = self.request("resources/subscribe", Object::new().with("uri", uri)).await?;
            return Ok(outcome.map(|_| subscription));
        }
        let mut call = self.listen(Object::new().with("resourceSubscriptions", Json::of(&[uri])), role)?;
        Ok(match call.next().await {
            Event::Done(outcome) => Err(outcome?.err().unwrap_or_else(no_subscriptions)),
            Event::Notification { params, .. } if acknowledges_none(&params, "resourceSubscriptions") => {
                Err(no_subscriptions())
            }
            _ => Ok(Subscription { call, unsubscribe: None }),
        })
    }

    /// Subscribes to a task's updates on a modern server. `None` if the server does not send them.
    pub async fn follow_task(&self, id: &str, profile: &Profile) -> Option<Subscription> {
        let filter = Object::new().with("taskIds", Json::of(&[id]));
        let request = Request::new("subscriptions/listen", Object::new().with("notifications", filter));
        let mut call = self.start(request, Role::Internal, Era::Modern, profile, &[]).ok()?;
        let is_granted = matches!(call.next().await, Event::Notification { params, .. } if !acknowledges_none(&params, "taskIds"));
        is_granted.then_some(Subscription { call, unsubscribe: None })
    }

    pub(crate) fn listen(&self, filter: Object, role: Role) -> Result<Call, Failure> {
        let request = Request::new("subscriptions/listen", Object::new().with("notifications", filter));
        self.start_internal(request, role, Era::Modern)
    }

    /// `Some` once a remote connection takes no new requests. Its open calls may still finish.
    pub(crate) fn drain_cause(&self) -> Option<Closed> {
        self.link.http()?.drain.cause()
    }

    pub(crate) fn close_cause(&self) -> Option<Closed> {
        self.drain_cause().or_else(|| self.demux.closed())
    }

    pub fn is_closed(&self) -> bool {
        self.close_cause().is_some()
    }

    pub async fn closed(&self) -> Closed {
        let closing = self.demux.closing.cancelled();
        match self.link.http() {
            Some(http) => _ = http.drain.begun.run_until_cancelled(closing).await,
            None => closing.await,
        }
        self.close_cause().expect("the cause is stored first")
    }
}

fn no_subscriptions() -> RpcError {
    RpcError::new(code::METHOD_NOT_FOUND, "This server does not offer subscriptions to resources.")
}

fn acknowledges_none(params: &Object, key: &str) -> bool {
    let granted = |filter: &Json| filter.at(&[key])?.items();
    params.get("notifications").is_some_and(|filter| granted(filter).is_none_or(|uris| uris.is_empty()))
}

/// An open request. Dropping it before its answer cancels it.
pub struct Call {
    demux: Arc<Demux>,
    id: u64,
    sent: Option<Sent>,
}

struct Sent {
    task: Option<JoinHandle<()>>,
    cancel_on: Option<Link>,
}

impl Call {
    /// The request's next event, of which `Event::Done` is the last. Cancel-safe.
    pub async fn next(&mut self) -> Event {
        poll_fn(|context| self.demux.poll(self.id, context)).await
    }

    pub(crate) async fn outcome(&mut self) -> Result<Outcome, Failure> {
        loop {
            match self.next().await {
                Event::Done(outcome) => return outcome,
                Event::Request(request) => self.demux.observer.asked(request),
                Event::Notification { .. } => {}
            }
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let (true, Some(Sent { task, cancel_on })) = (self.demux.unregister(self.id), self.sent.take())
        else {
            return;
        };
        if let Some(task) = task {
            task.abort();
        }
        if let Some(link) = cancel_on.filter(|_| tokio::runtime::Handle::try_current().is_ok()) {
            let params = Object::new().with("requestId", self.id);
            let message = Message::notification("notifications/cancelled", params);
            _ = link.send(message, Era::Legacy, &[], &*self.demux.observer);
        }
    }
}

/// Updates of one resource or task. Dropping it unsubscribes.
pub struct Subscription {
    call: Call,
    unsubscribe: Option<(Connection, String)>,
}

impl Subscription {
    /// The `params` of the next update, or `None` once the server has ended the subscription. Cancel-safe.
    pub async fn next(&mut self) -> Option<Object> {
        loop {
            match self.call.next().await {
                Event::Notification { method, params, .. }
                    if matches!(&*method, "notifications/resources/updated" | "notifications/tasks") =>
                {
                    return Some(params);
                }
                Event::Done(_) => return None,
                _ => {}
            }
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let Some((connection, uri)) = self.unsubscribe.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            if !connection.demux.subscribed_uris().contains(&uri) {
                let request = connection.request("resources/unsubscribe", Object::new().with("uri", &*uri));
                _ = tokio::time::timeout(Duration::from_secs(10), request).await;
            }
        });
    }
}
