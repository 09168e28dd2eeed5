//! Which lists a client sees, when a process is started to be listed, and what is stored of its lists.

use std::sync::Arc;

use tokio::time::Instant;
use yard_auth::{Principal, PrincipalKind};
use yard_catalog::{Catalog, placeholder_catalog};
use yard_config::{Entry, Share};
use yard_wire::{Era, ListKind};

use super::event::{Action, InstallJob};
use super::health::Health;
use super::phase::Phase;
use super::sharing::{HoldKind, Ownership, UNUSED_TIMEOUT};
use super::{Binding, Lifecycle, ProcessSlot};
use crate::launch::{Inputs, MissingCredentials, Settings, is_folder_variable};
use crate::lists::{StoredLists, age, is_stale};
use crate::process::Process;
use crate::revision::Pool;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Availability {
    /// It is running, or a stored list answers for it.
    Available,
    /// On its way to a first list. Any catalog is the last one known.
    Starting,
    /// Its tools are not listed, but a call to one is told why.
    Unavailable,
}

/// A server as one client sees it at one moment.
pub struct ServerSnapshot {
    pub availability: Availability,
    pub entry: Arc<Entry>,
    pub settings: Arc<Settings>,
    pub catalog: Option<Arc<Catalog>>,
    /// The catalog has no tools, and is from before this client came.
    pub is_stale: bool,
    /// The client has a pool, so any start has a timeout of its own.
    pub is_bound: bool,
    /// The catalog's process, where that has announced a change that is yet to be read.
    pub relisting: Option<Arc<Process>>,
    /// With any, the catalog is a placeholder.
    pub missing: Option<Arc<MissingCredentials>>,
    /// Whether the catalog is shown. A user keeps seeing a server that their own credentials may have broken.
    pub is_listed: bool,
}

impl ServerSnapshot {
    pub fn has_placeholder(&self) -> bool {
        self.catalog.as_ref().and_then(|it| it.tools().items.first()).is_some_and(|tool| tool.is_placeholder)
    }
}

/// What a client needs to know, which decides whether a process has to be started for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Requirement {
    AnyList,
    Instructions,
    /// For tools, this also refreshes a list that may be out of date.
    List(ListKind),
    /// That the server comes up now, whatever is stored.
    Running,
}

impl Requirement {
    /// Whether a local server has to be started for it, though `stored` is known.
    pub(crate) fn needs_process(self, stored: &Catalog) -> bool {
        self == Requirement::Running
            || self.is_omitted_from(stored)
            || (self == Requirement::List(ListKind::Tools) && stored.awaits_tools())
    }

    pub fn is_omitted_from(self, catalog: &Catalog) -> bool {
        match self {
            Requirement::Instructions => catalog.omitted.instructions,
            Requirement::List(kind) => catalog.omitted.lists[kind as usize],
            Requirement::AnyList | Requirement::Running => false,
        }
    }
}

