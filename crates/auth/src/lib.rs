//! Who is asking ([`Principal`], [`User`]), what they may reach ([`Policy`]), and the keys that prove it over HTTP.

mod error;
mod key;
mod keyring;
mod policy;
mod principal;
mod stored;
mod token;
mod user;

pub use error::{Error, Refusal};
pub use key::{Key, KeyView, NewKey, key_label};
pub use keyring::Keyring;
pub use policy::Policy;
pub use principal::{Owner, OwnerId, Principal, PrincipalKind, Variables};
pub use token::is_key;
pub use user::{Credentials, TooManyCalls, User};
