//! Access control: keys, and the Host and Origin checks against DNS rebinding and cross-site requests.

use std::net::IpAddr;
use std::sync::Arc;

use http::header::{self, AsHeaderName};
use http::{HeaderMap, StatusCode};
use url::Url;
use yard_admin::Hub;
use yard_auth::{Key, Policy, Refusal};
use yard_gateway::Endpoint;
use yard_os::process::platform;

use super::oauth;
use super::reply::Rejection;

pub struct Access {
    hub: Arc<Hub>,
    /// With `--no-auth`, the key that every request gets.
    anonymous: Option<Arc<Key>>,
    own_name: String,
}

impl Access {
    pub fn new(hub: Arc<Hub>, no_auth: bool, own_name: &str) -> Access {
        let anonymous = no_auth.then(|| Arc::new(Key::new("anonymous", "", Policy::default())));
        Access { hub, anonymous, own_name: own_name.into() }
    }

    /// An IP address is always accepted as Host, since DNS rebinding needs a name that the attacker controls.
    pub fn check_host_and_origin(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let authority = text(headers, header::HOST).unwrap_or_default();
        let host = match authority.strip_prefix('[') {
            Some(rest) => rest.split(']').next(),
            None => authority.split(':').next(),
        };
        let host = host.unwrap_or_default();
        let is_public =
            |matches: &dyn Fn(&Url) -> bool| self.hub.file().http.public_url.as_ref().is_some_and(matches);
        let is_own = host.parse::<IpAddr>().is_ok()
            || ["localhost", &self.own_name].iter().any(|own| own.eq_ignore_ascii_case(host));
        if !is_own
            && !is_public(&|url| url.host_str().is_some_and(|public| public.eq_ignore_ascii_case(host)))
        {
            let message = "The hub does not know this Host. To serve under that name, set `http.publicUrl` in the server file.";
            return Err(Rejection::new(StatusCode::FORBIDDEN, message));
        }
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().unwrap_or_default();
        let is_same =
            is_own && origin.strip_prefix("http://").is_some_and(|from| from.eq_ignore_ascii_case(authority));
        match is_same || is_public(&|url| url.origin().ascii_serialization() == origin) {
            true => Ok(()),
            false => {
                Err(Rejection::new(StatusCode::FORBIDDEN, "Pages of another origin may not use the hub."))
            }
        }
    }

    /// Refuses a sign-in link from another user of this machine, who could have read it on the browser's command
    /// line. A reverse proxy runs as another user too, but with `publicUrl` set, `mcpyard ui` starts no browser.
    pub async fn check_peer_user(&self, [from, to]: [u16; 2]) -> Result<(), Rejection> {
        let user =
            tokio::task::spawn_blocking(move || platform::user_of_connection(from, to)).await.ok().flatten();
        let is_other_user = user.is_some_and(|user| user != 0 && user != rustix::process::geteuid().as_raw());
        if is_other_user && self.hub.file().http.public_url.is_none() {
            let message =
                "This link works only for the user who runs the hub. Behind a proxy, set `http.publicUrl`.";
            return Err(Rejection::new(StatusCode::FORBIDDEN, message));
        }
        Ok(())
    }

    /// An access token is good only for an MCP `endpoint`.
    pub async fn key(&self, headers: &HeaderMap, endpoint: Option<&Endpoint>) -> Result<Arc<Key>, Rejection> {
        if let Some(anonymous) = &self.anonymous {
            return Ok(anonymous.clone());
        }
        let challenge = |has_token| endpoint.and_then(|it| oauth::challenge(&self.hub, it, has_token));
        let credentials = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            let message = match challenge(false) {
                Some(_) => "Sign in with OAuth, or send a key as `Authorization: Bearer KEY`.",
                None => "Send a key as `Authorization: Bearer KEY`. `mcpyard key create NAME` makes one.",
            };
            return Err(Rejection::new(StatusCode::UNAUTHORIZED, message).with_challenge(challenge(false)));
        };
        self.hub.authenticate(token.trim(), endpoint).await.map_err(|refusal| match refusal {
            Refusal::Damaged(_) => Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The hub cannot read keys.json. `mcpyard key list` says why.",
            ),
            Refusal::Unconfirmed(_) => Rejection::new(StatusCode::SERVICE_UNAVAILABLE, refusal.to_string()),
            Refusal::NoRole(_) | Refusal::Blocked(_) => {
                Rejection::new(StatusCode::FORBIDDEN, refusal.to_string())
            }
            _ => {
                Rejection::new(StatusCode::UNAUTHORIZED, refusal.to_string()).with_challenge(challenge(true))
            }
        })
    }
}

pub fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
