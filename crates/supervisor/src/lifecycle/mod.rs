//! One server's state machine. It takes events and the time, does no I/O, and returns the actions to perform.
//!
//! | File | Decides |
//! | --- | --- |
//! | `phase` | Which revision serves: reloads, installs, and holds during an upgrade |
//! | `claim` | Which process a client gets, and when one is started |
//! | `processes` | When a process stops, and when a failed one is retried |
//! | `restart` | Which processes are replaced when watched files change, or a person names one |
//! | `lists` | Which lists a client sees, and which are stored |
//! | `dormant` | When a user's launch needs no pool |
//! | `status` | What `status` shows |

mod claim;
mod dormant;
mod event;
mod health;
mod lists;
mod phase;
mod processes;
mod restart;
mod sharing;
mod status;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use tokio::time::Instant;
use yard_auth::{OwnerId, PrincipalKind};
use yard_catalog::{Catalog, Quirks};
use yard_config::Entry;
use yard_wire::Era;

use crate::launch::{MissingCredentials, Settings};
use crate::lists::StoredLists;
use crate::process::Process;
use crate::revision::Pool;
pub use claim::LeaseRequest;
pub(crate) use claim::{Blocked, Claimed};
pub(crate) use dormant::Dormant;
pub(crate) use event::{Action, Ending, Event, Failure, FoundInstall, InstallJob, Job, Remedy};
use health::Health;
pub use health::Outage;
pub use lists::{Availability, Requirement, ServerSnapshot};
pub use phase::STOP_GRACE;
pub(crate) use phase::UPGRADE_GRACE;
use phase::{DependencyFallback, Phase};
pub use sharing::HoldKind;
use sharing::Sharing;
pub(crate) use sharing::{Eviction, Ownership, Slot};
pub use status::{ProcessStatus, RunReason, ServerStatus};

pub(crate) type ProcessSlot = Slot<Arc<Process>>;

pub(crate) struct Lifecycle {
    entry: Arc<Entry>,
    /// Those of the revision that last served this entry.
    pub settings: Arc<Settings>,
    phase: Phase,
    /// Changes with `entry`, `phase` and `is_held`. What was read from disk under another epoch is out of date.
    epoch: u64,
    /// Its files may be moving, so no install on disk can be trusted.
    is_held: bool,
    /// The revisions that take calls: the serving one, and any that an upgrade is verifying.
    open_revisions: Vec<u64>,
    pools: HashMap<u64, PoolState>,
    /// The hub's and the console's pools outlive their handles, so that a failure stays in `status` and is retried.
    pinned_pools: Vec<(PrincipalKind, Arc<Pool>)>,
    /// Oldest first, including those that are being stopped.
    processes: Vec<Arc<Process>>,
    /// The last failure, until a process gets ready.
    last_error: Option<String>,
    /// Whether `allowScripts` may mend the last failure.
    needs_scripts: bool,
    /// Why the server was last hidden from a client.
    last_hidden: Option<String>,
    /// What it last listed in any pool.
    last_catalog: Option<Arc<Catalog>>,
    /// When it began to install or start for its first list.
    starting_since: Option<Instant>,
    fallback: DependencyFallback,
    /// The owners that have yet to be told that their state is gone.
    lost_state: HashSet<OwnerId>,
    remote_list_max_age: Duration,
    /// When [`Event::Timer`] is due.
    timer: Option<Instant>,
    last_id: u64,
    actions: Vec<Action>,
}

struct PoolState {
    pool: Weak<Pool>,
    sharing: Sharing<Arc<Process>>,
    health: Health,
    /// When to start a process after a failure, and in which era.
    retry: Option<(Instant, Era)>,
    stored: StoredLists,
    /// It leads to a replica that no longer has the server.
    is_closed: bool,
    /// Those seen in this pool. Others may be in the stored lists.
    quirks: Quirks,
}

/// Where one client stands with the server.
#[derive(Clone)]
pub(crate) enum Binding {
    /// Its launch has yet to be resolved, or the server has no revision to resolve it against.
    Unbound,
    Pool(Arc<Pool>),
    /// Its user has no process of the server, and a stored list answers.
    Dormant(Arc<Dormant>),
    OtherProject,
    /// Its launch cannot be resolved, for example because it lacks a variable.
    Invalid(Arc<str>),
    /// Its user has yet to give some secrets.
    Lacking(Arc<MissingCredentials>),
}

impl Binding {
    fn hidden_reason(&self) -> Option<&str> {
        match self {
            Binding::OtherProject => Some("it belongs to another project. Its entry's `projects` says which"),
            Binding::Invalid(cause) => Some(cause),
            Binding::Unbound | Binding::Pool(_) | Binding::Dormant(_) | Binding::Lacking(_) => None,
        }
    }
}

