//! Sign-in to remote MCP servers, and the tokens that it leaves.
//!
//! `rmcp` does discovery, registration and the code exchange, and `oauth2` the refresh. This crate adds
//! what a hub needs on top: one stored sign-in for every client, and one refresh at a time.

mod account;
mod discovery;
mod error;
mod grant;
mod login;
mod redirect;
mod refresh;
mod rename;

pub use account::{Account, finish_refreshes};
pub use error::Error;
pub use login::Login;
pub use rename::rename_server;

/// The `oauth` block of a server's entry. Most servers need none of it.
#[derive(Clone, Default)]
pub struct Settings {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    /// Asked for in place of those that the server suggests.
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
}
