//! The hub as an OpenID Connect client of the identity provider.

use std::sync::Arc;
use std::time::Duration;

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreErrorResponseType, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata, CoreTokenResponse,
};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    StandardErrorResponse, SubjectIdentifier, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;
use url::Url;
use yard_config::{Oidc, is_loopback};
use yard_oauth::Proxies;
use yard_oauth::network::{client_builder, describe, printable};

use super::exchanges::Exchanges;

const TIMEOUT: Duration = Duration::from_secs(10);
const METADATA_MAX_AGE: Duration = Duration::from_mins(10);
const OFFLINE_ACCESS: &str = "offline_access";
const CALLBACK_PATH: &str = "/sign-in/callback";

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

#[derive(PartialEq)]
pub(crate) struct ProviderSettings {
    pub oidc: Oidc,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// `http.publicUrl`.
    pub hub: Url,
    pub proxies: Proxies,
}

pub(crate) struct Provider {
    pub settings: ProviderSettings,
    /// The hub's.
    pub origin: String,
    http: OnceCell<reqwest::Client>,
    metadata: Mutex<Option<(Instant, Arc<CoreProviderMetadata>)>>,
    /// Held during a discovery, with the end and the outcome of the last one.
    discovery: Mutex<Option<(Instant, Discovered)>>,
    pub(super) exchanges: Exchanges,
}

type Discovered = Result<Arc<CoreProviderMetadata>, Failure>;

/// What a browser has to bring back from the provider. The hub keeps none of it.
#[derive(Serialize, Deserialize)]
pub struct PendingSignIn {
    pub state: String,
    nonce: String,
    verifier: String,
}

/// What the provider says of a person.
pub(crate) struct Claims {
    pub subject: String,
    /// The ID token's, and then those of the user-info endpoint.
    pub all: Map<String, Value>,
}

#[derive(Clone)]
pub(crate) enum Failure {
    /// The provider has decided against the person, or their sign-in has ended.
    Refused(String),
    Unavailable(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

impl Provider {
    pub fn new(settings: ProviderSettings) -> Arc<Provider> {
        let origin = settings.hub.origin().ascii_serialization();
        Arc::new(Provider {
            settings,
            origin,
            http: OnceCell::new(),
            metadata: Mutex::default(),
            discovery: Mutex::default(),
            exchanges: Exchanges::default(),
        })
    }

    /// The page at the provider for the browser to open.
    pub async fn begin(&self) -> Result<(String, PendingSignIn), Failure> {
        let metadata = self.metadata(METADATA_MAX_AGE).await?;
        let (client, scopes) = (self.client(&metadata), self.scopes(&metadata));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut params = self.settings.oidc.params.clone();
        // Under OpenID Connect, a provider ignores `offline_access` without it.
        if scopes.iter().any(|scope| **scope == OFFLINE_ACCESS) {
            params.entry("prompt".into()).or_insert("consent".into());
        }
        let request = client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            CsrfToken::new_random,
            Nonce::new_random,
        );
        let request = request.add_scopes(scopes).set_pkce_challenge(challenge);
        let given = params.into_iter().filter(|(_, value)| !value.is_empty());
        let (url, state, nonce) =
            given.fold(request, |it, (name, value)| it.add_extra_param(name, value)).url();
        let pending = PendingSignIn {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
        };
        Ok((url.into(), pending))
    }

    /// Returns the refresh token too, if the provider gives one.
    pub async fn finish(
        &self,
        code: &str,
        pending: &PendingSignIn,
    ) -> Result<(Claims, Option<String>), Failure> {
        let (client, http) = (self.client(&*self.metadata(METADATA_MAX_AGE).await?), self.http().await?);
        let request = client.exchange_code(AuthorizationCode::new(code.into())).map_err(unavailable)?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(pending.verifier.clone()));
        let tokens = request.request_async(&http).await.map_err(token_failure)?;
        let claims = self.claims(&tokens, Some(&pending.nonce), None).await?;
        Ok((claims, tokens.refresh_token().map(|token| token.secret().clone())))
    }

