//! One client's use of a server's sign-in: the shared tokens, and its own settings to renew them with.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rmcp::transport::auth::WWWAuthenticateParams;
use tokio::time::Instant;
use url::Url;

use crate::grant::Grant;
use crate::http::Http;
use crate::refresh::refresh;
use crate::settings::digest;
use crate::store::{FailedRenewal, Store};
use crate::token::Failure;
use crate::{Error, Flow, Login, Settings, client_credentials};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_mins(1);
const MAX_SCOPES: usize = 200;

pub struct Account {
    pub server: String,
    pub(crate) url: Url,
    pub(crate) settings: Settings,
    pub(crate) store: Arc<Store>,
}

impl Account {
    pub fn open(data_dir: &Path, server: &str, url: &Url, settings: Settings) -> Arc<Self> {
        // The name binds the tokens to the URL, which may itself hold a secret.
        let owner = match settings.flow {
            Flow::AuthorizationCode => digest(url.as_str()),
            Flow::ClientCredentials => digest(&format!("{url} {}", settings.request_digest())),
        };
        let store = Store::open(data_dir.join("oauth").join(format!("{server}.{owner}.json")));
        Arc::new(Account { server: server.into(), url: url.clone(), settings, store })
    }

    /// False where the hub gets its tokens with no user.
    pub fn needs_user(&self) -> bool {
        self.settings.flow == Flow::AuthorizationCode
    }

    pub fn is_signed_in(&self) -> bool {
        self.store.grant().is_some()
    }

    /// Whether the server is known to take a sign-in: it has one, or its entry has `oauth` settings.
    pub fn is_in_use(&self) -> bool {
        let Settings { headers, proxies, .. } = self.settings.clone();
        let plain = Settings { headers, proxies, ..Settings::default() };
        self.settings != plain || self.is_signed_in()
    }

    /// The access token to send, or `None` before the first sign-in.
    pub async fn token(self: &Arc<Self>) -> Option<String> {
        let grant = self.store.grant()?;
        let is_renewable = grant.tokens.refresh.is_some() || !self.needs_user();
        if is_renewable
            && grant.tokens.due(Timestamp::now())
            && let Ok(Some(renewed)) = self.replace(Some(grant.clone())).await
        {
            return Some(renewed);
        }
        // One that could not be renewed may still be good. The server will say.
        Some(grant.tokens.access.clone())
    }

    /// Takes note of a 401, or of a 403 for too little scope. Gives the token to retry with, or `None` if
    /// the user has to sign in.
    pub async fn rejected(
        self: &Arc<Self>,
        sent: Option<&str>,
        www_authenticate: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let lacks_scope = www_authenticate.is_some_and(|challenge| self.remember(challenge));
        let Some(grant) = self.store.load()? else {
            return if self.needs_user() { Ok(None) } else { self.replace(None).await };
        };
        if sent != Some(&grant.tokens.access) {
            return Ok(self.token().await);
        }
        let has_asked =
            || self.store.state.lock().demands.scopes.iter().all(|scope| grant.scopes.contains(scope));
        if lacks_scope && (self.needs_user() || has_asked()) {
            Ok(None)
        } else {
            self.replace(Some(grant)).await
        }
    }

    /// Not secret. Accounts that have the same can share a connection. It changes with each login, and not
    /// with a renewal.
    pub fn identity(&self) -> Option<String> {
        if !self.needs_user() {
            return Some(self.settings.request_digest());
        }
        let login = self.store.grant()?.identity.clone();
        let has_credentials = self.settings.secrets().next().is_some();
        Some(if has_credentials { login + &self.settings.credentials_digest() } else { login })
    }

    /// The values to mask in logs.
    pub fn secrets(&self) -> Vec<String> {
        let grant = self.store.grant();
        grant.iter().flat_map(|grant| grant.secrets()).chain(self.settings.secrets()).cloned().collect()
    }

    /// `hear` learns each later token before it is used.
    pub fn report_secrets(&self, hear: impl Fn(&str) + Send + Sync + 'static) {
        self.store.state.lock().on_secret = Some(Arc::new(hear));
    }

