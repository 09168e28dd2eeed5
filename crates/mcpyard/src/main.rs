//! The `mcpyard` binary: its commands, and the stdio proxy behind `connect`.

mod cli;
mod stdio_proxy;

use std::process::ExitCode;

fn main() -> ExitCode {
    yard_os::allocator::return_large_blocks();
    yard_os::allocator::use_one_heap();
    yard_os::process::guardian::enable();
    yard_sandbox::enable();
    cli::run()
}
