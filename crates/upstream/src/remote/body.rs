//! The bodies of responses, read within the limit on a message's size.

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use reqwest::Response;
use yard_oauth::network::describe;
use yard_wire::sse::{Decoder, Event};
use yard_wire::{MAX_MESSAGE_BYTES, RpcError};

use crate::error::Failure;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENT_STREAM: &str = "text/event-stream";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn content_type(headers: &HeaderMap) -> Option<&str> {
    Some(headers.get(CONTENT_TYPE)?.to_str().ok()?.split([';', ',']).next()?.trim())
}

pub(super) fn is_stream(response: &Response) -> bool {
    response.status().is_success()
        && content_type(response.headers()).is_some_and(|kind| kind.eq_ignore_ascii_case(EVENT_STREAM))
}

/// Looks at the body, because servers send JSON under many content types.
pub(super) fn looks_like_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}

fn too_large() -> Failure {
    Failure::outcome_unknown(format!("its answer could not be read: {}", RpcError::too_large()))
}

async fn next_chunk(response: &mut Response) -> Result<Option<Bytes>, Failure> {
    response
        .chunk()
        .await
        .map_err(|error| Failure::outcome_unknown(format!("its answer broke off: {}", describe(error))))
}

pub(super) async fn read_body(response: &mut Response) -> Result<Bytes, Failure> {
    let expected = response.content_length().unwrap_or(0);
    if expected > MAX_MESSAGE_BYTES as u64 {
        return Err(too_large());
    }
    let mut body = BytesMut::with_capacity(expected as usize);
    while let Some(chunk) = next_chunk(response).await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_MESSAGE_BYTES {
            return Err(too_large());
        }
    }
    let start = if body.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    Ok(body.freeze().slice(start..))
}

pub(super) struct Events {
    response: Response,
    pub decoder: Decoder,
}

impl Events {
    pub fn new(response: Response) -> Events {
        Events { response, decoder: Decoder::new(MAX_MESSAGE_BYTES) }
    }

    pub async fn next(&mut self) -> Result<Option<Event>, Failure> {
        loop {
            tokio::task::coop::consume_budget().await;
            if let Some(event) = self.decoder.next_event().map_err(|_| too_large())? {
                return Ok(Some(event));
            }
            let Some(chunk) = next_chunk(&mut self.response).await? else { return Ok(self.decoder.finish()) };
            self.decoder.push(&chunk);
        }
    }
}
