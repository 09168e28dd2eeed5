//! Which revision serves: reloads, installs, and holds during an upgrade.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use yard_auth::Principal;
use yard_config::{Entry, Source};
use yard_packages::{Install, Resolve};
use yard_upstream::Cause;

use super::Lifecycle;
use super::event::{Action, FoundInstall, InstallJob, Job};
use super::event::{Failure, Remedy};
use super::health::Health;
use crate::launch::Settings;
use crate::lists::ListCache;
use crate::revision::ServerRevision;

/// How long calls get to finish when a person stops or restarts a server.
pub const STOP_GRACE: Duration = Duration::from_secs(10);
/// How long they get when another version takes over.
pub(crate) const UPGRADE_GRACE: Duration = Duration::from_hours(1);

pub(super) enum Phase {
    Disabled,
    /// No client has wanted it yet.
    NotInstalled,
    Installing {
        health: Health,
        requester: Arc<Principal>,
        /// Dropping it cancels the install. `None` between a failure and its retry.
        attempt: Option<DropGuard>,
    },
    /// While that revision is closed by a hold, calls wait for the next.
    Serving(Arc<ServerRevision>),
}

/// A fresh install that does not come up is resolved once more, as of its release date.
pub(super) enum DependencyFallback {
    Untried,
    Tried,
    Failed(String),
}

/// Whether two entries differ only in what needs no restart, or in their pin.
fn runs_alike(one: &Entry, other: &Entry) -> bool {
    let mut other = Entry {
        tools: one.tools.clone(),
        read_only_tools: one.read_only_tools.clone(),
        title: one.title.clone(),
        projects: one.projects.clone(),
        project: one.project.clone(),
        ..other.clone()
    };
    if let (Source::Package(one), Source::Package(other)) = (&one.source, &mut other.source) {
        other.version.clone_from(&one.version);
    }
    *one == other
}

impl Lifecycle {
    pub fn is_disabled(&self) -> bool {
        matches!(self.phase, Phase::Disabled)
    }

    pub fn serving(&self) -> Option<&Arc<ServerRevision>> {
        let Phase::Serving(revision) = &self.phase else { return None };
        Some(revision)
    }

    pub fn serves(&self, revision: &ServerRevision) -> bool {
        self.serving().is_some_and(|serving| serving.id == revision.id)
    }

    pub fn is_open(&self, revision: &ServerRevision) -> bool {
        self.open_revisions.contains(&revision.id)
    }

    pub fn starting_since(&self) -> Option<Instant> {
        self.starting_since
    }

    /// A revision of the current entry. It takes calls, but clients reach it only once it serves.
    pub fn open_revision(&mut self, install: Option<Install>) -> Arc<ServerRevision> {
        let (id, entry) = (self.next_id(), self.entry.clone());
        self.open_revisions.push(id);
        Arc::new(ServerRevision {
            id,
            settings: Arc::new(Settings::of(&entry, install.as_ref())),
            entry,
            install,
            lists: ListCache::default(),
        })
    }

    pub(super) fn configure(
        &mut self,
        entry: Arc<Entry>,
        is_enabled: bool,
        has_new_values: bool,
        found: FoundInstall,
        now: Instant,
    ) {
        let old = std::mem::replace(&mut self.entry, entry);
        let has_new_pin = old.source != self.entry.source;
        let needs_restart = self.is_disabled() || has_new_values || !runs_alike(&old, &self.entry);
        if needs_restart {
            self.settings = Arc::new(Settings::of(&self.entry, None));
        }
        if !is_enabled {
            self.enter(Phase::Disabled, STOP_GRACE, now);
        } else if needs_restart || (has_new_pin && self.serving().is_none()) {
            let grace = self.serving().and_then(|old| old.settings.call_timeout).unwrap_or(UPGRADE_GRACE);
            self.reopen(found, grace, now);
        } else {
            self.actions.extend(has_new_pin.then_some(Action::Run(Job::FollowPin)));
            self.begin_epoch();
        }
    }

    pub(super) fn reopen(&mut self, found: FoundInstall, grace: Duration, now: Instant) {
        self.fallback = DependencyFallback::Untried;
        // An upgrade may have replaced that install since it was found. Installing waits its turn, and looks again.
        let install = found.install.filter(|_| found.epoch == self.epoch && !self.is_held);
        if install.is_none() && matches!(self.entry.source, Source::Package(_)) {
            self.enter(Phase::NotInstalled, grace, now);
            self.actions.push(Action::Run(Job::Prestart(None)));
        } else {
            let revision = self.open_revision(install);
            self.serve(revision, grace, now);
        }
    }

    fn serve(&mut self, revision: Arc<ServerRevision>, grace: Duration, now: Instant) {
        self.settings = revision.settings.clone();
        self.enter(Phase::Serving(revision), grace, now);
        self.actions.push(Action::Run(Job::Prestart(None)));
    }

    /// The revision that served until now, if any, is closed with `grace`.
    pub(super) fn enter(&mut self, phase: Phase, grace: Duration, now: Instant) {
        if !matches!(self.phase, Phase::Installing { .. }) {
            self.starting_since = None;
        }
        (self.last_error, self.last_hidden, self.needs_scripts) = (None, None, false);
        if let Phase::Serving(old) = std::mem::replace(&mut self.phase, phase) {
            self.close(&old, grace, now);
        }
        if self.is_disabled() {
            // Those of earlier revisions may have been given longer.
            for process in self.processes.clone() {
                self.slot_mut(&process).into_iter().for_each(|slot| slot.blocks_successors = true);
                self.stop_by(&process, now + grace, now);
            }
        }
        self.begin_epoch();
    }

