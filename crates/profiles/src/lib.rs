//! What the hub knows about well-known packages: the files in `profiles/`, built into the program.
//! `docs/profiles.md` describes their keys.

mod library;
mod listing;
mod profile;
mod sandbox;

pub use library::{all_profiles, profile_of};
pub use listing::{Argument, Listing};
pub use profile::{Conditions, Isolation, Profile, Variable};
pub use sandbox::SandboxProfile;
