//! Where a remote server is, and how to reach it.

use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Streamable,
    Sse,
}

#[derive(Clone)]
pub struct Remote {
    pub url: url::Url,
    /// `None` tries Streamable HTTP, then SSE.
    pub transport: Option<Transport>,
    pub headers: http::HeaderMap,
    pub proxies: yard_oauth::Proxies,
    /// `None` if the entry sets its own `Authorization` header.
    pub account: Option<Arc<yard_oauth::Account>>,
}
