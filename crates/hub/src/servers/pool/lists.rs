//! Which lists a client sees, when a process is started to be listed, and what is stored of its lists.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinHandle;
use yard_config::Share;
use yard_wire::{Era, ListKind};

use super::{Pool, State};
use crate::client::{Client, Kind};
use crate::launch::{Inputs, Launch, WrittenFiles};
use crate::lists::{Catalog, digest};
use crate::servers::sharing::LINGER;
use crate::servers::{Hold, Presence, Process, Seen, Server, Tenure, Wanted};

/// A key that has no sessions asks a server without tools again after this long.
const EMPTY_LIST_LASTS: Duration = Duration::from_mins(5);

pub(super) fn read_inputs(server: &Server, launch: &Launch) -> Inputs {
    Inputs { code: launch.code_digest(), data: data_digest(server, launch) }
}

fn data_digest(server: &Server, launch: &Launch) -> u64 {
    let mut files = launch.data_files();
    server.commons.written_files.read(|written| {
        files.retain(|file| {
            written
                .servers
                .get(&server.name)
                .is_none_or(|seen| seen.get(&file.id) != Some(&WrittenFiles::PROOF))
        });
    });
    digest(&files)
}

impl State {
    /// A person who only looks must start nothing in a folder that no session has used.
    pub(super) fn stored_for(&self, client: &Client) -> Option<Arc<Catalog>> {
        if client.kind == Kind::Console {
            self.stored.catalog_from_any_folder()
        } else {
            self.stored.catalog()
        }
    }
}

impl Pool {
    pub fn adds_tools_late(&self) -> bool {
        self.state.lock().habits().adds_tools_late
    }

    pub(in crate::servers) fn note_late_tools(&self) {
        self.state.lock().habits.adds_tools_late = true;
    }

    pub(in crate::servers) fn seen_by(&self, client: &Client) -> Seen {
        let (state, owner) = (self.state.lock(), self.edition.settings.owner(client).id);
        let live =
            state.sharing.seen_by(owner).find_map(|slot| Some((&slot.process, slot.process.catalog()?)));
        let (presence, catalog) = match (&live, state.stored_for(client)) {
            (Some((_, catalog)), _) => (Presence::Up, Some(catalog.clone())),
            (None, stored) if state.health.outage_for(owner).is_some() => (Presence::Down, stored),
            (None, None) => (Presence::Coming, None),
            (None, stored) => (Presence::Up, stored),
        };
        Seen {
            presence,
            is_stale: catalog.as_ref().is_some_and(|catalog| is_stale(catalog, client)),
            catalog: catalog.or_else(|| self.server().stand_in_catalog(client)),
            relisting: live.map(|(process, _)| process).filter(|process| process.is_relisting()).cloned(),
        }
    }

    /// Starts a process to be listed, where what is `wanted` is not known and none is on its way.
    pub(in crate::servers) fn wake(self: &Arc<Self>, client: &Arc<Client>, wanted: Wanted) {
        let (mut state, owner) = (self.state.lock(), self.edition.settings.owner(client).id);
        if let Some(process) = state.sharing.seen_by(owner).map(|slot| &slot.process).next() {
            let is_stale = process.catalog().is_some_and(|catalog| is_stale(&catalog, client));
            if wanted == Wanted::List(ListKind::Tools) && is_stale && !process.is_relisting() {
                process.list_again(ListKind::Tools.notification());
            }
            return;
        }
        if state.health.outage_for(owner).is_some() || self.edition.is_closed() {
            return;
        }
        let is_needed = match state.stored_for(client) {
            _ if state.sharing.keeps_one() && state.sharing.active().next().is_none() => true,
            _ if wanted == Wanted::Proof => true,
            None => !state.stored.is_being_listed(false),
            Some(catalog) if wanted == Wanted::List(ListKind::Tools) => {
                (is_stale(&catalog, client) || (self.launch.is_remote() && is_old(&catalog, self.server())))
                    && !state.stored.is_being_listed(false)
            }
            Some(catalog) => wanted.is_left_out_of(&catalog) && !state.stored.is_being_listed(true),
        };
        if is_needed {
            let process = self.start(&mut state, client, Era::Modern, false);
            state.stored.set_lister(&process);
        }
    }

