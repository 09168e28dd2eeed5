//! Gives a client its process, and starts one where it has none.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;
use yard_config::Share;

use super::Pool;
use crate::client::Kind;
use crate::servers::sharing::Want;
use crate::servers::{Lease, Need, Outage};

/// Why a client gets no process right now.
pub(crate) enum Blocked {
    Closed,
    /// Nothing is known of the server yet.
    Unlisted,
    Down(Outage),
    NoRoom(String),
}

impl Pool {
    /// The lease's process may still be starting.
    pub(in crate::servers) fn claim(self: &Arc<Self>, need: &Need) -> Result<Lease, Blocked> {
        if self.edition.is_closed() {
            return Err(Blocked::Closed);
        }
        let (mut state, settings, server) = (self.state.lock(), &self.edition.settings, self.server());
        let owner = settings.owner(need.client);
        if !state.sharing.seen_by(owner.id).any(|slot| slot.process.has_settled()) {
            match state.health.outage_for(owner.id) {
                Some(outage) if !outage.is_due(Instant::now()) => return Err(Blocked::Down(outage.clone())),
                None if state.stored_for(need.client).is_none() => return Err(Blocked::Unlisted),
                _ => {}
            }
        }
        let is_one_process = settings.share == Share::All && !self.launch.is_remote();
        let takes_either_era =
            need.client.kind == Kind::Connect && !need.client.has_capabilities.load(Relaxed);
        let era = (!is_one_process && !takes_either_era).then(|| state.era_for(need.era));
        let profile = self.browser_profile(need);
        let is_in_use = |profile: &PathBuf| {
            let holders = server.state.lock().browser_profiles.clone();
            let mut holders =
                holders.iter().filter(|(own, _)| own == profile).filter_map(|(_, it)| it.upgrade());
            holders.any(|holder| !holder.is_leaving() && !holder.has_closed_browser.load(Relaxed))
        };
        let clashes = profile.as_ref().is_some_and(is_in_use);
        let shares = settings.is_shared();
        let want = Want { owner, shares, takes_fresh: !clashes, hold: need.hold, era, roots: need.roots };
        let slot = match state.sharing.find(&want) {
            Some(slot) => slot,
            None => {
                let process = self.start(&mut state, need.client, need.era, clashes);
                state.sharing.slot(&process).expect("it was just added")
            }
        };
        let (is_new, lease) = (slot.assign(&want), Lease::new(slot.process.clone(), owner.id, need.hold));
        drop(state);
        if is_new {
            if let Some(profile) = profile.filter(|_| !clashes) {
                let profiles = &mut server.state.lock().browser_profiles;
                profiles.retain(|(_, holder)| holder.strong_count() > 0);
                profiles.push((profile, Arc::downgrade(&lease.process)));
            }
            lease.process.nudge();
            server.commons.admission.reconsider();
            server.commons.announce();
            if need.client.kind == Kind::Key && !shares {
                server
                    .commons
                    .admission
                    .charge_key(need.client.owner.id, &lease.process)
                    .map_err(Blocked::NoRoom)?;
            }
        }
        Ok(lease)
    }

    /// Playwright names its profile after the client's first root, or else after its working directory.
    fn browser_profile(&self, need: &Need) -> Option<PathBuf> {
        self.edition.settings.isolation_flag?;
        let root = need.roots.and_then(|roots| {
            url::Url::parse(&roots.items()?.first()?.at(&["uri"])?.as_str()?).ok()?.to_file_path().ok()
        });
        root.or(self.launch.cwd().map(PathBuf::from))
    }
}