impl Lifecycle {
    /// The binding's pool, unless another revision serves by now.
    pub fn serving_pool<'a>(&self, binding: &'a Binding) -> Option<&'a Arc<Pool>> {
        let Binding::Pool(pool) = binding else { return None };
        (self.serves(&pool.revision) && !self.pool(pool).is_closed).then_some(pool)
    }

    pub fn stored_lists(&self, pool: &Pool) -> &StoredLists {
        &self.pool(pool).stored
    }

    pub fn last_catalog(&self) -> Option<&Arc<Catalog>> {
        self.last_catalog.as_ref()
    }

    pub fn snapshot(&self, binding: &Binding, principal: &Principal) -> ServerSnapshot {
        let pool = self.serving_pool(binding);
        let (mut catalog, mut relisting) = (None, None);
        let missing = self.missing_credentials(binding);
        let availability = match (pool, &self.phase) {
            _ if missing.is_some() => {
                catalog = Some(placeholder_catalog());
                Availability::Available
            }
            (Some(pool), _) => {
                let (state, owner) = (self.pool(pool), pool.settings().owner(principal).id);
                let live = state.sharing.seen_by(owner).map(|slot| &slot.process).find(|it| it.is_ready());
                catalog = live.map_or_else(|| state.stored.catalog_for(principal), |live| live.catalog());
                relisting = live.filter(|live| live.list_changes.is_pending()).cloned();
                match catalog {
                    _ if live.is_none() && state.health.outage_for(owner).is_some() => {
                        Availability::Unavailable
                    }
                    Some(_) => Availability::Available,
                    None => Availability::Starting,
                }
            }
            _ if let Some(stored) = self.dormant_catalog(binding) => {
                catalog = Some(stored);
                Availability::Available
            }
            _ if binding.hidden_reason().is_some() => Availability::Unavailable,
            (_, Phase::Disabled | Phase::Installing { health: Health { outage: Some(_), .. }, .. }) => {
                Availability::Unavailable
            }
            _ => Availability::Starting,
        };
        let is_stale = catalog.as_ref().is_some_and(|catalog| is_stale(catalog, principal));
        let stays_listed = self.stays_listed(binding, principal);
        let catalog = catalog.or_else(|| self.interim_catalog(binding, principal));
        let catalog = catalog.or_else(|| stays_listed.then(placeholder_catalog));
        ServerSnapshot {
            is_listed: stays_listed || availability != Availability::Unavailable,
            availability,
            entry: self.entry.clone(),
            settings: self.settings.clone(),
            catalog,
            is_stale,
            is_bound: pool.is_some(),
            relisting,
            missing,
        }
    }

    fn stays_listed(&self, binding: &Binding, principal: &Principal) -> bool {
        let is_in_project = match binding {
            Binding::OtherProject => false,
            Binding::Unbound => self.entry.projects.is_empty(),
            _ => true,
        };
        principal.user.is_some()
            && is_in_project
            && !self.is_disabled()
            && self.entry.takes_user_credentials()
    }

    /// What the client's user has to give before the server can be reached.
    pub fn missing_credentials(&self, binding: &Binding) -> Option<Arc<MissingCredentials>> {
        if let Binding::Lacking(missing) = binding {
            return (!self.is_disabled()).then(|| missing.clone());
        }
        let pool = self.serving_pool(binding).filter(|pool| pool.launch.personal.is_some())?;
        let was_refused = self.pool(pool).health.outage.as_ref().is_some_and(|it| it.retry_at.is_none());
        let is_signed_in = pool.launch.account()?.is_signed_in();
        let is_lacking = was_refused || (self.entry.signs_in_per_user() && !is_signed_in);
        is_lacking.then(|| Arc::new(MissingCredentials::SignIn))
    }

    /// What a client is shown until its own list is there. Another folder's list may be another project's.
    fn interim_catalog(&self, binding: &Binding, principal: &Principal) -> Option<Arc<Catalog>> {
        let depends_on_folder =
            self.entry.variables().any(is_folder_variable) && principal.workspace.is_some();
        // Until its launch is resolved, nothing says that the client is in one of the server's projects.
        let may_be_hidden = matches!(binding, Binding::Unbound) && self.serving().is_some();
        let may_see = !(depends_on_folder || may_be_hidden) || principal.kind == PrincipalKind::Console;
        let may_see = may_see && !(principal.user.is_some() && self.entry.takes_user_credentials());
        self.last_catalog.clone().filter(|_| may_see && binding.hidden_reason().is_none())
    }

    pub(super) fn wake(
        &mut self,
        binding: &Binding,
        principal: &Arc<Principal>,
        requirement: Requirement,
        now: Instant,
    ) {
        match self.serving_pool(binding) {
            _ if requirement != Requirement::Running && self.missing_credentials(binding).is_some() => {}
            Some(pool) => self.wake_pool(pool, principal, requirement, now),
            None if matches!(self.phase, Phase::NotInstalled) && binding.hidden_reason().is_none() => {
                self.install(InstallJob::Prepare, principal, now);
            }
            None => {}
        }
    }

    /// Starts a process to be listed, where the requirement is not met and no other process will meet it.
    pub(super) fn wake_pool(
        &mut self,
        pool: &Arc<Pool>,
        principal: &Arc<Principal>,
        requirement: Requirement,
        now: Instant,
    ) {
        let (state, owner) = (self.pool(pool), pool.settings().owner(principal).id);
        let wants_tools = requirement == Requirement::List(ListKind::Tools);
        let running = state.sharing.seen_by(owner).map(|slot| slot.process.clone()).next();
        if let Some(process) = running {
            let is_stale = process.catalog().is_some_and(|catalog| is_stale(&catalog, principal));
            if wants_tools && is_stale && !process.list_changes.is_pending() {
                process.list_changes.announce(ListKind::Tools.notification());
                self.actions.push(Action::PoolChanged(pool.clone()));
            }
            return;
        }
        let has_no_timer = state.retry.is_none() && state.sharing.active().next().is_none();
        let is_down =
            state.health.outage_for(owner).is_some_and(|outage| !(has_no_timer && outage.is_due(now)));
        if is_down || !self.is_open(&pool.revision) {
            return;
        }
        let is_starting =
            |id| self.processes.iter().any(|it| it.id == id && !it.is_ready() && self.slot(it).is_some());
        let is_being_listed = |own_values| state.stored.listers(own_values).any(is_starting);
        let is_needed = match state.stored.catalog_for(principal) {
            _ if state.sharing.keeps_one() && state.sharing.active().next().is_none() => true,
            _ if requirement == Requirement::Running => true,
            None => !is_being_listed(false),
            Some(catalog) if wants_tools => {
                // A remote server changes with no sign on this machine. That is not worth an unlock prompt.
                let is_old = pool.launch.is_remote()
                    && !pool.launch.values.awaits_secrets()
                    && age(&catalog) > self.remote_list_max_age;
                (is_old || is_stale(&catalog, principal)) && !is_being_listed(false)
            }
            Some(catalog) => requirement.is_omitted_from(&catalog) && !is_being_listed(true),
        };
        if is_needed {
            let process = self.start(pool, principal, Era::PREFERRED, false, now);
            self.pool(pool).stored.set_lister(process.id);
        }
    }

    pub(super) fn listed(&mut self, process: &Arc<Process>, mut catalog: Catalog, now: Instant) {
        let (pool, start_timeout) = (&process.pool, process.pool.settings().start_timeout);
        let (is_unused, is_young) = (process.is_unused(), process.uptime(now) < start_timeout);
        let (state, era) = (self.pool_mut(pool), catalog.hello.revision.era());
        if era != process.opening_era {
            state.quirks.refuses = Some(process.opening_era);
        }
        state.quirks.adds_tools_late |= is_unused
            && is_young
            && process.catalog().is_some_and(|earlier| catalog.has_tool_beyond(&earlier));
        catalog.quirks = state.quirks();
        let (stored, stored_inputs) = (state.stored.catalog(), state.stored.inputs);
        stored.iter().for_each(|stored| catalog.share_lists_with(stored));
        pool.revision.lists.share_lists(&mut catalog);
        let catalog = Arc::new(catalog);
        process.catalog.store(Some(catalog.clone()));
        self.actions.push(Action::PoolChanged(pool.clone()));

        let Some(slot) = self.slot_mut(process) else { return };
        let has_tools_to_come = is_young
            && catalog.quirks.adds_tools_late
            && stored.as_ref().is_some_and(|it| it.has_tool_beyond(&catalog));
        let waits_for_tools = (catalog.awaits_tools() || has_tools_to_come) && !slot.is_over_limit;
        (slot.era, slot.unused_timeout) = (era, if waits_for_tools { start_timeout } else { UNUSED_TIMEOUT });
        if is_unused && !slot.is_retired && slot.inputs == stored_inputs && !has_tools_to_come {
            // The other lists may name this client's roots.
            let has_roots = slot.roots.as_ref().is_some_and(|roots| !roots.is_null());
            let tools_only = || stored.map_or_else(|| catalog.for_others(), |it| it.with_tools_of(&catalog));
            self.store(pool, &if has_roots { Arc::new(tools_only()) } else { catalog });
        }
        self.review(process, false, now);
    }

    fn store(&mut self, pool: &Arc<Pool>, catalog: &Arc<Catalog>) {
        let common = Arc::new(catalog.for_others());
        let files = self.pool(pool).stored.update(catalog, &common, &pool.launch);
        if !files.is_empty() {
            if pool.launch.personal.is_none() {
                self.last_catalog = Some(common);
            }
            self.actions.push(Action::SaveLists(pool.clone(), files));
        }
    }

    pub(super) fn roots_requested(&mut self, pool: &Arc<Pool>) {
        let state = self.pool_mut(pool);
        if !state.quirks().asks_for_roots {
            state.quirks.asks_for_roots = true;
            if let Some(mut catalog) = state.stored.catalog().as_deref().cloned() {
                catalog.quirks = state.quirks();
                self.store(pool, &Arc::new(catalog));
            }
        }
    }

    /// Follows a change of the server's code, or of a file that it reads.
    pub(super) fn inputs_read(
        &mut self,
        pool: &Arc<Pool>,
        inputs: Inputs,
        stored: Option<StoredLists>,
        now: Instant,
    ) {
        if let Some(stored) = stored {
            self.pool_mut(pool).stored = stored;
            self.actions.push(Action::PoolChanged(pool.clone()));
        }
        let settings = pool.settings();
        let is_outdated = |slot: &&ProcessSlot| match &slot.ownership {
            _ if slot.inputs == inputs || !slot.process.is_ready() => false,
            // Its successor could not start before its calls and tasks end, and all new calls would wait.
            _ if settings.share == Share::All && slot.held(HoldKind::Call) > 0 => false,
            _ if settings.is_stateless => true,
            Ownership::Unused => true,
            // A session keeps its code, as after a direct launch. Other owners never end, so they get the new.
            Ownership::Exclusive(owner) if owner.is_session => false,
            _ => slot.inputs.code != inputs.code && !slot.holds_state(),
        };
        let outdated = self.pool(pool).sharing.active().filter(is_outdated).map(|slot| slot.process.clone());
        outdated.collect::<Vec<_>>().iter().for_each(|process| self.retire(process, now));
    }
}
