//! One name in the server file, across reloads, restarts and updates.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use yard_config::{Entry, Source};
use yard_packages::{Deployment, Install};
use yard_wire::ListKind;

use super::health::Health;
use super::install::Remedy;
use super::{Edition, Process, Wanted};
use crate::client::{Client, Kind, Owner, OwnerId};
use crate::commons::Commons;
use crate::launch::is_folder_variable;
use crate::lists::Catalog;
use crate::updates::Goal;

/// How long calls get to finish when a person stops or restarts a server.
pub(crate) const BRIEF_GRACE: Duration = Duration::from_secs(10);
/// How long they get when another version takes over.
pub(crate) const LONG_GRACE: Duration = Duration::from_hours(1);

pub(crate) struct Server {
    pub name: Arc<str>,
    pub commons: Arc<Commons>,
    pub state: Mutex<State>,
    /// Held by whoever installs or updates it.
    pub turn: tokio::sync::Mutex<()>,
}

pub(crate) struct State {
    pub entry: Arc<Entry>,
    pub phase: Phase,
    /// Of every edition, until each is gone.
    pub processes: Vec<Arc<Process>>,
    /// The last failure, until a process comes up.
    pub error: Option<String>,
    /// Why it was last hidden from a client.
    pub hidden: Option<String>,
    /// What it last listed. The outer `None` is before the store was asked.
    pub(super) last_catalog: Option<Option<Arc<Catalog>>>,
    /// When it set out on its way to a first list.
    pub(super) coming_since: Option<Instant>,
    pub(super) remedy: Remedy,
    /// An update may be moving its files, so nothing may start.
    pub(super) is_held: bool,
    /// The clients that have yet to hear that their state is gone.
    pub(super) lost: HashSet<OwnerId>,
    /// The processes that use a folder's browser profile, each with that folder.
    pub(super) browser_profiles: Vec<(PathBuf, Weak<Process>)>,
}

pub(crate) enum Phase {
    Off,
    /// No client has wanted it yet.
    NotInstalled,
    /// The task tries until it succeeds.
    Installing {
        health: Health,
        _task: AbortOnDropHandle<()>,
    },
    /// While that edition is closed, calls wait for the next.
    Open(Arc<Edition>),
}

/// Whether they differ in nothing but their looks, their projects and their pin.
pub(super) fn runs_alike(one: &Entry, other: &Entry) -> bool {
    let mut other = Entry {
        tools: one.tools.clone(),
        title: one.title.clone(),
        projects: one.projects.clone(),
        ..other.clone()
    };
    if let (Source::Package(one), Source::Package(other)) = (&one.source, &mut other.source) {
        other.version.clone_from(&one.version);
    }
    *one == other
}

impl Server {
    pub fn new(name: &str, entry: &Entry, commons: &Arc<Commons>) -> Arc<Server> {
        let state = State {
            entry: Arc::new(entry.clone()),
            phase: Phase::Off,
            processes: Vec::new(),
            error: None,
            hidden: None,
            last_catalog: None,
            coming_since: None,
            remedy: Remedy::Untried,
            is_held: false,
            lost: commons
                .served_keys
                .of(name)
                .into_iter()
                .chain(commons.departed.take_untold(name))
                .collect(),
            browser_profiles: Vec::new(),
        };
        let (name, commons) = (name.into(), commons.clone());
        Arc::new(Server { name, commons, state: Mutex::new(state), turn: tokio::sync::Mutex::default() })
    }

    pub fn entry(&self) -> Arc<Entry> {
        self.state.lock().entry.clone()
    }

    pub fn edition(&self) -> Option<Arc<Edition>> {
        match &self.state.lock().phase {
            Phase::Open(edition) => Some(edition.clone()),
            _ => None,
        }
    }

    pub fn serves(&self, edition: &Edition) -> bool {
        matches!(&self.state.lock().phase, Phase::Open(open) if std::ptr::eq(&**open, edition))
    }

    pub fn is_off(&self) -> bool {
        matches!(self.state.lock().phase, Phase::Off)
    }

    pub fn processes(&self) -> Vec<Arc<Process>> {
        self.state.lock().processes.clone()
    }

    pub fn deployment(&self) -> Option<Deployment> {
        let Source::Package(package) = &self.entry().source else { return None };
        Some(Deployment::new(&self.commons.data_dir, &self.name, package))
    }

