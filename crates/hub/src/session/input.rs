//! Input from the client in the middle of a request, in all four pairings of eras.
//!
//! Inside the hub, work simply waits for its answers. A client of the older era gets requests. One of the
//! newer era gets an input-required result, and the work is parked until its retry brings the answers.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use yard_upstream::Request;
use yard_wire::headers::name_parameter;
use yard_wire::{Json, Object, Outcome, RpcError};

use super::dispatch::Asked;
use super::exchange::Work;
use super::line::Reply;
use super::{Exchange, Line, Session};
use crate::random_id;

const MOST_PARKED: usize = 1024;

pub(super) struct Parked {
    work: Work,
    line: Arc<Line>,
    _expiry: AbortOnDropHandle<()>,
}

pub(super) fn subject(request: &Request) -> Option<Json> {
    request.params.get(name_parameter(&request.method)?).cloned()
}

pub(super) fn takes_input(method: &str) -> bool {
    matches!(method, "tools/call" | "prompts/get" | "resources/read")
}

impl Session {
    /// A `requestState` opens only for the session and the request that it was made for.
    fn binding(&self, method: &str, subject: Option<&Json>) -> (u64, String, Option<String>) {
        (self.number, method.into(), subject.and_then(Json::as_str).map(String::from))
    }

    /// The work that a retry goes on with, after it has been given the retry's answers.
    pub(super) fn unpark(
        &self,
        retry: &Request,
        state: &Json,
        line: &Line,
    ) -> Result<(Arc<Line>, Work), RpcError> {
        let responses = match retry.params.get("inputResponses") {
            None => Object::new(),
            Some(responses) => responses
                .object()
                .ok_or_else(|| RpcError::invalid_params("`inputResponses` must be an object."))?,
        };
        let binding = self.binding(&retry.method, subject(retry).as_ref());
        let ticket = state.as_str().and_then(|state| self.hub.seal().unseal::<u64>(&state, &binding));
        let parked = ticket.and_then(|ticket| self.state.lock().parked.remove(&ticket)).ok_or_else(|| {
            RpcError::invalid_params(
                "This `requestState` has expired, has been used, or is not for this request. Send the request again without it.",
            )
        })?;
        parked.line.take_over(line);
        parked.line.take_responses(&responses);
        Ok((parked.line, parked.work))
    }
}

impl Exchange {
    /// Gives the input-required result.
    pub(super) fn park(&self, work: Work, requests: Object) -> Outcome {
        let (session, ticket) = (&self.session, random_id());
        if !takes_input(&self.method) {
            return Err(RpcError::internal(format!(
                "The server needs input, which {} cannot ask for.",
                self.method
            )));
        }
        if session.state.lock().parked.len() >= MOST_PARKED {
            return Err(RpcError::internal(format!(
                "This client has left {MOST_PARKED} requests for input unanswered."
            )));
        }
        let (owner, limit) = (Arc::downgrade(session), session.hub.commons.timeouts.input);
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            let _expired = owner.upgrade().and_then(|session| session.state.lock().parked.remove(&ticket));
        }));
        session.state.lock().parked.insert(ticket, Parked { work, line: self.line.clone(), _expiry });
        let state = session.hub.seal().close(&ticket, &session.binding(&self.method, self.subject.as_ref()));
        Ok(Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", requests)
            .with("requestState", state.as_str()))
    }
}

impl Asked {
    /// Puts a server's `inputRequests` to the client, and gives the `inputResponses`.
    pub(super) async fn gather(&self, requests: &Object, takes_roots: bool) -> Result<Object, RpcError> {
        let profile = self.line.profile();
        for (_, request) in requests.iter() {
            let request = request.object().unwrap_or_default();
            let method = request.text("method").unwrap_or_default();
            if method == "roots/list" && !takes_roots {
                return Err(RpcError::internal(
                    "The server asked for roots. To pass them, set `roots: true` in its entry.",
                ));
            }
            profile.check_answers(&method, &request.object("params").unwrap_or_default())?;
        }
        let answers = requests
            .iter()
            .map(|(key, request)| (self.ask(Some(key), request.object().unwrap_or_default()), key));
        let mut responses = Object::new();
        for (answer, key) in answers.collect::<Vec<_>>() {
            // The server asks again for what a client has left out.
            if let Some(response) = answer.await? {
                responses.insert(key, response);
            }
        }
        Ok(responses)
    }

    /// A server of the older era may refuse a request until the user has visited some pages. The newer era has
    /// no such error, so its client is asked to open them. Says whether the user agreed to all.
    pub(super) async fn visit_pages(&self, refusal: &RpcError) -> bool {
        let pages = refusal.0.get("data").and_then(|data| data.at(&["elicitations"])?.items());
        let mut requests = Object::new();
        for (at, page) in pages.into_iter().flatten().enumerate() {
            let request = Object::new().with("method", "elicitation/create").with("params", page);
            requests.insert(&format!("page-{at}"), request.into());
        }
        let Ok(answers) = self.gather(&requests, false).await else { return false };
        let is_accepted =
            |key: &str| answers.object(key).is_some_and(|it| it.text("action").as_deref() == Some("accept"));
        !requests.is_empty() && requests.iter().all(|(key, _)| is_accepted(key))
    }

    pub(super) fn ask(
        &self,
        key: Option<&str>,
        request: Object,
    ) -> impl Future<Output = Result<Option<Json>, RpcError>> + use<> {
        let (sender, answer) = oneshot::channel();
        self.line.ask(key, request, Reply::Hub(sender));
        let limit = self.session.hub.commons.timeouts.input;
        async move {
            let answer = tokio::time::timeout(limit, answer).await;
            answer
                .map_err(|_| RpcError::internal("The client did not answer the server's request."))?
                .ok()
                .transpose()
        }
    }
}
