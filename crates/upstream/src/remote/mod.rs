//! Servers that are reached over HTTP.

mod body;
mod expiry;
mod http;
mod legacy_sse;
mod redirect;
mod refusal;
mod retirement;
mod streamable;
mod streams;

use std::sync::Arc;

pub(crate) use self::http::Http;
pub(crate) use legacy_sse::LegacySse;
pub(crate) use streamable::Streamable;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Streamable,
    Sse,
}

#[derive(Clone)]
pub struct Remote {
    pub url: url::Url,
    /// `None` tries both.
    pub transport: Option<Transport>,
    pub headers: ::http::HeaderMap,
    pub proxies: yard_oauth::Proxies,
    /// `None` where the entry's own `Authorization` header stands in for a sign-in.
    pub account: Option<Arc<yard_oauth::Account>>,
}
