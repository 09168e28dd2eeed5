//! A client's roots decide which process it may use, and reach only a server that may have them.

use std::time::Duration;

use tokio::time::timeout;
use yard_upstream::ServerRequest;
use yard_wire::era::Profile;
use yard_wire::{Era, Json, Object};

use super::Trouble;
use crate::routing::Row;
use crate::servers::{Hold, Lease, Need, Seat, Tenure};
use crate::session::dispatch::Asked;

impl Asked {
    /// A ready process for this client, with the client's roots where the server asks for them.
    pub(in crate::session) async fn lease(&self, row: &Row) -> Result<Lease, Trouble> {
        let (client, mut roots) = (&self.session.client, None);
        loop {
            if roots.is_none() && matches!(&row.seat, Seat::Pool(pool) if pool.asks_for_roots()) {
                roots = Some(Box::pin(self.roots()).await);
            }
            let need = Need { client, era: self.era, hold: Hold::Call, roots: roots.as_ref() };
            let lease = row.server.lease(&row.seat, need).await.map_err(Trouble::Final)?;
            if roots.is_none() && lease.process.pool.asks_for_roots() {
                // It asked for the first time while it was starting, before anybody's roots were known.
                roots = Some(Box::pin(self.roots()).await);
                Box::pin(pass_roots(&lease, roots.as_ref())).await;
                continue;
            }
            if roots.is_some() {
                Box::pin(pass_roots(&lease, roots.as_ref())).await;
            }
            lease.listen(&self.session.audience);
            return Ok(lease);
        }
    }

    /// A server of the newer era learns the capabilities of each caller, but roots only if it may have them.
    pub(super) fn profile_for(&self, lease: &Lease) -> Profile {
        let mut profile = self.line.profile();
        if lease.connection().era() == Era::Modern
            && !lease.process.pool.edition.entry.roots
            && profile.capabilities.mentions("roots")
        {
            let mut declared = profile.capabilities.object().unwrap_or_default();
            declared.remove("roots");
            profile.capabilities = declared.into();
        }
        profile
    }

    pub(super) async fn answer_roots(&self, lease: &Lease, ask: ServerRequest, earlier: impl Future) {
        earlier.await;
        let roots = self.roots().await;
        ask.answer(lease.process.give_roots(&roots));
    }

    /// The client's roots, or `null` if it has none.
    async fn roots(&self) -> Json {
        let profile = self.line.profile();
        if profile.check_answers("roots/list", &Object::new()).is_err() {
            return Json::NULL;
        }
        // A client of the newer era does not say when they change, so it is asked whenever it can be.
        let known = self.session.state.lock().roots.clone();
        if !self.may_ask || (known.is_some() && self.era == Era::Legacy) {
            return known.unwrap_or(Json::NULL);
        }
        let answer = self.ask(None, Object::new().with("method", "roots/list")).await.ok().flatten();
        let roots =
            answer.and_then(|answer| answer.at(&["roots"])).map_or(Json::NULL, |roots| roots.detached());
        self.session.state.lock().roots = Some(roots.clone());
        roots
    }
}

/// A client's own process follows that client's roots. A shared one keeps those that it was given.
async fn pass_roots(lease: &Lease, roots: Option<&Json>) {
    let has_changed = lease.process.with_slot(|slot| {
        let differs = matches!(slot.tenure, Tenure::Own(_)) && slot.roots.as_ref() != roots;
        differs && std::mem::replace(&mut slot.roots, roots.cloned()).is_some()
    });
    if has_changed == Some(true) && lease.connection().era() == Era::Legacy {
        lease.connection().notify("notifications/roots/list_changed").await;
        // By the time of this answer, the server has asked for the new roots.
        _ = timeout(Duration::from_secs(2), lease.connection().request("ping", Object::new())).await;
    }
}
