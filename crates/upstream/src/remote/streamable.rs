//! The Streamable HTTP transport, in both eras.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::Response;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use yard_wire::headers::{self, Mirror};
use yard_wire::{Era, ListKind, Message, Object, Revision};

use super::Remote;
use super::body::{EVENT_STREAM, is_stream, looks_like_json, read_body};
use super::error_response::ErrorResponse;
use super::http::{Http, Purpose};
use crate::demux::Demux;
use crate::error::{Closed, Failure};
use crate::server_request::Responder;

/// A longer successful body is assumed to be a result, and is not searched for an error.
const MAX_ERROR_BYTES: usize = 1024;

pub(crate) struct Streamable {
    pub http: Http,
    pub(super) session: Mutex<Session>,
    /// Whether the GET stream is kept open. It is also signalled after each message on any stream.
    pub(super) is_listening: watch::Sender<bool>,
    was_asked_for_login: AtomicBool,
}

/// The state of a legacy session. It stays empty with a modern server.
#[derive(Default)]
pub(super) struct Session {
    pub is_legacy: bool,
    id: Option<HeaderValue>,
    /// The negotiated protocol version, as the server spelled it.
    version: Option<HeaderValue>,
    /// A list method that has succeeded in this session, used to probe whether the session has expired.
    pub known_list: Option<&'static str>,
}

/// One message on its way to the server.
struct Post {
    purpose: Purpose,
    id: Option<u64>,
    list: Option<ListKind>,
    headers: HeaderMap,
    body: Bytes,
}

