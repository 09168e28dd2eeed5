//! The hub's process and its transports: HTTP, and an owner-only Unix socket.
//!
//! [`serve`] runs the daemon. [`client`] is how the CLI and the stdio proxy reach it, and start it if need be.

mod backpressure;
pub mod client;
mod daemon;
mod http;
pub mod locations;
pub mod on_demand;
pub mod protocol;
pub mod replica;
pub mod serve;
mod session_guard;
mod socket;
