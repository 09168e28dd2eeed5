//! The processes of one launch, and the clients' way to them.

mod claim;
mod events;
mod lists;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use yard_wire::Era;

use super::health::Health;
use super::listing::StoredLists;
use super::sharing::{Patience, Sharing};
use super::{Edition, Process, Server};
use crate::client::Client;
use crate::launch::Launch;
use crate::lists::{Catalog, Habits};
pub(super) use claim::Blocked;
pub(super) use events::Ending;

pub(crate) struct Pool {
    pub edition: Arc<Edition>,
    pub launch: Launch,
    /// The first client to have this launch. Retries are started for it.
    pub founder: Arc<Client>,
    pub(super) state: Mutex<State>,
}

pub(super) struct State {
    pub sharing: Sharing<Arc<Process>>,
    health: Health,
    stored: StoredLists,
    habits: Habits,
}

impl State {
    fn habits(&self) -> Habits {
        let stored = self.stored.catalog_from_any_folder().map(|catalog| catalog.habits).unwrap_or_default();
        Habits {
            refuses: self.habits.refuses.or(stored.refuses),
            asks_for_roots: self.habits.asks_for_roots || stored.asks_for_roots,
            adds_tools_late: self.habits.adds_tools_late || stored.adds_tools_late,
        }
    }

    /// A server of both eras is spoken to in the client's own, so that nothing needs translating.
    fn era_for(&self, wanted: Era) -> Era {
        self.habits().refuses.map_or(wanted, other_than)
    }
}

impl Pool {
    pub(super) fn new(edition: Arc<Edition>, launch: Launch, founder: Arc<Client>) -> Arc<Pool> {
        let journal = &edition.server.commons.journal;
        launch.secrets().iter().for_each(|secret| journal.add_secret(secret));
        launch.possible_secrets().for_each(|value| journal.add_possible_secret(value));
        let stored = edition.stored_lists(&launch, lists::read_inputs(&edition.server, &launch));
        let sharing = Sharing::new(Patience {
            after_reads: edition.settings.idle_after_reads,
            after_write: edition.settings.idle_after_write,
            is_stateless: edition.settings.is_stateless,
            keeps_one: false,
        });
        // The roots say which browser profile a process will use, so they are needed before its start.
        let habits =
            Habits { asks_for_roots: edition.settings.isolation_flag.is_some(), ..Habits::default() };
        let state = State { sharing, health: Health::default(), stored, habits };
        Arc::new(Pool { edition, launch, founder, state: Mutex::new(state) })
    }

    pub fn server(&self) -> &Arc<Server> {
        &self.edition.server
    }

    pub fn health(&self) -> Health {
        self.state.lock().health.clone()
    }

    /// Whether a process is ready, or got ready after `since`.
    pub fn has_run_since(&self, since: Instant) -> bool {
        let state = self.state.lock();
        state.health.ready_at >= Some(since)
            || state.sharing.active().any(|slot| slot.process.catalog().is_some())
    }

    /// What the server lists before any call.
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.state.lock().stored.catalog()
    }

    pub fn asks_for_roots(&self) -> bool {
        self.edition.entry.roots && self.state.lock().habits().asks_for_roots
    }

    pub fn has_process_of(&self, client: &Client) -> bool {
        let owner = self.edition.settings.owner(client).id;
        self.state.lock().sharing.active().any(|slot| slot.is_owned_by(owner))
    }

    /// Starts a process, whatever is known or running.
    pub fn start_another(self: &Arc<Self>, client: &Arc<Client>) -> Arc<Process> {
        self.start(&mut self.state.lock(), client, Era::Modern, false)
    }

    fn start(
        self: &Arc<Self>,
        state: &mut State,
        client: &Arc<Client>,
        wanted: Era,
        is_isolated: bool,
    ) -> Arc<Process> {
        if state.stored.catalog().is_none() && self.server().serves(&self.edition) {
            self.server().state.lock().coming_since.get_or_insert_with(Instant::now);
        }
        let era = state.era_for(wanted);
        let process = Process::start(self.clone(), client.clone(), era, is_isolated);
        state.sharing.add(process.clone(), era, Instant::now());
        if let Some(slot) = state.sharing.slot(&process) {
            slot.listed_for = client.session.is_session.then_some(client.session.id);
        }
        process
    }

    pub(super) fn close(&self, grace: Duration) {
        for slot in &mut self.state.lock().sharing.slots {
            slot.is_retired = true;
            self.server().note_lost(slot.served.drain(..).map(|(owner, _)| owner.id));
            slot.process.cut_after(grace);
        }
        self.server().commons.announce();
    }
}

fn other_than(era: Era) -> Era {
    if era == Era::Modern { Era::Legacy } else { Era::Modern }
}