    pub async fn begin_login(self: &Arc<Self>) -> Result<Login, Error> {
        let previous = self.store.load()?;
        let demands = self.store.state.lock().demands.clone();
        Login::begin(self.clone(), demands, previous.as_deref()).await
    }

    /// Forgets the sign-in, and says whether there was one.
    pub async fn sign_out(&self) -> Result<bool, Error> {
        self.store.sign_out().await
    }

    /// Keeps a challenge for the next sign-in, and says whether it asks for more scope.
    fn remember(&self, challenge: &str) -> bool {
        let parsed = WWWAuthenticateParams::parse(challenge, &self.url);
        let demands = &mut self.store.state.lock().demands;
        demands.challenge = Some(challenge.into());
        if parsed.is_insufficient_scope() {
            for scope in parsed.scope.iter().flat_map(|scopes| scopes.split_whitespace()) {
                if demands.scopes.len() < MAX_SCOPES && !demands.scopes.iter().any(|known| known == scope) {
                    demands.scopes.push(scope.into());
                }
            }
        }
        parsed.is_insufficient_scope()
    }

    /// The access token of a successor to `stale`. The work is a task of its own, so a caller that gives up
    /// cannot drop the answer that carries a rotated refresh token.
    async fn replace(self: &Arc<Self>, stale: Option<Arc<Grant>>) -> Result<Option<String>, Error> {
        let account = self.clone();
        let task = tokio::spawn(async move { account.replace_in_turn(stale).await });
        task.await.map_err(|error| Error::Refresh(error.to_string()))?
    }

    async fn replace_in_turn(&self, stale: Option<Arc<Grant>>) -> Result<Option<String>, Error> {
        let _turn = self.store.turn.lock().await;
        let (current, credentials) = (self.store.grant(), self.settings.credentials_digest());
        // A server may answer a refresh with the same access token, so its text alone cannot tell.
        if current.as_ref().map(Arc::as_ptr) != stale.as_ref().map(Arc::as_ptr) {
            return Ok(current.map(|grant| grant.tokens.access.clone()));
        }
        let demands = {
            let mut state = self.store.state.lock();
            state.failed_renewals.retain(|_, failed| Instant::now() < failed.until);
            if let Some(failed) = state.failed_renewals.get(&credentials) {
                return failed.error.clone().map_or(Ok(None), Err);
            }
            state.demands.clone()
        };
        let renewed = match current.as_deref() {
            Some(grant) if self.needs_user() => self.refreshed(grant).await,
            previous => Box::pin(client_credentials::sign_in(self, demands, previous)).await.map(Some),
        };
        if let Ok(Some(grant)) = renewed {
            let access = grant.tokens.access.clone();
            self.store.adopt(grant);
            self.store.save_or_warn().await;
            return Ok(Some(access));
        }
        // The refresh token stays, as the fault may lie with this client's credentials alone.
        let pause = if renewed.is_ok() { PAUSE_AFTER_REFUSAL } else { PAUSE_AFTER_FAILURE };
        let failed = FailedRenewal { until: Instant::now() + pause, error: renewed.as_ref().err().cloned() };
        self.store.state.lock().failed_renewals.insert(credentials, failed);
        renewed.map(|_| None)
    }

    /// `None` where only a login helps.
    async fn refreshed(&self, grant: &Grant) -> Result<Option<Grant>, Error> {
        let Some(token) = &grant.tokens.refresh else { return Ok(None) };
        let http = Http::new(&self.url, &self.settings).await;
        match refresh(&http, grant, &self.settings, token).await {
            Ok(tokens) => Ok(Some(Grant { tokens, ..grant.clone() })),
            Err(Failure::Passing(cause)) => Err(Error::Refresh(cause)),
            Err(refusal) if refusal.is_about_client() && self.has_credentials_for(grant) => {
                Err(Error::ClientRefused(refusal.to_string()))
            }
            Err(refusal) => {
                tracing::warn!("the sign-in to {} was not renewed: {refusal}", self.server);
                Ok(None)
            }
        }
    }

    fn has_credentials_for(&self, grant: &Grant) -> bool {
        grant.client.is_configured(&self.settings) && self.settings.secrets().next().is_some()
    }
}
