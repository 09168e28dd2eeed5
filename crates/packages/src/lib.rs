//! npm and PyPI behind one interface: resolve, install, find the program, and keep its data.
//!
//! An [`Installer`] talks to the registries through npm and uv. An [`InstallDir`] holds one server's installs on disk,
//! and needs no network. A [`Deployment`] knows which of them the server runs.
//!
//! Methods that are not `async` may block on the disk.

mod advice;
mod choice;
mod deployment;
mod environment;
mod error;
mod hint;
mod install_dir;
mod installer;
mod installer_env;
mod layout;
mod name;
mod output;
mod package_copy;
mod program;
mod progress;
mod resolve;
mod runner;
mod schedule;
mod source;
mod temp;
mod version;
mod versions;

pub use advice::Advice;
pub use choice::{Choice, PassedOver, Reason};
pub use deployment::Deployment;
pub use environment::is_base_variable;
pub use error::Error;
pub use hint::{Hint, failure_hint};
pub use install_dir::{FileSet, Install, InstallDir, Node, UnusedInstall};
pub use installer::Installer;
pub use installer_env::installer_variables;
pub use layout::is_cache;
pub use name::short_name;
pub use package_copy::PackageCopy;
pub use program::ProgramError;
pub use progress::{InstallStep, Progress};
pub use resolve::Resolve;
pub use schedule::{Nightly, cutoff, until_check};
pub use source::{borrows_pip_index, npmrc_variables, project_npmrc};
pub use version::{check_version, is_newer};
pub use versions::{Failure, Record, Records, Versions};
pub use yard_config::{Package, Registry};
use yard_os::blocking;
