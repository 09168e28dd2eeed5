//! Requests to the token endpoint, and their answers as real providers write them.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;
use url::form_urlencoded::{self, Serializer};
use yard_os::secrets::{MIN_SECRET_BYTES, mask};

use crate::discovery::Metadata;
use crate::grant::{Client, Tokens};
use crate::http::{Http, Reply};
use crate::network::printable;
use crate::{Settings, assertion};

/// How a client presents its secret.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AuthMethod {
    None,
    Basic,
    Post,
    /// `Basic` without the URL encoding that the specification asks for.
    UnencodedBasic,
}

impl AuthMethod {
    const ALL: [AuthMethod; 3] = [Self::None, Self::Basic, Self::Post];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Basic | Self::UnencodedBasic => "client_secret_basic",
            Self::Post => "client_secret_post",
        }
    }

    fn is_offered(self, metadata: &Metadata) -> bool {
        let offered = metadata.token_endpoint_auth_methods_supported.as_ref();
        offered.is_none_or(|offered| offered.iter().any(|name| name == self.name()))
    }

    pub fn to_register(metadata: &Metadata) -> AuthMethod {
        Self::ALL.into_iter().find(|method| method.is_offered(metadata)).unwrap_or(Self::None)
    }

    /// The method that registration returned, or else one that the metadata offers.
    pub fn choose(metadata: &Metadata, registered: Option<&str>) -> AuthMethod {
        let registered = Self::ALL.into_iter().find(|method| Some(method.name()) == registered);
        let offered = [Self::Basic, Self::Post].into_iter().find(|method| method.is_offered(metadata));
        registered.or(offered).unwrap_or(Self::Basic)
    }
}

#[derive(Clone)]
pub(crate) enum TokenError {
    /// The same request would be refused again. `code` is OAuth's `error`, or empty.
    Refused {
        code: String,
        detail: String,
    },
    Transient(String),
}

impl TokenError {
    pub fn is_about_client(&self) -> bool {
        // The last is GitHub's.
        self.has_code(&["invalid_client", "unauthorized_client", "incorrect_client_credentials"])
    }

    pub fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self, TokenError::Refused { code, .. } if codes.contains(&code.as_str()))
    }
}

impl fmt::Display for TokenError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (TokenError::Refused { detail, .. } | TokenError::Transient(detail)) = self;
        formatter.write_str(detail)
    }
}

pub(crate) type Form<'a> = Vec<(&'a str, &'a str)>;

/// A client's first token request. Metadata is often wrong about how to send the secret, so each method is tried, and
/// `client` records the one that worked.
pub(crate) async fn first_request(
    http: &Http,
    client: &mut Client,
    settings: &Settings,
    preferred: AuthMethod,
    form: &Form<'_>,
) -> Result<Tokens, TokenError> {
    let has_secret = client.client_secret(settings).is_some() && client.private_key(settings).is_none();
    let needs_encoding = client
        .client_secret(settings)
        .into_iter()
        .chain([client.id.as_str()])
        .any(|part| encoded(part) != part);
    let others = [AuthMethod::Basic, AuthMethod::Post]
        .into_iter()
        .chain(needs_encoding.then_some(AuthMethod::UnencodedBasic));
    let mut others = others.filter(|other| has_secret && *other != preferred);
    let mut method = preferred;
    loop {
        let mut attempt = Client {
            secret_in_body: method == AuthMethod::Post,
            secret_unencoded: method == AuthMethod::UnencodedBasic,
            ..client.clone()
        };
        attempt.secret.take_if(|_| method == AuthMethod::None);
        match (request(http, &attempt, settings, form).await, others.next()) {
            (Err(failure), Some(other))
                if failure.is_about_client() || failure.has_code(&["invalid_request"]) =>
            {
                method = other;
            }
            (outcome, _) => {
                *client = attempt;
                return outcome;
            }
        }
    }
}

pub(crate) async fn request(
    http: &Http,
    client: &Client,
    settings: &Settings,
    form: &Form<'_>,
) -> Result<Tokens, TokenError> {
    let mut form = form.clone();
    let kind = HeaderValue::from_static("application/x-www-form-urlencoded");
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, kind)]);
    let signed =
        client.private_key(settings).map(|key| assertion::sign(key, client, Timestamp::now())).transpose();
    let signed = signed.map_err(|detail| TokenError::Refused { code: "invalid_client".into(), detail })?;
    let secret = client.client_secret(settings);
    let credentials = secret.map(|secret| basic_credentials(client, secret));
    match (&signed, secret.zip(credentials.as_deref())) {
        (Some(signed), _) => {
            form.extend([("client_assertion_type", assertion::TYPE), ("client_assertion", signed)])
        }
        (None, Some((secret, _))) if client.secret_in_body => form.push(("client_secret", secret)),
        (None, Some((_, credentials))) => _ = headers.insert(AUTHORIZATION, basic(credentials)),
        (None, None) => {}
    }
    if !headers.contains_key(AUTHORIZATION) {
        form.push(("client_id", &client.id));
    }
    let body = Serializer::new(String::new()).extend_pairs(&form).finish();
    let reply = http.post(&client.token_endpoint, headers, body).await.map_err(TokenError::Transient)?;
    let is_secret =
        |name: &str| matches!(name, "code" | "code_verifier" | "refresh_token" | "client_assertion");
    let sent = form.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| *value);
    let in_form = secret.map(encoded);
    read(&reply, sent.chain(secret).chain(in_form.as_deref()).chain(credentials.as_deref()))
}

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn basic_credentials(client: &Client, secret: &str) -> String {
    let parts =
        [&client.id, secret].map(|part| if client.secret_unencoded { part.into() } else { encoded(part) });
    BASE64_STANDARD.encode(parts.join(":"))
}

