//! The hub's own durable state: documents that are saved in the background, signed tokens and stable ids.

mod ids;
mod signer;
mod write_behind;

pub use ids::{random_id, stable_id};
pub use signer::TokenSigner;
pub use write_behind::WriteBehind;
