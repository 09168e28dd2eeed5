//! What the hub knows about well-known packages: the files in `profiles/`, built into the program.
//! `docs/profiles.md` describes their keys.

mod library;
mod profile;

pub use library::profile_of;
pub use profile::{Conditions, Isolation, Profile, Variable};
