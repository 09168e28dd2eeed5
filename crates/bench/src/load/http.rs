//! One kept-alive HTTP connection.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use yard_wire::{MAX_MESSAGE_BYTES, headers, sse};

use super::Parts;

pub struct Http {
    port: u16,
    sender: SendRequest<Full<Parts>>,
    pub uri: Uri,
    pub headers: HeaderMap,
    /// A connection that has waited longer is replaced, as its server may be closing it.
    pub keep_alive: Option<Duration>,
    used_at: Instant,
    body: Option<Incoming>,
    events: Option<sse::Decoder>,
}

async fn connect(port: u16) -> Result<SendRequest<Full<Parts>>> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

impl Http {
    pub async fn open(port: u16, path: &str, key: Option<&str>) -> Result<Http> {
        let sender = connect(port).await?;
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, format!("127.0.0.1:{port}").try_into()?);
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(key) = key {
            headers.insert(header::AUTHORIZATION, format!("Bearer {key}").try_into()?);
        }
        Ok(Http {
            port,
            sender,
            uri: path.parse()?,
            headers,
            keep_alive: None,
            used_at: Instant::now(),
            body: None,
            events: None,
        })
    }

    pub async fn request(&mut self, method: Method, body: Option<Parts>) -> Result<Response<Incoming>> {
        if let Some(unread) = self.body.take() {
            unread.collect().await?;
        }
        let mut request = Request::new(body.map_or_else(Full::<Parts>::default, Full::new));
        *request.method_mut() = method;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        if self.keep_alive.is_some_and(|limit| self.used_at.elapsed() > limit) {
            self.sender = connect(self.port).await?;
        }
        self.sender.ready().await?;
        let response = self.sender.send_request(request).await?;
        self.used_at = self.keep_alive.map_or(self.used_at, |_| Instant::now());
        let status = response.status();
        if status.is_client_error() || status.is_server_error() {
            bail!("{status}: {:.400}", String::from_utf8_lossy(&response.collect().await?.to_bytes()));
        }
        Ok(response)
    }

    /// Sends a request whose messages `receive` then gives.
    pub async fn send(&mut self, method: Method, body: Option<Parts>) -> Result<()> {
        let (head, body) = self.request(method, body).await?.into_parts();
        if let Some(session) = head.headers.get(headers::SESSION) {
            self.headers.insert(headers::SESSION, HeaderValue::from_bytes(session.as_bytes())?);
        }
        let kind = head.headers.get(header::CONTENT_TYPE);
        let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        self.events = is_stream.then(|| sse::Decoder::new(MAX_MESSAGE_BYTES));
        self.body = Some(body);
        Ok(())
    }

    pub async fn receive(&mut self) -> Result<Bytes> {
        let body = self.body.as_mut().context("the response held no answer")?;
        let Some(events) = &mut self.events else {
            let whole = body.collect().await?.to_bytes();
            self.body = None;
            return Ok(whole);
        };
        loop {
            if let Some(event) = events.next_event().map_err(|_| anyhow!("an event is too large"))? {
                return Ok(event.data);
            }
            let frame = body.frame().await.context("the stream ended with no answer")??;
            events.push(&frame.into_data().unwrap_or_default());
        }
    }
}
