//! How much one client can make the hub hold, so that it exhausts only its own share of memory.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use yard_wire::{Json, Message, RpcError};

/// For a client's open requests, and as much again for the results that it has yet to read.
pub const CLIENT_BYTES: usize = 256 << 20;
/// Messages up to this size always pass. The limits on requests and connections bound their number.
pub const SMALL_BYTES: usize = 16 << 10;
/// Notifications are dropped while a client has this much left to read.
pub const BEHIND_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct ByteBudget(Arc<Semaphore>);

/// A message's part of an allowance, which it gives back when it is dropped.
#[derive(Default)]
pub struct Reservation(Option<OwnedSemaphorePermit>);

impl Default for ByteBudget {
    fn default() -> ByteBudget {
        ByteBudget(Arc::new(Semaphore::new(CLIENT_BYTES)))
    }
}

impl ByteBudget {
    pub fn hold(&self, bytes: usize) -> Option<Reservation> {
        self.grow(Reservation::default(), bytes)
    }

    /// For a message that is still arriving, and has `bytes` by now.
    pub fn grow(&self, held: Reservation, bytes: usize) -> Option<Reservation> {
        if bytes <= SMALL_BYTES {
            return Some(held);
        }
        let more = bytes - held.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let mut permit = self.0.clone().try_acquire_many_owned(more.try_into().ok()?).ok()?;
        held.0.into_iter().for_each(|earlier| permit.merge(earlier));
        Some(Reservation(Some(permit)))
    }
}

impl Reservation {
    /// Keeps the hold for as long as `bytes` are in memory.
    pub fn along_with(self, bytes: Bytes) -> Bytes {
        struct Charged(Bytes, #[expect(dead_code, reason = "it is only dropped")] Reservation);

        impl AsRef<[u8]> for Charged {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        if self.0.is_some() { Bytes::from_owner(Charged(bytes, self)) } else { bytes }
    }
}

pub fn too_much_open() -> String {
    format!(
        "This client's open requests would pass the limit of {} MiB. Wait for some to end, and send it again.",
        CLIENT_BYTES >> 20
    )
}

/// What a client gets in place of a result for which there is no room.
pub fn too_much_unread(id: &Json) -> Message {
    let cause = format!(
        "The request was carried out, but its result was dropped: this client's unread results would pass \
         the limit of {} MiB. Read them before asking for more.",
        CLIENT_BYTES >> 20
    );
    Message::Response { id: id.clone(), outcome: Err(RpcError::internal(cause)) }
}
