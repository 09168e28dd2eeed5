//! Installs, starts, shares, upgrades and stops servers. It knows nothing of sessions or transports.
//!
//! The [`Supervisor`] has a [`Server`] for each entry of the server file. A client uses one through a
//! [`ServerHandle`], which gives snapshots of its lists and a [`Lease`] on a process.
//!
//! All decisions about one server are made by its `Lifecycle`, a state machine that does no I/O. The server's
//! `driver` task runs the timers and starts the work that the machine asks for, and that work reports back as events.

mod admission;
mod changes;
mod children;
mod disk_access;
mod driver;
mod handle;
mod install;
mod launch;
mod lease;
mod lifecycle;
mod lists;
mod liveness;
mod memory_limit;
mod pools;
mod process;
mod progress;
mod project_servers;
mod replicas;
mod revision;
mod run;
mod schedule;
mod secrets;
mod served_keys;
mod server;
mod services;
mod supervisor;
mod upgrade;
mod users;
mod watch;

pub use changes::ChangeSignal;
pub use children::scan_children;
pub use handle::ServerHandle;
pub use launch::{Confinement, MissingCredentials, Projects, Settings};
pub use lease::{Lease, PendingCall};
pub use lifecycle::{
    Availability, HoldKind, LeaseRequest, Outage, ProcessStatus, Requirement, RunReason, STOP_GRACE,
    ServerSnapshot, ServerStatus,
};
pub use lists::ListStore;
pub use liveness::ping;
pub use memory_limit::enforce_memory_limit;
pub use process::{Listener, Process};
pub use progress::{OnProgress, Progress, UpgradeStep};
pub use project_servers::ProjectServers;
pub use replicas::CalledServers;
pub use schedule::run_schedules;
pub use server::Server;
pub use server::definitions_path;
pub use services::INTERNAL_ERROR;
pub use supervisor::{Options, Supervisor};
pub use upgrade::{Goal, check_for_updates, upgrade};
