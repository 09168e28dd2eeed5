//! The four `*/list` methods. They are answered from the session's view, and reach no server.

use yard_supervisor::Requirement;
use yard_wire::{ListKind, Object, Outcome};

use super::built_in::built_in_definitions;
use crate::context::RequestContext;

pub(crate) async fn list(context: RequestContext, kind: ListKind) -> Outcome {
    let session = &context.session;
    let view = session.complete_view(Requirement::List(kind)).await;
    let own = session.render(&view, kind, context.era);
    let listed = match kind {
        ListKind::Tools if session.is_searching() => built_in_definitions(session),
        ListKind::Tools => own.await.followed_by(&built_in_definitions(session)),
        _ => own.await,
    };
    Ok(Object::new().with(kind.member(), listed))
}
