//! The authorization server of MCP clients: who a client is, what a user agrees to, and the tokens that follow.

mod authorization;
mod clients;
mod documents;
mod grants;
mod tokens;

use serde::{Deserialize, Serialize};
use url::Url;

pub use authorization::AuthorizationRequest;
pub(crate) use authorization::IssuedCode;
pub use clients::ClientCredentials;
pub(crate) use documents::Documents;
pub(crate) use grants::Grant;
pub use tokens::TokenRequest;

/// An error as RFC 6749 has it.
#[derive(Debug, Serialize, thiserror::Error)]
#[error("{error_description}")]
pub struct OAuthError {
    pub error: &'static str,
    pub error_description: String,
}

impl OAuthError {
    pub fn new(error: &'static str, description: impl ToString) -> OAuthError {
        OAuthError { error, error_description: description.to_string() }
    }
}

impl From<yard_api::Error> for OAuthError {
    fn from(cause: yard_api::Error) -> OAuthError {
        tracing::error!("{cause}");
        OAuthError::new("temporarily_unavailable", "the hub cannot store this now. Try again later")
    }
}

/// The endpoints at which a token is good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Audience {
    /// For a client that names the hub's origin, or nothing.
    Hub,
    Merged,
    Server(String),
}

impl Audience {
    /// Reads a `resource` parameter.
    fn of(resource: Option<&str>, origin: &str) -> Result<Audience, OAuthError> {
        let Some(resource) = resource else { return Ok(Audience::Hub) };
        let own = Url::parse(resource)
            .ok()
            .filter(|url| url.origin().ascii_serialization() == origin && url.fragment().is_none());
        own.and_then(|url| Audience::at_path(url.path())).ok_or_else(|| {
            OAuthError::new(
                "invalid_target",
                format!("the client asks for another resource than {origin}/mcp. Give it that URL"),
            )
        })
    }

    pub fn at_path(path: &str) -> Option<Audience> {
        match path.trim_end_matches('/') {
            "" => Some(Audience::Hub),
            "/mcp" => Some(Audience::Merged),
            path => {
                let server =
                    path.strip_prefix("/mcp/").filter(|name| yard_config::check_server_name(name).is_ok());
                server.map(|name| Audience::Server(name.into()))
            }
        }
    }

    /// `server` is `None` for the merged endpoint.
    fn covers(&self, server: Option<&str>) -> bool {
        *self == Audience::Hub || self.server() == server
    }

    pub fn server(&self) -> Option<&str> {
        if let Audience::Server(name) = self { Some(name) } else { None }
    }
}
