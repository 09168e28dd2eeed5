//! The hub: lifecycle, sharing, stored lists, routing and the one administration API.
//! It knows nothing of HTTP or terminals.
//!
//! A front opens a [`Session`] for each client, and gives it requests. People use [`Admin`].

mod admin;
mod client;
mod commons;
mod hub;
mod launch;
mod lists;
mod memo;
mod reload;
mod routing;
mod seal;
mod served_keys;
mod servers;
mod session;
mod stable_id;
mod switches;
mod updates;

pub use admin::{Admin, SignIn, Steps};
pub use client::{Client, Variables};
pub use hub::{Hub, Options};
pub use routing::{Endpoint, KeyReach};
pub use seal::{Seal, random_id};
pub use session::{Exchange, Incoming, Resume, Session};
pub use switches::forget_entry;
