//! From the name or URI that a client uses to the server that has it.
//!
//! A [`View`] is where one session stands with each server. Its [`Table`] is immutable, and is shared by
//! all sessions that see the same.

mod names;
mod permissions;
mod reach;
mod render;
mod rendered;
mod search;
mod table;
mod uris;
mod view;

pub(crate) use names::{could_name, may_clash};
pub(crate) use permissions::{entry_permits, scope_permits};
pub use reach::KeyReach;
pub(crate) use table::{Route, Table, Tables};
pub(crate) use uris::qualified;
pub(crate) use view::{Row, View};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// Every server in the client's scope, with tools and prompts named `<server>-<name>`.
    Merged,
    /// One server under its own names.
    Single(String),
}
