//! What servers list, in memory and on disk.

mod catalog;
mod item;
mod store;

use std::hash::{BuildHasher, Hash};

pub(crate) use catalog::{Catalog, Habits, LeftOut};
pub(crate) use item::Item;
pub(crate) use store::{Encoded, Store};

/// The same in every run of one build.
pub(crate) fn digest(value: &impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
