//! One request to a process, and the wait for its answer.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use tokio::time::{Instant, sleep_until, timeout};
use yard_config::Period;
use yard_supervisor::Lease;
use yard_upstream::{Call, Event as CallEvent, Failure, Request};
use yard_wire::era::Profile;
use yard_wire::headers::Mirror;
use yard_wire::{Message, Outcome};

use super::error::ForwardError;
use super::roots::{answer_roots, profile_for};
use crate::context::RequestContext;
use crate::permit::ConcurrencyPermit;
use crate::reply::wants_log;
use crate::telemetry::{client_span, end_client_span};

/// A timer that fires this late shows that the machine was paused, and the server with it.
const SUSPEND_THRESHOLD: Duration = Duration::from_secs(2);

pub(crate) async fn send_once(
    context: &RequestContext,
    lease: &Lease,
    mut request: Request,
    mirrors: &[Mirror],
) -> Result<Outcome, ForwardError> {
    let (connection, name) = (lease.connection(), &lease.server().name);
    let profile = profile_for(context, lease);
    if profile.log_level.is_some() && lease.catalog().hello.offers(&["logging"]) {
        Box::pin(connection.enable_logging()).await;
    }
    let permit = ConcurrencyPermit::new(lease.permit().await);
    let mut span = client_span(lease, &mut request);
    let answer = match connection.call(request, context.session.number, &profile, mirrors) {
        Ok(call) => await_answer(context, lease, call, &profile, &permit)
            .await
            .inspect_err(|_| span.end(Some("timeout")))?,
        Err(failure) => Err(failure),
    };
    permit.release();
    end_client_span(span, &answer);
    let failure = match answer {
        Ok(outcome) => {
            return Ok(outcome.map_err(|error| lease.without_tokens(error)));
        }
        Err(failure) => failure,
    };
    if connection.is_closed() {
        // The client's next request should find the server's state up to date.
        _ = timeout(Duration::from_secs(1), lease.ended()).await;
    }
    let cause = lease.explain(&failure);
    Err(match failure {
        Failure::NotSent(_) if connection.is_closed() => {
            ForwardError::NotSent(format!("{name} did not get the request: {cause}"))
        }
        Failure::NotSent(_) => ForwardError::Final(format!("{name} did not get the request: {cause}")),
        Failure::OutcomeUnknown(_) => {
            ForwardError::Final(format!("{name} gave no answer, and may or may not have acted: {cause}"))
        }
    })
}

/// Waits for the answer. Progress extends the timeout, and so does a wait for the client's input.
async fn await_answer(
    context: &RequestContext,
    lease: &Lease,
    mut call: Call,
    profile: &Profile,
    permit: &ConcurrencyPermit,
) -> Result<Result<Outcome, Failure>, ForwardError> {
    let limit = lease.settings().call_timeout;
    let (mut alive_at, pending_call) = (Instant::now(), lease.pending_call());
    _ = context.reply.sent_at.set(alive_at);
    let mut timer = pin!(sleep_until(alive_at + limit.unwrap_or_default()));
    let mut fetching_roots: Option<BoxFuture<()>> = None;
    loop {
        let event = tokio::select! {
            biased;
            event = call.next() => event,
            Some(()) = OptionFuture::from(fetching_roots.as_mut()) => {
                fetching_roots = None;
                continue;
            }
            () = &mut timer, if limit.is_some() => {
                if timer.deadline().elapsed() > SUSPEND_THRESHOLD {
                    alive_at = Instant::now();
                }
                timer.as_mut().reset(later_deadline(context, lease, alive_at)?);
                continue;
            }
        };
        match event {
            CallEvent::Done(answer) => {
                pending_call.answered();
                return Ok(answer);
            }
            CallEvent::Request(request) if request.method == "roots/list" => {
                let earlier = OptionFuture::from(fetching_roots.take());
                fetching_roots = Some(Box::pin(answer_roots(context, lease, request, earlier)));
            }
            CallEvent::Request(request) => context.reply.forward(request, &context.reply.profile(), permit),
            CallEvent::Notification { method, params, .. } => match &*method {
                "notifications/progress" => {
                    alive_at = Instant::now();
                    context.reply.progress(params);
                }
                "notifications/cancelled" => context.reply.withdraw(params),
                "notifications/message"
                    if !wants_log(profile, &params) || lease.process().has_several_users() => {}
                _ => context.reply.notify(Message::Notification { method, params }),
            },
        }
    }
}

fn later_deadline(
    context: &RequestContext,
    lease: &Lease,
    alive_at: Instant,
) -> Result<Instant, ForwardError> {
    let limit = lease.settings().call_timeout.unwrap_or_default();
    let for_input =
        |(at, is_owed)| at + if is_owed { limit.max(context.session.shared.input_timeout) } else { limit };
    let deadline = context.reply.last_input().map_or(alive_at, for_input).max(alive_at + limit);
    if deadline > Instant::now() {
        return Ok(deadline);
    }
    let (name, limit) = (&lease.server().name, Period::After(limit));
    Err(ForwardError::Final(format!(
        "{name} gave no answer within its callTimeout of {limit}, so the call was cancelled."
    )))
}
