//! Where one client stands with one server, and what it sees from there.

use std::sync::Arc;

use tokio::time::Instant;
use yard_wire::ListKind;

use super::{Phase, Pool, Process, Server};
use crate::client::{Client, Kind};
use crate::launch::Projects;
use crate::lists::Catalog;

#[derive(Clone)]
pub(crate) enum Seat {
    Pool(Arc<Pool>),
    /// The client lacks a variable, or is in another project. The text says which.
    Hidden(Arc<str>),
    /// The server is switched off, or not installed.
    Closed,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    Up,
    /// On its way to a first list. Any catalog is the last one known.
    Coming,
    /// Its tools are not listed, but a call to one is told why.
    Down,
}

pub(crate) struct Seen {
    pub presence: Presence,
    pub catalog: Option<Arc<Catalog>>,
    /// The catalog has no tools, and is from before this client came.
    pub is_stale: bool,
    /// The catalog's process, where that has announced a change that is yet to be read.
    pub relisting: Option<Arc<Process>>,
}

/// What a client wants to know, which decides whether a process has to be started for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Anything,
    Instructions,
    /// For tools, this also refreshes a list that may be out of date.
    List(ListKind),
    /// That it comes up now, whatever is stored.
    Proof,
}

impl Wanted {
    pub fn is_left_out_of(self, catalog: &Catalog) -> bool {
        match self {
            Wanted::Instructions => catalog.left_out.instructions,
            Wanted::List(kind) => catalog.left_out.lists[kind as usize],
            Wanted::Anything | Wanted::Proof => false,
        }
    }
}

impl Server {
    /// The machine's owner operates every server, from any folder.
    pub fn is_for(&self, client: &Client) -> bool {
        let entry = self.entry();
        entry.projects.is_empty()
            || matches!(client.kind, Kind::Console | Kind::Hub)
            || Projects::in_hub(&entry, &self.commons).admit(client.folders())
    }

    pub fn seat(&self, client: &Arc<Client>) -> Seat {
        if !self.is_for(client) {
            return Seat::Hidden("it belongs to another project. Its entry's `projects` says which".into());
        }
        let Some(edition) = self.edition() else { return Seat::Closed };
        edition.pool(client).map(Seat::Pool).unwrap_or_else(|cause| {
            if client.kind != Kind::Hub {
                self.state.lock().hidden = Some(format!("hidden from {}: {cause}", client.owner.label));
            }
            Seat::Hidden(cause.into())
        })
    }

    /// Keeps `old` while it holds. With `look_at_disk`, it follows a changed PATH, executable or script.
    pub fn reseat(&self, client: &Arc<Client>, old: Option<&Seat>, look_at_disk: bool) -> Seat {
        let seat = match old {
            Some(Seat::Pool(pool))
                if self.serves(&pool.edition)
                    && self.is_for(client)
                    && (!look_at_disk || pool.has_process_of(client)) =>
            {
                Seat::Pool(pool.clone())
            }
            _ => self.seat(client),
        };
        if let (Seat::Pool(pool), true) = (&seat, look_at_disk) {
            pool.follow_inputs();
        }
        seat
    }

    pub fn seen_from(&self, seat: &Seat, client: &Client) -> Seen {
        let presence = match seat {
            Seat::Pool(pool) => return pool.seen_by(client),
            Seat::Hidden(_) => {
                return Seen { presence: Presence::Down, catalog: None, is_stale: false, relisting: None };
            }
            Seat::Closed => match &self.state.lock().phase {
                Phase::Off => Presence::Down,
                Phase::Installing { health, .. } if health.outage.is_some() => Presence::Down,
                _ => Presence::Coming,
            },
        };
        Seen { presence, catalog: self.stand_in_catalog(client), is_stale: false, relisting: None }
    }

    /// Installs or starts it, if that is what it takes to know what is `wanted`.
    pub fn wake(self: &Arc<Self>, seat: &Seat, client: &Arc<Client>, wanted: Wanted) {
        match seat {
            Seat::Pool(pool) => pool.wake(client, wanted),
            Seat::Closed if matches!(self.state.lock().phase, Phase::NotInstalled) => self.install(client),
            Seat::Closed | Seat::Hidden(_) => {}
        }
    }

    pub fn coming_since(&self) -> Option<Instant> {
        self.state.lock().coming_since
    }
}
