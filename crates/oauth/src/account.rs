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
use crate::place::{Place, Vault, sign_in_prefix};
use crate::refresh::refresh;
use crate::settings::digest;
use crate::store::{FailedRenewal, Store};
use crate::token::TokenError;
use crate::{Error, Flow, Login, Settings, client_credentials};

const COOLDOWN_AFTER_FAILURE: Duration = Duration::from_secs(2);
const COOLDOWN_AFTER_REFUSAL: Duration = Duration::from_mins(1);
const MAX_SCOPES: usize = 200;

pub struct Account {
    pub server: String,
    url: Url,
    settings: Settings,
    store: Arc<Store>,
}

/// It ties the tokens to the URL. It is a digest, because the URL may hold a secret.
fn audience(url: &Url, settings: &Settings) -> String {
    match settings.flow {
        Flow::AuthorizationCode => digest(url.as_str()),
        Flow::ClientCredentials => digest(&format!("{url} {}", settings.request_digest())),
    }
}

impl Account {
    pub fn open(data_dir: &Path, server: &str, url: &Url, settings: Settings) -> Arc<Self> {
        let store = Store::open(data_dir, &format!("{server}.{}.json", audience(url, &settings)));
        Arc::new(Account { server: server.into(), url: url.clone(), settings, store })
    }

    /// One user's own.
    pub fn open_in(vault: Arc<dyn Vault>, server: &str, url: &Url, settings: Settings) -> Arc<Self> {
        let store = Store::at(Place::Vault(vault, sign_in_prefix(server) + &audience(url, &settings)));
        Arc::new(Account { server: server.into(), url: url.clone(), settings, store })
    }

    /// False for the client-credentials grant, which needs no user.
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
            && grant.tokens.is_due(Timestamp::now())
            && let Ok(Some(renewed)) = self.renew(Some(grant.clone())).await
        {
            return Some(renewed);
        }
        // A token that could not be renewed may still be valid, so let the server decide.
        Some(grant.tokens.access.clone())
    }

    /// Handles a 401, or a 403 for insufficient scope. Returns the token to retry with, or `None` if the user has to
    /// sign in.
    pub async fn rejected(
        self: &Arc<Self>,
        sent: Option<&str>,
        www_authenticate: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let lacks_scope = www_authenticate.is_some_and(|challenge| self.record_challenge(challenge));
        let Some(grant) = self.store.load().await? else {
            return if self.needs_user() { Ok(None) } else { self.renew(None).await };
        };
        if sent != Some(&grant.tokens.access) {
            return Ok(self.token().await);
        }
        let has_asked =
            || self.store.state.lock().challenges.scopes.iter().all(|scope| grant.scopes.contains(scope));
        if lacks_scope && (self.needs_user() || has_asked()) {
            Ok(None)
        } else {
            self.renew(Some(grant)).await
        }
    }

    /// An id that is not secret. Accounts with the same id can share a connection. It changes with each login, but not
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

    /// Calls `listener` with each new token before it is used, so that it can be masked.
    pub fn report_secrets(&self, listener: impl Fn(&str) + Send + Sync + 'static) {
        self.store.state.lock().on_secret = Some(Arc::new(listener));
    }

    /// The browser comes back to this machine's loopback address.
    pub async fn begin_login(self: &Arc<Self>) -> Result<Login, Error> {
        self.begin_login_at(None).await
    }

    /// With a `page` of the hub, the browser comes back there, and its address goes to [`Login::finish`].
    pub async fn begin_login_at(self: &Arc<Self>, page: Option<String>) -> Result<Login, Error> {
        let previous = self.store.load().await?;
        let challenges = self.store.state.lock().challenges.clone();
        Login::begin(&self.url, &self.settings, self.store.clone(), challenges, previous.as_deref(), page)
            .await
    }

    /// Forgets the sign-in, and says whether there was one.
    pub async fn sign_out(&self) -> Result<bool, Error> {
        self.store.sign_out().await
    }

    /// Stores a challenge for the next sign-in. Returns true if it asks for more scope.
    fn record_challenge(&self, challenge: &str) -> bool {
        let parsed = WWWAuthenticateParams::parse(challenge, &self.url);
        let challenges = &mut self.store.state.lock().challenges;
        challenges.latest = Some(challenge.into());
        if parsed.is_insufficient_scope() {
            for scope in parsed.scope.iter().flat_map(|scopes| scopes.split_whitespace()) {
                if challenges.scopes.len() < MAX_SCOPES
                    && !challenges.scopes.iter().any(|known| known == scope)
                {
                    challenges.scopes.push(scope.into());
                }
            }
        }
        parsed.is_insufficient_scope()
    }

    /// Renews the grant `stale`, and returns the new access token. It runs in its own task, so that a cancelled caller
    /// cannot lose a rotated refresh token.
    async fn renew(self: &Arc<Self>, stale: Option<Arc<Grant>>) -> Result<Option<String>, Error> {
        let account = self.clone();
        let task = tokio::spawn(async move { account.renew_locked(stale).await });
        task.await.map_err(|error| Error::Refresh(error.to_string()))?
    }

    async fn renew_locked(&self, stale: Option<Arc<Grant>>) -> Result<Option<String>, Error> {
        let _lock = self.store.write_lock.lock().await;
        let turn = self.store.take_turn().await?;
        let (current, credentials) = (self.store.grant(), self.settings.credentials_digest());
        // Another caller may have renewed meanwhile. Compare by identity, since a refresh may return the same token.
        if current.as_ref().map(Arc::as_ptr) != stale.as_ref().map(Arc::as_ptr) {
            return Ok(current.map(|grant| grant.tokens.access.clone()));
        }
        let challenges = {
            let mut state = self.store.state.lock();
            state.failed_renewals.retain(|_, failed| Instant::now() < failed.until);
            if let Some(failed) = state.failed_renewals.get(&credentials) {
                return failed.error.clone().map_or(Ok(None), Err);
            }
            state.challenges.clone()
        };
        let renewed = match current.as_deref() {
            Some(grant) if self.needs_user() => self.refreshed(grant).await,
            previous => {
                Box::pin(client_credentials::sign_in(&self.url, &self.settings, challenges, previous))
                    .await
                    .map(Some)
            }
        };
        if let Ok(Some(grant)) = renewed {
            let access = grant.tokens.access.clone();
            self.store.set_grant(grant);
            self.store.save_renewed(turn).await;
            return Ok(Some(access));
        }
        // Keep the refresh token, since only this client's credentials may be wrong.
        let pause = if renewed.is_ok() { COOLDOWN_AFTER_REFUSAL } else { COOLDOWN_AFTER_FAILURE };
        let failed = FailedRenewal { until: Instant::now() + pause, error: renewed.as_ref().err().cloned() };
        self.store.state.lock().failed_renewals.insert(credentials, failed);
        renewed.map(|_| None)
    }

    /// The grant with refreshed tokens. `None` if the user has to sign in again.
    async fn refreshed(&self, grant: &Grant) -> Result<Option<Grant>, Error> {
        let Some(token) = &grant.tokens.refresh else { return Ok(None) };
        let http = Http::new(&self.url, &self.settings).await;
        match refresh(&http, grant, &self.settings, token).await {
            Ok(tokens) => Ok(Some(Grant { tokens, ..grant.clone() })),
            Err(TokenError::Transient(cause)) => Err(Error::Refresh(cause)),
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
