//! One HTTP exchange with a remote server: its token, cookies and redirects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::{RequestBuilder, Response};
use tokio::sync::OnceCell;
use url::Url;
use yard_oauth::Proxies;
use yard_oauth::network::{self, MAX_REDIRECTS, describe, is_loopback};
use yard_wire::Message;

use super::drain::Drain;
use super::error_response::{ErrorResponse, challenge, lacks_scope};
use super::{Remote, redirect};
use crate::demux::{Demux, parse_request_id};
use crate::error::{Closed, Failure};

/// What a request is for, which decides what its failure means for the connection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A client's request.
    Call,
    /// `initialize`, or the stream of the legacy transport.
    Handshake,
    ToolList,
    /// A request that the connection works without. Gateways often reject such requests.
    Optional,
}

/// Hides `reqwest::Client`, whose deeply nested type exceeds the compiler's recursion limit in the hub's types.
type NewRequest = dyn Fn(Method, Url) -> RequestBuilder + Send + Sync;
type SharedClient = Arc<OnceCell<Arc<NewRequest>>>;

pub(crate) struct Http {
    new_request: Arc<NewRequest>,
    /// Per connection, because a load balancer may route a session by its cookie.
    cookies: Jar,
    handshake_status: AtomicU16,
    pub(super) remote: Remote,
    pub(super) demux: Arc<Demux>,
    pub drain: Arc<Drain>,
}

impl Http {
    pub async fn new(remote: Remote, demux: Arc<Demux>) -> Result<Http, Closed> {
        // Clients are shared, because building one reads all of the system's certificates.
        static CLIENTS: Mutex<BTreeMap<Option<Proxies>, SharedClient>> = Mutex::new(BTreeMap::new());
        let (is_local, proxies) = (is_loopback(&remote.url), remote.proxies.clone());
        let shared = CLIENTS.lock().entry((!is_local).then(|| proxies.clone())).or_default().clone();
        let build = move || {
            let client = network::client_builder(is_local, &proxies)?.build().map_err(describe)?;
            Ok::<_, String>(Arc::new(move |method, url: Url| client.request(method, url)) as Arc<NewRequest>)
        };
        let build = || yard_os::blocking(build);
        Ok(Http {
            new_request: shared.get_or_try_init(build).await.map_err(Closed::lost)?.clone(),
            cookies: Jar::default(),
            handshake_status: AtomicU16::new(0),
            remote,
            drain: Drain::new(demux.clone()),
            demux,
        })
    }

    /// The status of the answer to the last `initialize`.
    pub fn handshake_status(&self) -> Option<StatusCode> {
        StatusCode::from_u16(self.handshake_status.load(Relaxed)).ok()
    }

    /// A message's purpose, and its id if it is a request.
    pub(super) fn classify(&self, message: &Message) -> (Purpose, Option<u64>) {
        let Message::Request { id, method, .. } = message else { return (Purpose::Optional, None) };
        let id = parse_request_id(id);
        let purpose = match &**method {
            "initialize" => Purpose::Handshake,
            _ if id.is_some_and(|id| self.demux.is_call(id)) => Purpose::Call,
            "tools/list" => Purpose::ToolList,
            _ => Purpose::Optional,
        };
        (purpose, id)
    }

