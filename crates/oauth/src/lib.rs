//! OAuth sign-in to remote MCP servers. All clients of the hub, or of one user, share one stored sign-in, and one
//! renewal runs at a time.
//!
//! The requests are made here, because `rmcp`'s flow is stricter than many real providers.

mod account;
mod assertion;
mod client_credentials;
mod discovery;
mod error;
mod grant;
mod http;
mod issuer;
mod login;
pub mod network;
mod place;
mod proxies;
mod redirect;
mod refresh;
mod registration;
mod rename;
mod settings;
mod store;
mod token;

pub use account::Account;
pub use error::Error;
pub use http::fetch_public_document;
pub use login::Login;
pub use place::{Vault, sign_in_prefix};
pub use proxies::Proxies;
pub use rename::rename_server;
pub use settings::{Flow, Resource, Settings};
pub use store::{finish_refreshes, follow_file, follow_vault, preload};
