//! The response to a batch, which clients of 2025-03-26 may send.

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::stream::{iter, select_all};
use http::StatusCode;
use yard_wire::{Message, sse};

use super::delivery::Delivery;
use super::reply::{self, Response};

/// Responds with a JSON array if every response comes first and soon, else with one event stream. `refused` are
/// the error responses to the batch's invalid members.
pub async fn respond(mut deliveries: Vec<Delivery>, refused: Vec<Message>, may_stream: bool) -> Response {
    let firsts = join_all(deliveries.iter_mut().map(|delivery| delivery.first_message(may_stream))).await;
    let is_complete = firsts.iter().all(|first| matches!(first, Ok(None | Some(Message::Response { .. }))));
    let begun = deliveries.into_iter().zip(firsts.into_iter().map(|first| first.ok().flatten()));
    if !is_complete {
        let mut refusals = Vec::new();
        refused.iter().for_each(|message| sse::write(message, &mut refusals));
        let streams = begun.map(|(delivery, first)| delivery.stream(first, None).into_body());
        let streams = streams.chain([Body::from(refusals)]).map(Body::into_data_stream);
        return reply::event_stream(Body::from_stream(select_all(streams)));
    }
    let answers = begun.filter_map(|(delivery, first)| delivery.finish_with(first));
    let answers = answers.map(|(message, reservation)| reservation.attach_to(message.to_bytes()));
    let mut pieces = Vec::new();
    for answer in answers.chain(refused.iter().map(Message::to_bytes)) {
        pieces.extend([Bytes::from_static(if pieces.is_empty() { b"[" } else { b"," }), answer]);
    }
    if pieces.is_empty() {
        return reply::empty(StatusCode::ACCEPTED);
    }
    pieces.push(Bytes::from_static(b"]"));
    let pieces = pieces.into_iter().map(Ok::<_, std::convert::Infallible>);
    reply::with_type(StatusCode::OK, "application/json", Body::from_stream(iter(pieces)))
}
