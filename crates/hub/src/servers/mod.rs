//! Running servers.
//!
//! A [`Server`] lasts as long as its name is in the file. It serves through one [`Edition`]: one entry with
//! one install. An edition has a [`Pool`] for each distinct launch, and a pool has [`Process`]es. A call holds
//! a [`Lease`] on one of them.
//!
//! Locks are taken in this order: edition, pool, listing, server.

mod admission;
mod children;
mod departed;
mod edition;
mod health;
mod hold;
mod install;
mod lease;
mod listing;
mod liveness;
mod observer;
mod pool;
mod process;
mod relisting;
mod seat;
mod server;
mod sharing;
mod side_effects;

pub(crate) use admission::Admission;
pub(crate) use children::find_children;
pub(crate) use departed::Departed;
pub(crate) use edition::Edition;
pub(crate) use health::Outage;
pub(crate) use hold::Held;
pub(crate) use lease::{Lease, Need};
pub(crate) use liveness::Unanswered;
pub(crate) use observer::Audience;
pub(crate) use pool::Pool;
pub(crate) use process::Process;
pub(crate) use seat::{Presence, Seat, Seen, Wanted};
pub(crate) use server::{BRIEF_GRACE, Phase, Server};
pub(crate) use sharing::{Fate, Hold, Slot, Tenure};
