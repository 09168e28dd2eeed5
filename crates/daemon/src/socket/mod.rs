//! The hub's side of its owner-only Unix socket. See [`crate::protocol`].

mod accept;
mod commands;
mod connection;
mod session;

pub use accept::{accept, decline_pending};
