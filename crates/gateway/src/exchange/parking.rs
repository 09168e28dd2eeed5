//! Input from a client of the newer era. Inside the hub, work simply waits for its answers. Such a client gets an
//! input-required result, and the work is parked until its retry brings them.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;
use yard_store::random_id;
use yard_upstream::Request;
use yard_wire::headers::name_parameter;
use yard_wire::{Json, Object, Outcome, RpcError};

use super::Exchange;
use crate::reply::ReplyChannel;
use crate::session::{Parked, Session, Work};

const MAX_PARKED: usize = 1024;

pub(crate) fn subject(request: &Request) -> Option<Json> {
    request.params.get(name_parameter(&request.method)?).cloned()
}

pub(crate) fn takes_input(method: &str) -> bool {
    matches!(method, "tools/call" | "prompts/get" | "resources/read")
}

impl Session {
    /// A `requestState` is valid only for the session and the request that it was made for.
    fn binding(&self, method: &str, subject: Option<&Json>) -> (u64, String, Option<String>) {
        (self.number, method.into(), subject.and_then(Json::as_str).map(String::from))
    }

    /// The work that a retry goes on with, after it has been given the retry's answers.
    pub(crate) fn unpark(
        &self,
        retry: &Request,
        state: &Json,
        reply: &ReplyChannel,
    ) -> Result<(Arc<ReplyChannel>, Work), RpcError> {
        let responses = match retry.params.get("inputResponses") {
            None => Object::new(),
            Some(responses) => responses
                .object()
                .ok_or_else(|| RpcError::invalid_params("`inputResponses` must be an object."))?,
        };
        let binding = self.binding(&retry.method, subject(retry).as_ref());
        let ticket = state.as_str().and_then(|state| self.shared.signer.verify::<u64>(&state, &binding));
        let parked = ticket.and_then(|ticket| self.state.lock().parked.remove(&ticket)).ok_or_else(|| {
            RpcError::invalid_params(
                "This `requestState` has expired, has been used, or is not for this request. Send the request again without it.",
            )
        })?;
        parked.reply.take_over(reply);
        parked.reply.take_responses(&responses);
        Ok((parked.reply, parked.work))
    }
}

impl Exchange {
    /// Returns the input-required result.
    pub(crate) fn park(&self, work: Work, requests: Object) -> Outcome {
        let (session, ticket) = (&self.session, random_id());
        if !takes_input(&self.method) {
            return Err(RpcError::internal(format!(
                "The server needs input, which {} cannot ask for.",
                self.method
            )));
        }
        if session.state.lock().parked.len() >= MAX_PARKED {
            return Err(RpcError::internal(format!(
                "This client has left {MAX_PARKED} requests for input unanswered."
            )));
        }
        let (owner, input_timeout) = (Arc::downgrade(session), session.shared.input_timeout);
        let stopping = session.shared.supervisor.stopping().clone();
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            // A stopping hub takes no answer, and the call has to be recorded before it exits.
            stopping.run_until_cancelled(tokio::time::sleep(input_timeout)).await;
            let _expired = owner.upgrade().and_then(|session| session.state.lock().parked.remove(&ticket));
        }));
        session.state.lock().parked.insert(ticket, Parked { work, reply: self.reply.clone(), _expiry });
        let state =
            session.shared.signer.sign(&ticket, &session.binding(&self.method, self.subject.as_ref()));
        Ok(Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", requests)
            .with("requestState", state.as_str()))
    }
}
