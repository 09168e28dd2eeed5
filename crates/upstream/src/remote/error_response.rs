//! An HTTP response that holds no MCP response, and what to tell the user about it.

use bytes::Bytes;
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use reqwest::Response;
use url::Position;
use yard_oauth::network::{printable, redirect_target};
use yard_wire::Json;

use super::Remote;
use super::body::{content_type, read_body};
use crate::error::{Failure, HTTP_ERROR};

/// The name of a header or query parameter that holds a credential has one of these.
const CREDENTIAL_KEYWORDS: [&str; 8] =
    ["key", "token", "secret", "auth", "password", "credential", "cookie", "code"];
/// Shorter parts of a URL are ordinary words, such as `mcp` or `v1`.
const MIN_URL_SECRET_BYTES: usize = 12;
const MAX_EXPLANATION_BYTES: usize = 16 << 10;

pub(super) struct ErrorResponse {
    pub status: StatusCode,
    pub body: Bytes,
    headers: HeaderMap,
    redirected_to: Option<url::Origin>,
}

/// All `WWW-Authenticate` challenges, joined. Amazon's API Gateway renames the header.
pub(super) fn challenge(headers: &HeaderMap) -> Option<String> {
    let all =
        headers.get_all(WWW_AUTHENTICATE).iter().chain(headers.get_all("x-amzn-remapped-www-authenticate"));
    let all: Vec<_> = all.filter_map(|value| value.to_str().ok()).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

pub(super) fn lacks_scope(status: StatusCode, headers: &HeaderMap) -> bool {
    status == StatusCode::FORBIDDEN && challenge(headers).is_some_and(|it| it.contains("insufficient_scope"))
}

impl ErrorResponse {
    pub fn new(response: &Response, body: Bytes) -> ErrorResponse {
        let redirected_to = redirect_target(response).map(|target| target.origin());
        ErrorResponse { status: response.status(), body, headers: response.headers().clone(), redirected_to }
    }

    pub async fn read(mut response: Response) -> ErrorResponse {
        let body = read_body(&mut response).await.unwrap_or_default();
        ErrorResponse::new(&response, body)
    }

    pub fn is_about_credentials(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED || lacks_scope(self.status, &self.headers)
    }

    /// Whether the user should sign in. If the entry has its own API key and no sign-in, the key is more likely wrong.
    pub fn asks_for_login(&self, remote: &Remote) -> bool {
        let account = remote.account.as_ref().filter(|account| account.needs_user());
        self.is_about_credentials()
            && account.is_some_and(|account| account.is_in_use() || credential_location(remote).is_none())
    }

    /// The error message in the body. `None` for an HTML page.
    pub fn explanation(&self) -> Option<String> {
        let text = str::from_utf8(&self.body).ok().filter(|text| text.len() <= MAX_EXPLANATION_BYTES)?.trim();
        let message = match Json::parse(text) {
            Ok(json) => [
                &["error", "message"][..],
                &["error_description"],
                &["message"],
                &["detail"],
                &["error"],
                &[],
            ]
            .into_iter()
            .find_map(|path| json.at(path)?.read::<String>())?,
            Err(_) if text.starts_with('<') => return None,
            Err(_) => text.into(),
        };
        Some(printable(&message)).filter(|message| !message.is_empty())
    }

    pub fn failure(&self, remote: &Remote) -> Failure {
        let status = self.status;
        let mut cause = format!("{HTTP_ERROR} {status}");
        if let Some(message) = self.explanation().filter(|_| !status.is_success() && !status.is_redirection())
        {
            cause += &format!(" ({})", mask_url_parts(&message, remote));
        }
        cause += &self.advice(remote);
        if status.is_client_error() || status.is_redirection() {
            Failure::not_sent(cause)
        } else {
            Failure::outcome_unknown(cause)
        }
    }

    fn advice(&self, remote: &Remote) -> String {
        match (self.status.as_u16(), &remote.account) {
            (200..=299, _) => {
                let kind = content_type(&self.headers).unwrap_or("no content");
                format!(" with {kind:.60} instead of an MCP message. Check that `url` is its MCP endpoint")
            }
            (300..=399, _) => {
                let origin =
                    self.redirected_to.as_ref().map_or("nowhere".into(), url::Origin::ascii_serialization);
                format!(", a redirect to {origin} that is not safe to follow. Put the final address in `url`")
            }
            (401 | 403, None) => ". Check the token in its `headers`".into(),
            (401 | 403, Some(account)) if !account.needs_user() => ". Check its `oauth` settings".into(),
            (401 | 403, Some(account)) => {
                let login = format!("`mcpyard login {}`", account.server);
                match credential_location(remote) {
                    Some(place) => {
                        format!(". Check the key in its `{place}`, or run {login} if it takes a sign-in")
                    }
                    None => format!(". If it takes a sign-in, run {login}"),
                }
            }
            (404 | 405, _) => ". Check that `url` is its MCP endpoint".into(),
            _ => {
                let after = self.headers.get(RETRY_AFTER).and_then(|after| after.to_str().ok());
                after.map(|after| format!(". Retry after: {after:.40}")).unwrap_or_default()
            }
        }
    }
}

fn credential_location(remote: &Remote) -> Option<&'static str> {
    let is_key = |name: &str| CREDENTIAL_KEYWORDS.iter().any(|word| name.to_lowercase().contains(word));
    let in_headers = remote.headers.keys().any(|name| is_key(name.as_str()));
    let in_url = remote.url.password().is_some() || remote.url.query_pairs().any(|(name, _)| is_key(&name));
    in_headers.then_some("headers").or(in_url.then_some("url"))
}

/// Masks long parts of the URL's path and query, which may be secret and which servers quote in errors.
fn mask_url_parts(message: &str, remote: &Remote) -> String {
    let parts = remote.url[Position::BeforePath..].split(['/', '?', '&', '=']);
    yard_os::secrets::mask(message, parts, MIN_URL_SECRET_BYTES)
}
