//! The authorization code flow, from discovery to stored tokens.

use std::sync::Arc;
use std::time::Duration;

use oauth2::{CsrfToken, PkceCodeChallenge};
use url::Url;

use crate::discovery::{Metadata, Provider, discover};
use crate::grant::{Client, Grant};
use crate::http::Http;
use crate::network::printable;
use crate::redirect::{Loopback, Parameters, Redirect, pasted_parameters};
use crate::registration::{Registration, register};
use crate::store::{Challenges, Store};
use crate::token::{self, AuthMethod};
use crate::{Error, Settings, issuer};

const OFFLINE_ACCESS: &str = "offline_access";
const LOGIN_TIMEOUT_MINUTES: u64 = 15;

/// A sign-in that waits for the user. Dropping it gives up, and leaves the previous one in place.
pub struct Login {
    url: String,
    redirect: Redirect,
    exchange: Exchange,
}

/// What is needed to turn the browser's answer into a grant.
struct Exchange {
    settings: Settings,
    store: Arc<Store>,
    http: Http,
    state: String,
    verifier: String,
    redirect_uri: String,
    client: Client,
    method: AuthMethod,
    scopes: Vec<String>,
    requires_iss: bool,
}

impl Login {
    pub(crate) async fn begin(
        server: &Url,
        settings: &Settings,
        store: Arc<Store>,
        challenges: Challenges,
        previous: Option<&Grant>,
        page: Option<String>,
    ) -> Result<Self, Error> {
        let http = Http::new(server, settings).await;
        let provider = discover(&http, server, settings, challenges.latest.as_deref()).await?;
        let metadata = &provider.metadata;
        previous.iter().try_for_each(|previous| previous.client.check_same_provider(metadata, settings))?;
        let mut url = authorization_endpoint(metadata)?;
        let scopes = scopes(settings, &provider, previous, challenges.scopes);

        let mut redirect = match page {
            Some(uri) => Redirect::Page(uri),
            None => Redirect::Loopback(Loopback::bind(settings.callback_port).await?),
        };
        let takes_documents = metadata.client_id_metadata_document_supported == Some(true);
        let document = settings.client_metadata_url.as_ref().filter(|_| takes_documents);
        let Registration { client_id, client_secret, token_endpoint_auth_method } =
            match settings.client_id.as_ref().or(document) {
                Some(id) => Registration {
                    client_id: id.clone(),
                    client_secret: None,
                    token_endpoint_auth_method: None,
                },
                None => register(&http, metadata, &mut redirect, &scopes).await?,
            };

        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (state, redirect_uri, scope) =
            (CsrfToken::new_random().into_secret(), redirect.uri(), scopes.join(" "));
        let mut query = vec![
            ("response_type", "code"),
            ("client_id", &client_id),
            ("state", &state),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
            ("redirect_uri", &redirect_uri),
        ];
        query.extend(provider.resource.as_deref().map(|resource| ("resource", resource)));
        query.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
        if let Some((name, _)) =
            settings.params.iter().find(|(name, _)| query.iter().any(|(own, _)| own == name))
        {
            return Err(Error::ReservedParameter(name.clone()));
        }
        // Under OpenID Connect, a provider ignores `offline_access` without `prompt=consent`.
        if scopes.iter().any(|scope| scope == OFFLINE_ACCESS)
            && settings.params.iter().all(|(name, _)| name != "prompt")
        {
            query.push(("prompt", "consent"));
        }
        url.query_pairs_mut().extend_pairs(query).extend_pairs(&settings.params);
        let exchange = Exchange {
            http,
            state,
            verifier: verifier.into_secret(),
            redirect_uri,
            client: Client::new(&provider, client_id, client_secret),
            method: AuthMethod::choose(metadata, token_endpoint_auth_method.as_deref()),
            scopes,
            requires_iss: metadata.authorization_response_iss_parameter_supported == Some(true),
            settings: settings.clone(),
            store,
        };
        Ok(Self { url: url.into(), redirect, exchange })
    }

    /// The page for the user to open.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `state` that the browser will come back with.
    pub fn state(&self) -> &str {
        &self.exchange.state
    }

