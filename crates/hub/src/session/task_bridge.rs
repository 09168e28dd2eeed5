//! The eras' tasks have little in common. Where a server insists on a task that the client cannot take, the
//! hub sees it through, and the client gets the result of an ordinary call.

use std::collections::BTreeSet;
use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use yard_config::Period;
use yard_upstream::Request;
use yard_wire::era::{self, Profile};
use yard_wire::{Era, Json, Object, Outcome, RpcError, code};

use super::dispatch::Asked;
use super::relay::Trouble;
use super::tasks::{RELATED_TASK, announced_task};
use crate::lists::Item;
use crate::servers::{Hold, Lease};

const USUAL_POLL_MS: u64 = 1000;
const POLL_MS: [u64; 2] = [50, 30_000];

/// Dropping it before it is done cancels the task.
struct Errand {
    lease: Lease,
    params: Object,
    caller: u64,
    profile: Profile,
    /// As the server last reported it.
    state: Object,
    changes: u64,
    changed_at: Instant,
    is_done: bool,
}

impl Drop for Errand {
    fn drop(&mut self) {
        let (false, Ok(runtime)) = (self.is_done, tokio::runtime::Handle::try_current()) else { return };
        let (lease, cancel) =
            (self.lease.another(Hold::Call), Request::new("tasks/cancel", self.params.clone()));
        if let Ok(mut call) = lease.connection().call(cancel, self.caller, &self.profile, &[]) {
            runtime
                .spawn(async move { (timeout(Duration::from_secs(10), call.next()).await.is_ok(), lease).0 });
        }
    }
}

fn demands_tasks(outcome: &Outcome) -> bool {
    let Err(error) = outcome else { return false };
    let required = |data: &Json| data.at(&["requiredCapabilities", "extensions", era::TASKS]);
    error.code() == code::MISSING_CAPABILITY && error.0.get("data").and_then(required).is_some()
}

impl Asked {
    pub(super) async fn relay_call(
        &self,
        lease: &Lease,
        request: &Request,
        tool: &Item,
    ) -> Result<Outcome, Trouble> {
        let (server, asks_for_task) = (lease.connection().era(), request.params.get("task").is_some());
        let must_ask = server == Era::Legacy && tool.needs_task;
        if server == self.era && (asks_for_task || !must_ask) {
            return self.relay(lease, request, &tool.mirrors).await;
        }
        let mut request = request.clone();
        request.params.remove("task");
        if must_ask {
            request.params.set("task", Json::EMPTY_OBJECT);
        }
        let mut outcome = Box::pin(self.relay(lease, &request, &tool.mirrors)).await?;
        if server == Era::Modern && demands_tasks(&outcome) {
            self.line.set_profile(self.line.profile().with_tasks());
            outcome = Box::pin(self.relay(lease, &request, &tool.mirrors)).await?;
        }
        match outcome.as_ref().ok().and_then(announced_task) {
            Some(state) => Box::pin(self.see_through(lease, state)).await.map_err(Trouble::for_good),
            None => Ok(outcome),
        }
    }

    async fn see_through(&self, lease: &Lease, state: Object) -> Result<Outcome, Trouble> {
        let mut errand = Errand {
            lease: lease.another(Hold::Call),
            params: Object::new().with("taskId", state.get("taskId").cloned().unwrap_or(Json::NULL)),
            caller: self.session.number,
            profile: self.line.profile(),
            state,
            changes: 0,
            changed_at: Instant::now(),
            is_done: false,
        };
        match lease.connection().era() {
            Era::Legacy => self.wait_for_result(lease, &mut errand).await,
            Era::Modern => self.poll_to_end(lease, &mut errand).await,
        }
    }

    /// `tasks/result` stays open until the task ends, and carries its questions.
    async fn wait_for_result(&self, lease: &Lease, errand: &mut Errand) -> Result<Outcome, Trouble> {
        let request = Request::new("tasks/result", errand.params.clone());
        let polling = async {
            while let Ok(Ok(())) = self.poll(errand).await {}
            pending().await
        };
        let mut outcome = tokio::select! {
            biased;
            outcome = self.relay(lease, &request, &[]) => outcome?,
            never = polling => never,
        };
        errand.is_done = true;
        if let Ok(result) = &mut outcome {
            era::remove_meta(result, RELATED_TASK);
        }
        Ok(outcome)
    }

    async fn poll_to_end(&self, lease: &Lease, errand: &mut Errand) -> Result<Outcome, Trouble> {
        let mut answered = BTreeSet::new();
        loop {
            if let Some(outcome) = ending(&errand.state) {
                errand.is_done = true;
                return Ok(outcome);
            }
            let mut questions = Object::new();
            for (key, question) in errand.state.object("inputRequests").unwrap_or_default().iter() {
                if answered.insert(key.to_string()) {
                    questions.insert(key, question.clone());
                }
            }
            if !questions.is_empty() {
                let update = match self.gather(&questions, lease.process.pool.edition.entry.roots).await {
                    Ok(responses) => errand.params.clone().with("inputResponses", responses),
                    Err(refusal) => return Ok(Err(refusal)),
                };
                if let Err(error) = self.relay(lease, &Request::new("tasks/update", update), &[]).await? {
                    return Ok(Err(error));
                }
                errand.changed_at = Instant::now();
            }
            if let Some(limit) = lease.settings().call_timeout.filter(|&it| errand.changed_at.elapsed() > it)
            {
                let (name, limit) = (&lease.server().name, Period::After(limit));
                return Err(Trouble::Final(format!(
                    "The task of {name} made no progress within its callTimeout of {limit}, so it was cancelled."
                )));
            }
            if let Err(error) = self.poll(errand).await? {
                return Ok(Err(error));
            }
        }
    }

    /// Reads the task's state once its interval has passed. A change counts as progress.
    async fn poll(&self, errand: &mut Errand) -> Result<Result<(), RpcError>, Trouble> {
        let interval = errand.state.get("pollIntervalMs").or(errand.state.get("pollInterval"));
        let pause = interval.and_then(Json::read).unwrap_or(USUAL_POLL_MS);
        sleep(Duration::from_millis(pause.clamp(POLL_MS[0], POLL_MS[1]))).await;
        let outcome =
            self.relay(&errand.lease, &Request::new("tasks/get", errand.params.clone()), &[]).await?;
        Ok(outcome.map(|state| {
            if ["statusMessage", "lastUpdatedAt"].iter().any(|key| state.get(key) != errand.state.get(key)) {
                (errand.changed_at, errand.changes) = (Instant::now(), errand.changes + 1);
                let mut progress = Object::new().with("progress", errand.changes);
                state.get("statusMessage").into_iter().for_each(|text| progress.set("message", text.clone()));
                self.line.progress(progress);
                self.line.note_life();
            }
            errand.state = state;
        }))
    }
}

/// A task that is announced as ended may lack its outcome, which the next poll brings.
fn ending(state: &Object) -> Option<Outcome> {
    match &*state.text("status")? {
        "completed" => state.object("result").map(Ok),
        "failed" => state.object("error").map(|error| Err(RpcError(error))),
        "cancelled" => Some(Err(RpcError::internal("The server cancelled its task."))),
        _ => None,
    }
}
