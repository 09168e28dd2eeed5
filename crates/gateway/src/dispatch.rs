//! From a request to the work that answers it.

use std::borrow::Cow;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use yard_upstream::Request;
use yard_wire::era::Profile;
use yard_wire::{Json, ListKind, Object, Outcome, Revision, RpcError, era};

use crate::context::RequestContext;
use crate::exchange::{Exchange, subject, takes_input};
use crate::methods::{
    announce_list_changes, call_extension, call_tool, complete, get_prompt, handshake, list, list_tasks,
    listen, read_resource, request_about_task, subscribe, unsubscribe,
};
use crate::reply::ReplyChannel;
use crate::session::{Session, Work};
use crate::telemetry::server_span;

/// A client's request, with the fields of its era taken off.
pub struct Incoming {
    pub id: Json,
    pub request: Request,
    /// What a request of the newer era says of its client.
    pub profile: Option<Profile>,
    /// Its `Mcp-Param-*` headers, where its transport must mirror parameters in them.
    pub mirrored: Option<Vec<(String, String)>>,
    client_info: Option<Json>,
}

impl Incoming {
    pub fn new(id: Json, method: Cow<'static, str>, mut params: Object) -> Result<Incoming, RpcError> {
        let mut meta = params.remove(era::META).and_then(|meta| meta.object()).unwrap_or_default();
        let client_info = meta.get(era::CLIENT_INFO).or_else(|| params.get("clientInfo")).cloned();
        let profile = Profile::take_from(&mut meta)?;
        Ok(Incoming { id, request: Request { method, params, meta }, profile, mirrored: None, client_info })
    }
}

impl Session {
    pub fn answer(self: &Arc<Self>, incoming: Incoming) -> Exchange {
        let Incoming { id, request, profile, mirrored, client_info } = incoming;
        if self.principal.session.is_session
            && self.principal.client_name().is_none()
            && let Some(name) = client_info.and_then(|info| info.at(&["name"])?.read::<String>())
        {
            self.principal.set_client_name(&name);
        }
        if profile.is_none() && request.method == "initialize" {
            self.set_profile(Profile::from_initialize(&request.params));
        }
        let plain =
            if request.method == "server/discover" { Revision::NEWEST } else { Revision::NEWEST_LEGACY };
        let profile = profile.or_else(|| self.profile()).unwrap_or(Profile::plain(plain));
        if profile.capabilities != Json::EMPTY_OBJECT {
            self.principal.has_capabilities.store(true, Ordering::Relaxed);
        }
        let (era, revision, method) = (profile.era(), profile.revision, request.method.clone());
        let subject = era.asks_in_results().then(|| subject(&request)).flatten();
        let reply = Arc::new(ReplyChannel::new(profile, request.meta.get(era::PROGRESS_TOKEN).cloned()));
        let (reply, work) =
            match request.params.get("requestState").filter(|it| era.asks_in_results() && !it.is_null()) {
                Some(state) => {
                    self.unpark(&request, state, &reply).unwrap_or_else(|error| (reply, done(Err(error))))
                }
                None => {
                    let may_ask = !era.asks_in_results() || takes_input(&method);
                    let context =
                        RequestContext { session: self.clone(), reply: reply.clone(), era, may_ask };
                    let span = server_span(&self.principal, revision, &id, &request);
                    (reply, span.instrument(handler(context, &id, request, mirrored)))
                }
            };
        let mut exchange = Exchange::new(self, id, method, revision, reply, work);
        exchange.subject = subject;
        exchange
    }

    /// The stream of a client of the older era. It never ends by itself, and only one should be open.
    pub fn feed(self: &Arc<Self>) -> Exchange {
        let session = self.clone();
        let work = Box::pin(async move { announce_list_changes(&session).await });
        Exchange::new(self, Json::NULL, "".into(), Revision::NEWEST_LEGACY, self.feed.clone(), work)
    }
}

fn done(outcome: Outcome) -> Work {
    Box::pin(ready(outcome))
}

fn handler(
    context: RequestContext,
    id: &Json,
    request: Request,
    mirrored: Option<Vec<(String, String)>>,
) -> Work {
    match &*request.method {
        "tools/call" => Box::pin(call_tool(context, request, mirrored)),
        method if !context.era.has_method(method) => done(Err(RpcError::method_not_found(method))),
        "initialize" | "server/discover" => Box::pin(handshake(context, request)),
        "ping" => done(Ok(Object::new())),
        "logging/setLevel" => done(set_log_level(&context, &request.params)),
        "prompts/get" => Box::pin(get_prompt(context, request)),
        "completion/complete" => Box::pin(complete(context, request)),
        "resources/read" => Box::pin(read_resource(context, request)),
        "resources/subscribe" => Box::pin(subscribe(context, request)),
        "resources/unsubscribe" => done(unsubscribe(&context, &request)),
        "subscriptions/listen" => Box::pin(listen(context, id.detached(), request)),
        "tasks/list" => Box::pin(list_tasks(context)),
        "tasks/get" | "tasks/cancel" | "tasks/result" | "tasks/update" => {
            Box::pin(request_about_task(context, request))
        }
        method => match ListKind::ALL.into_iter().find(|kind| kind.method() == method) {
            Some(kind) => Box::pin(list(context, kind)),
            None => Box::pin(call_extension(context, request)),
        },
    }
}

fn set_log_level(context: &RequestContext, params: &Object) -> Outcome {
    let log_level = Some(era::read_log_level(params.get("level"))?);
    context.session.set_profile(Profile { log_level, ..context.reply.profile() });
    context.session.save_prefs();
    Ok(Object::new())
}