    /// A request whose token is refused is repeated once, with a new token.
    pub(super) async fn send(
        &self,
        purpose: Purpose,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response, Failure> {
        let mut outgoing = Outgoing { purpose, method, headers, body, token: None };
        if let Some(account) = &self.remote.account {
            outgoing.token = account.token().await;
        }
        let mut response = self.follow_redirects(url, &outgoing).await?;
        let wants_token = |response: &Response| {
            response.status() == StatusCode::UNAUTHORIZED
                || lacks_scope(response.status(), response.headers())
        };
        if let Some(account) = self.remote.account.as_ref().filter(|_| wants_token(&response)) {
            let renewed =
                account.rejected(outgoing.token.as_deref(), challenge(response.headers()).as_deref()).await;
            outgoing.token = renewed.map_err(|error| self.not_renewed(purpose, &error))?;
            if outgoing.token.is_some() {
                response = self.follow_redirects(url, &outgoing).await?;
            }
        }
        if purpose == Purpose::Handshake {
            self.handshake_status.store(response.status().as_u16(), Relaxed);
        }
        Ok(response)
    }

    async fn follow_redirects(&self, url: &Url, outgoing: &Outgoing) -> Result<Response, Failure> {
        let mut response = self.send_once(url, outgoing).await?;
        for _ in 0..MAX_REDIRECTS {
            let Some(target) = network::redirect_target(&response) else { break };
            let Some(next) = redirect::next(&outgoing.method, response.status(), response.url(), target)
            else {
                break;
            };
            response = self.send_once(&redirect::with_credentials_of(url, next), outgoing).await?;
        }
        Ok(response)
    }

    async fn send_once(&self, url: &Url, outgoing: &Outgoing) -> Result<Response, Failure> {
        let mut headers = self.remote.headers.clone();
        headers.extend(outgoing.headers.clone());
        // Compression would delay a stream's events. A response that is compressed anyway is still decoded.
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        if let Some(set) = self.cookies.cookies(url) {
            headers
                .insert(COOKIE, headers.get(COOKIE).and_then(|own| merge_cookies(own, &set)).unwrap_or(set));
        }
        if outgoing.body.is_some() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(super::body::JSON));
        }
        let mut request = (self.new_request)(outgoing.method.clone(), url.clone()).headers(headers);
        if let Some(token) = &outgoing.token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = &outgoing.body {
            request = request.body(body.clone());
        }
        let response = request.send().await.map_err(|error| self.broken(outgoing.purpose, error))?;
        if response.headers().contains_key(SET_COOKIE) {
            self.cookies.set_cookies(&mut response.headers().get_all(SET_COOKIE).iter(), url);
        }
        Ok(response)
    }

    fn broken(&self, purpose: Purpose, error: reqwest::Error) -> Failure {
        if !error.is_connect() {
            return Failure::outcome_unknown(format!("its connection broke: {}", describe(error)));
        }
        let cause = format!("it cannot be reached: {}", describe(error));
        // While other calls are open, the server and the session may be alive, so only this request fails.
        if self.drain.open_calls() > usize::from(purpose == Purpose::Call) {
            return Failure::not_sent(cause);
        }
        self.drain.begin(Closed::lost(cause))
    }

    fn not_renewed(&self, purpose: Purpose, error: &yard_oauth::Error) -> Failure {
        if purpose == Purpose::Optional || matches!(error, yard_oauth::Error::Refresh(_)) {
            return Failure::not_sent(error.to_string());
        }
        self.drain.begin(Closed::lost(error.to_string()))
    }

    /// Closes the connection as expired. The hub then reconnects, and tells its clients that their state is gone.
    pub(super) fn close_expired(&self) -> Failure {
        self.drain.begin(Closed::SessionExpired)
    }

    /// The failure for an error response. One that demands a sign-in also closes the connection.
    pub(super) fn refused(&self, purpose: Purpose, rejection: &ErrorResponse) -> Failure {
        let failure = rejection.failure(&self.remote);
        let Some(account) = self.remote.account.as_ref().filter(|_| rejection.asks_for_login(&self.remote))
        else {
            return failure;
        };
        match purpose {
            Purpose::Optional => failure,
            // The connection stays open, since the server's other tools may work with the current scope.
            Purpose::Call if rejection.status == StatusCode::FORBIDDEN => {
                let name = &account.server;
                Failure::not_sent(format!(
                    "it needs a sign-in with a wider scope. Run `mcpyard login {name}`"
                ))
            }
            _ => {
                self.demux.observer.output(&failure.to_string());
                self.drain.begin(Closed::NeedsLogin)
            }
        }
    }
}

struct Outgoing {
    purpose: Purpose,
    method: Method,
    headers: HeaderMap,
    body: Option<Bytes>,
    token: Option<String>,
}

/// Merges the configured cookies (`own`) with those that the server has `set`, which win by name.
fn merge_cookies(own: &HeaderValue, set: &HeaderValue) -> Option<HeaderValue> {
    let (own, set) = (own.to_str().ok()?, set.to_str().ok()?);
    let name = |cookie: &str| cookie.split('=').next().map(|name| name.trim().to_owned());
    let kept = own.split(';').filter(|cookie| set.split(';').all(|newer| name(newer) != name(cookie)));
    kept.map(str::trim).chain([set]).collect::<Vec<_>>().join("; ").parse().ok()
}

#[test]
fn a_rotated_cookie_is_sent_once() {
    let [own, set] = ["sid=old; theme=dark", "sid=new; node=1"].map(HeaderValue::from_static);
    assert_eq!(merge_cookies(&own, &set).unwrap(), "theme=dark; sid=new; node=1");
}
