//! What `status` and error messages say of a server.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::time::Instant;
use yard_api::State;
use yard_auth::Principal;
use yard_catalog::Catalog;

use super::health::Outage;
use super::phase::{DependencyFallback, Phase};
use super::sharing::{HoldKind, IdleState, Ownership};
use super::{Binding, Lifecycle, PoolState};
use crate::launch::is_folder_variable;
use crate::process::Process;
use crate::revision::Pool;

/// A server's state over all its launches. It is down only if no launch is known to work.
pub struct ServerStatus {
    pub state: State,
    /// Only while its tools are listed.
    pub catalog: Option<Arc<Catalog>>,
    pub outage: Option<Outage>,
    /// The launches that are down while the server is not, each under the name of its first client.
    pub failing_launches: Vec<(String, Outage)>,
    pub needs_login: bool,
    pub needs_scripts: bool,
    pub last_error: Option<String>,
    /// Why it was last hidden from a client.
    pub last_hidden: Option<String>,
    /// How it failed with the dependencies of its release date, where today's fail in another way.
    pub fallback_error: Option<String>,
    /// The date as of which its dependencies were resolved, if that is not its install's.
    pub resolved_as_of: Option<Timestamp>,
    pub processes: Vec<ProcessStatus>,
}

pub struct ProcessStatus {
    pub process: Arc<Process>,
    pub started_at: Timestamp,
    pub is_isolated: bool,
    /// `None` unless it is one client's own.
    pub owner: Option<Arc<str>>,
    pub open_calls: usize,
    pub reason: RunReason,
    /// When it stops if nobody uses it.
    pub stops_at: Option<Instant>,
}

/// Why a process is running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunReason {
    Starting,
    Verifying,
    Draining,
    Stopping,
    Calls,
    Subscription,
    Written,
    Children,
    NotLazy,
    Listing,
    Stateless,
    StateOnDisk,
    ReadOnly,
}

impl Lifecycle {
    pub fn status(&self, binding: &Binding, principal: &Principal) -> ServerStatus {
        let (state, catalog, outage) = self.summary(binding, principal);
        let failing = self.serving_pools().into_iter().filter(|_| outage.is_none()).filter_map(|pool| {
            Some((pool.first_principal.name().to_owned(), self.pool(&pool).health.outage.clone()?))
        });
        let fallback_error = match (&self.fallback, &self.last_error) {
            (DependencyFallback::Failed(cause), Some(error)) if !error.starts_with(cause) => {
                Some(cause.clone())
            }
            _ => None,
        };
        ServerStatus {
            state,
            catalog,
            failing_launches: failing.collect(),
            needs_login: outage.as_ref().is_some_and(|it| it.retry_at.is_none())
                && binding.hidden_reason().is_none(),
            needs_scripts: self.needs_scripts,
            last_error: self.last_error.clone(),
            last_hidden: self.last_hidden.clone().filter(|_| outage.is_none()),
            outage,
            fallback_error,
            resolved_as_of: self.serving().and_then(|revision| revision.install.as_ref()?.resolved_as_of),
            processes: self.processes.iter().map(|process| self.process_status(process)).collect(),
        }
    }

    /// Oldest first.
    fn serving_pools(&self) -> Vec<Arc<Pool>> {
        let mut pools: Vec<_> = self.serving().into_iter().flat_map(|it| self.pools_of(it)).collect();
        pools.sort_by_key(|pool| pool.id);
        pools
    }

