//! From a request to the work that answers it.

use std::borrow::Cow;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use yard_upstream::Request;
use yard_wire::era::{self, Profile};
use yard_wire::{Era, Json, ListKind, Object, Outcome, Revision, RpcError};

use super::exchange::Work;
use super::{Exchange, Line, Session, input};

/// A client's request, with the fields of its era taken off.
pub struct Incoming {
    pub id: Json,
    pub request: Request,
    /// What a request of the newer era says of its client.
    pub profile: Option<Profile>,
    /// Its `Mcp-Param-*` headers, where its transport must mirror parameters in them.
    pub mirrored: Option<Vec<(String, String)>>,
}

impl Incoming {
    pub fn new(id: Json, method: Cow<'static, str>, mut params: Object) -> Result<Incoming, RpcError> {
        let mut meta = params.remove(era::META).and_then(|meta| meta.object()).unwrap_or_default();
        let profile = Profile::take_from(&mut meta)?;
        Ok(Incoming { id, request: Request { method, params, meta }, profile, mirrored: None })
    }
}

/// A request that is being worked on.
pub(super) struct Asked {
    pub session: Arc<Session>,
    pub line: Arc<Line>,
    pub era: Era,
    /// The newer era lets only some requests ask for input.
    pub may_ask: bool,
}

impl Session {
    pub fn answer(self: &Arc<Self>, incoming: Incoming) -> Exchange {
        let Incoming { id, request, profile, mirrored } = incoming;
        let is_opening = profile.is_none() && request.method == "initialize";
        if is_opening {
            self.adopt(Profile::from_initialize(&request.params));
        }
        let profile = profile.or_else(|| self.state.lock().profile.clone());
        let plain =
            if request.method == "server/discover" { Revision::NEWEST } else { Revision::NEWEST_LEGACY };
        let profile = profile.unwrap_or(Profile::plain(plain));
        if profile.capabilities != Json::EMPTY_OBJECT {
            self.client.has_capabilities.store(true, Ordering::Relaxed);
        }
        let (era, revision, method) = (profile.era(), profile.revision, request.method.clone());
        let subject = (era == Era::Modern).then(|| input::subject(&request)).flatten();
        let line = Arc::new(Line::new(profile, request.meta.get(era::PROGRESS_TOKEN).cloned()));
        let (line, work) =
            match request.params.get("requestState").filter(|state| era == Era::Modern && !state.is_null()) {
                Some(state) => {
                    self.unpark(&request, state, &line).unwrap_or_else(|error| (line, done(Err(error))))
                }
                None => {
                    let may_ask = era == Era::Legacy || input::takes_input(&method);
                    (
                        line.clone(),
                        Asked { session: self.clone(), line, era, may_ask }.work(&id, request, mirrored),
                    )
                }
            };
        let mut exchange = Exchange::new(self, id, method, revision, line, work);
        exchange.subject = subject;
        exchange
    }

    pub fn profile(&self) -> Option<Profile> {
        self.state.lock().profile.clone()
    }

    fn adopt(&self, profile: Profile) {
        self.state.lock().profile = Some(profile);
        self.note_news();
    }
}

fn done(outcome: Outcome) -> Work {
    Box::pin(ready(outcome))
}

impl Asked {
    fn work(self, id: &Json, request: Request, mirrored: Option<Vec<(String, String)>>) -> Work {
        match (&*request.method, self.era) {
            ("tools/call", _) => Box::pin(self.call_tool(request, mirrored)),
            ("initialize", Era::Legacy) | ("server/discover", _) => Box::pin(self.greet(request)),
            ("ping", Era::Legacy) => done(Ok(Object::new())),
            ("logging/setLevel", Era::Legacy) => done(self.set_log_level(&request.params)),
            ("prompts/get", _) => Box::pin(self.get_prompt(request)),
            ("completion/complete", _) => Box::pin(self.complete(request)),
            ("resources/read", _) => Box::pin(self.read_resource(request)),
            ("resources/subscribe", Era::Legacy) => Box::pin(self.subscribe(request)),
            ("resources/unsubscribe", Era::Legacy) => done(self.unsubscribe(&request)),
            ("subscriptions/listen", Era::Modern) => Box::pin(self.listen(id.detached(), request)),
            ("tasks/list", Era::Legacy) => Box::pin(self.list_tasks()),
            ("tasks/get" | "tasks/cancel", _)
            | ("tasks/result", Era::Legacy)
            | ("tasks/update", Era::Modern) => Box::pin(self.reach_task(request)),
            (
                method @ ("initialize"
                | "ping"
                | "logging/setLevel"
                | "resources/subscribe"
                | "resources/unsubscribe"
                | "subscriptions/listen"
                | "tasks/list"
                | "tasks/result"
                | "tasks/update"),
                _,
            ) => done(Err(RpcError::method_not_found(method))),
            (method, _) => match ListKind::ALL.into_iter().find(|kind| kind.method() == method) {
                Some(kind) => Box::pin(self.list(kind)),
                None => Box::pin(self.pass_on(request)),
            },
        }
    }

    fn set_log_level(&self, params: &Object) -> Outcome {
        let log_level = Some(era::read_log_level(params.get("level"))?);
        self.session.adopt(Profile { log_level, ..self.line.profile() });
        self.session.store_wish();
        Ok(Object::new())
    }
}

pub(super) fn text_param(params: &Object, key: &str) -> Result<String, RpcError> {
    params.text(key).map(String::from).ok_or_else(|| missing_param(key))
}

pub(super) fn missing_param(key: &str) -> RpcError {
    RpcError::invalid_params(format!("The request needs `{key}`, as text."))
}