impl Streamable {
    pub async fn new(remote: Remote, demux: Arc<Demux>) -> Result<Arc<Streamable>, Closed> {
        let (session, is_listening, was_asked_for_login) = Default::default();
        Ok(Arc::new(Streamable {
            http: Http::new(remote, demux).await?,
            session,
            is_listening,
            was_asked_for_login,
        }))
    }

    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        tokio::spawn(self.http.demux.closing.clone().run_until_cancelled_owned(work).map(drop))
    }

    pub fn set_version(&self, version: &str) {
        self.session.lock().version =
            HeaderValue::from_str(version).ok().filter(|version| !version.is_empty());
    }

    /// Whether any request, even an optional one, was refused for want of a sign-in.
    pub fn was_asked_for_login(&self) -> bool {
        self.was_asked_for_login.load(Relaxed)
    }

    pub fn send(self: &Arc<Self>, message: Message, era: Era, mirrors: &[Mirror]) -> JoinHandle<()> {
        let (purpose, id) = self.http.classify(&message);
        let mut post = Post { purpose, id, list: None, headers: HeaderMap::new(), body: message.to_bytes() };
        match &message {
            _ if purpose == Purpose::Handshake => {
                *self.session.lock() = Session { is_legacy: true, ..Session::default() }
            }
            Message::Request { method, params, .. } if era == Era::Modern => {
                post.headers = mirrored_headers(method, params, mirrors);
            }
            Message::Request { method, .. } => {
                post.list = ListKind::ALL.into_iter().find(|kind| kind.method() == method)
            }
            _ => {}
        }
        let (this, call_guard) =
            (self.clone(), (purpose == Purpose::Call).then(|| self.http.drain.track_call()));
        self.spawn(async move {
            let outcome = this.exchange(post).await;
            let unanswered = || Failure::outcome_unknown("its response ended without an answer");
            if let Some(id) = id.filter(|&id| this.http.demux.is_waiting(id)) {
                this.http.demux.finish(id, Err(outcome.err().unwrap_or_else(unanswered)));
            }
            drop(call_guard);
        })
    }

    async fn exchange(self: &Arc<Self>, post: Post) -> Result<(), Failure> {
        let mut response = self.request(post.purpose, Method::POST, post.headers, Some(post.body)).await?;
        let (status, demux) = (response.status(), &self.http.demux);
        if let Some(list) = post.list.filter(|_| status.is_success()) {
            self.session.lock().known_list.get_or_insert(list.method());
        }
        let Some(id) = post.id else {
            // A notification gets no response, but a server may keep this stream open for its own messages.
            if is_stream(&response) {
                let this = self.clone();
                self.spawn(async move { _ = this.follow(response, None).await });
            }
            return Ok(());
        };
        if is_stream(&response) {
            return self.follow(response, Some(id)).await;
        }
        let body = read_body(&mut response).await?;
        let may_be_error = !status.is_success() || (body.len() <= MAX_ERROR_BYTES && mentions_error(&body));
        if may_be_error {
            let rejection = ErrorResponse::new(&response, body.clone());
            if Box::pin(self.has_expired(&rejection)).await {
                let failure = self.http.close_expired();
                // A call counts as not sent only after a 4xx. Otherwise the server may have run it and then lost the
                // session.
                if status.is_client_error() || post.purpose != Purpose::Call {
                    return Err(failure);
                }
            }
            if rejection.is_about_credentials() {
                self.was_asked_for_login.fetch_or(rejection.asks_for_login(&self.http.remote), Relaxed);
                return Err(self.http.refused(post.purpose, &rejection));
            }
        }
        if looks_like_json(&body) {
            demux.receive(body.clone(), Some(id), &(self.clone() as Arc<dyn Responder>));
        }
        if status == StatusCode::ACCEPTED || (status.is_success() && body.is_empty()) {
            self.wait_for_answer(id).await;
        }
        if demux.is_waiting(id) {
            Err(ErrorResponse::new(&response, body).failure(&self.http.remote))
        } else {
            Ok(())
        }
    }

    pub(super) async fn has_expired(&self, rejection: &ErrorResponse) -> bool {
        let Some(method) = self.session.lock().known_list else { return false };
        let post = |probe| self.request(Purpose::Optional, Method::POST, HeaderMap::new(), Some(probe));
        self.http.confirms_expiry(rejection, method, post).await
    }

    pub(super) async fn request(
        &self,
        purpose: Purpose,
        method: Method,
        mut all: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response, Failure> {
        let accepted =
            if method == Method::GET { EVENT_STREAM } else { "application/json, text/event-stream" };
        all.insert(ACCEPT, HeaderValue::from_static(accepted));
        let is_in_session = {
            let session = self.session.lock();
            all.extend(session.id.clone().map(|id| (HeaderName::from_static(headers::SESSION), id)));
            all.extend(
                session.version.clone().map(|version| (HeaderName::from_static(headers::VERSION), version)),
            );
            session.version.is_some() && method == Method::POST
        };
        let response = self.http.send(purpose, method, &self.http.remote.url, all, body).await?;
        // Some servers send the session id after `initialize`, or change it later.
        if let Some(id) = response.headers().get(headers::SESSION).filter(|id| !id.is_empty())
            && response.status().is_success()
            && (purpose == Purpose::Handshake || is_in_session)
        {
            self.session.lock().id = Some(id.clone());
        }
        Ok(response)
    }

    pub async fn end_session(&self) {
        if self.session.lock().id.is_some() {
            let request = self.request(Purpose::Optional, Method::DELETE, HeaderMap::new(), None);
            _ = timeout(Duration::from_secs(2), request).await;
        }
    }
}

impl Responder for Streamable {
    fn respond(self: Arc<Self>, response: Message) {
        self.send(response, Era::Legacy, &[]);
    }
}

fn mentions_error(body: &[u8]) -> bool {
    body.array_windows().any(|window| window == br#""error""#)
}

fn mirrored_headers(method: &str, params: &Object, mirrors: &[Mirror]) -> HeaderMap {
    let name = headers::name_parameter(method).and_then(|key| params.text(key));
    let standard = [(headers::METHOD, Some(method)), (headers::NAME, name.as_deref())];
    let standard =
        standard.map(|(header, value)| (header, value.map(|value| headers::encode(value).into_owned())));
    let custom = mirrors.iter().map(|mirror| (mirror.header.as_str(), mirror.value(params)));
    let pairs = standard.into_iter().chain(custom);
    let valid = pairs.filter_map(|(name, value)| Some((name.parse().ok()?, value?.parse().ok()?)));
    let version = HeaderValue::from_static(Revision::NEWEST.as_str());
    valid.chain([(HeaderName::from_static(headers::VERSION), version)]).collect()
}
