//! Reads a request's body within bounds on its size and its time.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::{Instant, timeout_at};
use yard_wire::MAX_MESSAGE_BYTES;

use super::reply::Refusal;
use crate::budget::{self, ByteBudget, Reservation};

/// A body that drips in never stalls, so the whole has this many times as long.
const STALLS_PER_BODY: u32 = 10;

pub async fn read(
    mut body: Incoming,
    budget: &ByteBudget,
    stall: Duration,
) -> Result<(Bytes, Reservation), Refusal> {
    let (mut whole, mut held, mut deadline) = (Bytes::new(), Reservation::default(), None);
    loop {
        if body.size_hint().lower().saturating_add(whole.len() as u64) > MAX_MESSAGE_BYTES as u64 {
            return Err(Refusal::too_large());
        }
        if body.is_end_stream() {
            break;
        }
        let frame = match body.frame().now_or_never() {
            Some(frame) => frame,
            None => {
                let now = Instant::now();
                let deadline = *deadline.get_or_insert(now + stall * STALLS_PER_BODY);
                timeout_at(deadline.min(now + stall), body.frame()).await.map_err(|_| too_slow())?
            }
        };
        let Some(frame) = frame else { break };
        let frame =
            frame.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The request's body was cut short."))?;
        whole = joined(whole, frame.into_data().unwrap_or_default());
        held = budget
            .grow(held, whole.len())
            .ok_or_else(|| Refusal::new(StatusCode::TOO_MANY_REQUESTS, budget::too_much_open()))?;
    }
    Ok((whole, held))
}

fn too_slow() -> Refusal {
    Refusal::new(StatusCode::REQUEST_TIMEOUT, "The request's body came too slowly. Send it again.")
}

/// Most bodies come in one piece, which is not copied.
fn joined(start: Bytes, more: Bytes) -> Bytes {
    if start.is_empty() {
        return more;
    }
    let mut whole = BytesMut::from(start);
    whole.extend_from_slice(&more);
    whole.freeze()
}
