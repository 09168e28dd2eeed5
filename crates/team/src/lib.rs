//! A team's users: who they are, what their roles allow, their own credentials, and the clients that they have let in.
//!
//! | Folder | Has |
//! | --- | --- |
//! | `users` | Each user's record and rights, and the one check that every key, token and browser passes |
//! | `provider` | Signing in at the identity provider, and asking it again later |
//! | `oauth` | The authorization server for MCP clients, without its HTTP |
//! | `storage` | `users.db`, and the encryption of what is secret in it |
//!
//! All of it is in memory, and each change is written through. A hub with no user opens no file.

mod oauth;
mod provider;
mod settings;
mod storage;
mod team;
mod users;

pub use oauth::{Audience, AuthorizationRequest, ClientCredentials, OAuthError, TokenRequest};
pub use provider::PendingSignIn;
pub use settings::Settings;
pub use storage::SECRET_KEY_VARIABLE;
pub use team::{Options, Team};
pub use users::Rights;
