//! The hub's side of its owner-only Unix socket. See [`crate::protocol`].

mod accept;
mod commands;
mod connection;
mod session;
mod trace;

pub use accept::{accept, decline_pending};
