//! Methods that the hub does not know.

use yard_upstream::Request;
use yard_wire::{Outcome, RpcError, code};

use crate::context::RequestContext;
use crate::pipeline::{Operation, forward};
use crate::session::Row;

/// By custom, the methods of `vendor/name` begin with `name/` or with `vendor/`.
fn may_own(row: &Row, method: &str) -> bool {
    let (family, Some(catalog)) = (method.split('/').next(), &row.snapshot.catalog) else { return false };
    let declared = ["extensions", "experimental"].map(|key| catalog.hello.capabilities.at(&[key])?.object());
    let mut names = declared.iter().flatten().flat_map(|all| all.iter().map(|(name, _)| name));
    names.any(|name| name.split('/').any(|part| Some(part) == family))
}

/// Nothing says that such a method only reads, so it counts as a write.
pub(crate) async fn call_extension(context: RequestContext, request: Request) -> Outcome {
    let (view, method) = (context.session.view().await, &request.method);
    // It could do the work of a tool that the key's globs leave out.
    if context.session.policy.limits_tools() {
        return Err(RpcError::method_not_found(method));
    }
    let owners: Vec<_> =
        view.rows.iter().filter(|row| !view.table.is_merged || may_own(row, method)).collect();
    match owners[..] {
        [] => Err(RpcError::method_not_found(method)),
        [row] => forward(&context, row, Operation::Write, &request).await?,
        [one, other, ..] => Err(RpcError::new(
            code::METHOD_NOT_FOUND,
            format!(
                "Both {} and {} may have {method:.100}. Use /mcp/<server> or `connect --server`.",
                one.name(),
                other.name()
            ),
        )),
    }
}
