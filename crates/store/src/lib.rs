//! The hub's own durable state: documents that are saved in the background, signed tokens, encryption and stable ids.

mod cipher;
mod ids;
mod signer;
mod write_behind;

pub use cipher::{Cipher, SECRET_KEY_VARIABLE};
pub use ids::{random_id, stable_id};
pub use signer::TokenSigner;
pub use write_behind::WriteBehind;
