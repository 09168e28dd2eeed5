//! The kinds of response that the hub sends.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::Body;
use bytes::{Buf, Bytes};
use http::{HeaderValue, StatusCode, header};
use hyper::body::{Frame, SizeHint};
use yard_wire::{Json, Message, Pieces, RpcError, code};

use crate::backpressure::Reservation;

pub type Response = http::Response<Body>;

/// The reason for which a request is rejected before it reaches a session.
pub struct Rejection {
    status: StatusCode,
    id: Json,
    error: RpcError,
    /// The `WWW-Authenticate` of a hub that takes OAuth.
    challenge: Option<Box<HeaderValue>>,
}

impl Rejection {
    pub fn new(status: StatusCode, message: impl AsRef<str>) -> Rejection {
        Rejection {
            status,
            id: Json::NULL,
            error: RpcError::new(code::INVALID_REQUEST, message),
            challenge: None,
        }
    }

    pub fn for_request(self, id: Json) -> Rejection {
        Rejection { id, ..self }
    }

    pub fn with_challenge(self, challenge: Option<HeaderValue>) -> Rejection {
        Rejection { challenge: challenge.map(Box::new), ..self }
    }

    pub fn bad_request(id: Option<Json>, error: RpcError) -> Rejection {
        Rejection { status: StatusCode::BAD_REQUEST, id: id.unwrap_or(Json::NULL), error, challenge: None }
    }

    pub fn too_large() -> Rejection {
        Rejection {
            status: StatusCode::PAYLOAD_TOO_LARGE,
            id: Json::NULL,
            error: RpcError::too_large(),
            challenge: None,
        }
    }
}

impl From<Rejection> for Response {
    fn from(Rejection { status, id, error, challenge }: Rejection) -> Response {
        let message = Message::Response { id, outcome: Err(error) };
        let mut response = json(status, &message, Reservation::default());
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer realm=\"mcpyard\"")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "POST")),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response.headers_mut().extend(challenge.map(|value| (header::WWW_AUTHENTICATE, *value)));
        response
    }
}

pub fn with_type(status: StatusCode, content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// The reservation is released once the last byte has been written.
pub fn json(status: StatusCode, message: &Message, reservation: Reservation) -> Response {
    let mut pieces = Pieces::for_size(message.size());
    message.write(&mut pieces);
    let (remaining, (earlier, last)) = (pieces.remaining(), pieces.split_last());
    let pieces = earlier.into_iter().chain([reservation.attach_to(last)]);
    with_type(status, "application/json", Body::new(SizedBody { pieces, remaining }))
}

/// A body that is sent without joining its pieces, and still has a Content-Length.
struct SizedBody<I> {
    pieces: I,
    remaining: usize,
}

impl<I: Iterator<Item = Bytes> + Unpin> hyper::body::Body for SizedBody<I> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = self.pieces.next().inspect(|piece| self.remaining -= piece.len());
        Poll::Ready(piece.map(Frame::data).map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.remaining == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.remaining as u64)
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