    /// Waits for the browser to come back, or for the address that it ended on to be pasted.
    pub async fn finish(self, pasted: impl Future<Output = String> + Send) -> Result<(), Error> {
        let Self { redirect, exchange, .. } = self;
        let (parameters, page) = tokio::select! {
            callback = redirect.callback(exchange.state.clone()) => (callback.parameters, Some(callback.page)),
            pasted = pasted => (pasted_parameters(&pasted), None),
            () = tokio::time::sleep(Duration::from_mins(LOGIN_TIMEOUT_MINUTES)) => {
                return Err(Error::Abandoned(LOGIN_TIMEOUT_MINUTES));
            }
        };
        let outcome = exchange.complete(parameters).await;
        if let Some(page) = page {
            _ = page.send(match &outcome {
                Ok(()) => "mcpyard is signed in. You can close this tab.".into(),
                Err(error) => format!("mcpyard is not signed in: {error}."),
            });
        }
        outcome
    }
}

fn authorization_endpoint(metadata: &Metadata) -> Result<Url, Error> {
    // A server that lists no methods usually has this one all the same.
    let methods = metadata.code_challenge_methods_supported.as_ref();
    if methods.is_some_and(|methods| !methods.iter().any(|method| method == "S256")) {
        return Err(Error::Unsupported("PKCE with S256"));
    }
    let endpoint = metadata.authorization_endpoint.as_ref().and_then(|endpoint| endpoint.parse().ok());
    endpoint.ok_or(Error::Unsupported("a page to sign in on"))
}

/// The scopes to request. Unless the entry lists its own, they include those of the previous sign-in.
fn scopes(
    settings: &Settings,
    provider: &Provider,
    previous: Option<&Grant>,
    wanted: Vec<String>,
) -> Vec<String> {
    let mut scopes = settings.scopes.clone();
    if scopes.is_empty() {
        let previous = previous.filter(|previous| previous.client.issuer == provider.metadata.issuer());
        scopes.extend(
            previous.iter().flat_map(|previous| &previous.scopes).chain(&provider.suggested_scopes).cloned(),
        );
        let mut supported = provider.metadata.scopes_supported.iter().flatten();
        if !scopes.is_empty() && supported.any(|scope| scope == OFFLINE_ACCESS) {
            scopes.push(OFFLINE_ACCESS.into());
        }
    }
    scopes.extend(wanted);
    scopes.sort();
    scopes.dedup();
    scopes
}

impl Exchange {
    async fn complete(mut self, answer: Parameters) -> Result<(), Error> {
        if answer.get("state") != Some(&self.state) {
            return Err(Error::ForeignRedirect);
        }
        // Check the issuer first (RFC 9207), so that not even another issuer's error is shown. Metadata that names no
        // issuer leaves nothing to compare with.
        let has_issuer = self.client.issuer != self.client.token_endpoint;
        let is_foreign = |named: &String| has_issuer && !issuer::matches_pattern(&self.client.issuer, named);
        if answer.get("iss").map_or(self.requires_iss, is_foreign) {
            let named = answer.get("iss").map_or("none".into(), |named| printable(named));
            return Err(Error::ForeignIssuer { expected: printable(&self.client.issuer), named });
        }
        let Some(code) = answer.get("code") else {
            let reason =
                answer.get("error_description").or(answer.get("error")).ok_or(Error::ForeignRedirect)?;
            return Err(refusal(
                answer.get("error").is_some_and(|code| code == "invalid_target"),
                printable(reason),
            ));
        };
        let resource = self.client.resource.clone();
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.redirect_uri),
        ];
        form.extend(resource.as_deref().map(|resource| ("resource", resource)));
        let tokens = token::first_request(&self.http, &mut self.client, &self.settings, self.method, &form);
        let tokens = tokens
            .await
            .map_err(|failure| refusal(failure.has_code(&["invalid_target"]), failure.to_string()))?;
        self.store.sign_in(Grant::new(self.client, self.scopes, tokens)).await
    }
}

fn refusal(is_about_resource: bool, reason: String) -> Error {
    if is_about_resource { Error::ResourceRefused(reason) } else { Error::Refused(reason) }
}
