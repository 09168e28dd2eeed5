//! A client's request for access, and the code that it gets once a user has agreed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Url;
use yard_auth::{User, key_label};
use yard_store::random_id;

use super::clients::document_url;
use super::{Audience, OAuthError};
use crate::Team;

const CODE_LIFETIME: Duration = Duration::from_mins(2);
const MAX_CODES_PER_USER: usize = 32;
/// A request travels in a cookie while its user signs in.
const MAX_PARAMETER_BYTES: usize = 1536;
pub(super) const CODE_SIGNED_AS: &str = "oauth code";

/// A request that has been checked.
#[derive(Clone, Serialize, Deserialize)]
pub struct AuthorizationRequest {
    /// A fingerprint of the client's id.
    pub(super) client: String,
    /// What the client calls itself.
    pub client_name: String,
    /// The host that has its metadata document, and so vouches for that name.
    pub publisher: Option<String>,
    pub redirect_uri: String,
    pub audience: Audience,
    state: Option<String>,
    pub(super) challenge: String,
}

pub(crate) struct IssuedCode {
    pub(super) id: u64,
    pub(super) request: AuthorizationRequest,
    pub(super) expires_at: Instant,
    /// The grant that it was exchanged for.
    pub(super) grant: Option<String>,
}

impl AuthorizationRequest {
    /// The host or the app that gets the code.
    pub fn destination(&self) -> String {
        let url = self.url();
        match url.scheme() {
            "http" | "https" => url.host_str().unwrap_or_default().into(),
            scheme => format!("{scheme}://"),
        }
    }

    /// Whether any program on the person's own machine could be behind it.
    pub fn is_local(&self) -> bool {
        self.url().scheme() != "https" || yard_config::is_loopback(&self.url())
    }

    fn url(&self) -> Url {
        Url::parse(&self.redirect_uri).expect("it was checked")
    }

    fn answer(&self, issuer: &str, name: &str, value: &str) -> String {
        let mut url = self.url();
        let state = self.state.as_deref().map(|state| ("state", state));
        url.query_pairs_mut().append_pair(name, value).extend_pairs(state).append_pair("iss", issuer);
        url.into()
    }
}

impl Team {
    /// An error is for the person to read. Nobody has agreed to this client, so the browser is not sent to it.
    pub async fn check_authorization(
        &self,
        query: &[(String, String)],
    ) -> Result<AuthorizationRequest, OAuthError> {
        let invalid = |problem: &str| OAuthError::new("invalid_request", problem);
        let issuer = self
            .issuer()
            .ok_or_else(|| invalid("this hub has no identity provider. Give the client a key"))?;
        let given: BTreeMap<_, _> =
            query.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        if given.len() != query.len() {
            return Err(invalid("the client sent a parameter twice"));
        }
        let get = |name| given.get(name).copied().filter(|value| !value.is_empty());
        if get("response_type") != Some("code") {
            return Err(invalid("the client must ask for `response_type=code`"));
        }
        let challenge =
            get("code_challenge").filter(|it| it.len() == 43 && get("code_challenge_method") == Some("S256"));
        let challenge = challenge.ok_or_else(|| invalid("the client must use PKCE with S256"))?;
        if ["state", "redirect_uri"].into_iter().filter_map(get).map(str::len).sum::<usize>()
            > MAX_PARAMETER_BYTES
        {
            return Err(invalid("the client's `state` and `redirect_uri` are over 1,536 bytes"));
        }
        let (audience, id) = (Audience::of(get("resource"), &issuer)?, get("client_id").unwrap_or_default());
        let client = self.find_client(id).await?;
        let redirect_uri = match (get("redirect_uri"), &client.redirect_uris[..]) {
            (Some(uri), _) if client.has_redirect(uri) => uri,
            (None, [only]) => only,
            _ => return Err(invalid("the client's `redirect_uri` is not one that it has registered")),
        };
        Ok(AuthorizationRequest {
            client: self.signer.fingerprint(&id),
            publisher: document_url(id).and_then(|url| url.host_str().map(String::from)),
            redirect_uri: redirect_uri.into(),
            client_name: client.name.clone(),
            audience,
            state: get("state").map(String::from),
            challenge: challenge.into(),
        })
    }

    /// Where the browser goes once `user` has agreed.
    pub fn approve(&self, user: &User, request: AuthorizationRequest) -> Result<String, yard_api::Error> {
        let (member, id) = (self.member(&user.name)?, random_id());
        let code = self.signer.sign(&(&*user.name, id), &CODE_SIGNED_AS);
        let answer = request.answer(&self.issuer().unwrap_or_default(), "code", &code);
        let action = format!("let in {} at {}", request.client_name, request.destination());
        self.record(&user.name, &key_label(Some(&user.name), "web UI"), &action, None);
        let codes = &mut member.state.lock().codes;
        codes.push_back(IssuedCode { id, request, expires_at: Instant::now() + CODE_LIFETIME, grant: None });
        codes.drain(..codes.len().saturating_sub(MAX_CODES_PER_USER));
        Ok(answer)
    }

    /// Where the browser goes once the person has declined.
    pub fn decline(&self, request: &AuthorizationRequest) -> String {
        request.answer(&self.issuer().unwrap_or_default(), "error", "access_denied")
    }
}
