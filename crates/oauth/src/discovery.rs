//! Finding a server's authorization server (RFC 9728), and what that one says of itself (RFC 8414).

use reqwest::StatusCode;
use reqwest::header::WWW_AUTHENTICATE;
use rmcp::transport::auth::WWWAuthenticateParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::http::Http;
use crate::network::{is_loopback, printable};
use crate::{Error, Resource, Settings, issuer};

const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";
const PROTECTED_RESOURCE: &str = "/.well-known/oauth-protected-resource";

/// Where and for what to ask for a token.
pub(crate) struct Provider {
    pub metadata: Metadata,
    pub resource: Option<String>,
    pub suggested_scopes: Vec<String>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Metadata {
    pub issuer: Option<String>,
    /// A server that only has the client-credentials grant has none.
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    /// The document came from another address than its issuer's, and only `oauth.issuer` vouches for it.
    #[serde(skip)]
    pub is_from_other_address: bool,
}

impl Metadata {
    pub fn issuer(&self) -> &str {
        self.issuer.as_ref().unwrap_or(&self.token_endpoint)
    }
}

#[derive(Default, Deserialize)]
struct ResourceMetadata {
    resource: Option<String>,
    authorization_servers: Option<Vec<String>>,
    /// From a draft of the specification.
    authorization_server: Option<String>,
    scopes_supported: Option<Vec<String>>,
}

struct Discovery<'a> {
    http: &'a Http,
    server: &'a Url,
    settings: &'a Settings,
    /// The first error from a candidate address, other than "not found". It is reported if no candidate works.
    first_error: Option<Error>,
}

pub(crate) async fn discover(
    http: &Http,
    server: &Url,
    settings: &Settings,
    challenge: Option<&str>,
) -> Result<Provider, Error> {
    let mut discovery = Discovery { http, server, settings, first_error: None };
    let challenge = match challenge {
        Some(challenge) => WWWAuthenticateParams::parse(challenge, server),
        None => discovery.request_challenge().await,
    };
    let described = discovery.resource_metadata(challenge.resource_metadata_url).await?;
    let advertised =
        described.authorization_server.iter().chain(described.authorization_servers.iter().flatten());
    let metadata = discovery.metadata(advertised.map(String::as_str).collect()).await?;
    let endpoints = [&metadata.authorization_endpoint, &metadata.registration_endpoint];
    if let Some(open) =
        endpoints.into_iter().flatten().chain([&metadata.token_endpoint]).find(|url| !is_secure(url))
    {
        return Err(Error::Insecure(printable(open)));
    }
    let resource = match &settings.resource {
        // Keep the server's spelling, since Entra rejects the slash that URL parsing adds to a bare origin.
        Resource::Discovered => {
            Some(described.resource.unwrap_or_else(|| without_credentials(server).into()))
        }
        Resource::Fixed(resource) => Some(resource.clone()),
        Resource::Omitted => None,
    };
    let challenged = challenge.scope.filter(|scope| !scope.trim().is_empty());
    let challenged = challenged.map(|scope| scope.split_whitespace().map(String::from).collect());
    let suggested_scopes = challenged.or(described.scopes_supported).unwrap_or_default();
    Ok(Provider { metadata, resource, suggested_scopes })
}

