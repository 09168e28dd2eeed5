//! The fronts of the hub: the CLI, `connect`, the socket and HTTP. None knows how a server is run.

mod allowance;
mod cli;
mod front;
mod http;
mod locations;
mod on_demand;
mod serve;
mod socket;

use std::process::ExitCode;

fn main() -> ExitCode {
    yard_os::allocator::return_large_blocks();
    yard_os::process::guardian::enable();
    cli::run()
}
