//! What a client is told when a server's approvals or its sandbox stand in the way of a request.

use tokio::time::Instant;
use yard_catalog::Catalog;
use yard_supervisor::Lease;
use yard_wire::era::text_block;
use yard_wire::{Json, ListKind, Outcome, RpcError};

use super::error::ForwardError;

pub(crate) fn check_approved(
    catalog: &Catalog,
    server: &str,
    kind: ListKind,
    name: &str,
) -> Result<(), ForwardError> {
    match catalog.list(kind).awaits_approval(name) {
        false => Ok(()),
        true => Err(ForwardError::Final(format!(
            "{name:.200} of {server} is new or has changed, and is withheld until the hub's owner has approved it."
        ))),
    }
}

pub(super) fn has_failed(outcome: &Result<Outcome, ForwardError>) -> bool {
    !matches!(outcome, Ok(Ok(result)) if !result.get("isError").is_some_and(Json::is_true))
}

/// Adds to a failure what the sandbox refused during its call. The server's own words stay first.
pub(super) async fn blame_sandbox(
    lease: &Lease,
    began: Instant,
    outcome: &mut Result<Outcome, ForwardError>,
) {
    match outcome {
        Ok(Ok(result)) => {
            let mut content = result.get("content").and_then(Json::items).unwrap_or_default();
            let text =
                content.first().and_then(|block| block.at(&["text"])?.read::<String>()).unwrap_or_default();
            if let Some(blame) = lease.blame_sandbox(&text, began).await {
                content.push(text_block(&format!("[mcpyard] {blame}")).into());
                result.set("content", Json::array(&content));
            }
        }
        Ok(Err(RpcError(error))) => {
            let message = error.text("message").unwrap_or_default().into_owned();
            if let Some(blame) = lease.blame_sandbox(&message, began).await {
                error.set("message", &*format!("{message}\n[mcpyard] {blame}"));
            }
        }
        Err(ForwardError::Final(cause)) => {
            let blame = lease.blame_sandbox(cause, began).await;
            cause.extend(blame.map(|blame| format!("\n{blame}")));
        }
        Err(_) => {}
    }
}
