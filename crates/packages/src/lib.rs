//! npm and PyPI behind one interface: resolve, install, find the program, and keep its data.
//!
//! An [`Installer`] talks to the registries through npm and uv. A [`Shelf`] is one server's installs on
//! disk, and needs no network. A [`Deployment`] knows which of them the server runs.

mod choice;
mod deployment;
mod environment;
mod error;
mod hint;
mod installer;
mod program;
mod runner;
mod schedule;
mod shelf;
mod source;
mod version;
mod versions;

pub use choice::{Choice, PassedOver, Reason};
pub use deployment::Deployment;
pub use environment::{installer_variables, is_base_variable};
pub use error::Error;
pub use hint::failure_hint;
pub use installer::{Installer, Resolve};
pub use runner::{OnSpawn, Progress};
pub use schedule::{Nightly, cutoff, until_check};
pub use shelf::{FileSet, Install, Node, Shelf, UnusedInstall};
pub use source::{borrows_pip_index, npmrc_variables, project_npmrc, short_name};
pub use version::{check_version, is_newer};
pub use versions::{Failure, Record, Records, Versions};
pub use yard_config::{Package, Registry};

/// Runs disk work off the runtime's thread.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