    fn summary(
        &self,
        binding: &Binding,
        principal: &Principal,
    ) -> (State, Option<Arc<Catalog>>, Option<Outage>) {
        let unlisted = (State::Idle, self.last_catalog.clone(), None);
        let revision = match &self.phase {
            Phase::Disabled => return (State::Stopped, None, None),
            Phase::Installing { health, .. } if health.outage.is_some() => {
                return (State::Failed, None, health.outage.clone());
            }
            Phase::Installing { .. } => return (State::Installing, None, None),
            Phase::NotInstalled => return unlisted,
            Phase::Serving(revision) => revision,
        };
        // One user's wrong token says nothing about the server.
        let is_for_all =
            |pool: &Arc<Pool>| pool.launch.personal.is_none() || self.pool(pool).health.outage.is_none();
        let pools: Vec<_> = self.serving_pools().into_iter().filter(is_for_all).collect();
        let is_own = |pool: &Pool| self.serving_pool(binding).is_some_and(|own| own.id == pool.id);
        let one_works = pools.iter().any(|pool| {
            let PoolState { health, stored, .. } = self.pool(pool);
            health.outage.is_none()
                && stored.catalog().is_some()
                && (health.ready_at.is_some() || is_own(pool))
        });
        let pools = || pools.iter().map(|pool| self.pool(pool));
        let mut active =
            pools().flat_map(|state| state.sharing.active().map(move |slot| (state, &slot.process)));
        if let Some((state, process)) = active.clone().find(|(_, process)| process.is_ready()) {
            return (State::Ready, state.stored.catalog().or(process.catalog()), None);
        }
        if let Some(catalog) = self.dormant_catalog(binding) {
            return (State::Idle, Some(catalog), None);
        }
        // A sign-in is for all launches.
        let counts = |outage: &Outage| !one_works || outage.retry_at.is_none();
        if let Some(health) = pools().map(|it| &it.health).find(|it| it.outage.as_ref().is_some_and(counts)) {
            return (health.state(), None, health.outage.clone());
        }
        // A client that lacks a workspace, or is in another project, learns nothing about the others from that.
        let is_for_others = matches!(binding, Binding::OtherProject)
            || (principal.workspace.is_none() && self.entry.variables().any(is_folder_variable));
        match (pools().find_map(|state| state.stored.catalog()), binding.hidden_reason()) {
            (None, _) if self.entry.takes_user_credentials() && active.next().is_none() => unlisted,
            (None, Some(cause))
                if pools().next().is_none() && !(is_for_others && self.last_catalog.is_some()) =>
            {
                (State::Failed, None, Some(Outage::lasting(cause.into())))
            }
            (None, Some(_)) if pools().next().is_none() => unlisted,
            (None, _) if active.next().is_some() || !self.is_open(revision) => (State::Starting, None, None),
            (None, _) => {
                let elsewhere = || pools().find_map(|state| state.stored.catalog_from_any_folder());
                (State::Idle, self.last_catalog.clone().or_else(elsewhere), None)
            }
            (catalog, _) => (State::Idle, catalog, None),
        }
    }

    fn process_status(&self, process: &Arc<Process>) -> ProcessStatus {
        let slot = self.slot(process);
        let idle = slot.map(|slot| self.pool(&process.pool).sharing.idle_state(slot));
        let reason = slot.map_or(RunReason::Stopping, |slot| match slot.ownership {
            _ if !process.is_ready() => RunReason::Starting,
            _ if slot.is_retired => RunReason::Draining,
            _ if !self.serves(&process.pool.revision) => RunReason::Verifying,
            _ if slot.held(HoldKind::Call) > 0 => RunReason::Calls,
            _ if idle == Some(IdleState::Busy) => RunReason::Subscription,
            _ if slot.has_written => RunReason::Written,
            _ if slot.has_children => RunReason::Children,
            Ownership::Unused if idle == Some(IdleState::Pinned) => RunReason::NotLazy,
            Ownership::Unused => RunReason::Listing,
            _ if process.pool.settings().is_stateless => RunReason::Stateless,
            _ if process.pool.settings().ignores_writes => RunReason::StateOnDisk,
            _ => RunReason::ReadOnly,
        });
        ProcessStatus {
            process: process.clone(),
            started_at: process.started_at,
            is_isolated: process.is_isolated,
            owner: match slot.map(|slot| &slot.ownership) {
                Some(Ownership::Exclusive(owner)) => Some(owner.label.clone()),
                _ => None,
            },
            open_calls: slot.map_or(0, |slot| slot.held(HoldKind::Call)),
            reason,
            stops_at: if let Some(IdleState::StopsAt(at)) = idle { Some(at) } else { None },
        }
    }

    /// Why the client cannot use the server, with its state. `None` where it can, or may yet.
    pub fn refusal(&self, name: &str, binding: &Binding, principal: &Principal) -> Option<String> {
        if let Some(cause) = binding.hidden_reason() {
            return Some(format!("{name} is not available to this client: {cause}"));
        }
        if let Some(missing) = self.missing_credentials(binding) {
            return Some(format!("{name} needs {missing}. Give that on your page of the hub, under /me."));
        }
        let (health, owner) = match (self.serving_pool(binding), &self.phase) {
            (Some(pool), _) => (&self.pool(pool).health, pool.settings().owner(principal)),
            (_, Phase::Disabled) => {
                return Some(format!("{name} is stopped. `mcpyard status {name}` says why."));
            }
            (_, Phase::Installing { health, .. }) => (health, &principal.owner),
            _ => return None,
        };
        let cause = health.outage_for(owner.id)?.cause_for_clients();
        Some(format!("{name} is in state {}: {cause}", health.state()))
    }

    /// Whether a process of the pool is ready, or got ready after `since`.
    pub fn has_run_since(&self, pool: &Pool, since: Instant) -> bool {
        let state = self.pool(pool);
        state.health.ready_at >= Some(since) || state.sharing.active().any(|slot| slot.process.is_ready())
    }
}
