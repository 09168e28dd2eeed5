//! The queue of messages to the client for one request. Whoever writes to it never waits for the client.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::task::{Context, Waker};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;
use yard_store::random_id;
use yard_upstream::ServerRequest;
use yard_wire::era::{LogLevel, Profile};
use yard_wire::{Json, Message, Object, Revision, RpcError, era};

use crate::permit::{ConcurrencyPermit, SuspendedPermit};

/// Notifications are dropped while this much is waiting.
const QUEUED_BYTES: usize = 4 << 20;
const MAX_PENDING_INPUTS: usize = 64;

pub(crate) struct ReplyChannel {
    state: Mutex<State>,
    /// When the request first went to a server.
    pub sent_at: OnceLock<Instant>,
}

struct State {
    profile: Profile,
    progress_token: Option<Json>,
    outgoing: VecDeque<Message>,
    queued_bytes: usize,
    pending: Vec<InputRequest>,
    /// When the client was last asked, or last answered.
    input_at: Option<Instant>,
    is_cancelled: bool,
    waker: Option<Waker>,
}

/// A server's request that the client has yet to answer.
pub(crate) struct InputRequest {
    /// Its id for a client of the older era, and its key in `inputRequests` for one of the newer.
    key: String,
    /// Its `method` and `params`.
    request: Object,
    recipient: Recipient,
}

pub(crate) enum Recipient {
    /// To a server of the older era.
    Server(ServerRequest, SuspendedPermit),
    Hub(oneshot::Sender<Result<Json, RpcError>>),
}

impl InputRequest {
    pub fn answer(self, answer: Result<Json, RpcError>) {
        let as_result = |answer: Json| {
            answer.object().ok_or_else(|| RpcError::invalid_params("The client's answer is not an object."))
        };
        match self.recipient {
            Recipient::Server(request, suspended) => {
                let outcome = answer.and_then(as_result);
                suspended.resume(|| request.answer(outcome));
            }
            Recipient::Hub(sender) => _ = sender.send(answer),
        }
    }
}

impl State {
    fn push(&mut self, message: Message) {
        self.queued_bytes += message.size();
        self.outgoing.push_back(message);
        self.wake();
    }

    fn wake(&mut self) {
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}

impl ReplyChannel {
    pub fn new(profile: Profile, progress_token: Option<Json>) -> ReplyChannel {
        let state = Mutex::new(State {
            profile,
            progress_token,
            outgoing: VecDeque::new(),
            queued_bytes: 0,
            pending: Vec::new(),
            input_at: None,
            is_cancelled: false,
            waker: None,
        });
        ReplyChannel { state, sent_at: OnceLock::new() }
    }

    pub fn for_feed() -> ReplyChannel {
        ReplyChannel::new(Profile::plain(Revision::NEWEST_LEGACY), None)
    }

    pub fn profile(&self) -> Profile {
        self.state.lock().profile.clone()
    }

    pub fn set_profile(&self, profile: Profile) {
        self.state.lock().profile = profile;
    }

    pub fn progress_token(&self) -> Option<Json> {
        self.state.lock().progress_token.clone()
    }

    /// A retry goes on with the work of an earlier request, under its own token and capabilities.
    pub fn take_over(&self, retry: &ReplyChannel) {
        let (retry, mut state) = (retry.state.lock(), self.state.lock());
        (state.profile, state.progress_token) = (retry.profile.clone(), retry.progress_token.clone());
    }

    pub fn notify(&self, message: Message) {
        let mut state = self.state.lock();
        if state.queued_bytes < QUEUED_BYTES {
            state.push(message);
        }
    }

    pub fn progress(&self, params: Object) {
        if let Some(token) = self.progress_token() {
            self.notify(Message::notification(
                "notifications/progress",
                params.with(era::PROGRESS_TOKEN, token),
            ));
        }
    }

