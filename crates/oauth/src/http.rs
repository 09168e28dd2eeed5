//! The HTTP client of a sign-in. A server chooses where these requests go, so they are kept out of the
//! user's own network unless the server is in it.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use reqwest::{Client, Method, StatusCode};
use rmcp::transport::OAuthAddressPolicy;
use tokio::sync::OnceCell;
use url::{Origin, Url};

use crate::network::{MAX_REDIRECTS, client_builder, describe, is_loopback, redirect_target};
use crate::{Proxies, Settings};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 1 << 20;

/// A base for which the address policy makes no exception. Nothing is sent to it.
static PUBLIC_ORIGIN: LazyLock<Url> =
    LazyLock::new(|| "https://mcpyard.invalid".parse().expect("it is a URL"));

pub(crate) struct Http {
    server: Origin,
    server_headers: HeaderMap,
    proxies: Proxies,
    /// The origin of `oauth.issuer`. The user chose it, so it may be a private address.
    configured_issuer: Option<Origin>,
    filter: AddressFilter,
    /// One client for remote hosts, and one for loopback.
    clients: [OnceCell<Client>; 2],
}

pub(crate) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Http {
    pub async fn new(server: &Url, settings: &Settings) -> Http {
        let mut policy = OAuthAddressPolicy::new(server);
        if is_on_private_network(server).await {
            policy = policy.allowing_private_addresses();
        }
        let issuer = settings.issuer.as_deref().and_then(|issuer| Url::parse(issuer).ok());
        Http {
            server: server.origin(),
            server_headers: settings.headers.clone(),
            proxies: settings.proxies.clone(),
            configured_issuer: issuer.map(|issuer| issuer.origin()),
            filter: AddressFilter { policy, hosts: Arc::default() },
            clients: Default::default(),
        }
    }

    pub async fn get(&self, url: &Url) -> Result<Reply, String> {
        self.send(Method::GET, url, HeaderMap::new(), String::new()).await
    }

    pub async fn post(&self, url: &str, headers: HeaderMap, body: String) -> Result<Reply, String> {
        let url = Url::parse(url).map_err(|error| format!("its endpoint is no URL: {error}"))?;
        self.send(Method::POST, &url, headers, body).await
    }

    async fn send(&self, method: Method, url: &Url, own: HeaderMap, body: String) -> Result<Reply, String> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client_for(&url).await?.request(method.clone(), url.clone());
            if url.origin() == self.server {
                request = request.headers(self.server_headers.clone());
            }
            let mut headers = own.clone();
            headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
            if method == Method::POST {
                request = request.body(body.clone());
            }
            let response = request.headers(headers).send().await.map_err(describe)?;
            // A POST carries credentials. A GET has none, and must only stay encrypted.
            let is_safe = |target: &Url| match method {
                Method::POST => {
                    matches!(response.status().as_u16(), 307 | 308) && target.origin() == url.origin()
                }
                _ => target.scheme() == "https" || target.scheme() == url.scheme(),
            };
            match redirect_target(&response).filter(is_safe) {
                Some(target) => url = target,
                None => return read(response).await,
            }
        }
        Err("it redirects without end".into())
    }

    async fn client_for(&self, url: &Url) -> Result<&Client, String> {
        let host = url.host_str().unwrap_or_default();
        if url.origin() != self.server && Some(url.origin()) != self.configured_issuer {
            if !self.filter.policy.allows_url(url) {
                return Err(private_address_error(host));
            }
            self.filter.hosts.lock().insert(host.into());
        }
        let is_loopback = is_loopback(url);
        let build = || async {
            let builder = client_builder(is_loopback, &self.proxies)?
                .timeout(TIMEOUT)
                .dns_resolver(self.filter.clone());
            // This reads all of the system's certificates.
            yard_os::blocking(|| builder.build()).await.map_err(describe)
        };
        self.clients[usize::from(is_loopback)].get_or_try_init(build).await
    }
}

/// Reads a document whose address a stranger chose. It follows no redirect, and reaches no private address. Only a hub
/// whose `own` address is on loopback reaches loopback. An error may tell of the hub's network, so it is not for them.
pub async fn fetch_public_document(url: &Url, own: &Url, proxies: &Proxies) -> Result<Vec<u8>, String> {
    let policy = OAuthAddressPolicy::new(if is_loopback(own) { own } else { &PUBLIC_ORIGIN });
    let http = Http {
        server: Origin::new_opaque(),
        server_headers: HeaderMap::new(),
        proxies: proxies.clone(),
        configured_issuer: None,
        filter: AddressFilter { policy, hosts: Arc::default() },
        clients: Default::default(),
    };
    let client = http.client_for(url).await?;
    let response = client.get(url.clone()).header(ACCEPT, "application/json").send().await;
    let reply = read(response.map_err(describe)?).await?;
    if reply.status == StatusCode::OK {
        Ok(reply.body)
    } else {
        Err(format!("it answered HTTP {}", reply.status))
    }
}

async fn read(mut response: reqwest::Response) -> Result<Reply, String> {
    let mut reply =
        Reply { status: response.status(), headers: response.headers().clone(), body: Vec::new() };
    // The server's own URL may answer with a stream that never ends.
    let kind = reply.headers.get(reqwest::header::CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return Ok(reply);
    }
    while reply.body.len() < MAX_BODY_BYTES
        && let Some(chunk) = response.chunk().await.map_err(describe)?
    {
        reply.body.extend_from_slice(&chunk);
    }
    Ok(reply)
}

/// Applies the policy to the addresses of `hosts`. Any other name, such as a proxy's, is the user's choice.
#[derive(Clone)]
struct AddressFilter {
    policy: OAuthAddressPolicy,
    hosts: Arc<Mutex<HashSet<String>>>,
}

impl Resolve for AddressFilter {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.hosts.lock().contains(name.as_str()).then_some(self.policy);
        Box::pin(async move {
            let mut addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.retain(|address| policy.is_none_or(|policy| policy.allows_resolved_ip(address.ip())));
            if addresses.is_empty() {
                return Err(private_address_error(name.as_str()).into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

fn private_address_error(host: &str) -> String {
    format!("{host} is a private address, and the server is not. If you trust it, name it in `oauth.issuer`")
}

async fn is_on_private_network(server: &Url) -> bool {
    let private = |address: &SocketAddr| match address.ip() {
        // 100.64.0.0/10 is where mesh VPNs put their hosts.
        IpAddr::V4(ip) => ip.is_private() || matches!(ip.octets(), [100, 64..=127, ..]),
        IpAddr::V6(ip) => ip.is_unique_local(),
    };
    let server = server.clone();
    let addresses = tokio::task::spawn_blocking(move || server.socket_addrs(|| None)).await;
    matches!(addresses, Ok(Ok(addresses)) if !addresses.is_empty() && addresses.iter().all(private))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_public_server_cannot_direct_a_request_to_loopback() {
        // An address literal needs no lookup, and nothing is sent to it.
        let server = Url::parse("https://192.0.2.1/mcp").unwrap();
        let http = Http::new(&server, &Settings::default()).await;
        let refusal = http.client_for(&"http://127.0.0.1:1/".parse().unwrap()).await.unwrap_err();
        assert!(refusal.contains("private address"), "{refusal}");

        let resolve = || http.filter.resolve("localhost".parse().unwrap());
        assert!(resolve().await.is_ok(), "a proxy may be there");
        http.filter.hosts.lock().insert("localhost".into());
        assert!(resolve().await.is_err());
    }
}
