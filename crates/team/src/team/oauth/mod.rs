//! The authorization server of MCP clients: who a client is, what a user agrees to, and the tokens that follow.

mod authorization;
mod clients;
mod documents;
mod grants;
mod tokens;

use serde::Serialize;
use url::Url;

use crate::Audience;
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
}
