//! Why a sign-in failed. Each message ends with the next step.

use std::io;
use std::sync::Arc;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Vault(String),
    #[error("cannot find out how to sign in: {0}. Check the server's `url`")]
    Discovery(String),
    #[error(
        "the authorization server is expected to be {expected}, but its metadata names the issuer {named}. \
         If you trust that, put the one to expect in `oauth.issuer`"
    )]
    IssuerMismatch { expected: String, named: String },
    #[error(
        "the server's metadata is for the resource {0}, which is not its `url`. Correct the `url`, or, if you \
         trust the server with a token for that resource, put it in `oauth.resource`"
    )]
    ForeignResource(String),
    #[error("the authorization server lacks {0}. Put a token in the server's `headers` instead")]
    Unsupported(&'static str),
    #[error("`oauth.params` cannot set `{0}`, which the sign-in sets itself. Remove it")]
    ReservedParameter(String),
    #[error(
        "the client-credentials grant needs `oauth.clientId`, with `clientSecret` or `privateKey`. Add them"
    )]
    NoCredentials,
    #[error("its client was refused: {0}. Check the server's `oauth` settings, and the variables in them")]
    ClientRefused(String),
    #[error("the server's sign-in uses {0}, which is not HTTPS. Ask its operator to serve it over HTTPS")]
    Insecure(String),
    #[error(
        "cannot register with the authorization server: {0}. Register a client there yourself, and put \
         its `clientId` and `callbackPort` under the server's `oauth`"
    )]
    Registration(String),
    #[error(
        "the server now signs in at {now}, but its `clientId` was used at {before}. Put in a client of \
         the new one, or run `mcpyard logout` first if this one is valid there"
    )]
    Moved { before: String, now: String },
    #[error("cannot listen on port {port} for the browser: {source}. Free it, or change `callbackPort`")]
    Listen { port: u16, source: Arc<io::Error> },
    #[error(
        "that is not the address of this sign-in. Sign in again, and paste the whole address that the browser ends on"
    )]
    ForeignRedirect,
    #[error(
        "the authorization server {expected} was asked, but the answer names the issuer {named}. Sign in again, and tell its operator if that lasts"
    )]
    ForeignIssuer { expected: String, named: String },
    #[error("the sign-in was refused: {0}. Sign in again to retry")]
    Refused(String),
    #[error(
        "the sign-in was refused: {0}. If the provider takes another `resource`, or none, set `oauth.resource` \
         to that or to false"
    )]
    ResourceRefused(String),
    #[error("the sign-in was not finished within {0} minutes. Sign in again")]
    Abandoned(u64),
    #[error("cannot renew the sign-in for now: {0}. Try again later, and sign in again if that lasts")]
    Refresh(String),
    #[error(transparent)]
    Store(Arc<yard_os::fs::Error>),
}

impl From<yard_os::fs::Error> for Error {
    fn from(error: yard_os::fs::Error) -> Error {
        Error::Store(Arc::new(error))
    }
}
