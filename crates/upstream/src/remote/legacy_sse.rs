//! The HTTP+SSE transport of revision 2024-11-05: one stream down, and a POST for each message up.

use std::sync::Arc;

use futures_util::FutureExt;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method};
use tokio::task::JoinHandle;
use url::Url;
use yard_wire::Message;

use super::Remote;
use super::http::{EVENT_STREAM, Events, Http, has_type, refusal};
use crate::link::{Closed, Failure, Link};
use crate::switchboard::{Switchboard, our_id};

pub(crate) struct LegacySse {
    http: Http,
    endpoint: Url,
}

impl LegacySse {
    pub async fn connect(remote: Remote, board: Arc<Switchboard>) -> Result<Arc<LegacySse>, Closed> {
        let http = Http::new(remote, board.clone()).await?;
        let opened = open_stream(&http).await;
        let (mut events, endpoint) =
            opened.map_err(|failure| board.closed().unwrap_or(Closed::Lost(failure.to_string())))?;
        let transport = Arc::new(LegacySse { http, endpoint });
        let link = Link::LegacySse(transport.clone());
        tokio::spawn(board.closing.clone().run_until_cancelled_owned(async move {
            let cause = loop {
                match events.next().await {
                    Ok(Some(event)) => board.receive(event.data, None, &link),
                    Ok(None) => break "it closed its event stream".into(),
                    Err(failure) => break failure.to_string(),
                }
            };
            board.close(Closed::Lost(cause));
        }));
        Ok(transport)
    }

    pub fn send(self: &Arc<Self>, message: Message) -> JoinHandle<()> {
        let (this, closing) = (self.clone(), self.http.board.closing.clone());
        let id = if let Message::Request { id, .. } = &message { our_id(id) } else { None };
        let post = async move {
            let body = Some(message.to_bytes());
            let failure = match this.http.send(Method::POST, &this.endpoint, HeaderMap::new(), body, id).await
            {
                Ok(response) if response.status().is_success() => return,
                Ok(response) => refusal(&response),
                Err(failure) => failure,
            };
            if let Some(id) = id {
                this.http.board.finish(id, Err(failure));
            }
        };
        tokio::spawn(closing.run_until_cancelled_owned(post).map(drop))
    }
}

async fn open_stream(http: &Http) -> Result<(Events, Url), Failure> {
    let url = &http.remote.url;
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(EVENT_STREAM))]);
    let response = http.send(Method::GET, url, headers, None, None).await?;
    if !response.status().is_success() || !has_type(&response, EVENT_STREAM) {
        return Err(refusal(&response));
    }
    let mut events = Events::new(response);
    while let Some(event) = events.next().await? {
        if event.name == "endpoint" {
            let endpoint = url.join(String::from_utf8_lossy(&event.data).trim()).ok();
            let endpoint = endpoint.filter(|endpoint| endpoint.origin() == url.origin());
            let elsewhere =
                || Failure::NotSent("it wants its messages sent to another origin, which is not safe".into());
            return Ok((events, endpoint.ok_or_else(elsewhere)?));
        }
    }
    Err(Failure::NotSent("its event stream ended before it named an endpoint".into()))
}
