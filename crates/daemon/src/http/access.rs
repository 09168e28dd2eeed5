//! Who may ask: keys, and the Host and Origin checks that keep web pages away.

use std::net::IpAddr;
use std::sync::Arc;

use http::header::{self, AsHeaderName};
use http::{HeaderMap, StatusCode};
use url::Url;
use yard_hub::Hub;
use yard_keys::{Key, Scope};

use super::reply::Refusal;

pub struct Access {
    hub: Arc<Hub>,
    /// The one key of `--no-auth`.
    anonymous: Option<Arc<Key>>,
    own_name: String,
}

impl Access {
    pub fn new(hub: Arc<Hub>, no_auth: bool, own_name: &str) -> Access {
        let anonymous = no_auth.then(|| {
            Arc::new(Key {
                name: "anonymous".into(),
                id: String::new(),
                scope: Scope::default(),
                revoked: Default::default(),
            })
        });
        Access { hub, anonymous, own_name: own_name.into() }
    }

    /// DNS rebinding needs a name that its author controls, so an address is always safe.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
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
            let advice = "The hub does not know this Host. To serve under that name, set `http.publicUrl` in the server file.";
            return Err(Refusal::new(StatusCode::FORBIDDEN, advice));
        }
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().unwrap_or_default();
        let is_same =
            is_own && origin.strip_prefix("http://").is_some_and(|from| from.eq_ignore_ascii_case(authority));
        match is_same || is_public(&|url| url.origin().ascii_serialization() == origin) {
            true => Ok(()),
            false => Err(Refusal::new(StatusCode::FORBIDDEN, "Pages of another origin may not use the hub.")),
        }
    }

    pub fn key(&self, headers: &HeaderMap) -> Result<Arc<Key>, Refusal> {
        if let Some(anonymous) = &self.anonymous {
            return Ok(anonymous.clone());
        }
        let credentials = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            let advice = "Send a key as `Authorization: Bearer KEY`. `mcpyard key create NAME` makes one.";
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, advice));
        };
        self.hub.keyring().check(token.trim()).map_err(|refusal| match refusal {
            yard_keys::Refusal::Unknown => Refusal::new(StatusCode::UNAUTHORIZED, refusal.to_string()),
            yard_keys::Refusal::Damaged(_) => Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The hub cannot read keys.json. `mcpyard key list` says why.",
            ),
        })
    }
}

pub fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
