//! Signing in to remote servers, and out.

use std::sync::Arc;

use yard_api::{Error, ServerView};
use yard_oauth::{Account, Login};
use yard_supervisor::{STOP_GRACE, Server};
use yard_upstream::{Remote, Target};

use super::Admin;

/// A sign-in that waits for the user. Dropping it gives up, and leaves the previous one in place.
pub struct SignIn {
    admin: Admin,
    server: Arc<Server>,
    login: Login,
}

impl Admin {
    pub async fn begin_login(&self, name: &str) -> Result<SignIn, Error> {
        self.begin_login_at(self.server(name)?, None).await
    }

    pub(super) async fn begin_login_at(
        &self,
        server: Arc<Server>,
        page: Option<String>,
    ) -> Result<SignIn, Error> {
        let name = &*server.name.clone();
        let login = async {
            let account = self.account(&server).await?;
            if !account.needs_user() {
                return Err(Error(format!(
                    "{name} signs in with its client credentials, and needs no login. `mcpyard status {name}` shows how that went"
                )));
            }
            // The server's refusal says where to sign in, and with which scopes.
            let is_open = self.start(&server).await.is_ok() && !account.is_signed_in();
            account.begin_login_at(page).await.map_err(|error| match self.masked(error) {
                cause if is_open => {
                    Error(format!("{name} works without a sign-in, and may have none: {cause}"))
                }
                cause => cause,
            })
        };
        match login.await {
            Ok(login) => Ok(SignIn { admin: self.clone(), server, login }),
            Err(error) => self.record("login", Some(name), Err(error)),
        }
    }

    /// Forgets the tokens, and closes the connections that used them. Says whether there were any.
    pub async fn logout(&self, name: &str) -> Result<bool, Error> {
        self.logout_of(self.server(name)?).await
    }

    pub(super) async fn logout_of(&self, server: Arc<Server>) -> Result<bool, Error> {
        let outcome = async { self.account(&server).await?.sign_out().await.map_err(Error::new) };
        let was_signed_in = self.record("logout", Some(&server.name), outcome.await)?;
        if was_signed_in && !server.is_disabled() {
            self.apply_sign_in(&server).await;
            // Its refusal takes its stored tools off the lists.
            _ = self.start(&server).await;
        }
        Ok(was_signed_in)
    }

    /// Replaces the connections that have the earlier sign-in: one user's, or all.
    async fn apply_sign_in(&self, server: &Server) {
        match self.principal.user.as_ref().filter(|_| server.entry().takes_user_credentials()) {
            Some(user) => self.hub.supervisor.credentials_changed(user, |name, _| *name == *server.name),
            None => {
                _ = self
                    .hub
                    .announce_restart(&server.name)
                    .await
                    .inspect_err(|error| tracing::warn!("{error}"));
                server.restart(STOP_GRACE).await
            }
        }
    }

    async fn account(&self, server: &Arc<Server>) -> Result<Arc<Account>, Error> {
        let name = &server.name;
        if !matches!(server.entry().source, yard_config::Source::Remote(_)) {
            return Err(Error(format!(
                "{name} has no `url`, so it has no sign-in. Give it its credentials in `env`"
            )));
        }
        if server.entry().signs_in_per_user() && self.principal.user.is_none() {
            return Err(Error(format!(
                "{name} has `oauth.perUser`, so each user signs in to it on their own page of the hub, under /me"
            )));
        }
        let handle = self.handle(server);
        handle.refresh().await;
        match handle.target_with_secrets().await.map_err(Error)? {
            None => Err(Error(handle.refusal().unwrap_or_else(|| handle.timeout_message()))),
            Some(Target::Remote(Remote { account: Some(account), .. })) => Ok(account),
            _ => Err(Error(format!(
                "{name} has an Authorization header in the server file. Remove that header to sign in instead"
            ))),
        }
    }

    fn masked(&self, error: yard_oauth::Error) -> Error {
        Error(self.hub.journal().mask_for(self.principal.user_name(), &error.to_string()))
    }
}

impl SignIn {
    /// The page for the user to open. It is HTTPS, or on loopback.
    pub fn url(&self) -> &str {
        self.login.url()
    }

    /// The `state` that the browser will come back with.
    pub fn state(&self) -> &str {
        self.login.state()
    }

    /// Waits for the browser to come back to this machine, or for `pasted` to give the address that it ended
    /// on. Returns once the server is ready.
    pub async fn finish(self, pasted: impl Future<Output = String> + Send) -> Result<ServerView, Error> {
        let (admin, server) = (self.admin.clone(), self.server.clone());
        self.complete(pasted).await?;
        admin.view_of(&server).await
    }

    /// The same, for someone who may not see the server's status.
    pub async fn complete(self, pasted: impl Future<Output = String> + Send) -> Result<(), Error> {
        let SignIn { admin, server, login } = self;
        let outcome = login.finish(pasted).await.map_err(|error| admin.masked(error));
        admin.record("login", Some(&server.name), outcome)?;
        admin.apply_sign_in(&server).await;
        let started = admin.start(&server).await;
        started.map_err(|cause| Error(format!("the sign-in is stored, but {cause}")))
    }
}
