//! The four `*/list` methods. They are answered from the session's view, and reach no server.

use yard_supervisor::Requirement;
use yard_wire::{ListKind, Object, Outcome};

use super::built_in::built_in_definitions;
use crate::context::RequestContext;

pub(crate) async fn list(context: RequestContext, kind: ListKind) -> Outcome {
    let session = &context.session;
    let view = session.complete_view(Requirement::List(kind)).await;
    let own = || session.shared.tables.render(&view.table, kind, context.era);
    let listed = match kind {
        ListKind::Tools if session.is_searching() => built_in_definitions(session),
        ListKind::Tools => own().followed_by(&built_in_definitions(session)),
        _ => own(),
    };
    Ok(Object::new().with(kind.member(), listed))
}
