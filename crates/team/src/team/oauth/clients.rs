//! Who a client is. A registered one's id is its own signed metadata, so registering stores nothing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use url::Url;
use yard_config::is_loopback;

use super::OAuthError;
use super::documents::Fault;
use crate::Team;

const MAX_NAME_CHARS: usize = 60;
const MAX_ID_BYTES: usize = 2048;
const MAX_DOCUMENT_BYTES: usize = 16 << 10;
const SIGNED_AS: &str = "oauth client";
/// A browser would run or show these itself, and not hand them to a program.
const BROWSER_SCHEMES: [&str; 10] =
    ["about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "view-source", "ws"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Client {
    pub name: String,
    pub redirect_uris: Vec<String>,
    has_secret: bool,
    /// It keeps two registrations with the same metadata from having one secret.
    nonce: u64,
}

#[derive(Deserialize)]
struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    #[serde(default)]
    redirect_uris: Vec<String>,
    token_endpoint_auth_method: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

/// What a client sends to the token endpoint about itself.
#[derive(Default)]
pub struct ClientCredentials {
    pub id: String,
    pub secret: Option<String>,
}

impl Client {
    fn of(metadata: &Metadata, has_secret: bool) -> Result<Client, OAuthError> {
        // A client may list several kinds, and use only one of them here.
        let redirect_uris: Vec<_> =
            metadata.redirect_uris.iter().filter(|uri| is_safe_redirect(uri)).cloned().collect();
        if redirect_uris.is_empty() {
            let problem = "it needs a redirect URI with https, on loopback, or with its app's own scheme, and with no fragment";
            return Err(OAuthError::new("invalid_redirect_uri", problem));
        }
        let is_plain =
            |letter: &char| letter.is_alphanumeric() || letter.is_ascii_graphic() || *letter == ' ';
        let name: String = metadata
            .client_name
            .iter()
            .flat_map(|it| it.chars())
            .filter(is_plain)
            .take(MAX_NAME_CHARS)
            .collect();
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("An unnamed client").into();
        Ok(Client { name, redirect_uris, has_secret, nonce: yard_store::random_id() })
    }

    /// It is compared letter for letter, but a program on loopback takes whichever port is free (RFC 8252).
    pub fn has_redirect(&self, uri: &str) -> bool {
        let without_port = |text: &str| {
            let mut url = Url::parse(text).ok().filter(|url| url.scheme() == "http" && is_loopback(url))?;
            url.set_port(None).ok().map(|()| url)
        };
        let is_same = |known: &String| {
            known == uri || without_port(uri).is_some_and(|it| Some(it) == without_port(known))
        };
        is_safe_redirect(uri) && self.redirect_uris.iter().any(is_same)
    }
}

fn is_safe_redirect(uri: &str) -> bool {
    let is_plain =
        |url: &Url| url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
    Url::parse(uri).ok().filter(is_plain).is_some_and(|url| match url.scheme() {
        "http" => is_loopback(&url),
        scheme => !BROWSER_SCHEMES.contains(&scheme),
    })
}

/// The address of a client ID metadata document, if `id` is one.
pub(super) fn document_url(id: &str) -> Option<Url> {
    let url = Url::parse(id)
        .ok()
        .filter(|url| url.scheme() == "https" && url.as_str() == id && id.len() <= MAX_ID_BYTES)?;
    (url.path() != "/" && url.fragment().is_none() && url.username().is_empty() && url.password().is_none())
        .then_some(url)
}

impl Team {
    /// Dynamic registration (RFC 7591). Returns the response's body.
    pub fn register_client(&self, body: &[u8]) -> Result<Value, OAuthError> {
        let invalid = |problem: &str| OAuthError::new("invalid_client_metadata", problem);
        let metadata: Metadata = serde_json::from_slice(body)
            .map_err(|_| invalid("expected a JSON object with `redirect_uris`"))?;
        let method = metadata.token_endpoint_auth_method.as_deref();
        let method = method.filter(|it| ["client_secret_basic", "client_secret_post"].contains(it));
        let client = Client::of(&metadata, method.is_some())?;
        let id = self.signer.sign(&client, &SIGNED_AS);
        if id.len() > MAX_ID_BYTES {
            return Err(invalid("its redirect URIs are too long. Register at most 1,200 bytes of them"));
        }
        let mut registered = json!({
            "client_id": id,
            "client_id_issued_at": jiff::Timestamp::now().as_second(),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method.unwrap_or("none"),
        });
        if client.has_secret {
            (registered["client_secret"], registered["client_secret_expires_at"]) =
                (self.client_secret(&id).into(), 0.into());
        }
        Ok(registered)
    }

