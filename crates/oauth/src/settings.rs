//! What a server's entry says about its sign-in.

use reqwest::header::HeaderMap;
use sha2::{Digest, Sha256};

use crate::Proxies;

/// The `oauth` block of an entry, with one client's variables filled in. Most servers need none of it.
#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub flow: Flow,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// In PEM. The client then signs an assertion in place of sending a secret.
    pub private_key: Option<String>,
    pub client_metadata_url: Option<String>,
    /// Asked for in place of those that the server suggests.
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
    /// The issuer to expect, in place of the one that the server names.
    pub issuer: Option<String>,
    pub resource: Resource,
    /// Added to the request that begins the flow.
    pub params: Vec<(String, String)>,
    /// The entry's `headers`. They go to the server's own origin only.
    pub headers: HeaderMap,
    pub proxies: Proxies,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flow {
    #[default]
    AuthorizationCode,
    ClientCredentials,
}

/// The value of the `resource` parameter.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Resource {
    #[default]
    Discovered,
    Omitted,
    Fixed(String),
}

impl Settings {
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &String> {
        self.client_secret.iter().chain(&self.private_key)
    }

    /// Tells one client's credentials from another's, and does not reveal them.
    pub(crate) fn credentials_digest(&self) -> String {
        digest(&format!("{:?}", (&self.client_id, &self.client_secret, &self.private_key)))
    }

    /// A digest of every setting that affects what a client-credentials token may do.
    pub(crate) fn request_digest(&self) -> String {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (name, value.as_bytes())).collect();
        let request = (&self.scopes, &self.params, &self.resource, &self.issuer, headers);
        digest(&format!("{} {request:?}", self.credentials_digest()))
    }
}

pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
