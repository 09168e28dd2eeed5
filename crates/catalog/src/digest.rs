//! Fast digests for comparing lists and files.

use std::hash::{BuildHasher, Hash};

/// The same in every run of one build. A later build may differ, so it suits caches and not stored ids.
pub fn digest(value: &impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
