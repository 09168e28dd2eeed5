//! What a sign-in leaves on disk: enough to use and renew it with no further discovery.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::discovery::{Metadata, Provider};
use crate::network::printable;
use crate::{Error, Settings, issuer};

const RENEW_AHEAD: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    /// Random and not secret. It tells one sign-in from the next.
    pub identity: String,
    pub client: Client,
    pub scopes: Vec<String>,
    pub tokens: Tokens,
}

impl yard_os::fs::Document for Grant {
    const FORMAT: u32 = 1;
}

/// The hub's client registration at one authorization server.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Client {
    pub issuer: String,
    pub token_endpoint: String,
    pub resource: Option<String>,
    pub id: String,
    /// From dynamic registration only. A secret in the server file is never copied here.
    pub secret: Option<String>,
    pub secret_in_body: bool,
    /// Some providers do not decode the two parts of a `Basic` header.
    #[serde(default)]
    pub secret_unencoded: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    pub renew_at: Option<Timestamp>,
}

impl Grant {
    pub fn new(client: Client, scopes: Vec<String>, tokens: Tokens) -> Grant {
        Grant { identity: random_id(), client, scopes, tokens }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        [&self.tokens.access].into_iter().chain(&self.tokens.refresh).chain(&self.client.secret)
    }
}

impl Client {
    pub fn new(provider: &Provider, id: String, secret: Option<String>) -> Client {
        Client {
            issuer: provider.metadata.issuer().into(),
            token_endpoint: provider.metadata.token_endpoint.clone(),
            resource: provider.resource.clone(),
            id,
            secret,
            secret_in_body: false,
            secret_unencoded: false,
        }
    }

    pub fn is_configured(&self, settings: &Settings) -> bool {
        settings.client_id.as_ref() == Some(&self.id)
    }

    pub fn client_secret<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        if self.is_configured(settings) { &settings.client_secret } else { &self.secret }.as_deref()
    }

    pub fn private_key<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        settings.private_key.as_deref().filter(|_| self.is_configured(settings))
    }

    /// Fails if the authorization server has changed, so that configured credentials are never sent to another one.
    pub fn check_same_provider(&self, metadata: &Metadata, settings: &Settings) -> Result<(), Error> {
        let origin = |endpoint: &str| Url::parse(endpoint).ok().map(|url| url.origin());
        let moved = |before, now| Err(Error::Moved { before: printable(before), now: printable(now) });
        if !self.is_configured(settings) {
            Ok(())
        } else if !issuer::is_same(metadata.issuer(), &self.issuer) {
            moved(&self.issuer, metadata.issuer())
        } else if metadata.is_from_other_address
            && origin(&metadata.token_endpoint) != origin(&self.token_endpoint)
        {
            moved(&self.token_endpoint, &metadata.token_endpoint)
        } else {
            Ok(())
        }
    }
}

impl Tokens {
    /// `lifetime` is in seconds.
    pub fn new(access: &str, refresh: Option<&str>, lifetime: Option<f64>, now: Timestamp) -> Self {
        let lifetime = lifetime.and_then(|seconds| SignedDuration::try_from_secs_f64(seconds).ok());
        // Some servers write 0 or -1 for a token that never expires.
        let lifetime = lifetime.filter(|lifetime| lifetime.is_positive());
        Self {
            access: access.into(),
            refresh: refresh.map(String::from),
            renew_at: lifetime.and_then(|life| now.checked_add(life - RENEW_AHEAD.min(life / 2)).ok()),
        }
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.renew_at.is_some_and(|at| at <= now)
    }
}

pub(crate) fn random_id() -> String {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_due(expires_in: Option<u64>) -> Option<i64> {
        let tokens =
            Tokens::new("a", Some("r"), expires_in.map(|seconds| seconds as f64), Timestamp::UNIX_EPOCH);
        (0..4000).find(|second| tokens.is_due(Timestamp::from_second(*second).unwrap()))
    }

    #[test]
    fn a_token_is_renewed_a_minute_early_but_not_before_half_its_life() {
        assert_eq!(first_due(Some(3600)), Some(3540));
        assert_eq!(first_due(Some(30)), Some(15));
    }

    #[test]
    fn a_token_with_no_usable_lifetime_is_kept_until_refused() {
        assert_eq!([None, Some(0), Some(u64::MAX)].map(first_due), [None; 3]);
    }
}
