//! One request to a process, and the wait for its answer.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use tokio::time::{Instant, sleep_until, timeout};
use yard_config::Period;
use yard_upstream::{Call, Event, Failure, Request};
use yard_wire::era::{LogLevel, Profile};
use yard_wire::headers::Mirror;
use yard_wire::{Json, Message, Object, Outcome};

use super::Trouble;
use crate::servers::{Lease, Unanswered};
use crate::session::dispatch::Asked;
use crate::session::place::Place;

/// A timer that fires this late shows that the machine was paused, and the server with it.
const OVERSLEPT: Duration = Duration::from_secs(2);

impl Asked {
    pub(super) async fn round(
        &self,
        lease: &Lease,
        request: Request,
        mirrors: &[Mirror],
    ) -> Result<Outcome, Trouble> {
        let (connection, name) = (lease.connection(), &lease.server().name);
        let profile = self.profile_for(lease);
        if profile.log_level.is_some()
            && lease.process.catalog().is_some_and(|it| it.hello.offers(&["logging"]))
        {
            Box::pin(connection.enable_logging()).await;
        }
        let place = Place::new(lease.permit().await);
        let answer = match connection.call(request, self.session.number, &profile, mirrors) {
            Ok(call) => self.attend(lease, call, &profile, &place).await?,
            Err(failure) => Err(failure),
        };
        place.leave();
        let failure = match answer {
            Ok(outcome) => {
                return Ok(outcome.map_err(|error| lease.process.pool.launch.without_tokens(error)));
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
                Trouble::NotSent(format!("{name} did not get the request: {cause}"))
            }
            Failure::NotSent(_) => Trouble::Final(format!("{name} did not get the request: {cause}")),
            Failure::OutcomeUnknown(_) => {
                Trouble::Final(format!("{name} gave no answer, and may or may not have acted: {cause}"))
            }
        })
    }

    /// Waits for the answer. Progress extends the timeout, and so does a wait for the client's input.
    async fn attend(
        &self,
        lease: &Lease,
        mut call: Call,
        profile: &Profile,
        place: &Place,
    ) -> Result<Result<Outcome, Failure>, Trouble> {
        let limit = lease.settings().call_timeout;
        let (mut alive_at, unanswered) = (Instant::now(), Unanswered(&lease.process));
        _ = self.line.sent_at.set(alive_at);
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
                    if timer.deadline().elapsed() > OVERSLEPT {
                        alive_at = Instant::now();
                    }
                    timer.as_mut().reset(self.later_deadline(lease, alive_at)?);
                    continue;
                }
            };
            match event {
                Event::Done(answer) => {
                    unanswered.answered();
                    return Ok(answer);
                }
                Event::Request(ask) if ask.method == "roots/list" => {
                    let earlier = OptionFuture::from(fetching_roots.take());
                    fetching_roots = Some(Box::pin(self.answer_roots(lease, ask, earlier)));
                }
                Event::Request(ask) => self.line.forward(ask, &self.line.profile(), place),
                Event::Notification { method, params, .. } => match &*method {
                    "notifications/progress" => {
                        alive_at = Instant::now();
                        self.line.progress(params);
                    }
                    "notifications/cancelled" => self.line.withdraw(params),
                    "notifications/message"
                        if !wants_log(profile, &params) || lease.process.has_several_users() => {}
                    _ => self.line.notify(Message::Notification { method, params }),
                },
            }
        }
    }

    fn later_deadline(&self, lease: &Lease, alive_at: Instant) -> Result<Instant, Trouble> {
        let limit = lease.settings().call_timeout.unwrap_or_default();
        let for_input = |(at, is_owed)| {
            at + if is_owed { limit.max(self.session.hub.commons.timeouts.input) } else { limit }
        };
        let deadline = self.line.last_input().map_or(alive_at, for_input).max(alive_at + limit);
        if deadline > Instant::now() {
            return Ok(deadline);
        }
        let (name, limit) = (&lease.server().name, Period::After(limit));
        Err(Trouble::Final(format!(
            "{name} gave no answer within its callTimeout of {limit}, so the call was cancelled."
        )))
    }
}

pub(in crate::session) fn wants_log(profile: &Profile, params: &Object) -> bool {
    let level = params.get("level").and_then(Json::read).unwrap_or(LogLevel::Info);
    profile.lowest_log_level().is_some_and(|lowest| level >= lowest)
}
