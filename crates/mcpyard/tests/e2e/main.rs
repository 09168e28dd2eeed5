//! End-to-end tests of the real binary. They are one executable, so that they link once.

mod adopting;
mod architecture;
mod conformance;
mod operating;
mod packages;
mod protocol;
mod real_browser;
mod real_comparison;
mod real_example;
mod real_import;
mod real_search;
mod real_sharing;
mod real_updates;
mod remotes;
mod search;
mod serving;
mod sharing;
mod surviving;
mod upgrading;
mod web_ui;

use yard_testkit::Yard;

#[allow(dead_code)]
fn yard() -> Yard {
    Yard::new(env!("CARGO_BIN_EXE_mcpyard"))
}
