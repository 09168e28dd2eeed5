//! The HTTP+SSE transport of revision 2024-11-05: one stream down, and a POST for each message up.

use std::sync::Arc;

use futures_util::FutureExt;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use url::Url;
use yard_wire::Message;

use super::Remote;
use super::body::{EVENT_STREAM, Events, is_stream};
use super::error_response::ErrorResponse;
use super::http::{Http, Purpose};
use crate::demux::Demux;
use crate::error::{Closed, Failure};
use crate::server_request::Responder;

pub(crate) struct LegacySse {
    pub http: Http,
    endpoint: Url,
    /// Signalled after each message from the server.
    received: watch::Sender<()>,
}

impl LegacySse {
    pub async fn connect(remote: Remote, demux: Arc<Demux>) -> Result<Arc<LegacySse>, Closed> {
        let http = Http::new(remote, demux.clone()).await?;
        let opened = open_stream(&http).await;
        let (mut events, endpoint) =
            opened.map_err(|failure| http.drain.cause().unwrap_or(Closed::lost(failure.to_string())))?;
        let transport = Arc::new(LegacySse { http, endpoint, received: watch::Sender::default() });
        let (responder, received) = (transport.clone() as Arc<dyn Responder>, transport.received.clone());
        tokio::spawn(demux.closing.clone().run_until_cancelled_owned(async move {
            let cause = loop {
                match events.next().await {
                    Ok(Some(event)) => demux.receive(event.data, None, &responder),
                    Ok(None) => break "it closed its event stream".into(),
                    Err(failure) => break failure.to_string(),
                }
                received.send_replace(());
            };
            demux.close(Closed::lost(cause));
        }));
        Ok(transport)
    }

    pub fn send(self: &Arc<Self>, message: Message) -> JoinHandle<()> {
        let (this, closing) = (self.clone(), self.http.demux.closing.clone());
        let (purpose, id) = self.http.classify(&message);
        let call_guard = (purpose == Purpose::Call).then(|| self.http.drain.track_call());
        let post = async move {
            match (this.post(purpose, &message).await, id) {
                (Err(failure), Some(id)) => this.http.demux.finish(id, Err(failure)),
                (Ok(()), Some(id)) if call_guard.is_some() => {
                    _ = this.received.subscribe().wait_for(|()| !this.http.demux.is_waiting(id)).await;
                }
                _ => {}
            }
            drop(call_guard);
        };
        tokio::spawn(closing.run_until_cancelled_owned(post).map(drop))
    }

    async fn post(&self, purpose: Purpose, message: &Message) -> Result<(), Failure> {
        let post = |purpose, body| {
            self.http.send(purpose, Method::POST, &self.endpoint, HeaderMap::new(), Some(body))
        };
        let response = post(purpose, message.to_bytes()).await?;
        if response.status().is_success() {
            return Ok(());
        }
        let rejection = ErrorResponse::read(response).await;
        // The endpoint belongs to the session, and a proxy may keep the stream open after the session has expired.
        let probe = |body| post(Purpose::Optional, body);
        if purpose == Purpose::Call && Box::pin(self.http.confirms_expiry(&rejection, "ping", probe)).await {
            let failure = self.http.close_expired();
            if rejection.status.is_client_error() {
                return Err(failure);
            }
        }
        Err(self.http.refused(purpose, &rejection))
    }
}

impl Responder for LegacySse {
    fn respond(self: Arc<Self>, response: Message) {
        self.send(response);
    }
}

async fn open_stream(http: &Http) -> Result<(Events, Url), Failure> {
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(EVENT_STREAM))]);
    let response = http.send(Purpose::Handshake, Method::GET, &http.remote.url, headers, None).await?;
    if !is_stream(&response) {
        return Err(http.refused(Purpose::Handshake, &ErrorResponse::read(response).await));
    }
    let url = super::redirect::with_credentials_of(&http.remote.url, response.url().clone());
    let mut events = Events::new(response);
    while let Some(event) = events.next().await? {
        if event.name == "endpoint" {
            let endpoint = url.join(String::from_utf8_lossy(&event.data).trim()).ok();
            let endpoint = endpoint.filter(|endpoint| endpoint.origin() == url.origin());
            let elsewhere =
                || Failure::not_sent("it wants its messages sent to another origin, which is not safe");
            return Ok((events, endpoint.ok_or_else(elsewhere)?));
        }
    }
    Err(Failure::not_sent("its event stream ended before it named an endpoint"))
}
