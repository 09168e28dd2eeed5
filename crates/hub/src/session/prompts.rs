//! Prompts, and completions of their arguments and of resource templates.

use std::sync::Arc;

use yard_upstream::Request;
use yard_wire::{Json, ListKind, Object, Outcome, RpcError};

use super::dispatch::{Asked, text_param};
use super::tools::unknown;
use crate::routing::View;

impl Asked {
    /// Finds the server of the prompt that `holder` names, and puts in the server's own name for it.
    async fn route_prompt(&self, holder: &mut Object) -> Result<(Arc<View>, usize), RpcError> {
        let name = text_param(holder, "name")?;
        let view = self.session.view_for(ListKind::Prompts, &name).await.map_err(RpcError::internal)?;
        let route =
            view.table.find(ListKind::Prompts, &name).ok_or_else(|| unknown(ListKind::Prompts, &name))?;
        holder.set("name", view.table.item(ListKind::Prompts, route).spelling().clone());
        Ok((view.clone(), route.row))
    }

    pub(super) async fn get_prompt(self, mut request: Request) -> Outcome {
        let (view, row) = self.route_prompt(&mut request.params).await?;
        let mut result = self.forward(&view.rows[row], request, false).await?;
        self.session.hand_out_links(&view, row, &mut result);
        Ok(result)
    }

    pub(super) async fn complete(self, mut request: Request) -> Outcome {
        let mut reference = request.params.object("ref").unwrap_or_default();
        let (view, row) = match reference.text("type").as_deref() {
            Some("ref/prompt") => self.route_prompt(&mut reference).await?,
            Some("ref/resource") => self.session.route_uri(&mut reference, self.era).await?,
            _ => return Err(RpcError::invalid_params("`ref.type` must be ref/prompt or ref/resource.")),
        };
        let row = &view.rows[row];
        // The first revision had completions, but no capability for them.
        let has_none = |hello: &yard_wire::ServerHello| {
            hello.revision > yard_wire::Revision::V2024_11_05 && !hello.offers(&["completions"])
        };
        if view.table.is_merged && row.seen.catalog.as_ref().is_some_and(|catalog| has_none(&catalog.hello)) {
            return Ok(Object::new().with("completion", Json::literal(r#"{"values":[]}"#)));
        }
        request.params.set("ref", reference);
        self.forward(row, request, false).await
    }
}