    pub(super) fn begin_epoch(&mut self) {
        self.epoch += 1;
        self.actions.push(Action::RoutesChanged);
    }

    /// The revision takes no more calls. Each of its processes stops once its calls have ended, or after `grace`.
    pub(super) fn close(&mut self, revision: &ServerRevision, grace: Duration, now: Instant) {
        self.open_revisions.retain(|id| *id != revision.id);
        self.pinned_pools.retain(|(_, pool)| pool.revision.id != revision.id);
        for process in self.processes.clone().iter().filter(|it| it.pool.revision.id == revision.id) {
            let Some(slot) = self.slot_mut(process) else { continue };
            slot.is_retired = true;
            let served = std::mem::take(&mut slot.served);
            self.lost_state.extend(served.iter().map(|(owner, _)| owner.id));
            self.stop_by(process, now + grace, now);
        }
        self.actions.push(Action::RoutesChanged);
    }

    pub(super) fn install(&mut self, job: InstallJob, requester: &Arc<Principal>, now: Instant) {
        let since = self.starting_since.unwrap_or(now);
        let attempt = Some(self.attempt_install(job, requester.clone()));
        self.enter(
            Phase::Installing { health: Health::default(), requester: requester.clone(), attempt },
            STOP_GRACE,
            now,
        );
        self.starting_since = Some(since);
    }

    fn attempt_install(&mut self, job: InstallJob, requester: Arc<Principal>) -> DropGuard {
        let cancel = CancellationToken::new();
        self.actions.push(Action::Run(Job::Install { job, requester, cancel: cancel.clone() }));
        cancel.drop_guard()
    }

    pub(super) fn install_failed(&mut self, Failure { cause, remedy }: Failure, now: Instant) {
        let Phase::Installing { health, attempt, .. } = &mut self.phase else { return };
        *attempt = None;
        let retry_at = health.failed(cause.to_string(), now);
        self.needs_scripts = remedy == Some(Remedy::AllowScripts);
        self.schedule(retry_at);
        self.actions.extend([Action::Log(cause), Action::RoutesChanged]);
    }

    pub(super) fn retry_install_if_due(&mut self, now: Instant) {
        let Phase::Installing { health, requester, attempt: None } = &self.phase else { return };
        if let Some(at) = health.outage.as_ref().and_then(|outage| outage.retry_at).filter(|at| *at > now) {
            return self.schedule(at);
        }
        let next = self.attempt_install(InstallJob::Prepare, requester.clone());
        if let Phase::Installing { attempt, .. } = &mut self.phase {
            *attempt = Some(next);
        }
    }

    pub(super) fn installed(&mut self, install: Install, requester: Arc<Principal>, now: Instant) {
        if matches!(self.phase, Phase::Installing { .. }) {
            self.actions.push(Action::Run(Job::Prestart(Some(requester))));
            let revision = self.open_revision(Some(install));
            self.serve(revision, STOP_GRACE, now);
        }
    }

    /// For a revision whose install has never come up. Its dependencies are resolved as of its release date and, if
    /// that has failed too, as of today again. Returns whether either has begun, which closes the revision.
    pub fn fall_back(
        &mut self,
        revision: &ServerRevision,
        requester: &Arc<Principal>,
        cause: &Cause,
        now: Instant,
    ) -> bool {
        let Some(failed) =
            revision.install.clone().filter(|_| self.serves(revision) && self.is_open(revision))
        else {
            return false;
        };
        let (fallback, resolve, date) = match (&self.fallback, failed.resolved_as_of) {
            (DependencyFallback::Untried, None) => (DependencyFallback::Tried, Resolve::AsOfRelease, "today"),
            (DependencyFallback::Untried | DependencyFallback::Tried, Some(_)) => {
                (DependencyFallback::Failed(cause.to_string()), Resolve::NotAsOfRelease, "its release date")
            }
            _ => return false,
        };
        self.fallback = fallback;
        let message = format!("it did not come up with the dependencies of {date}: {}", cause.message);
        self.actions.push(Action::Log(Cause { message, ..cause.clone() }));
        self.install(InstallJob::ResolveAgain { failed, resolve }, requester, now);
        true
    }

    pub(super) fn hold(&mut self, now: Instant) {
        self.is_held = true;
        if let Some(revision) = self.serving().cloned() {
            self.close(&revision, UPGRADE_GRACE, now);
        }
        self.begin_epoch();
    }

    pub(super) fn resume(&mut self, held: Option<&ServerRevision>, now: Instant) {
        self.is_held = false;
        self.begin_epoch();
        if let Some(held) = held.filter(|held| self.serves(held)) {
            let revision = self.open_revision(held.install.clone());
            self.serve(revision, UPGRADE_GRACE, now);
        }
    }

    pub(super) fn promote(&mut self, next: Arc<ServerRevision>, now: Instant) {
        self.resume(None, now);
        if !runs_alike(&next.entry, &self.entry) {
            self.actions.push(Action::Run(Job::Reopen));
        } else if !self.is_disabled() {
            self.serve(next, UPGRADE_GRACE, now);
        }
    }
}