    /// The answer may have a new refresh token, which has to be stored whatever its claims turn out to be.
    pub async fn refresh(&self, token: String) -> Result<CoreTokenResponse, Failure> {
        let (metadata, http) = (self.metadata(METADATA_MAX_AGE).await?, self.http().await?);
        let (client, token) = (self.client(&metadata), RefreshToken::new(token));
        let request = client.exchange_refresh_token(&token).map_err(unavailable)?;
        // Some providers send a new ID token only if the scopes are named again.
        let request = request.add_scope(Scope::new("openid".into())).add_scopes(self.scopes(&metadata));
        match request.request_async(&http).await {
            Err(RequestTokenError::ServerResponse(it))
                if *it.error() == CoreErrorResponseType::InvalidScope =>
            {
                let request = client.exchange_refresh_token(&token).map_err(unavailable)?;
                request.request_async(&http).await.map_err(token_failure)
            }
            outcome => outcome.map_err(token_failure),
        }
    }

    /// A first sign-in has a `nonce`, and a refresh the `subject` that it must be about.
    pub async fn claims(
        &self,
        tokens: &CoreTokenResponse,
        nonce: Option<&str>,
        subject: Option<&str>,
    ) -> Result<Claims, Failure> {
        let mut all = match tokens.id_token().map(ToString::to_string) {
            Some(token) => match self.verify(&token, nonce, METADATA_MAX_AGE).await {
                // The provider may have new keys.
                Err(_) => self.verify(&token, nonce, Duration::ZERO).await?,
                Ok(all) => all,
            },
            None => Map::new(),
        };
        let named = all
            .get("sub")
            .and_then(Value::as_str)
            .or(subject)
            .filter(|named| subject.is_none_or(|it| it == *named));
        let subject = named.ok_or_else(|| unavailable("it sent no ID token for this person"))?.to_owned();
        let (client, http) = (self.client(&*self.metadata(METADATA_MAX_AGE).await?), self.http().await?);
        let is_complete =
            [&self.settings.oidc.groups_claim, "email"].iter().all(|claim| all.contains_key(*claim));
        let expected = Some(SubjectIdentifier::new(subject.clone()));
        if !is_complete && let Ok(request) = client.user_info(tokens.access_token().clone(), expected) {
            let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&http).await.map_err(unavailable)?;
            let mut more = members(&info);
            // An address and the word that it is verified must come from one source.
            if all.get("email").is_some_and(|own| Some(own) != more.get("email")) {
                more.remove("email_verified");
            }
            more.into_iter().for_each(|(name, value)| _ = all.entry(name).or_insert(value));
        }
        Ok(Claims { subject, all })
    }

    async fn verify(
        &self,
        token: &str,
        nonce: Option<&str>,
        max_age: Duration,
    ) -> Result<Map<String, Value>, Failure> {
        let token: IdToken<
            OtherClaims,
            CoreGenderClaim,
            CoreJweContentEncryptionAlgorithm,
            CoreJwsSigningAlgorithm,
        > = token.parse().map_err(unavailable)?;
        let client = self.client(&*self.metadata(max_age).await?);
        let has_nonce = |found: Option<&Nonce>| match nonce
            .is_none_or(|it| found.is_some_and(|found| found.secret() == it))
        {
            true => Ok(()),
            false => Err("it is of another sign-in".to_owned()),
        };
        let claims = token.claims(&client.id_token_verifier(), has_nonce);
        claims
            .map(members)
            .map_err(|cause| unavailable(format!("its ID token is not valid: {}", causes(&cause))))
    }

    /// Without `openid`, which is always asked for.
    fn scopes(&self, metadata: &CoreProviderMetadata) -> Vec<Scope> {
        let is_offered = |name: &&str| {
            metadata.scopes_supported().map_or(*name != "groups", |all| all.iter().any(|it| **it == *name))
        };
        let names = match &self.settings.oidc.scopes[..] {
            [] => ["email", "profile", "groups", OFFLINE_ACCESS]
                .into_iter()
                .filter(is_offered)
                .map(String::from)
                .collect(),
            given => given.to_vec(),
        };
        names.into_iter().filter(|name| name != "openid").map(Scope::new).collect()
    }

    fn client(&self, metadata: &CoreProviderMetadata) -> Client {
        let ProviderSettings { client_id, client_secret, hub, .. } = &self.settings;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let (id, secret) = (ClientId::new(client_id.clone()), client_secret.clone().map(ClientSecret::new));
        CoreClient::from_provider_metadata(metadata.clone(), id, secret)
            .set_redirect_uri(RedirectUrl::from_url(hub.join(CALLBACK_PATH).expect("it is a path")))
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }

    pub(super) async fn metadata(&self, max_age: Duration) -> Discovered {
        if let Some((_, known)) = self.metadata.lock().await.as_ref().filter(|(at, _)| at.elapsed() < max_age)
        {
            return Ok(known.clone());
        }
        // Those who wait for a discovery take its outcome, also a failure.
        let (asked_at, mut last) = (Instant::now(), self.discovery.lock().await);
        match last.as_ref().filter(|(ended_at, _)| *ended_at > asked_at) {
            Some((_, outcome)) => outcome.clone(),
            None => {
                let outcome = self.discover().await;
                last.insert((Instant::now(), outcome)).1.clone()
            }
        }
    }

    async fn discover(&self) -> Discovered {
        let (issuer, http) =
            (IssuerUrl::new(self.settings.oidc.issuer.clone()).map_err(unavailable)?, self.http().await?);
        let found = CoreProviderMetadata::discover_async(issuer, &http).await;
        let found =
            found.map_err(|cause| unavailable(format!("{}. Check `auth.oidc.issuer`", causes(&cause))))?;
        Ok(self.metadata.lock().await.insert((Instant::now(), Arc::new(found))).1.clone())
    }

    async fn http(&self) -> Result<Http, Failure> {
        let build = async || {
            let is_local = Url::parse(&self.settings.oidc.issuer).is_ok_and(|issuer| is_loopback(&issuer));
            let builder =
                client_builder(is_local, &self.settings.proxies).map_err(unavailable)?.timeout(TIMEOUT);
            // This reads all of the system's certificates.
            yard_os::blocking(|| builder.build()).await.map_err(unavailable)
        };
        Ok(Http(self.http.get_or_try_init(build).await?.clone()))
    }
}

