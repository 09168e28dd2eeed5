//! The eras' tasks have little in common. Where a server insists on a task that the client cannot take, the
//! hub runs it to its end, and the client gets the result of an ordinary call.

use std::collections::BTreeSet;
use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use yard_catalog::Item;
use yard_config::Period;
use yard_supervisor::{HoldKind, Lease};
use yard_upstream::Request;
use yard_wire::era::Profile;
use yard_wire::{Era, Json, Object, Outcome, RpcError, code, era};

use super::error::ForwardError;
use super::relay::relay;
use crate::context::RequestContext;
use crate::session::{RELATED_TASK, announced_task};

const DEFAULT_POLL_MS: u64 = 1000;
const POLL_MS: [u64; 2] = [50, 30_000];

/// Dropping it before it is done cancels the task.
struct BridgedTask {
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

impl Drop for BridgedTask {
    fn drop(&mut self) {
        let (false, Ok(runtime)) = (self.is_done, tokio::runtime::Handle::try_current()) else { return };
        let (lease, cancel) =
            (self.lease.another(HoldKind::Call), Request::new("tasks/cancel", self.params.clone()));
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

pub(crate) async fn relay_call(
    context: &RequestContext,
    lease: &Lease,
    request: &Request,
    tool: &Item,
) -> Result<Outcome, ForwardError> {
    let (server, asks_for_task) = (lease.connection().era(), request.params.get("task").is_some());
    let must_ask = server == Era::Legacy && tool.needs_task;
    if server == context.era && (asks_for_task || !must_ask) {
        return relay(context, lease, request, &tool.mirrors).await;
    }
    let mut request = request.clone();
    request.params.remove("task");
    if must_ask {
        request.params.set("task", Json::EMPTY_OBJECT);
    }
    let mut outcome = Box::pin(relay(context, lease, &request, &tool.mirrors)).await?;
    if server == Era::Modern && demands_tasks(&outcome) {
        context.reply.set_profile(context.reply.profile().with_tasks());
        outcome = Box::pin(relay(context, lease, &request, &tool.mirrors)).await?;
    }
    match outcome.as_ref().ok().and_then(announced_task) {
        Some(state) => Box::pin(run_to_end(context, lease, state)).await.map_err(ForwardError::without_retry),
        None => Ok(outcome),
    }
}

async fn run_to_end(context: &RequestContext, lease: &Lease, state: Object) -> Result<Outcome, ForwardError> {
    let mut task = BridgedTask {
        lease: lease.another(HoldKind::Call),
        params: Object::new().with("taskId", state.get("taskId").cloned().unwrap_or(Json::NULL)),
        caller: context.session.number,
        profile: context.reply.profile(),
        state,
        changes: 0,
        changed_at: Instant::now(),
        is_done: false,
    };
    match lease.connection().era() {
        Era::Legacy => wait_for_result(context, lease, &mut task).await,
        Era::Modern => poll_to_end(context, lease, &mut task).await,
    }
}

/// `tasks/result` stays open until the task ends, and carries its questions.
async fn wait_for_result(
    context: &RequestContext,
    lease: &Lease,
    task: &mut BridgedTask,
) -> Result<Outcome, ForwardError> {
    let request = Request::new("tasks/result", task.params.clone());
    let polling = async {
        while let Ok(Ok(())) = poll_task(context, task).await {}
        pending().await
    };
    let mut outcome = tokio::select! {
        biased;
        outcome = relay(context, lease, &request, &[]) => outcome?,
        never = polling => never,
    };
    task.is_done = true;
    if let Ok(result) = &mut outcome {
        era::remove_meta(result, RELATED_TASK);
    }
    Ok(outcome)
}

async fn poll_to_end(
    context: &RequestContext,
    lease: &Lease,
    task: &mut BridgedTask,
) -> Result<Outcome, ForwardError> {
    let mut answered = BTreeSet::new();
    loop {
        if let Some(outcome) = ending(&task.state) {
            task.is_done = true;
            return Ok(outcome);
        }
        let mut inputs = Object::new();
        for (key, question) in task.state.object("inputRequests").unwrap_or_default().iter() {
            if answered.insert(key.to_string()) {
                inputs.insert(key, question.clone());
            }
        }
        if !inputs.is_empty() {
            let update = match context.request_inputs(&inputs, lease.may_have_roots()).await {
                Ok(responses) => task.params.clone().with("inputResponses", responses),
                Err(refusal) => return Ok(Err(refusal)),
            };
            if let Err(error) = relay(context, lease, &Request::new("tasks/update", update), &[]).await? {
                return Ok(Err(error));
            }
            task.changed_at = Instant::now();
        }
        if let Some(limit) = lease.settings().call_timeout.filter(|&it| task.changed_at.elapsed() > it) {
            let (name, limit) = (&lease.server().name, Period::After(limit));
            return Err(ForwardError::Final(format!(
                "The task of {name} made no progress within its callTimeout of {limit}, so it was cancelled."
            )));
        }
        if let Err(error) = poll_task(context, task).await? {
            return Ok(Err(error));
        }
    }
}

/// Reads the task's state once its interval has passed. A change counts as progress.
async fn poll_task(
    context: &RequestContext,
    task: &mut BridgedTask,
) -> Result<Result<(), RpcError>, ForwardError> {
    let interval = task.state.get("pollIntervalMs").or(task.state.get("pollInterval"));
    let pause = interval.and_then(Json::read).unwrap_or(DEFAULT_POLL_MS);
    sleep(Duration::from_millis(pause.clamp(POLL_MS[0], POLL_MS[1]))).await;
    let outcome = relay(context, &task.lease, &Request::new("tasks/get", task.params.clone()), &[]).await?;
    Ok(outcome.map(|state| {
        if ["statusMessage", "lastUpdatedAt"].iter().any(|key| state.get(key) != task.state.get(key)) {
            (task.changed_at, task.changes) = (Instant::now(), task.changes + 1);
            let mut progress = Object::new().with("progress", task.changes);
            state.get("statusMessage").into_iter().for_each(|text| progress.set("message", text.clone()));
            context.reply.progress(progress);
            context.reply.extend_timeout();
        }
        task.state = state;
    }))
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
