//! The policy for slow clients, on every transport. A client can exhaust only its own share of the hub's memory,
//! and no server ever waits for a client.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use yard_api::words::Quantity;
use yard_wire::{Message, RpcError};

/// The limit on one client's open requests, and separately on the results that it has not read.
pub const MAX_CLIENT_BYTES: usize = 256 << 20;
/// A socket session's requests are not read while this much waits for it. HTTP's flow control does that itself.
pub const PAUSE_READING_BYTES: usize = 64 << 20;
/// Notifications are dropped while this much is queued for a client.
pub const DROP_NOTIFICATIONS_BYTES: usize = 8 << 20;
/// Messages up to this size need no budget. The limits on requests and connections bound their number.
const SMALL_MESSAGE_BYTES: usize = 16 << 10;

/// What a transport is to do with a message for its client.
pub enum Verdict {
    /// Queue the message, and keep the reservation until it has been written.
    Send(Message, Reservation),
    /// Queue the message unless [`DROP_NOTIFICATIONS_BYTES`] are queued already.
    SendUnlessBehind(Message),
    /// The message was a server's request. Give this error response to the session, in the client's place.
    Reject(Message),
}

/// Decides the fate of an outbound message. `reserve` asks the transport for room for that many bytes.
pub fn admit(message: Message, reserve: impl FnOnce(usize) -> Option<Reservation>) -> Verdict {
    let id = match &message {
        Message::Notification { .. } => return Verdict::SendUnlessBehind(message),
        Message::Response { .. } if message.size() <= SMALL_MESSAGE_BYTES => {
            return Verdict::Send(message, Reservation::default());
        }
        Message::Request { id, .. } | Message::Response { id, .. } => id,
    };
    let error = |cause: String| Message::Response { id: id.clone(), outcome: Err(RpcError::internal(cause)) };
    match (reserve(message.size()), &message) {
        (Some(reservation), _) => Verdict::Send(message, reservation),
        (None, Message::Request { .. }) => Verdict::Reject(error("The client is not reading.".into())),
        (None, _) => Verdict::Send(error(too_much_unread()), Reservation::default()),
    }
}

/// Bytes of memory that one client may use.
#[derive(Clone)]
pub struct ByteBudget(Arc<Semaphore>);

/// A part of a [`ByteBudget`], which is returned when this is dropped.
#[derive(Default)]
pub struct Reservation(Option<OwnedSemaphorePermit>);

impl Default for ByteBudget {
    fn default() -> ByteBudget {
        ByteBudget(Arc::new(Semaphore::new(MAX_CLIENT_BYTES)))
    }
}

impl ByteBudget {
    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        self.grow(Reservation::default(), bytes)
    }

    /// Extends a reservation to `total` bytes, for a message that is still arriving.
    pub fn grow(&self, reservation: Reservation, total: usize) -> Option<Reservation> {
        if total <= SMALL_MESSAGE_BYTES {
            return Some(reservation);
        }
        let more = total - reservation.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let mut permit = self.0.clone().try_acquire_many_owned(more.try_into().ok()?).ok()?;
        reservation.0.into_iter().for_each(|earlier| permit.merge(earlier));
        Some(Reservation(Some(permit)))
    }
}

impl Reservation {
    /// Keeps the reservation until the returned bytes are dropped.
    pub fn attach_to(self, bytes: Bytes) -> Bytes {
        struct Reserved(Bytes, #[expect(dead_code, reason = "it is only dropped")] Reservation);

        impl AsRef<[u8]> for Reserved {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        if self.0.is_some() { Bytes::from_owner(Reserved(bytes, self)) } else { bytes }
    }
}

/// The error for a request that does not fit its client's budget.
pub fn too_much_open() -> String {
    format!(
        "This client's open requests would pass the limit of {}. Wait for some to end, and send it again.",
        MAX_CLIENT_BYTES.as_mebibytes()
    )
}

fn too_much_unread() -> String {
    format!(
        "The request was carried out, but its result was dropped: this client's unread results would pass \
         the limit of {}. Read them before asking for more.",
        MAX_CLIENT_BYTES.as_mebibytes()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict for a client that has no room left. `members` stand before an object of `padding` bytes.
    fn when_full(members: &str, padding: usize) -> Verdict {
        let text = format!(r#"{{"jsonrpc":"2.0",{members}:{{"padding":"{}"}}}}"#, "x".repeat(padding));
        admit(Message::parse(text.into()).ok().unwrap(), |_| None)
    }

    fn text(message: &Message) -> String {
        String::from_utf8(message.to_bytes().into()).unwrap()
    }

    #[test]
    fn a_client_without_room_still_gets_a_response_to_each_request() {
        let result = |size| match when_full(r#""id":7,"result""#, size) {
            Verdict::Send(message, _) => text(&message),
            _ => panic!("a response is always sent"),
        };
        assert!(result(100).contains("padding"));
        let replaced = result(SMALL_MESSAGE_BYTES + 1);
        assert!(replaced.contains(r#""id":7"#) && replaced.contains("was carried out"), "{replaced}");
    }

    #[test]
    fn a_server_never_waits_for_a_client_without_room() {
        assert!(matches!(when_full(r#""method":"m","params""#, 1), Verdict::SendUnlessBehind(_)));
        let verdict = when_full(r#""id":7,"method":"m","params""#, 1);
        assert!(matches!(verdict, Verdict::Reject(response) if text(&response).contains("not reading")));
    }

    #[test]
    fn a_reservation_lasts_as_long_as_its_bytes() {
        let budget = ByteBudget::default();
        let half = budget.reserve(MAX_CLIENT_BYTES / 2).unwrap();
        let bytes = budget.grow(half, MAX_CLIENT_BYTES).unwrap().attach_to(Bytes::from_static(b"x"));
        assert!(budget.reserve(SMALL_MESSAGE_BYTES).is_some());
        assert!(budget.reserve(SMALL_MESSAGE_BYTES + 1).is_none());
        drop(bytes);
        assert!(budget.reserve(MAX_CLIENT_BYTES).is_some());
    }
}
