//! Who is asking ([`Principal`]), what they may reach ([`Policy`]), and the keys that prove it over HTTP.

mod error;
mod key;
mod keyring;
mod principal;
mod stored;
mod token;

pub use error::{Error, Refusal};
pub use key::{Key, KeyView, Policy};
pub use keyring::Keyring;
pub use principal::{Owner, OwnerId, Principal, PrincipalKind, Variables};