    fn client_secret(&self, id: &str) -> String {
        self.signer.fingerprint(&("client secret", id))
    }

    pub(super) async fn find_client(&self, id: &str) -> Result<Client, OAuthError> {
        let Some(url) = document_url(id) else { return self.registered_client(id) };
        let found = self.documents.get(&url, Box::pin(self.fetch_client(&url))).await;
        let problem = |fault| match fault {
            Fault::Unreachable(_) => format!(
                "the hub cannot fetch the client's metadata document from {}. Try again, or give the client a key. \
                 If it lasts, tell whoever runs the hub: it needs outbound HTTPS to that host, and its log has the cause",
                url.host_str().unwrap_or_default()
            ),
            Fault::Invalid(cause) => format!(
                "the client's metadata document cannot be used: {cause}. Tell the client's makers, or give it a key"
            ),
        };
        found.map_err(|fault| OAuthError::new("invalid_client", problem(fault)))
    }

    async fn fetch_client(&self, url: &Url) -> Result<Client, Fault> {
        let (id, invalid) = (url.as_str(), Fault::Invalid);
        let provider = self.provider().ok_or_else(|| invalid("this hub has no identity provider".into()))?;
        let body = yard_oauth::fetch_public_document(url, &provider.settings.hub, &provider.settings.proxies)
            .await
            .map_err(Fault::Unreachable)?;
        let metadata = Some(body)
            .filter(|body| body.len() <= MAX_DOCUMENT_BYTES)
            .and_then(|body| serde_json::from_slice(&body).ok());
        let is_its_own = |it: &Metadata| it.client_id.as_deref() == Some(id) && it.client_name.is_some();
        let metadata = metadata.filter(is_its_own).ok_or_else(|| {
            invalid("it must be JSON with its own URL as `client_id`, and a `client_name`".into())
        })?;
        let is_public = metadata.token_endpoint_auth_method.as_deref().is_none_or(|method| method == "none")
            || metadata.token_endpoint_auth_methods_supported.iter().any(|method| method == "none");
        match is_public {
            true => Client::of(&metadata, false).map_err(|error| invalid(error.error_description)),
            false => Err(invalid("it must allow the authentication method `none`".into())),
        }
    }

    fn registered_client(&self, id: &str) -> Result<Client, OAuthError> {
        let unknown =
            "this client is not registered here. Remove the hub's sign-in from the client, and connect again";
        self.signer.verify(id, &SIGNED_AS).ok_or_else(|| OAuthError::new("invalid_client", unknown))
    }

    /// Returns the fingerprint by which grants name the client.
    pub(super) fn authenticate_client(
        &self,
        ClientCredentials { id, secret }: &ClientCredentials,
    ) -> Result<String, OAuthError> {
        let is_right =
            |secret: &String| bool::from(secret.as_bytes().ct_eq(self.client_secret(id).as_bytes()));
        if document_url(id).is_none()
            && self.registered_client(id)?.has_secret
            && !secret.as_ref().is_some_and(is_right)
        {
            return Err(OAuthError::new("invalid_client", "the client's secret is missing or wrong"));
        }
        Ok(self.signer.fingerprint(id))
    }
}

#[test]
fn a_redirect_matches_exactly_but_for_a_port_on_loopback() {
    let redirect_uris =
        ["https://app.example/done", "http://localhost/back", "editor://mcp/back"].map(String::from).into();
    let client = Client { name: String::new(), redirect_uris, has_secret: false, nonce: 0 };
    for uri in ["https://app.example/done", "http://localhost:4711/back", "editor://mcp/back"] {
        assert!(client.has_redirect(uri), "{uri}");
    }
    for uri in [
        "https://app.example/done/",
        "https://app.example:444/done",
        "https://app.example/done?next=1",
        "https://APP.example/done",
        "http://localhost:4711/other",
        "http://localhost@app.example/back",
        "http://127.0.0.1/back",
    ] {
        assert!(!client.has_redirect(uri), "{uri}");
    }
    assert!(
        !["javascript:alert(1)", " JavaScript:x", "http://app.example/", "https://a.example/#x"]
            .into_iter()
            .any(is_safe_redirect)
    );
}
