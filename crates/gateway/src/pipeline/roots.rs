//! A client's roots decide which process it may use, and reach only a server that may have them.

use yard_supervisor::{HoldKind, Lease, LeaseRequest};
use yard_upstream::ServerRequest;
use yard_wire::era::Profile;
use yard_wire::{Json, Object};

use super::error::ForwardError;
use crate::context::RequestContext;
use crate::session::Row;

/// A ready process for this client, with the client's roots where the server asks for them.
pub(crate) async fn acquire_lease(context: &RequestContext, row: &Row) -> Result<Lease, ForwardError> {
    let (mut roots, changes) = (None, context.session.state.lock().roots_changes);
    loop {
        if roots.is_none() && row.snapshot.entry.roots && row.handle.needs_roots() {
            roots = Some(Box::pin(client_roots(context)).await);
        }
        let request = LeaseRequest { era: context.era, hold: HoldKind::Call, roots: roots.as_ref() };
        let lease = row.handle.lease(request).await.map_err(ForwardError::Final)?;
        if let Some(roots) = &roots {
            Box::pin(lease.update_roots(roots, changes)).await;
        } else if lease.needs_roots() {
            // It asked for the first time while it was starting, before anybody's roots were known.
            let own = Box::pin(client_roots(context)).await;
            Box::pin(lease.update_roots(&own, changes)).await;
            roots = Some(own);
            continue;
        }
        lease.listen(&context.session.listener);
        return Ok(lease);
    }
}

/// A server of the newer era learns the capabilities of each caller, but roots only if it may have them.
pub(crate) fn profile_for(context: &RequestContext, lease: &Lease) -> Profile {
    let mut profile = context.reply.profile();
    if !lease.connection().era().has_sessions()
        && !lease.may_have_roots()
        && profile.capabilities.mentions("roots")
    {
        let mut declared = profile.capabilities.object().unwrap_or_default();
        declared.remove("roots");
        profile.capabilities = declared.into();
    }
    profile
}

pub(crate) async fn answer_roots(
    context: &RequestContext,
    lease: &Lease,
    request: ServerRequest,
    earlier: impl Future,
) {
    earlier.await;
    let roots = client_roots(context).await;
    request.answer(lease.answer_roots(&roots));
}

/// The client's roots, or `null` if it has none.
async fn client_roots(context: &RequestContext) -> Json {
    let profile = context.reply.profile();
    if profile.check_answers("roots/list", &Object::new()).is_err() {
        return Json::NULL;
    }
    // A client of the newer era does not say when they change, so it is asked whenever it can be.
    let known = context.session.state.lock().roots.clone();
    if !context.may_ask || (known.is_some() && context.era.has_sessions()) {
        return known.unwrap_or(Json::NULL);
    }
    let changes = context.session.state.lock().roots_changes;
    let answer = context.request_input(None, Object::new().with("method", "roots/list")).await.ok().flatten();
    let roots = answer.and_then(|answer| answer.at(&["roots"])).map_or(Json::NULL, |roots| roots.detached());
    // An answer from before a change is good for this request alone.
    let mut state = context.session.state.lock();
    if state.roots_changes == changes {
        state.roots = Some(roots.clone());
    }
    roots
}
