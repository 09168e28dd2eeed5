//! Calls of a server's tool.

use std::sync::Arc;

use yard_catalog::{Item, Visibility};
use yard_config::Approve;
use yard_upstream::Request;
use yard_wire::era::text_block;
use yard_wire::{Json, ListKind, Object, Outcome, RpcError, code};

use super::credentials::{connect_account, instructions};
use crate::context::RequestContext;
use crate::links::qualify_result;
use crate::pipeline::{Access, CallRecord, ForwardError, Operation, acquire_lease, check_approved, forward};
use crate::session::{Row, View};

/// A model reads a result, where many clients show it no protocol error.
pub fn error_result(cause: &str) -> Object {
    Object::new().with("content", Json::array([&text_block(cause).into()])).with("isError", Json::TRUE)
}

pub fn unknown(kind: ListKind, name: &str) -> RpcError {
    let noun = if kind == ListKind::Tools { "tool" } else { "prompt" };
    RpcError::invalid_params(format!(
        "Unknown {noun}: {name:.200}. `{}` has the current ones.",
        kind.method()
    ))
}

pub(crate) async fn call_server_tool(
    context: &RequestContext,
    name: &str,
    mut request: Request,
    mirrored: Option<Vec<(String, String)>>,
    access: Access,
) -> Outcome {
    let (session, mut record) = (&*context.session, CallRecord::begin(&context.session, name));
    if session.principal.user.is_some()
        && let Some(result) = connect_account(context, name, &mut record).await
    {
        return Ok(result);
    }
    let view = match view_for_tool(context, name).await.inspect_err(|cause| record.failed(cause)) {
        Ok(view) => view,
        Err(cause) => return Ok(error_result(&cause)),
    };
    let Some((row, tool)) = view.table.find(ListKind::Tools, name) else {
        // A server under its own names answers for a tool that it does not list, as after a direct launch. Not where
        // a filter or an approval applies, since the server might take the name for that of a withheld tool.
        let may_answer = |row: &&Row| {
            let withholds =
                row.access(&session.policy).has_filters() || row.snapshot.entry.approve != Approve::None;
            !view.table.is_merged && access == Access::Any && !withholds
        };
        let Some(row) = view.rows.first().filter(may_answer) else {
            record.not_found();
            return Err(unknown(ListKind::Tools, name));
        };
        let outcome = Box::pin(forward(context, row, Operation::Write, &request)).await;
        record.ended(&outcome);
        return outcome?;
    };
    record.resolved(&view.rows[row].handle.server.name, tool);
    if let Some(headers) = mirrored {
        check_mirrors(tool, &request.params, &headers)
            .inspect_err(|_| record.failed("a header did not match its argument"))?;
    }
    request.params.set("name", tool.spelling().clone());
    let outcome = forward(context, &view.rows[row], Operation::Tool { tool, access }, &request).await;
    record.ended(&outcome);
    match outcome {
        Ok(mut outcome) => {
            if let Ok(result) = &mut outcome {
                qualify_result(session, &view, row, result).await;
            }
            outcome
        }
        // The server may just have refused the user's sign-in.
        Err(error) => Ok(error_result(&match view.rows[row].handle.missing_credentials() {
            Some(missing) => {
                format!("{} {}", error.into_cause(), instructions(session, &view.rows[row], &missing))
            }
            None => error.into_cause(),
        })),
    }
}

/// A stored list may lack a tool that the server has by now, so each server is asked once for such a name.
pub(crate) async fn view_for_tool(context: &RequestContext, name: &str) -> Result<Arc<View>, String> {
    let session = &context.session;
    let view = session.view_for(ListKind::Tools, name).await?;
    if view.table.find(ListKind::Tools, name).is_some() {
        return Ok(view);
    }
    for row in &view.rows {
        let own =
            if view.table.is_merged { name.strip_prefix(&format!("{}-", row.name())) } else { Some(name) };
        let Some((own, catalog)) = own.zip(row.snapshot.catalog.as_ref()) else { continue };
        if row.snapshot.missing.is_some()
            || row.access(&session.policy).visibility_of_name(own) != Visibility::Visible
        {
            continue;
        }
        check_approved(catalog, row.name(), ListKind::Tools, own).map_err(ForwardError::into_cause)?;
        let is_lacking = catalog.tools().items.iter().all(|tool| *tool.name != *own);
        if is_lacking && session.state.lock().asked_for_tool.insert(row.name().clone()) {
            let lease = Box::pin(acquire_lease(context, row)).await.map_err(ForwardError::into_cause)?;
            Box::pin(lease.wait_for_tool(own, catalog)).await;
        }
    }
    Ok(session.view().await)
}

fn check_mirrors(tool: &Item, params: &Object, headers: &[(String, String)]) -> Result<(), RpcError> {
    let sent = |name: &str| headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str());
    match tool.mirrors.iter().find(|mirror| !mirror.agrees(params, sent(&mirror.header))) {
        Some(mirror) => Err(RpcError::new(
            code::HEADER_MISMATCH,
            format!("The header {} does not match its argument.", mirror.header),
        )),
        None => Ok(()),
    }
}