    /// Takes the entry as the file now has it. Returns whether anything changed.
    pub fn apply(self: &Arc<Self>, entry: &Entry, is_on: bool, has_new_values: bool) -> bool {
        let old = self.entry();
        if *old == *entry && !has_new_values && is_on != self.is_off() {
            return false;
        }
        self.state.lock().entry = Arc::new(entry.clone());
        let (home, has_new_pin) = (&self.commons.home, old.source != entry.source);
        let reopen =
            || self.reopen(self.edition().and_then(|old| old.settings.call_timeout).unwrap_or(LONG_GRACE));
        if !is_on {
            self.switch_off(BRIEF_GRACE);
        } else if self.is_off() || has_new_values || !runs_alike(&old, entry) {
            reopen();
        } else if has_new_pin && self.edition().is_some() && self.can_verify(home) {
            drop(self.move_to(Goal::Pin, home));
        } else if has_new_pin {
            reopen();
        }
        true
    }

    pub fn switch_off(&self, grace: Duration) {
        self.enter(Phase::Off, grace);
    }

    /// Begins afresh with the current entry. The old processes get `grace` to finish their calls.
    pub fn reopen(self: &Arc<Self>, grace: Duration) {
        self.state.lock().remedy = Remedy::Untried;
        let is_held = self.state.lock().is_held;
        match self.deployment().map(|deployment| deployment.ready().filter(|_| !is_held)) {
            Some(None) => self.enter(Phase::NotInstalled, grace),
            install => self.enter(Phase::Open(self.new_edition(install.flatten())), grace),
        }
        self.start_unasked();
    }

    pub fn new_edition(self: &Arc<Self>, install: Option<Install>) -> Arc<Edition> {
        Edition::new(self.clone(), self.entry(), install)
    }

    /// A hub on demand leaves a lazy server alone until a client wants it.
    pub fn start_unasked(self: &Arc<Self>) {
        let home = &self.commons.home;
        if !self.commons.is_on_demand || !self.entry().lazy {
            self.wake(&self.seat(home), home, Wanted::List(ListKind::Tools));
        }
    }

    /// The edition that this replaces, if any, is closed with `grace`.
    pub fn enter(&self, phase: Phase, grace: Duration) {
        let old = {
            let mut state = self.state.lock();
            if !matches!(state.phase, Phase::Installing { .. }) {
                state.coming_since = None;
            }
            (state.error, state.hidden) = (None, None);
            std::mem::replace(&mut state.phase, phase)
        };
        if let Phase::Open(edition) = old {
            edition.close(grace);
        }
        if self.is_off() {
            // Those of earlier editions may have been given longer.
            self.processes().iter().for_each(|process| process.cut_after(grace));
        }
        self.commons.announce();
    }

    /// Waits until the processes that it has now are gone.
    pub async fn drained(&self) {
        for process in self.processes().into_iter().chain(self.commons.departed.of(&self.name)) {
            process.gone().await;
        }
    }

    /// Adds a line of the hub's own to the server's log.
    pub fn report(&self, text: &str) {
        let text = self.commons.journal.mask(text);
        tracing::info!(server = &*self.name, "{text}");
        self.commons.journal.log(&self.name, &format!("mcpyard: {text}"));
    }

    pub fn last_catalog(&self) -> Option<Arc<Catalog>> {
        let load = || self.commons.store.latest(&self.name).map(Arc::new);
        self.state.lock().last_catalog.get_or_insert_with(load).clone()
    }

    /// What a client is shown until its own list is there. Another folder's may be another project's.
    pub fn stand_in_catalog(&self, client: &Client) -> Option<Arc<Catalog>> {
        let entry = self.entry();
        let has_folder = entry.variables().any(is_folder_variable) && client.workspace.is_some();
        self.last_catalog().filter(|_| !has_folder || client.kind == Kind::Console)
    }

    /// The clients that would lose state if its processes stopped now.
    pub fn state_holders(&self) -> Vec<Owner> {
        let processes = self.processes();
        let volatile = processes.iter().filter(|process| !process.pool.edition.settings.keeps_state_on_disk);
        volatile
            .flat_map(|process| process.with_slot(|slot| Vec::from_iter(slot.state_holders().cloned())))
            .flatten()
            .collect()
    }

    pub fn note_lost(&self, owners: impl IntoIterator<Item = OwnerId>) {
        self.state.lock().lost.extend(owners);
    }

    /// True once after each loss.
    pub fn take_lost(&self, owner: OwnerId) -> bool {
        let lost = &mut self.state.lock().lost;
        !lost.is_empty() && lost.remove(&owner)
    }

    pub fn release(&self, owner: OwnerId) {
        self.processes().iter().for_each(|process| process.pool.release(process, owner));
        self.take_lost(owner);
        self.commons.served_keys.remove(&self.name, owner);
    }
}
