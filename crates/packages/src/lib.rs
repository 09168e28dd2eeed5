//! npm and PyPI behind one interface: resolve, install, find the program, and keep its data.
//!
//! An [`Installer`] talks to the registries through npm and uv. A [`InstallDir`] is one server's installs on
//! disk, and needs no network. A [`Deployment`] knows which of them the server runs.

mod choice;
mod deployment;
mod environment;
mod error;
mod hint;
mod install_dir;
mod installer;
mod program;
mod progress;
mod runner;
mod schedule;
mod source;
mod version;
mod versions;

pub use choice::{Choice, PassedOver, Reason};
pub use deployment::Deployment;
pub use environment::{installer_variables, is_base_variable};
pub use error::Error;
pub use hint::failure_hint;
pub use install_dir::{FileSet, Install, InstallDir, Node, UnusedInstall};
pub use installer::{Installer, Resolve};
pub use progress::{InstallStep, Progress};
pub use schedule::{Nightly, cutoff, until_check};
pub use source::{borrows_pip_index, npmrc_variables, project_npmrc, short_name};
pub use version::{check_version, is_newer};
pub use versions::{Failure, Record, Records, Versions};
pub use yard_config::{Package, Registry};
use yard_os::blocking;
