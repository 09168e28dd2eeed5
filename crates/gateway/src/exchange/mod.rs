//! One request, from its arrival to its response. The work happens as a transport takes the messages.

mod parking;

use std::borrow::Cow;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;
use yard_supervisor::INTERNAL_ERROR;
use yard_wire::era::adapt_outcome;
use yard_wire::{Json, Message, Object, Outcome, Revision, RpcError};

use crate::reply::ReplyChannel;
use crate::session::{Session, Work, next_number};
pub(crate) use parking::{subject, takes_input};

const MAX_OPEN: usize = 4096;

/// Dropping it cancels the request.
pub struct Exchange {
    pub(crate) session: Arc<Session>,
    number: u64,
    id: Json,
    pub(crate) method: Cow<'static, str>,
    /// The tool, prompt or resource that a request of the newer era names.
    pub(crate) subject: Option<Json>,
    revision: Revision,
    pub(crate) reply: Arc<ReplyChannel>,
    stage: Stage,
}

enum Stage {
    Working(Work),
    /// What is on the reply channel goes out first.
    Answered(Outcome),
    Over,
}

impl Exchange {
    pub(crate) fn new(
        session: &Arc<Session>,
        id: Json,
        method: Cow<'static, str>,
        revision: Revision,
        reply: Arc<ReplyChannel>,
        work: Work,
    ) -> Exchange {
        let (number, mut state) = (next_number(), session.state.lock());
        let stage = if state.has_ended {
            Stage::Over
        } else if state.open.len() >= MAX_OPEN {
            let refusal = format!(
                "This client has {MAX_OPEN} requests open, which is the limit. Wait for some to end."
            );
            Stage::Answered(Err(RpcError::internal(refusal)))
        } else {
            state.open.insert(number, (id.clone(), reply.clone()));
            Stage::Working(work)
        };
        drop(state);
        Exchange { session: session.clone(), number, id, method, subject: None, revision, reply, stage }
    }

    /// The next message for the client: notifications and requests, and last the response. A request that
    /// was cancelled ends with no response. Cancel-safe.
    pub async fn next(&mut self) -> Option<Message> {
        poll_fn(|context| self.poll_next(context)).await
    }

    pub fn id(&self) -> &Json {
        &self.id
    }

    pub fn method(&self) -> &str {
        &self.method
    }

    /// Zero until the request has been sent to a server.
    pub fn time_with_server(&self) -> Duration {
        self.reply.sent_at.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    /// Whether it stays open for as long as the client listens.
    pub fn is_standing(&self) -> bool {
        self.method == "subscriptions/listen" || self.id.is_null()
    }

    /// For a caller that hears nothing but the response. Each request to it is refused.
    pub async fn response(&mut self) -> Option<Message> {
        loop {
            match self.next().await? {
                response @ Message::Response { .. } => return Some(response),
                Message::Request { id, .. } => self.refuse(&id),
                Message::Notification { .. } => {}
            }
        }
    }

    /// Lets the work go on though its client is no longer connected.
    pub async fn finish_unattended(mut self) {
        self.session.state.lock().unattended += 1;
        self.response().await;
        let unattended = &mut self.session.state.lock().unattended;
        *unattended = unattended.saturating_sub(1);
    }

    /// Answers a request that could not be brought to the client.
    pub fn refuse(&self, id: &Json) {
        if let Some(request) = self.reply.take_input_request(id) {
            request.answer(Err(RpcError::internal("The client cannot be reached.")));
        }
    }

    /// A client of the older era is asked on the reply channel instead.
    fn input_requests(&self) -> Option<Object> {
        self.revision.era().asks_in_results().then(|| self.reply.input_requests())?
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Message>> {
        loop {
            match self.reply.poll(context) {
                Ok(Some(message)) if !matches!(self.stage, Stage::Over) => return Poll::Ready(Some(message)),
                Ok(_) => {}
                Err(()) => {
                    let is_awaited = !matches!(self.stage, Stage::Over) && !self.is_standing();
                    let reason = self.session.end_reason.get().filter(|_| is_awaited);
                    self.stage =
                        reason.map_or(Stage::Over, |it| Stage::Answered(Err(RpcError::internal(*it))));
                }
            }
            self.stage = match std::mem::replace(&mut self.stage, Stage::Over) {
                Stage::Over => return Poll::Ready(None),
                Stage::Answered(mut outcome) => {
                    adapt_outcome(&self.method, &mut outcome, self.revision);
                    return Poll::Ready(Some(Message::Response { id: self.id.clone(), outcome }));
                }
                Stage::Working(mut work) => match poll_guarded(&mut work, context) {
                    Poll::Ready(outcome) => Stage::Answered(outcome),
                    Poll::Pending => match self.input_requests() {
                        Some(requests) => Stage::Answered(self.park(work, requests)),
                        None => {
                            self.stage = Stage::Working(work);
                            return Poll::Pending;
                        }
                    },
                },
            };
        }
    }
}

fn poll_guarded(work: &mut Work, context: &mut Context<'_>) -> Poll<Outcome> {
    catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)))
        .unwrap_or_else(|_| Poll::Ready(Err(RpcError::internal(INTERNAL_ERROR))))
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let _reply = self.session.state.lock().open.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_the_answer_to_its_own_request() {
        let mut work: Work = Box::pin(async { panic!("a fault") });
        let outcome = poll_guarded(&mut work, &mut Context::from_waker(std::task::Waker::noop()));
        assert_eq!(outcome, Poll::Ready(Err(RpcError::internal(INTERNAL_ERROR))));
    }
}
