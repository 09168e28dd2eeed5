//! Which calls depend on nothing that the hub keeps for their client, so that any replica can answer them.

use yard_config::Share;
use yard_supervisor::Availability;
use yard_wire::{Json, ListKind};

use crate::dispatch::Incoming;
use crate::links::offers_resources;
use crate::session::Session;

impl Incoming {
    /// Whether it calls a tool, and can lead to no question and no task. Those would be followed by further requests.
    pub fn is_plain_call(&self) -> bool {
        self.request.method == "tools/call"
            && self
                .profile
                .as_ref()
                .is_none_or(|profile| profile.capabilities.object().is_some_and(|it| it.is_empty()))
            && ["task", "requestState"].iter().all(|name| self.request.params.get(name).is_none())
    }
}

impl Session {
    /// Whether a plain call goes to a stateless process that is nobody's own. It starts nothing.
    pub async fn leaves_no_state(&self, call: &Incoming) -> bool {
        let (view, name) = (self.view().await, call.request.params.get("name").and_then(Json::as_str));
        let Some((row, _)) = name.and_then(|name| view.table.find(ListKind::Tools, &name)) else {
            return false;
        };
        let (row, user) = (&view.rows[row], self.principal.user.as_ref());
        let settings = &row.snapshot.settings;
        row.snapshot.availability == Availability::Available
            && settings.is_stateless
            && settings.share == Share::Auto
            // The hub remembers which server gave out a link, and counts a user's calls.
            && !(view.table.is_merged && offers_resources(row))
            && user.is_none_or(|user| settings.is_shared_by_users && !user.has_call_limit())
    }
}
