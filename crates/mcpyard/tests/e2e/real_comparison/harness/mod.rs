//! What the scripts are written with.

#![allow(clippy::print_stderr, reason = "the test runner shows this beside the failure")]

mod files;
pub mod loopback;
mod roots;
mod run;
mod server;
mod session;
mod transcript;

pub use run::{BLOG, Run, SHOP};
pub use server::Server;
pub use session::Session;
