//! Reads a request's body within bounds on its size and its time.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::time::{Instant, timeout_at};
use yard_wire::MAX_MESSAGE_BYTES;

use super::reply::Rejection;
use crate::backpressure::{self, ByteBudget, Reservation};

/// A body that trickles in never stalls, so it also has a deadline, of this many stall timeouts.
const STALLS_PER_BODY: u32 = 10;

pub async fn read(
    mut body: impl Body<Data = Bytes> + Unpin,
    budget: &ByteBudget,
    stall: Duration,
) -> Result<(Bytes, Reservation), Rejection> {
    let (mut whole, mut reservation) = (Bytes::new(), Reservation::default());
    let deadline = Instant::now() + stall * STALLS_PER_BODY;
    loop {
        if body.size_hint().lower().saturating_add(whole.len() as u64) > MAX_MESSAGE_BYTES as u64 {
            return Err(Rejection::too_large());
        }
        if body.is_end_stream() {
            break;
        }
        let frame =
            timeout_at(deadline.min(Instant::now() + stall), body.frame()).await.map_err(|_| too_slow())?;
        let Some(frame) = frame else { break };
        let frame = frame
            .map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "The request's body was cut short."))?;
        whole = joined(whole, frame.into_data().unwrap_or_default());
        reservation = budget
            .grow(reservation, whole.len())
            .ok_or_else(|| Rejection::new(StatusCode::TOO_MANY_REQUESTS, backpressure::too_much_open()))?;
    }
    Ok((whole, reservation))
}

fn too_slow() -> Rejection {
    Rejection::new(StatusCode::REQUEST_TIMEOUT, "The request's body came too slowly. Send it again.")
}

/// Avoids a copy for a body that comes in one frame, as most do.
fn joined(start: Bytes, more: Bytes) -> Bytes {
    if start.is_empty() {
        return more;
    }
    let mut whole = BytesMut::from(start);
    whole.extend_from_slice(&more);
    whole.freeze()
}
