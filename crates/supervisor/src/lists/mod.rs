//! The lists that answer for a server while it is not running.

mod freshness;
mod store;
mod stored;

pub(crate) use freshness::{age, is_stale};
pub use store::ListStore;
pub(crate) use stored::{ListCache, ListFiles, StoredLists, list_owner};
