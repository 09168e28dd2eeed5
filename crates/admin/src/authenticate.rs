//! From the credential that a request carries to the key that it is served with.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use yard_auth::{Key, Refusal, is_key};
use yard_gateway::Endpoint;

use crate::hub::Hub;

/// Anyone can send a wrong key, and must not fill the activity record with that.
const REFUSAL_RECORD_INTERVAL: Duration = Duration::from_secs(10);

impl Hub {
    /// `token` is a key, or for an MCP `endpoint` also an access token of the hub's.
    pub async fn authenticate(&self, token: &str, endpoint: Option<&Endpoint>) -> Result<Arc<Key>, Refusal> {
        let outcome = self.authenticate_as_known(token, endpoint).await;
        if outcome.is_ok() || yard_cluster::replica().is_none() {
            return outcome;
        }
        // Another replica may have issued it a moment ago.
        Box::pin(self.catch_up()).await;
        Box::pin(self.authenticate_as_known(token, endpoint)).await
    }

    async fn authenticate_as_known(
        &self,
        token: &str,
        endpoint: Option<&Endpoint>,
    ) -> Result<Arc<Key>, Refusal> {
        let key = match endpoint.filter(|_| !is_key(token) && self.team().has_provider()) {
            Some(Endpoint::Merged) => self.team().check_token(token, None)?,
            Some(Endpoint::Single(server)) => self.team().check_token(token, Some(server))?,
            None => self.check_key(token)?,
        };
        self.team().admit(key).await
    }

    /// The key as it is stored, which may still be refused for its user or its expiry.
    pub fn check_key(&self, token: &str) -> Result<Arc<Key>, Refusal> {
        self.keyring().check(token).inspect_err(|refusal| {
            let mut last = self.refusal_recorded_at.lock();
            if self.team().has_users() && last.is_none_or(|at| at.elapsed() >= REFUSAL_RECORD_INTERVAL) {
                *last = Some(Instant::now());
                self.journal().record_action(
                    "unknown client",
                    "access refused",
                    None,
                    Some(&refusal.to_string()),
                );
            }
        })
    }
}
