//! The client of an MCP registry's API.

use std::time::Duration;

use reqwest::{Client, StatusCode};
use serde_json::Value;
use url::Url;
use yard_oauth::Proxies;
use yard_oauth::network::{client_builder, describe, is_loopback};

use crate::listing::Listing;
use crate::server_json::{self, split_name};

const OFFICIAL_URL: &str = "https://registry.modelcontextprotocol.io";
const URL_VARIABLE: &str = "MCP_REGISTRY_URL";
const TOKEN_VARIABLE: &str = "MCP_REGISTRY_TOKEN";
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 8 << 20;
/// How many pages of 100 are read for one search term.
const MAX_PAGES: usize = 3;

pub struct Registry {
    base: Url,
    token: Option<String>,
    client: Client,
}

impl Registry {
    /// The registry that the user's variables name, or the official one. `None` if it is switched off.
    /// It blocks, to read the system's certificates.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Registry>, String> {
        let set = |name| variable(name).filter(|value: &String| !value.is_empty());
        let own = set(URL_VARIABLE);
        if own.as_deref() == Some("off") {
            return Ok(None);
        }
        let base = Url::parse(own.as_deref().unwrap_or(OFFICIAL_URL)).ok();
        let base = base.filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)));
        let base =
            base.ok_or(format!("{URL_VARIABLE} is not an https address. Correct it, or set it to `off`"))?;
        #[allow(deprecated, reason = "it is the provider that the hub uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let proxies = Proxies::from_variables(&variable).unwrap_or_default();
        let client =
            client_builder(is_loopback(&base), &proxies)?.timeout(TIMEOUT).build().map_err(describe)?;
        // A company's token never goes to the official registry.
        Ok(Some(Registry { base, token: own.and_then(|_| set(TOKEN_VARIABLE)), client }))
    }

    /// Whether `name` has the form of a server's full name in a registry.
    pub fn is_full_name(name: &str) -> bool {
        split_name(name).is_some()
    }

    /// The latest version of the server with this full name.
    pub async fn server(&self, name: &str) -> Result<Listing, String> {
        let response = self.get(self.url(&[name, "versions", "latest"])).await?;
        let listing =
            response.and_then(server_json::read).filter(|listing| listing.id.eq_ignore_ascii_case(name));
        listing.ok_or_else(|| {
            self.fault(&format!("has no server named {name:.200}. `mcpyard find` gives the names"))
        })
    }

    /// The latest versions of the servers whose names contain `term`, up to a bound.
    pub(crate) async fn search(&self, term: &str) -> Result<Vec<Listing>, String> {
        let (mut listings, mut cursor) = (Vec::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let mut url = self.url(&[]);
            let query = [("search", term), ("version", "latest"), ("limit", "100")];
            url.query_pairs_mut().extend_pairs(query).extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
            let mut page =
                self.get(url).await?.filter(Value::is_object).ok_or_else(|| self.not_a_registry())?;
            let Value::Array(servers) = page["servers"].take() else { return Err(self.not_a_registry()) };
            listings.extend(servers.into_iter().filter_map(server_json::read));
            cursor = page["metadata"]["nextCursor"].as_str().filter(|it| !it.is_empty()).map(String::from);
            if cursor.is_none() {
                break;
            }
        }
        Ok(listings)
    }

    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        let mut path = url.path_segments_mut().expect("a web address has a path");
        path.pop_if_empty().extend(["v0.1", "servers"]).extend(segments);
        drop(path);
        url
    }

    /// `None` for a 404.
    async fn get(&self, url: Url) -> Result<Option<Value>, String> {
        let unreachable = |error| self.fault(&format!("cannot be reached: {}", describe(error)));
        let mut request = self.client.get(url).header("accept", "application/json");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await.map_err(unreachable)?;
        match response.status() {
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                return Err(
                    self.fault(&format!("refused the request. Put a valid token in {TOKEN_VARIABLE}"))
                );
            }
            status if status.is_redirection() => return Err(self.not_a_registry()),
            status if !status.is_success() => {
                return Err(self.fault(&format!("answered {status}. Try again later")));
            }
            _ => {}
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend(chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(self.not_a_registry());
            }
        }
        yard_os::blocking(move || serde_json::from_slice(&body)).await.map_err(|_| self.not_a_registry())
    }

    fn not_a_registry(&self) -> String {
        self.fault(&format!("does not answer as one. Set {URL_VARIABLE} to the address before /v0.1"))
    }

    fn fault(&self, what: &str) -> String {
        format!("the registry at {} {what}", self.base.origin().ascii_serialization())
    }
}