fn basic(credentials: &str) -> HeaderValue {
    let mut value =
        HeaderValue::try_from(format!("Basic {credentials}")).expect("base64 is a valid header value");
    value.set_sensitive(true);
    value
}

/// Parses a token response. The request's `secrets` are masked, since an error may quote them.
fn read<'a>(reply: &Reply, secrets: impl Iterator<Item = &'a str>) -> Result<Tokens, TokenError> {
    let json = serde_json::from_slice::<Value>(&reply.body).ok();
    let is_json_object = json.as_ref().is_some_and(Value::is_object);
    let answer = json.unwrap_or_else(|| Value::from_iter(form_urlencoded::parse(&reply.body)));
    let text = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
    if let Some(access) = text("access_token").filter(|_| reply.status.is_success()) {
        let lifetime = answer["expires_in"].as_f64().or_else(|| text("expires_in")?.trim().parse().ok());
        return Ok(Tokens::new(access, text("refresh_token"), lifetime, Timestamp::now()));
    }
    let (status, code) =
        (reply.status, text("error").or(answer["error"]["code"].as_str()).unwrap_or_default());
    let words = match (code, text("error_description")) {
        ("", _) => format!("HTTP {status} with no token"),
        _ if status.is_server_error() => format!("HTTP {status}, {code}"),
        (_, Some(description)) => format!("{code} ({description})"),
        (_, None) => code.into(),
    };
    let words = mask(&words, secrets, MIN_SECRET_BYTES);
    let detail = format!("the authorization server answered {}", printable(&words));
    let is_final = match (status.as_u16(), code) {
        (500, "invalid_grant") => true,
        (408 | 429 | 500.., _) | (_, "temporarily_unavailable" | "server_error" | "slow_down") => false,
        (400.., "") if is_json_object => true,
        // Any other response without an OAuth error code is more likely from a firewall or a captive portal.
        (status, "") => matches!(status, 400 | 401 | 404 | 405 | 410),
        _ => true,
    };
    let code = if code.is_empty() && status == 401 { "invalid_client" } else { code };
    Err(if is_final {
        TokenError::Refused { code: code.into(), detail }
    } else {
        TokenError::Transient(detail)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_text(status: u16, body: &str) -> Result<Tokens, TokenError> {
        let reply =
            Reply { status: status.try_into().unwrap(), headers: HeaderMap::new(), body: body.into() };
        read(&reply, ["the-refresh-token"].into_iter())
    }

    #[test]
    fn a_lifetime_counts_however_it_is_written() {
        for body in [
            r#"{"access_token":"a","expires_in":"3600"}"#,
            r#"{"access_token":"a","expires_in":3599.5,"refresh_token":null}"#,
            "access_token=a&expires_in=3600&refresh_token=",
        ] {
            let tokens = read_text(200, body).ok().expect(body);
            assert!(tokens.renew_at.is_some() && tokens.refresh.is_none(), "{body}");
        }
    }

    #[test]
    fn an_outage_is_told_from_a_refusal() {
        for (status, body, is_final) in [
            (200, r#"{"error":"bad_refresh_token"}"#, true),
            (400, r#"{"error":"invalid_target"}"#, true),
            (401, "", true),
            (422, r#"{"detail":"no such token"}"#, true),
            (200, r#"{"error":{"code":"invalid_grant"}}"#, true),
            (500, r#"{"error":"invalid_grant"}"#, true),
            (400, r#"{"error":"temporarily_unavailable"}"#, false),
            (429, r#"{"error":"too_many_requests"}"#, false),
            (503, r#"{"error":"invalid_grant"}"#, false),
            (403, "<html>", false),
            (200, "[]", false),
        ] {
            let failure = read_text(status, body).err().expect(body);
            assert_eq!(matches!(failure, TokenError::Refused { .. }), is_final, "{status} {body}");
        }
    }

    #[test]
    fn a_refusal_does_not_repeat_what_was_sent() {
        let body = r#"{"error":"invalid_grant","error_description":"no the-refresh-token here"}"#;
        let failure = read_text(400, body).err().unwrap().to_string();
        assert_eq!(failure, "the authorization server answered invalid_grant (no [secret] here)");
    }
}
