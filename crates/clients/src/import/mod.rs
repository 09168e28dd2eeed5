//! Imports clients' servers, and undoes an import. Nothing here talks to a hub: the caller checks that each server
//! starts between [`ImportLog::add_servers`] and [`ImportLog::rewrite`].

mod candidate;
mod disabled;
mod equivalence;
mod log;
mod origin;
mod package_data;
mod plan;
mod projects;
mod runner_cache;
mod runners;
mod server;
mod shared;
mod survey;

pub use log::{ImportLog, RestoreOutcome, Rewrite};
pub use package_data::PackageData;
pub use plan::Plan;
pub use runners::Runners;
pub use server::{ClientEntry, Server};
pub use shared::{Conversion, project_of_file};

use std::collections::BTreeSet;

use yard_config::Entry;

/// The variables of `entry` that a client has to hand to `connect`.
pub fn session_variables(entry: &Entry) -> BTreeSet<String> {
    entry.variables().filter(|name| !["workspace", "HOME", "PATH"].contains(name)).map(String::from).collect()
}
