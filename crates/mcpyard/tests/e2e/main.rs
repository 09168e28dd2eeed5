//! End-to-end tests of the real binary. They are one executable, so that they link once.
//!
//! Those that run other people's programs offline need a network namespace, so they are only for Linux.

mod adopting;
mod architecture;
#[cfg(target_os = "linux")]
mod conformance;
mod debugging;
mod finding;
mod operating;
mod packages;
mod project_file;
mod protocol;
mod real_browser;
#[cfg(target_os = "linux")]
mod real_comparison;
mod real_example;
#[cfg(target_os = "linux")]
mod real_import;
#[cfg(target_os = "linux")]
mod real_search;
mod real_sharing;
#[cfg(target_os = "linux")]
mod real_teams;
mod real_updates;
mod remotes;
#[cfg(target_os = "linux")]
mod replicas;
mod sandbox;
mod search;
mod secrets;
mod serving;
mod sharing;
mod surviving;
mod teams;
mod upgrading;
mod web_ui;

use yard_testkit::Yard;

#[allow(dead_code)]
fn yard() -> Yard {
    Yard::new(env!("CARGO_BIN_EXE_mcpyard"))
}
