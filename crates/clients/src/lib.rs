//! The configuration files of MCP clients: where they are, what their entries mean as servers of the hub,
//! and how to point an entry at the hub and back with the rest of the file untouched.

mod client;
mod dialect;
mod discovery;
mod document;
pub mod import;
mod inherited;
mod launcher;
mod naming;
mod one_password;
mod placeholders;
mod project;
mod secrets;
mod servers;
mod snippet;
mod translate;

pub use client::Client;
pub use discovery::UserEnv;
pub use document::{ClientFile, EntryLocation, JsonObject};
pub use inherited::{pass_proxies, run_in_workspace};
pub use launcher::{ConnectCommand, Launcher};
pub use one_password::is_reference as is_secret_reference;
pub use placeholders::{Placeholder, fill_placeholders, refuse_placeholders};
pub use project::ProjectDraft;
pub use secrets::{extract_credentials, extract_secrets, secret_prefix};
pub use servers::{add_server, remove_server, remove_unused_secrets};
pub use snippet::{PastedServer, is_add_command, parse_snippet};

/// An error whose message gives the cause and the next step. It never quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

impl From<yard_config::Error> for Error {
    fn from(error: yard_config::Error) -> Self {
        Self::new(error)
    }
}

impl From<yard_config::Invalid> for Error {
    fn from(error: yard_config::Invalid) -> Self {
        Self::new(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}