    /// `key` is the server's own for it, where it has one.
    pub fn request_input(&self, key: Option<&str>, request: Object, recipient: Recipient) {
        let mut state = self.state.lock();
        let key = key.filter(|_| state.profile.era().asks_in_results());
        let key = key.map_or_else(|| format!("yard-{:016x}", random_id()), String::from);
        let input = InputRequest { key, request, recipient };
        if state.pending.len() >= MAX_PENDING_INPUTS {
            return input
                .answer(Err(RpcError::internal("The client has too many requests to answer already.")));
        }
        if !state.profile.era().asks_in_results() {
            let method = input.request.text("method").unwrap_or_default().into_owned().into();
            let mut params = input.request.object("params").unwrap_or_default();
            if params.text("mode").as_deref() == Some("url") {
                // Only the older era has this, and demands it.
                params.set_default("elicitationId", input.key.as_str().into());
            }
            state.push(Message::Request { id: input.key.as_str().into(), method, params });
        }
        state.pending.push(input);
        state.input_at = Some(Instant::now());
        state.wake();
    }

    /// Passes on a server's request, or refuses it where the client lacks the capability.
    pub fn forward(&self, request: ServerRequest, profile: &Profile, permit: &ConcurrencyPermit) {
        match profile.check_answers(&request.method, &request.params) {
            Ok(()) => {
                let message =
                    Object::new().with("method", &*request.method).with("params", request.params.clone());
                self.request_input(None, message, Recipient::Server(request, permit.suspend()));
            }
            Err(refusal) => request.answer(Err(refusal)),
        }
    }

    pub fn take_input_request(&self, id: &Json) -> Option<InputRequest> {
        let (mut state, key) = (self.state.lock(), id.as_str()?);
        let at = state.pending.iter().position(|input| input.key == key)?;
        state.input_at = Some(Instant::now());
        Some(state.pending.remove(at))
    }

    /// The server has cancelled the request that `params` names.
    pub fn withdraw(&self, params: Object) {
        let mut state = self.state.lock();
        let is_named = |input: &InputRequest| matches!(&input.recipient, Recipient::Server(request, _) if Some(&request.id) == params.get("requestId"));
        let Some(at) = state.pending.iter().position(is_named) else { return };
        let InputRequest { key, recipient, .. } = state.pending.remove(at);
        if let Recipient::Server(request, suspended) = recipient {
            request.forget();
            suspended.resume(|| {});
        }
        if !state.profile.era().asks_in_results() {
            state.push(Message::notification(
                "notifications/cancelled",
                params.with("requestId", key.as_str()),
            ));
        }
    }

    /// What a client of the newer era has to answer before the work can go on.
    pub fn input_requests(&self) -> Option<Object> {
        let state = self.state.lock();
        if state.pending.is_empty() {
            return None;
        }
        let mut requests = Object::new();
        state.pending.iter().for_each(|input| requests.insert(&input.key, input.request.to_json()));
        Some(requests)
    }

    /// A server of the older era still waits for an answer that is left out, so that is asked again.
    pub fn take_responses(&self, responses: &Object) {
        let mut state = self.state.lock();
        state.input_at = Some(Instant::now());
        for input in std::mem::take(&mut state.pending) {
            match (responses.get(&input.key), &input.recipient) {
                (Some(response), _) => input.answer(Ok(response.clone())),
                (None, Recipient::Server(..)) => state.pending.push(input),
                (None, Recipient::Hub(_)) => {}
            }
        }
    }

    /// Extends the call's timeout, as an answer from the client does.
    pub fn extend_timeout(&self) {
        self.state.lock().input_at = Some(Instant::now());
    }

    /// When the client was last asked or answered, and whether it still owes an answer.
    pub fn last_input(&self) -> Option<(Instant, bool)> {
        let state = self.state.lock();
        Some((state.input_at?, !state.pending.is_empty()))
    }

    pub fn cancel(&self) {
        let mut state = self.state.lock();
        state.is_cancelled = true;
        state.wake();
    }

    /// The next message for the client. `Err` is a cancellation.
    pub fn poll(&self, context: &Context<'_>) -> Result<Option<Message>, ()> {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.is_cancelled) {
            return Err(());
        }
        let message = state.outgoing.pop_front();
        match &message {
            Some(message) => state.queued_bytes -= message.size(),
            None => state.waker.get_or_insert_with(|| Waker::noop().clone()).clone_from(context.waker()),
        }
        Ok(message)
    }
}

pub(crate) fn wants_log(profile: &Profile, params: &Object) -> bool {
    let level = params.get("level").and_then(Json::read).unwrap_or(LogLevel::Info);
    profile.lowest_log_level().is_some_and(|lowest| level >= lowest)
}
