//! Finds the server behind a URI, and keeps every URI that a client was given readable.

use std::sync::Arc;

use yard_catalog::qualified;
use yard_supervisor::Requirement;
use yard_wire::{Era, ListKind, Object, RpcError, era};

use crate::context::text_param;
use crate::session::{Row, Session, View};

pub(crate) fn offers_resources(row: &Row) -> bool {
    row.snapshot.catalog.as_ref().is_some_and(|catalog| catalog.offers_resources)
}

fn resolve_uri(session: &Session, view: &View, uri: &str) -> Option<(usize, String)> {
    let row_of = |giver: &Arc<str>| view.rows.iter().position(|row| row.handle.server.name == *giver);
    let given = || session.shared.origins.read(|origins| origins.of(uri).iter().find_map(row_of));
    view.table.resolve(uri).or_else(|| Some((given()?, uri.into())))
}

/// Finds the server of the resource that `holder` names, and puts in the server's own URI for it.
pub(crate) async fn route_uri(
    session: &Session,
    holder: &mut Object,
    era: Era,
) -> Result<(Arc<View>, usize), RpcError> {
    let (uri, mut view) = (text_param(holder, "uri")?, session.view().await);
    for kind in [ListKind::Resources, ListKind::Templates] {
        view.build_table().await;
        if resolve_uri(session, &view, &uri).is_none() {
            view = session.complete_view(Requirement::List(kind)).await;
        }
    }
    let mut offering = view.rows.iter().enumerate().filter(|(_, row)| offers_resources(row));
    let sole = offering.next().filter(|_| offering.next().is_none()).map(|(row, _)| (row, uri.clone()));
    // The URI may be meant for a server that the key's globs leave out.
    let sole = sole.filter(|_| session.policy.all_globs().all(|globs| globs.allow().is_empty()));
    let Some((row, own)) = resolve_uri(session, &view, &uri).or(sole) else {
        let code = era.resource_not_found_code();
        return Err(RpcError::new(code, "Resource not found").with_data(Object::new().with("uri", &*uri)));
    };
    if own != uri {
        holder.set("uri", &*own);
    }
    Ok((view, row))
}

/// Qualifies the `uri` of `holder` where it would lead the client to another server.
pub(crate) fn qualify_uri(session: &Session, view: &View, row: usize, holder: Object) -> Option<Object> {
    let (uri, server) = (
        holder.text("uri").filter(|_| view.table.is_merged)?.into_owned(),
        &view.rows[row].handle.server.name,
    );
    match resolve_uri(session, view, &uri) {
        Some((found, own)) if found == row && own == uri => None,
        None => {
            session.shared.origins.change(|origins| origins.add(&uri, server));
            None
        }
        Some(_) => Some(holder.with("uri", &*qualified(view.rows[row].name(), &uri))),
    }
}

fn has_links(view: &View, row: usize, result: &Object) -> bool {
    let has_uris = |key| result.get(key).is_some_and(|blocks| blocks.mentions("\"uri\""));
    view.table.is_merged && offers_resources(&view.rows[row]) && (has_uris("content") || has_uris("messages"))
}

/// For the result of a tool or a prompt.
pub(crate) async fn qualify_result(session: &Session, view: &View, row: usize, result: &mut Object) {
    if has_links(view, row, result) {
        view.build_table().await;
        qualify_links(session, view, row, result);
    }
}

/// The same for a caller that cannot wait, which may work out a large table on this thread.
pub(crate) fn qualify_links(session: &Session, view: &View, row: usize, result: &mut Object) {
    if has_links(view, row, result) {
        era::edit_content(result, &mut |block| match block.object("resource") {
            Some(embedded) => Some(block.with("resource", qualify_uri(session, view, row, embedded)?)),
            None => qualify_uri(session, view, row, block),
        });
    }
}
