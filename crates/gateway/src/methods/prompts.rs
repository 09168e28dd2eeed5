//! Prompts, and completions of their arguments and of resource templates.

use std::sync::Arc;

use yard_upstream::Request;
use yard_wire::{Json, ListKind, Object, Outcome, RpcError, ServerHello};

use super::tools::unknown;
use crate::context::{RequestContext, text_param};
use crate::links::{qualify_result, route_uri};
use crate::pipeline::{Operation, forward};
use crate::session::View;

/// Finds the server of the prompt that `holder` names, and puts in the server's own name for it.
async fn route_prompt(context: &RequestContext, holder: &mut Object) -> Result<(Arc<View>, usize), RpcError> {
    let name = text_param(holder, "name")?;
    let view = context.session.view_for(ListKind::Prompts, &name).await.map_err(RpcError::internal)?;
    let (row, prompt) =
        view.table.find(ListKind::Prompts, &name).ok_or_else(|| unknown(ListKind::Prompts, &name))?;
    holder.set("name", prompt.spelling().clone());
    Ok((view.clone(), row))
}

pub(crate) async fn get_prompt(context: RequestContext, mut request: Request) -> Outcome {
    let (view, row) = route_prompt(&context, &mut request.params).await?;
    let mut result = forward(&context, &view.rows[row], Operation::Read, &request).await??;
    qualify_result(&context.session, &view, row, &mut result).await;
    Ok(result)
}

pub(crate) async fn complete(context: RequestContext, mut request: Request) -> Outcome {
    let mut reference = request.params.object("ref").unwrap_or_default();
    let (view, row) = match reference.text("type").as_deref() {
        Some("ref/prompt") => route_prompt(&context, &mut reference).await?,
        Some("ref/resource") => route_uri(&context.session, &mut reference, context.era).await?,
        _ => return Err(RpcError::invalid_params("`ref.type` must be ref/prompt or ref/resource.")),
    };
    let row = &view.rows[row];
    // The first revision had completions, but no capability for them.
    let has_none = |hello: &ServerHello| {
        hello.revision > yard_wire::Revision::V2024_11_05 && !hello.offers(&["completions"])
    };
    if view.table.is_merged && row.snapshot.catalog.as_ref().is_some_and(|catalog| has_none(&catalog.hello)) {
        return Ok(Object::new().with("completion", Json::literal(r#"{"values":[]}"#)));
    }
    request.params.set("ref", reference);
    forward(&context, row, Operation::Read, &request).await?
}
