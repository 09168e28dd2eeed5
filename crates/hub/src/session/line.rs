//! The way back to the client for one request. Whoever writes to it never waits for the client.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::task::{Context, Waker};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;
use yard_upstream::ServerRequest;
use yard_wire::era::{self, Profile};
use yard_wire::{Era, Json, Message, Object, Revision, RpcError};

use super::place::{Aside, Place};
use crate::random_id;

/// Notifications are dropped while this much is waiting.
const QUEUED_BYTES: usize = 4 << 20;
const MOST_QUESTIONS: usize = 64;

pub(super) struct Line {
    state: Mutex<State>,
    /// When the request first went to a server.
    pub sent_at: OnceLock<Instant>,
}

struct State {
    profile: Profile,
    progress_token: Option<Json>,
    outgoing: VecDeque<Message>,
    queued_bytes: usize,
    questions: Vec<Question>,
    /// When the client was last asked, or last answered.
    input_at: Option<Instant>,
    is_cancelled: bool,
    waker: Option<Waker>,
}

/// A server's request that the client has yet to answer.
pub(super) struct Question {
    /// Its id for a client of the older era, and its key in `inputRequests` for one of the newer.
    key: String,
    /// Its `method` and `params`.
    request: Object,
    reply: Reply,
}

pub(super) enum Reply {
    /// To a server of the older era.
    Server(ServerRequest, Aside),
    Hub(oneshot::Sender<Result<Json, RpcError>>),
}

impl Question {
    pub fn settle(self, answer: Result<Json, RpcError>) {
        let as_result = |answer: Json| {
            answer.object().ok_or_else(|| RpcError::invalid_params("The client's answer is not an object."))
        };
        match self.reply {
            Reply::Server(ask, aside) => {
                let outcome = answer.and_then(as_result);
                aside.come_back(|| ask.answer(outcome));
            }
            Reply::Hub(sender) => _ = sender.send(answer),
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

impl Line {
    pub fn new(profile: Profile, progress_token: Option<Json>) -> Line {
        let state = Mutex::new(State {
            profile,
            progress_token,
            outgoing: VecDeque::new(),
            queued_bytes: 0,
            questions: Vec::new(),
            input_at: None,
            is_cancelled: false,
            waker: None,
        });
        Line { state, sent_at: OnceLock::new() }
    }

    pub fn for_feed() -> Line {
        Line::new(Profile::plain(Revision::NEWEST_LEGACY), None)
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
    pub fn take_over(&self, retry: &Line) {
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
    pub fn ask(&self, key: Option<&str>, request: Object, reply: Reply) {
        let mut state = self.state.lock();
        let key = key.filter(|_| state.profile.era() == Era::Modern);
        let key = key.map_or_else(|| format!("yard-{:016x}", random_id()), String::from);
        let question = Question { key, request, reply };
        if state.questions.len() >= MOST_QUESTIONS {
            return question
                .settle(Err(RpcError::internal("The client has too many requests to answer already.")));
        }
        if state.profile.era() == Era::Legacy {
            let method = question.request.text("method").unwrap_or_default().into_owned().into();
            let mut params = question.request.object("params").unwrap_or_default();
            if params.text("mode").as_deref() == Some("url") {
                // Only the older era has this, and demands it.
                params.set_default("elicitationId", question.key.as_str().into());
            }
            state.push(Message::Request { id: question.key.as_str().into(), method, params });
        }
        state.questions.push(question);
        state.input_at = Some(Instant::now());
        state.wake();
    }

    /// Passes on a server's request, or refuses it where the client lacks the capability.
    pub fn forward(&self, ask: ServerRequest, profile: &Profile, place: &Place) {
        match profile.check_answers(&ask.method, &ask.params) {
            Ok(()) => {
                let request = Object::new().with("method", &*ask.method).with("params", ask.params.clone());
                self.ask(None, request, Reply::Server(ask, place.step_aside()));
            }
            Err(refusal) => ask.answer(Err(refusal)),
        }
    }

    pub fn take_question(&self, id: &Json) -> Option<Question> {
        let (mut state, key) = (self.state.lock(), id.as_str()?);
        let at = state.questions.iter().position(|question| question.key == key)?;
        state.input_at = Some(Instant::now());
        Some(state.questions.remove(at))
    }

    /// The server has cancelled the request that `params` names.
    pub fn withdraw(&self, params: Object) {
        let mut state = self.state.lock();
        let is_named = |question: &Question| matches!(&question.reply, Reply::Server(ask, _) if Some(&ask.id) == params.get("requestId"));
        let Some(at) = state.questions.iter().position(is_named) else { return };
        let Question { key, reply, .. } = state.questions.remove(at);
        if let Reply::Server(ask, aside) = reply {
            ask.forget();
            aside.come_back(|| {});
        }
        if state.profile.era() == Era::Legacy {
            state.push(Message::notification(
                "notifications/cancelled",
                params.with("requestId", key.as_str()),
            ));
        }
    }

    /// What a client of the newer era has to answer before the work can go on.
    pub fn input_requests(&self) -> Option<Object> {
        let state = self.state.lock();
        if state.questions.is_empty() {
            return None;
        }
        let mut requests = Object::new();
        state
            .questions
            .iter()
            .for_each(|question| requests.insert(&question.key, question.request.to_json()));
        Some(requests)
    }

    /// A server of the older era still waits for an answer that is left out, so that is asked again.
    pub fn take_responses(&self, responses: &Object) {
        let mut state = self.state.lock();
        state.input_at = Some(Instant::now());
        for question in std::mem::take(&mut state.questions) {
            match (responses.get(&question.key), &question.reply) {
                (Some(response), _) => question.settle(Ok(response.clone())),
                (None, Reply::Server(..)) => state.questions.push(question),
                (None, Reply::Hub(_)) => {}
            }
        }
    }

    /// Extends the call's timeout, as an answer from the client does.
    pub fn note_life(&self) {
        self.state.lock().input_at = Some(Instant::now());
    }

    /// When the client was last asked or answered, and whether it still owes an answer.
    pub fn last_input(&self) -> Option<(Instant, bool)> {
        let state = self.state.lock();
        Some((state.input_at?, !state.questions.is_empty()))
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
