//! Which pool and process a client gets, and when a process is started for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;
use yard_auth::{Owner, OwnerId, Principal, PrincipalKind};
use yard_catalog::Quirks;
use yard_config::Share;
use yard_wire::{Era, Json};

use super::ProcessSlot;
use super::event::{Action, Job};
use super::health::{Health, Outage};
use super::sharing::{Claim, HoldKind, IdleTimeouts, Sharing};
use super::{Binding, Lifecycle, PoolState};
use crate::launch::Launch;
use crate::lists::StoredLists;
use crate::process::Process;
use crate::revision::{Pool, ServerRevision};

#[derive(Clone, Copy)]
pub struct LeaseRequest<'a> {
    /// The client's.
    pub era: Era,
    pub hold: HoldKind,
    /// The client's roots, where the server asks for them.
    pub roots: Option<&'a Json>,
}

/// Why a client gets no process right now.
pub(crate) enum Blocked {
    /// The pool's revision takes no more calls.
    Closed,
    /// The server has never been listed.
    Unlisted,
    Down(Outage),
}

/// A hold on a process, which may still be starting.
pub(crate) struct Claimed {
    pub process: Arc<Process>,
    pub owner: OwnerId,
    /// No client had the process before.
    pub is_first_use: bool,
}

impl PoolState {
    pub(super) fn quirks(&self) -> Quirks {
        let stored = self.stored.catalog_from_any_folder().map(|catalog| catalog.quirks).unwrap_or_default();
        Quirks {
            refuses: self.quirks.refuses.or(stored.refuses),
            asks_for_roots: self.quirks.asks_for_roots || stored.asks_for_roots,
            adds_tools_late: self.quirks.adds_tools_late || stored.adds_tools_late,
        }
    }

    /// A server of both eras is spoken to in the client's own, so that nothing needs translating.
    fn era_for(&self, clients: Era) -> Era {
        self.quirks().refuses.map_or(clients, Era::other)
    }
}

impl Lifecycle {
    pub fn pools_of(&self, revision: &ServerRevision) -> impl Iterator<Item = Arc<Pool>> {
        self.pools
            .values()
            .filter(|state| !state.is_closed)
            .filter_map(|state| state.pool.upgrade())
            .filter(|pool| pool.revision.id == revision.id)
    }

    pub fn find_pool(&self, revision: &ServerRevision, launch: &Launch) -> Option<Arc<Pool>> {
        self.pools_of(revision).find(|pool| pool.launch.identity == launch.identity)
    }

    pub fn add_pool(
        &mut self,
        revision: Arc<ServerRevision>,
        launch: Launch,
        principal: Arc<Principal>,
        stored: StoredLists,
    ) -> Arc<Pool> {
        let pool = Arc::new(Pool { id: self.next_id(), revision, launch, first_principal: principal });
        let settings = pool.settings();
        let sharing = Sharing::new(IdleTimeouts {
            after_reads: settings.idle_after_reads,
            after_write: settings.idle_after_write,
            is_stateless: settings.is_stateless,
            keeps_one: false,
        });
        // The roots decide which browser profile a process uses, so they are needed before its start.
        let quirks = Quirks { asks_for_roots: settings.isolation_flag.is_some(), ..Quirks::default() };
        let state = PoolState {
            pool: Arc::downgrade(&pool),
            sharing,
            health: Health::default(),
            retry: None,
            is_closed: false,
            stored,
            quirks,
        };
        self.pools.retain(|_, state| state.pool.strong_count() > 0);
        self.pools.insert(pool.id, state);
        self.begin_watching(&pool);
        pool
    }

    pub(super) fn bound(&mut self, binding: &Binding, principal: &Principal) {
        match (binding, principal.kind) {
            (Binding::Invalid(cause), kind) if kind != PrincipalKind::Hub => {
                self.last_hidden = Some(format!("hidden from {}: {cause}", principal.owner.label));
                self.pinned_pools.retain(|(own, _)| *own != kind);
            }
            (Binding::Pool(pool), kind @ (PrincipalKind::Hub | PrincipalKind::Console))
                if self.is_open(&pool.revision) =>
            {
                if kind == PrincipalKind::Hub && !pool.revision.entry.lazy {
                    self.pool_mut(pool).sharing.keep_one();
                }
                self.pinned_pools
                    .retain(|(own, pinned)| *own != kind || pinned.revision.id != pool.revision.id);
                self.pinned_pools.push((kind, pool.clone()));
            }
            _ => {}
        }
    }

    pub fn quirks(&self, pool: &Pool) -> Quirks {
        self.pool(pool).quirks()
    }

    pub fn has_own_process(&self, pool: &Pool, principal: &Principal) -> bool {
        let owner = pool.settings().owner(principal).id;
        self.pool(pool).sharing.active().any(|slot| slot.is_owned_by(owner))
    }

    /// False once the owner's calls go to another process.
    pub fn is_current(&self, process: &Process, owner: OwnerId) -> bool {
        let sharing = &self.pool(&process.pool).sharing;
        let has_own = sharing.active().any(|slot| slot.is_owned_by(owner));
        let is_its =
            |slot: &ProcessSlot| slot.is_owned_by(owner) || (!has_own && sharing.is_common_to(slot, owner));
        sharing.active().any(|slot| slot.process.id == process.id && is_its(slot))
    }