impl Lifecycle {
    /// It is disabled until its first [`Event::Configure`].
    pub fn new(entry: Arc<Entry>, lost_state: HashSet<OwnerId>, remote_list_max_age: Duration) -> Lifecycle {
        Lifecycle {
            settings: Arc::new(Settings::of(&entry, None)),
            entry,
            phase: Phase::Disabled,
            epoch: 1,
            is_held: false,
            open_revisions: Vec::new(),
            pools: HashMap::default(),
            pinned_pools: Vec::new(),
            processes: Vec::new(),
            last_error: None,
            needs_scripts: false,
            last_hidden: None,
            last_catalog: None,
            starting_since: None,
            fallback: DependencyFallback::Untried,
            lost_state,
            remote_list_max_age,
            timer: None,
            last_id: 0,
            actions: Vec::new(),
        }
    }

    pub fn handle(&mut self, event: Event, now: Instant) -> Vec<Action> {
        match event {
            Event::Configure { entry, is_enabled, has_new_values, found } => {
                self.configure(entry, is_enabled, has_new_values, found, now)
            }
            Event::Enable(found) if self.is_disabled() => self.reopen(found, STOP_GRACE, now),
            Event::Reopen { found, grace } if !self.is_disabled() => self.reopen(found, grace, now),
            Event::Enable(_) | Event::Reopen { .. } => {}
            Event::Disable { grace } => self.enter(Phase::Disabled, grace, now),
            Event::InstallFailed(failure) => self.install_failed(failure, now),
            Event::Installed { install, requester } => self.installed(install, requester, now),
            Event::Hold => self.hold(now),
            Event::Resume(held) => self.resume(held, now),
            Event::Promote(next) => self.promote(next, now),
            Event::CloseTrial(revision) if !self.serves(&revision) => {
                self.close(&revision, Duration::ZERO, now)
            }
            Event::CloseTrial(_) => {}

            Event::Bound { binding, principal } => self.bound(&binding, principal),
            Event::Wake { binding, principal, requirement } => {
                self.wake(&binding, principal, requirement, now)
            }
            Event::InputsRead { pool, inputs, stored } => self.inputs_read(pool, inputs, stored, now),
            Event::LastCatalogLoaded(catalog) => _ = self.last_catalog.get_or_insert(catalog),
            Event::LateToolsSeen(pool) => self.pool_mut(pool).quirks.adds_tools_late = true,
            Event::RootsRequested(pool) => self.roots_requested(pool),

            Event::Ready { process, catalog } => self.ready(process, catalog, now),
            Event::Relisted { process, catalog } => self.listed(process, catalog, now),
            Event::Released { process, owner, hold } => self.released(process, owner, hold, now),
            Event::OwnerLeft(owner) => {
                self.pools.values_mut().for_each(|state| _ = state.sharing.move_claimant(owner, None));
                self.owner_left(owner, now);
            }
            Event::StateLost(owner) => _ = self.lost_state.insert(owner),
            Event::CallAbandoned(process) => {
                self.slot_mut(process).into_iter().for_each(Slot::note_abandoned_call);
                self.actions.push(Action::Run(Job::Probe(process.clone())));
            }
            Event::Retire(process) => self.retire(process, now),
            Event::ChildrenScanned { process, has_children } => {
                self.children_scanned(process, has_children, now)
            }
            Event::IdleConfirmed(process) => self.review(process, true, now),
            Event::Ended { process, ending } => self.ended(process, ending, now),
            Event::Gone(process) => self.gone(process),
            Event::Timer => self.timer_fired(now),
        }
        self.take_actions()
    }

    /// For the few transitions that also return a value, such as [`Self::claim`].
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    pub fn entry(&self) -> &Arc<Entry> {
        &self.entry
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn timer(&self) -> Option<Instant> {
        self.timer
    }

    pub fn processes(&self) -> &[Arc<Process>] {
        &self.processes
    }

    /// `None` once the process has left its pool.
    pub fn slot(&self, process: &Process) -> Option<&ProcessSlot> {
        self.pool(&process.pool).sharing.slots.iter().find(|slot| slot.process.id == process.id)
    }

    pub fn slot_mut(&mut self, process: &Process) -> Option<&mut ProcessSlot> {
        self.pool_mut(&process.pool).sharing.slots.iter_mut().find(|slot| slot.process.id == process.id)
    }

    fn pool(&self, pool: &Pool) -> &PoolState {
        &self.pools[&pool.id]
    }

    fn pool_mut(&mut self, pool: &Pool) -> &mut PoolState {
        self.pools.get_mut(&pool.id).expect("a pool's state lasts as long as the pool")
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn schedule(&mut self, at: Instant) {
        if self.timer.is_none_or(|timer| at < timer) {
            self.timer = Some(at);
            self.actions.push(Action::TimerChanged);
        }
    }
}
