//! The one way from a request to a server.
//!
//! A handler has *resolved* the request's name to a row of the session's view. That *authorizes* it too, as a view
//! holds only what the client may see. [`forward`] then *leases* a process, *verifies* a tool against that process's
//! own list, and *sends* the request. The handler of a tool call *records* it with a [`CallRecord`].

mod error;
mod record;
mod relay;
mod roots;
mod round;
mod safeguards;
mod task_bridge;

use std::time::Duration;

use tokio::time::{Instant, sleep};
use yard_catalog::Item;
use yard_supervisor::Lease;
use yard_upstream::Request;
use yard_wire::era::text_block;
use yard_wire::{Json, ListKind, Object, Outcome};

use crate::context::RequestContext;
use crate::session::{Row, Session};
pub(crate) use error::ForwardError;
pub(crate) use record::CallRecord;
pub(crate) use relay::relay;
pub(crate) use roots::acquire_lease;
pub(crate) use safeguards::check_approved;
use safeguards::{blame_sandbox, has_failed};
use task_bridge::relay_call;

/// A call past `callsPerMinute` is refused only after this, so that a client which retries at once slows nobody else.
const REFUSAL_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) enum Operation<'a> {
    Read,
    /// It may change the server's state.
    Write,
    /// `tool` is as the session's view has it.
    Tool {
        tool: &'a Item,
        access: Access,
    },
}

/// What the client has let a call do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    ReadOnly,
    Any,
}

/// A request that provably never reached its process is sent to a second one.
pub(crate) async fn forward(
    context: &RequestContext,
    row: &Row,
    operation: Operation<'_>,
    request: &Request,
) -> Result<Outcome, ForwardError> {
    if let Some(Err(refusal)) = context.session.principal.user.as_ref().map(|user| user.count_call()) {
        Box::pin(sleep(REFUSAL_DELAY)).await;
        return Err(ForwardError::Final(refusal.to_string()));
    }
    context.session.trace_route(&context.reply, &row.handle.server.name);
    match attempt(context, row, operation, request).await {
        Err(ForwardError::NotSent(_)) => Box::pin(attempt(context, row, operation, request)).await,
        outcome => outcome,
    }
}

async fn attempt(
    context: &RequestContext,
    row: &Row,
    operation: Operation<'_>,
    request: &Request,
) -> Result<Outcome, ForwardError> {
    let Operation::Tool { tool: listed, access } = operation else {
        let lease = acquire_lease(context, row).await?;
        if request.method == "prompts/get" {
            check_approved(
                &lease.catalog(),
                row.name(),
                ListKind::Prompts,
                &request.params.text("name").unwrap_or_default(),
            )?;
        }
        record_use(&context.session, &lease, matches!(operation, Operation::Write));
        return Box::pin(relay(context, &lease, request, &[])).await;
    };
    check_access(listed, row.is_read_only(listed), access)?;
    let lease = acquire_lease(context, row).await?;
    // A stored list may be out of date, so the process's own list has the last word.
    let mut catalog = lease.catalog();
    check_approved(&catalog, row.name(), ListKind::Tools, &listed.name)?;
    if let (None, Some(stored)) = (catalog.tools().get(&listed.name), &row.snapshot.catalog) {
        Box::pin(lease.wait_for_tool(&listed.name, stored)).await;
        catalog = lease.catalog();
    }
    let is_gone = || ForwardError::Final(format!("{} no longer has the tool {}.", row.name(), listed.name));
    let tool = catalog.tools().get(&listed.name).ok_or_else(is_gone)?;
    let is_read_only = lease.settings().is_read_only(&row.snapshot.entry, tool);
    check_access(tool, is_read_only, access)?;
    if !row.access(&context.session.policy).allows_effects_of(tool) {
        return Err(ForwardError::Final(format!("{} is no longer read-only, and this key is.", tool.name)));
    }
    record_use(&context.session, &lease, !is_read_only);
    let began = Instant::now();
    let mut outcome = relay_call(context, &lease, request, tool).await;
    if has_failed(&outcome) {
        Box::pin(blame_sandbox(&lease, began, &mut outcome)).await;
    }
    let mut outcome = outcome?;
    if let Ok(result) = &mut outcome {
        context.session.adopt_task(&lease, result);
        add_restart_notice(&lease, result);
    }
    Ok(outcome)
}

fn check_access(tool: &Item, is_read_only: bool, access: Access) -> Result<(), ForwardError> {
    match is_read_only || access == Access::Any {
        true => Ok(()),
        false => Err(ForwardError::Final(format!("{} is not read-only. Call it with yard-call.", tool.name))),
    }
}

/// The process and the session both note that the client may now have state there.
fn record_use(session: &Session, lease: &Lease, writes: bool) {
    lease.record_call(&session.principal, writes);
    let (called, server) = (&mut session.state.lock().called, &lease.server().name);
    if !lease.settings().is_stateless && !called.contains(server) {
        called.insert(server.clone());
        session.mark_resume_changed();
    }
}

fn add_restart_notice(lease: &Lease, result: &mut Object) {
    if result.get("content").is_some() && lease.take_lost_state() {
        let mut content = result.get("content").and_then(Json::items).unwrap_or_default();
        let name = &lease.server().name;
        let loss = match lease.settings().ignores_writes {
            true => "It keeps its data outside its process, so that is not lost.",
            false => "Anything that it kept in memory from your earlier calls is gone.",
        };
        let notice = format!("[mcpyard] {name} was restarted. {loss}");
        content.push(text_block(&notice).into());
        result.set("content", Json::array(&content));
    }
}