    pub fn claim(
        &mut self,
        pool: &Arc<Pool>,
        principal: &Arc<Principal>,
        request: LeaseRequest,
        now: Instant,
    ) -> Result<Claimed, Blocked> {
        if self.is_closed(pool) {
            return Err(Blocked::Closed);
        }
        let (state, settings) = (self.pool(pool), pool.settings());
        let owner = settings.owner(principal);
        if !state.sharing.seen_by(owner.id).any(|slot| slot.process.is_ready()) {
            match state.health.outage_for(owner.id) {
                Some(outage) if !outage.is_due(now) => return Err(Blocked::Down(outage.clone())),
                None if state.stored.catalog_for(principal).is_none() => return Err(Blocked::Unlisted),
                _ => {}
            }
        }
        let is_one_process = settings.share == Share::All && !pool.launch.is_remote();
        let takes_either_era =
            principal.kind == PrincipalKind::Connect && !principal.has_capabilities.load(Relaxed);
        let era = (!is_one_process && !takes_either_era).then(|| state.era_for(request.era));
        let profile = browser_profile(pool, request.roots);
        let clashes = profile.as_ref().is_some_and(|profile| self.is_profile_in_use(profile));
        let LeaseRequest { hold, roots, .. } = request;
        let claim = Claim {
            owner,
            shares: settings.is_shared(),
            takes_turns: settings.takes_turns,
            takes_unused: !clashes,
            hold,
            era,
            roots,
        };
        let slot = match self.pool_mut(pool).sharing.find(&claim) {
            Some(slot) => slot,
            None => {
                let process = self.start(pool, principal, request.era, clashes, now);
                self.slot_mut(&process).expect("it was just added")
            }
        };
        let claimed =
            Claimed { is_first_use: slot.assign(&claim), process: slot.process.clone(), owner: owner.id };
        if claimed.is_first_use {
            slot.browser_profile = profile.filter(|_| !clashes);
            self.actions.push(Action::PoolChanged(pool.clone()));
        }
        if roots.is_some() && self.pool_mut(pool).sharing.move_claimant(owner.id, Some(&claimed.process)) {
            self.actions.push(Action::PoolChanged(pool.clone()));
        }
        Ok(claimed)
    }

    fn is_profile_in_use(&self, profile: &Path) -> bool {
        let mut slots = self.pools.values().flat_map(|state| &state.sharing.slots);
        slots.any(|slot| {
            slot.browser_profile.as_deref() == Some(profile)
                && slot.deadline.is_none()
                && !slot.has_closed_browser
        })
    }

    /// Starts a process, whatever is known or running.
    pub fn start(
        &mut self,
        pool: &Arc<Pool>,
        requester: &Arc<Principal>,
        era: Era,
        is_isolated: bool,
        now: Instant,
    ) -> Arc<Process> {
        if self.pool(pool).stored.catalog().is_none() && self.serves(&pool.revision) {
            self.starting_since.get_or_insert(now);
        }
        let era = self.pool(pool).era_for(era);
        let process = Arc::new(Process::new(self.next_id(), pool.clone(), era, is_isolated));
        let state = self.pool_mut(pool);
        let slot = state.sharing.add(process.clone(), era, now);
        slot.inputs = state.stored.inputs;
        slot.listed_for = requester.session.is_session.then_some(requester.session.id);
        self.processes.push(process.clone());
        let job = Job::Start { process: process.clone(), requester: requester.clone() };
        self.actions.extend([Action::Run(job), Action::StatusChanged]);
        process
    }

    /// Before each request. Returns true for the owner's first call to the process, and for its first write.
    pub fn record_call(&mut self, process: &Process, owner: &Owner, writes: bool) -> bool {
        let is_first = self.slot_mut(process).is_some_and(|slot| slot.record_call(owner, writes));
        self.actions.extend(is_first.then_some(Action::StatusChanged));
        is_first
    }

    /// True once after each loss of the owner's state, for a process that will go on serving it.
    pub fn take_lost_state(&mut self, process: &Process, owner: OwnerId) -> bool {
        !self.lost_state.is_empty()
            && self.is_open(&process.pool.revision)
            && self.slot(process).is_none_or(|slot| slot.deadline.is_none())
            && self.lost_state.remove(&owner)
    }

    /// Whether anything of the server would be missed if the hub forgot it.
    pub fn has_remains(&self) -> bool {
        !(self.processes.is_empty() && self.lost_state.is_empty())
    }
}

/// Playwright names its profile after the client's first root, or else after its working directory.
fn browser_profile(pool: &Pool, roots: Option<&Json>) -> Option<PathBuf> {
    pool.settings().isolation_flag?;
    let first_root = |roots: &Json| {
        url::Url::parse(&roots.items()?.first()?.at(&["uri"])?.as_str()?).ok()?.to_file_path().ok()
    };
    roots.and_then(first_root).or(pool.launch.cwd().map(PathBuf::from))
}