    /// Takes a process's lists, and gives the task that stores them if they are news.
    pub fn listed(
        &self,
        process: &Arc<Process>,
        mut catalog: Catalog,
    ) -> (Arc<Catalog>, Option<JoinHandle<()>>) {
        let (mut state, start_timeout) = (self.state.lock(), self.edition.settings.start_timeout);
        let (is_unused, is_young) = (process.is_unused(), process.uptime() < start_timeout);
        if catalog.hello.revision.era() != process.opening_era {
            state.habits.refuses = Some(process.opening_era);
        }
        state.habits.adds_tools_late |= is_unused
            && is_young
            && process.catalog().is_some_and(|earlier| catalog.has_tool_beyond(&earlier));
        catalog.habits = state.habits();
        let known = state.stored.catalog();
        known.iter().for_each(|known| catalog.share_lists_with(known));
        let (catalog, is_current) = (Arc::new(catalog), *process.inputs.lock() == state.stored.inputs);
        let Some(slot) = state.sharing.slot(process) else { return (catalog, None) };
        slot.era = catalog.hello.revision.era();
        let has_tools_to_come = is_young
            && catalog.habits.adds_tools_late
            && known.as_ref().is_some_and(|known| known.has_tool_beyond(&catalog));
        let waits = (catalog.awaits_tools() || has_tools_to_come) && !slot.is_over_limit;
        slot.linger = if waits { start_timeout } else { LINGER };
        if !is_unused || slot.is_retired || !is_current || has_tools_to_come {
            return (catalog, None);
        }
        let stored = match &known {
            // The other lists may name this client's roots.
            Some(known) if slot.roots.as_ref().is_some_and(|roots| !roots.is_null()) => {
                Arc::new(known.with_tools_of(&catalog))
            }
            _ => catalog.clone(),
        };
        let saving = state.stored.keep(&stored, self.server(), &self.launch);
        let is_news = known.is_none_or(|known| known.digests() != stored.digests());
        (catalog, is_news.then_some(saving))
    }

    pub fn note_asks_for_roots(&self) {
        let mut state = self.state.lock();
        if !state.habits().asks_for_roots {
            state.habits.asks_for_roots = true;
            if let Some(mut catalog) = state.stored.catalog().as_deref().cloned() {
                catalog.habits = state.habits();
                state.stored.keep(&Arc::new(catalog), self.server(), &self.launch);
            }
        }
    }

    /// Follows a change of the server's code, or of a file that it reads. Gives them as they are now.
    pub(in crate::servers) fn follow_inputs(&self) -> Inputs {
        let inputs = read_inputs(self.server(), &self.launch);
        self.use_inputs(inputs);
        let (mut state, settings) = (self.state.lock(), &self.edition.settings);
        for slot in
            state.sharing.slots.iter_mut().filter(|slot| slot.process.has_settled() && !slot.is_retired)
        {
            let own = *slot.process.inputs.lock();
            slot.is_retired = match &slot.tenure {
                _ if own == inputs => false,
                // Its successor could not start before its calls and tasks end, and all new calls would wait.
                _ if settings.share == Share::All && slot.held(Hold::Call) > 0 => false,
                _ if settings.is_stateless => true,
                Tenure::Fresh => true,
                // As after a direct launch. The others have no end that would bring the new code.
                Tenure::Own(owner) if owner.is_session => false,
                _ => own.code != inputs.code && !slot.holds_state(),
            };
            if slot.is_retired {
                slot.process.nudge();
                self.server().commons.announce();
            }
        }
        inputs
    }

    /// After a start, which may have shown that the server writes some of its data files.
    pub(in crate::servers) fn forget_written_inputs(&self, process: &Process) {
        let own = Inputs { data: data_digest(self.server(), &self.launch), ..*process.inputs.lock() };
        *process.inputs.lock() = own;
        let code = self.state.lock().stored.inputs.code;
        self.use_inputs(Inputs { code, ..own });
    }

    fn use_inputs(&self, inputs: Inputs) {
        let mut state = self.state.lock();
        if state.stored.inputs != inputs {
            state.stored = self.edition.stored_lists(&self.launch, inputs);
            self.server().commons.announce();
        }
    }
}

/// A list with no tools holds only for the sessions that were there when it was read.
fn is_stale(catalog: &Catalog, client: &Client) -> bool {
    let has_no_sessions = client.kind == Kind::Key && !client.session.is_session;
    catalog.awaits_tools()
        && (catalog.listed_at < client.since || (has_no_sessions && age(catalog) > EMPTY_LIST_LASTS))
}

/// A remote server changes with no sign on this machine.
fn is_old(catalog: &Catalog, server: &Server) -> bool {
    age(catalog) > server.commons.timeouts.remote_list_max_age
}

fn age(catalog: &Catalog) -> Duration {
    Timestamp::now().duration_since(catalog.listed_at).unsigned_abs()
}