impl Discovery<'_> {
    async fn request_challenge(&self) -> WWWAuthenticateParams {
        let reply = self.http.get(self.server).await.ok();
        let challenges = reply.iter().flat_map(|reply| reply.headers.get_all(WWW_AUTHENTICATE));
        let challenges: Vec<_> = challenges.filter_map(|value| value.to_str().ok()).collect();
        WWWAuthenticateParams::parse(&challenges.join(", "), self.server)
    }

    /// Gateways answer an unknown path with any status, or with a web page, so none of those ends the search.
    async fn fetch<T: DeserializeOwned>(&mut self, url: &Url) -> Option<T> {
        let fault = match self.http.get(url).await {
            Ok(reply) if reply.status.is_success() => return serde_json::from_slice(&reply.body).ok(),
            Ok(reply) if reply.status.is_server_error() || reply.status == StatusCode::TOO_MANY_REQUESTS => {
                format!("it answered HTTP {}", reply.status)
            }
            Ok(_) => return None,
            Err(cause) => cause,
        };
        // The rest of the address may be a secret.
        let origin = url.origin().ascii_serialization();
        self.first_error
            .get_or_insert(Error::Discovery(format!("asking {origin} for its metadata failed: {fault}")));
        None
    }

    /// Empty for a server from before 2025-06-18, which has none.
    async fn resource_metadata(&mut self, pointer: Option<Url>) -> Result<ResourceMetadata, Error> {
        let path = self.server.path().trim_end_matches('/');
        let mut guesses = vec![
            format!("{PROTECTED_RESOURCE}{path}"),
            format!("{path}{PROTECTED_RESOURCE}"),
            PROTECTED_RESOURCE.into(),
        ];
        guesses.dedup();
        let guesses = guesses.iter().map(|path| with_path(self.server, path));
        for url in pointer.clone().into_iter().chain(guesses).collect::<Vec<_>>() {
            let Some(found) = self.fetch::<ResourceMetadata>(&url).await else { continue };
            let is_checked = self.settings.resource == Resource::Discovered;
            match &found.resource {
                Some(named) if is_checked && !covers(named, self.server) => {
                    let mismatch = Error::ForeignResource(printable(named));
                    if Some(url) == pointer {
                        return Err(mismatch);
                    }
                    // A guessed path may have found the document of another server on the same host.
                    self.first_error.get_or_insert(mismatch);
                }
                None if found.authorization_servers.is_none() => {}
                _ => return Ok(found),
            }
        }
        Ok(ResourceMetadata::default())
    }

    async fn metadata(&mut self, advertised: Vec<&str>) -> Result<Metadata, Error> {
        let configured = self.settings.issuer.as_deref();
        // Any document can claim the configured issuer's name, so only that issuer's own metadata decides where a
        // secret is sent.
        if let Some(configured) = configured.filter(|_| self.settings.secrets().next().is_some()) {
            let earlier = self.first_error.take();
            if let Some(metadata) = self.metadata_of(configured.trim()).await {
                return Ok(metadata);
            }
            if let Some(outage @ Error::Discovery(_)) = std::mem::replace(&mut self.first_error, earlier) {
                return Err(outage);
            }
        }
        let origin = self.server.origin().ascii_serialization();
        let mut own = without_credentials(self.server);
        own.set_query(None);
        let mut candidates = advertised.clone();
        if advertised.is_empty() {
            candidates.extend([own.as_str(), origin.as_str()]);
        } else {
            self.first_error = None;
        }
        for candidate in candidates.into_iter().chain(configured) {
            if let Some(metadata) = self.metadata_of(candidate.trim()).await {
                return Ok(metadata);
            }
        }
        if let Some(first_error) = self.first_error.take() {
            return Err(first_error);
        }
        if let Some(named) = configured.or(advertised.first().copied()) {
            return Err(Error::Discovery(format!(
                "its authorization server {} has no metadata",
                printable(named)
            )));
        }
        // The endpoints that revision 2025-03-26 prescribes for a server with no metadata.
        Ok(Metadata {
            authorization_endpoint: Some(format!("{origin}/authorize")),
            token_endpoint: format!("{origin}/token"),
            registration_endpoint: Some(format!("{origin}/register")),
            ..Metadata::default()
        })
    }

    async fn metadata_of(&mut self, candidate: &str) -> Option<Metadata> {
        // Some servers give the metadata's URL in place of the issuer.
        let source =
            [OAUTH, OPENID].iter().fold(candidate.to_owned(), |url, suffix| url.replacen(suffix, "", 1));
        let url = self.server.join(&source).ok()?;
        let path = url.path().trim_end_matches('/');
        let mut paths = vec![format!("{OAUTH}{path}"), format!("{OPENID}{path}")];
        if !path.is_empty() {
            paths.extend([format!("{path}{OPENID}"), format!("{path}{OAUTH}"), OAUTH.into()]);
        }
        let source = if source.contains("://") { source } else { url.to_string() };
        let expected = self.settings.issuer.as_ref().unwrap_or(&source);
        let mut mismatch = None;
        for path in paths {
            let Some(metadata) = self.fetch::<Metadata>(&with_path(&url, &path)).await else { continue };
            // Metadata without an issuer is accepted only if the user has configured `oauth.issuer`.
            let named = metadata.issuer.as_ref().or(self.settings.issuer.as_ref().map(|_| &source));
            if let Some(named) = named.filter(|named| issuer::is_same(named, expected)) {
                return Some(Metadata {
                    is_from_other_address: !issuer::is_same(named, &source),
                    ..metadata
                });
            }
            let named = printable(metadata.issuer.as_deref().unwrap_or("none"));
            mismatch.get_or_insert(Error::IssuerMismatch { expected: printable(expected), named });
        }
        self.first_error = mismatch.or(self.first_error.take());
        None
    }
}

/// Whether `resource` is the server's URL, or one above it.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let rest = server.path().strip_prefix(resource.path().trim_end_matches('/'));
        resource.origin() == server.origin()
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    url
}

fn with_path(url: &Url, path: &str) -> Url {
    let mut url = without_credentials(url);
    url.set_query(None);
    url.set_path(path);
    url
}

fn is_secure(endpoint: &str) -> bool {
    Url::parse(endpoint)
        .is_ok_and(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_https_and_loopback_pages_are_opened() {
        let secure = ["https://id.example.com/authorize", "http://localhost:9/a", "http://[::1]/a"];
        assert_eq!(secure.map(super::is_secure), [true; 3]);
        let open =
            ["http://id.example.com/authorize", "file:///notes.txt", "javascript:void(0)", "authorize"];
        assert_eq!(open.map(super::is_secure), [false; 4]);
    }

    #[test]
    fn a_resource_covers_its_own_path_and_those_below() {
        let covers = |resource| super::covers(resource, &"https://a.example/v1/mcp?x=1".parse().unwrap());
        assert_eq!(
            ["https://a.example", "https://a.example/v1", "https://a.example/v1/mcp/"].map(covers),
            [true; 3]
        );
        assert_eq!(["https://a.example/v", "https://b.example/v1/mcp", "api://a"].map(covers), [false; 3]);
    }
}
