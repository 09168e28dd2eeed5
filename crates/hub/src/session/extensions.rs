//! Methods that the hub does not know.

use yard_upstream::Request;
use yard_wire::{Outcome, RpcError, code};

use super::dispatch::Asked;
use crate::routing::Row;

impl Row {
    /// By custom, the methods of `vendor/name` begin with `name/` or with `vendor/`.
    fn may_own(&self, method: &str) -> bool {
        let (family, Some(catalog)) = (method.split('/').next(), &self.seen.catalog) else { return false };
        let declared =
            ["extensions", "experimental"].map(|key| catalog.hello.capabilities.at(&[key])?.object());
        let mut names = declared.iter().flatten().flat_map(|all| all.iter().map(|(name, _)| name));
        names.any(|name| name.split('/').any(|part| Some(part) == family))
    }
}

impl Asked {
    /// Nothing says that such a method only reads, so it counts as a write.
    pub(super) async fn pass_on(self, request: Request) -> Outcome {
        let (view, method) = (self.session.view(), &request.method);
        // It could do the work of a tool that the key's globs leave out.
        if !self.session.scope.tools.is_empty() {
            return Err(RpcError::method_not_found(method));
        }
        let owners: Vec<_> =
            view.rows.iter().filter(|row| !view.table.is_merged || row.may_own(method)).collect();
        match owners[..] {
            [] => Err(RpcError::method_not_found(method)),
            [row] => self.forward(row, request, true).await,
            [one, other, ..] => Err(RpcError::new(
                code::METHOD_NOT_FOUND,
                format!(
                    "Both {} and {} may have {method:.100}. Use /mcp/<server> or `connect --server`.",
                    one.server.name, other.server.name
                ),
            )),
        }
    }
}
