//! Servers that are reached over HTTP.

mod body;
mod drain;
mod error_response;
mod expiry;
mod http;
mod legacy_sse;
mod redirect;
mod streamable;
mod streams;
mod target;

pub(crate) use self::http::Http;
pub(crate) use legacy_sse::LegacySse;
pub(crate) use streamable::Streamable;
pub use target::{Remote, Transport};
