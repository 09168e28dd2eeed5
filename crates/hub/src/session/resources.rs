//! Reading resources, and keeping every URI that a client was given readable.

use std::sync::Arc;

use yard_upstream::Request;
use yard_wire::{Era, ListKind, Object, Outcome, RpcError, code, era};

use super::Session;
use super::dispatch::{Asked, text_param};
use crate::routing::{Row, View, qualified};
use crate::servers::Wanted;

impl Row {
    fn offers_resources(&self) -> bool {
        self.seen.catalog.as_ref().is_some_and(|catalog| catalog.offers_resources)
    }
}

impl Session {
    fn resolve(&self, view: &View, uri: &str) -> Option<(usize, String)> {
        let row_of = |giver: &Arc<str>| view.rows.iter().position(|row| row.server.name == *giver);
        let given = || self.hub.origins.read(|origins| origins.of(uri).iter().find_map(row_of));
        view.table.resolve(uri).or_else(|| Some((given()?, uri.into())))
    }

    /// Finds the server of the resource that `holder` names, and puts in the server's own URI for it.
    pub(super) async fn route_uri(
        &self,
        holder: &mut Object,
        era: Era,
    ) -> Result<(Arc<View>, usize), RpcError> {
        let (uri, mut view) = (text_param(holder, "uri")?, self.view());
        for kind in [ListKind::Resources, ListKind::Templates] {
            if self.resolve(&view, &uri).is_none() {
                view = self.settled_view(Wanted::List(kind)).await;
            }
        }
        let mut offering = view.rows.iter().enumerate().filter(|(_, row)| row.offers_resources());
        let sole = offering.next().filter(|_| offering.next().is_none()).map(|(row, _)| (row, uri.clone()));
        // The URI may be meant for a server that the key's globs leave out.
        let sole = sole.filter(|_| self.scope.tools.allow().is_empty());
        let Some((row, own)) = self.resolve(&view, &uri).or(sole) else {
            let code = if era == Era::Legacy { code::RESOURCE_NOT_FOUND } else { code::INVALID_PARAMS };
            return Err(RpcError::new(code, "Resource not found").with_data(Object::new().with("uri", &*uri)));
        };
        if own != uri {
            holder.set("uri", &*own);
        }
        Ok((view, row))
    }

    /// Qualifies the `uri` of `holder` where it would lead the client to another server.
    pub(super) fn hand_out(&self, view: &View, row: usize, holder: Object) -> Option<Object> {
        let (uri, server) =
            (holder.text("uri").filter(|_| view.table.is_merged)?.into_owned(), &view.rows[row].server.name);
        match self.resolve(view, &uri) {
            Some((found, own)) if found == row && own == uri => None,
            None => {
                self.hub.origins.change(|origins| origins.add(&uri, server));
                None
            }
            Some(_) => Some(holder.with("uri", &*qualified(server, &uri))),
        }
    }

    /// For the result of a tool or a prompt.
    pub(super) fn hand_out_links(&self, view: &View, row: usize, result: &mut Object) {
        let has_uris = |key| result.get(key).is_some_and(|blocks| blocks.mentions("\"uri\""));
        if view.table.is_merged
            && view.rows[row].offers_resources()
            && (has_uris("content") || has_uris("messages"))
        {
            era::edit_content(result, &mut |block| match block.object("resource") {
                Some(embedded) => Some(block.with("resource", self.hand_out(view, row, embedded)?)),
                None => self.hand_out(view, row, block),
            });
        }
    }
}

impl Asked {
    pub(super) async fn read_resource(self, mut request: Request) -> Outcome {
        let (view, row) = self.session.route_uri(&mut request.params, self.era).await?;
        let mut result = self.forward(&view.rows[row], request, false).await?;
        if view.table.is_merged {
            era::edit_items(&mut result, "contents", &mut |content| {
                self.session.hand_out(&view, row, content)
            });
        }
        Ok(result)
    }
}
