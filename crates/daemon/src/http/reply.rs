//! The kinds of response that the hub sends.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::Body;
use bytes::{Buf, Bytes};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use hyper::body::{Frame, SizeHint};
use yard_wire::{Json, Message, Pieces, RpcError, code};

use crate::budget::Reservation;

pub type Response = http::Response<Body>;

/// A request that the hub does not take.
pub struct Refusal {
    status: StatusCode,
    id: Json,
    error: RpcError,
}

impl Refusal {
    pub fn new(status: StatusCode, advice: impl AsRef<str>) -> Refusal {
        Refusal { status, id: Json::NULL, error: RpcError::new(code::INVALID_REQUEST, advice) }
    }

    pub fn bad_request(id: Option<Json>, error: RpcError) -> Refusal {
        Refusal { status: StatusCode::BAD_REQUEST, id: id.unwrap_or(Json::NULL), error }
    }

    pub fn too_large() -> Refusal {
        Refusal { status: StatusCode::PAYLOAD_TOO_LARGE, id: Json::NULL, error: RpcError::too_large() }
    }
}

impl From<Refusal> for Response {
    fn from(Refusal { status, id, error }: Refusal) -> Response {
        let message = Message::Response { id, outcome: Err(error) };
        let mut response = json(status, HeaderMap::new(), &message, Reservation::default());
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer realm=\"mcpyard\"")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "POST")),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

pub fn with_type(status: StatusCode, content_type: &'static str, body: impl Into<Body>) -> Response {
    build(status, HeaderMap::new(), HeaderValue::from_static(content_type), body.into())
}

fn build(status: StatusCode, mut headers: HeaderMap, content_type: HeaderValue, body: Body) -> Response {
    headers.insert(header::CONTENT_TYPE, content_type);
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

/// `held` is given back once the last byte has left.
pub fn json(status: StatusCode, headers: HeaderMap, message: &Message, held: Reservation) -> Response {
    let mut pieces = Pieces::for_size(message.size());
    message.write(&mut pieces);
    let (left, (earlier, last)) = (pieces.remaining(), pieces.split_last());
    let pieces = earlier.into_iter().chain([held.along_with(last)]);
    build(
        status,
        headers,
        const { HeaderValue::from_static("application/json") },
        Body::new(InPieces { pieces, left }),
    )
}

/// A body of a known length, which clients then read into one buffer.
struct InPieces<I> {
    pieces: I,
    left: usize,
}

impl<I: Iterator<Item = Bytes> + Unpin> hyper::body::Body for InPieces<I> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = self.pieces.next().inspect(|piece| self.left -= piece.len());
        Poll::Ready(piece.map(Frame::data).map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left as u64)
    }
}

pub fn event_stream(events: Body) -> Response {
    let mut response = with_type(StatusCode::OK, "text/event-stream", events);
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

pub fn text(status: StatusCode, text: &'static str) -> Response {
    with_type(status, "text/plain; charset=utf-8", text)
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