struct Http(reqwest::Client);

impl<'c> openidconnect::AsyncHttpClient<'c> for Http {
    type Error = std::io::Error;
    type Future = std::pin::Pin<Box<dyn Future<Output = std::io::Result<HttpResponse>> + Send + Sync + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let send = async {
            let response = self.0.execute(request.try_into()?).await?;
            let mut answer = HttpResponse::default();
            (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
            *answer.body_mut() = response.bytes().await?.into();
            Ok(answer)
        };
        Box::pin(async { send.await.map_err(|error| std::io::Error::other(describe(error))) })
    }
}

fn members(claims: &impl Serialize) -> Map<String, Value> {
    serde_json::to_value(claims).and_then(serde_json::from_value).unwrap_or_default()
}

fn unavailable(cause: impl std::fmt::Display) -> Failure {
    Failure::Unavailable(printable(&cause.to_string()))
}

fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    Vec::from_iter(std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string))
        .join(": ")
}

/// A wrong client secret is the operator's to mend, and must not sign everybody out.
fn token_failure(
    error: RequestTokenError<std::io::Error, StandardErrorResponse<CoreErrorResponseType>>,
) -> Failure {
    match error {
        RequestTokenError::ServerResponse(it) if *it.error() == CoreErrorResponseType::InvalidGrant => {
            Failure::Refused(printable(&it.to_string()))
        }
        RequestTokenError::ServerResponse(it) => unavailable(format!("it answered {it}. Check `auth.oidc`")),
        // The text that could not be read may have tokens.
        RequestTokenError::Parse(..) => unavailable("its answer could not be read"),
        other => unavailable(causes(&other)),
    }
}
