//! Adopting clients' servers, and giving them back. Nothing here talks to a hub: the caller has each server
//! listed between [`Ledger::add_servers`] and [`Ledger::rewrite`].

mod disabled;
mod ledger;
mod origin;
mod plan;
mod projects;
mod runners;
mod sameness;
mod stored;

pub use ledger::{Ledger, Restored, Rewrite};
pub use plan::{Plan, Server, User};
pub use runners::Runners;
pub use stored::Stored;

use std::collections::BTreeSet;

use yard_config::Entry;

/// The variables of `entry` that a client has to hand to `connect`.
pub fn session_variables(entry: &Entry) -> BTreeSet<String> {
    entry.variables().filter(|name| !["workspace", "HOME", "PATH"].contains(name)).map(String::from).collect()
}
