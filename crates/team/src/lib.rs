//! A team's users: who they are, what their roles allow, their own credentials, and the clients that they have let in.
//!
//! | Folder | Has |
//! | --- | --- |
//! | `team/users` | Each user's record and rights, and the one check that every key, token and browser passes |
//! | `team/provider` | Signing in at the identity provider, and asking it again later |
//! | `team/oauth` | The authorization server for MCP clients, without its HTTP |
//! | `storage` | `users.db`, or the same tables in the replicas' database |
//!
//! All of it is in memory, and each change is written through. A hub with no user opens no file.

mod audience;
mod storage;
mod team;

pub use audience::Audience;
pub use storage::copy_users;
pub use team::{
    AuthorizationRequest, ChangedUser, ClientCredentials, OAuthError, Options, PendingSignIn, Rights,
    Settings, Team, TokenRequest,
};
