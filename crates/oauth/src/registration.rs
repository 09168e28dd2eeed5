//! Becoming a client of an authorization server (RFC 7591).

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde::Deserialize;
use serde_json::json;

use crate::Error;
use crate::discovery::Metadata;
use crate::http::Http;
use crate::network::printable;
use crate::redirect::Redirect;
use crate::token::AuthMethod;

#[derive(Deserialize)]
pub(crate) struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
    /// It need not be the one that was asked for.
    pub token_endpoint_auth_method: Option<String>,
}

pub(crate) async fn register(
    http: &Http,
    metadata: &Metadata,
    redirect: &mut Redirect,
    scopes: &[String],
) -> Result<Registration, Error> {
    let endpoint = metadata.registration_endpoint.as_ref();
    let endpoint = endpoint.ok_or_else(|| Error::Registration("it does not offer that".into()))?;
    let mut request = json!({
        "client_name": "mcpyard",
        "application_type": if redirect.uri().starts_with("https:") { "web" } else { "native" },
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": AuthMethod::to_register(metadata).name(),
    });
    if !scopes.is_empty() {
        request["scope"] = scopes.join(" ").into();
    }
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let reply = loop {
        request["redirect_uris"] = json!([redirect.uri()]);
        let reply =
            http.post(endpoint, headers.clone(), request.to_string()).await.map_err(Error::Registration)?;
        // Some servers, and common firewalls, take only one of loopback's two names.
        if !(reply.status.is_client_error() && redirect.use_other_host()) {
            break reply;
        }
    };
    if !reply.status.is_success() {
        let text = printable(&String::from_utf8_lossy(&reply.body));
        return Err(Error::Registration(format!("it answered HTTP {}: {text}", reply.status)));
    }
    match serde_json::from_slice::<Registration>(&reply.body) {
        Ok(mut registration) if !registration.client_id.is_empty() => {
            registration.client_secret.take_if(|secret| secret.is_empty());
            Ok(registration)
        }
        _ => Err(Error::Registration("its answer has no `client_id`".into())),
    }
}
