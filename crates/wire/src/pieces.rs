//! Buffers for outgoing messages.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes};

/// Copying a smaller value is cheaper than writing it as a separate slice.
const MIN_SHARED_BYTES: usize = 32 << 10;
const MAX_RETAINED_BYTES: usize = 16 << 10;

/// Where a message is written.
pub trait Sink {
    fn text(&mut self) -> &mut Vec<u8>;

    fn put(&mut self, bytes: &[u8]) {
        self.text().extend_from_slice(bytes);
    }

    /// Appends `text` as a JSON string.
    fn put_string(&mut self, text: &str) {
        serde_json::to_writer(self.text(), text).expect("writing to a vector cannot fail");
    }

    /// Like `put`, for a value that may be large.
    fn share(&mut self, value: &Bytes) {
        self.put(value);
    }
}

impl Sink for Vec<u8> {
    fn text(&mut self) -> &mut Vec<u8> {
        self
    }
}

/// An output buffer that references large values instead of copying them, so that many clients can share one list.
#[derive(Default)]
pub struct Pieces {
    earlier: VecDeque<Bytes>,
    earlier_size: usize,
    last: Vec<u8>,
    /// How much of `last` has been taken.
    taken: usize,
}

impl Sink for Pieces {
    fn text(&mut self) -> &mut Vec<u8> {
        &mut self.last
    }

    fn share(&mut self, value: &Bytes) {
        if value.len() < MIN_SHARED_BYTES {
            return self.put(value);
        }
        let before = Bytes::copy_from_slice(&self.last[std::mem::take(&mut self.taken)..]);
        self.earlier_size += before.len() + value.len();
        self.earlier.extend([before, value.clone()].into_iter().filter(|piece| !piece.is_empty()));
        self.last.clear();
    }
}

impl Buf for Pieces {
    fn remaining(&self) -> usize {
        self.earlier_size + self.last.len() - self.taken
    }

    fn chunk(&self) -> &[u8] {
        self.earlier.front().map_or(&self.last[self.taken..], |piece| piece)
    }

    fn chunks_vectored<'a>(&'a self, slots: &mut [IoSlice<'a>]) -> usize {
        let last = Some(&self.last[self.taken..]).filter(|last| !last.is_empty());
        let pieces = self.earlier.iter().map(|piece| &piece[..]).chain(last);
        slots.iter_mut().zip(pieces).map(|(slot, piece)| *slot = IoSlice::new(piece)).count()
    }

    fn advance(&mut self, mut count: usize) {
        while let Some(piece) = self.earlier.front_mut().filter(|_| count > 0) {
            let step = count.min(piece.len());
            piece.advance(step);
            self.earlier.pop_front_if(|piece| piece.is_empty());
            (count, self.earlier_size) = (count - step, self.earlier_size - step);
        }
        self.taken += count;
    }
}

impl Pieces {
    /// Preallocates for a message of `size` bytes, leaving out its large values.
    pub fn for_size(size: usize) -> Pieces {
        Pieces { last: Vec::with_capacity(size.min(MAX_RETAINED_BYTES)), ..Pieces::default() }
    }

    /// Returns the earlier pieces and the last one.
    pub fn split_last(self) -> (VecDeque<Bytes>, Bytes) {
        let mut last = Bytes::from(self.last);
        last.advance(self.taken);
        (self.earlier, last)
    }

    /// Empties it. A large buffer is freed, and a small one is reused.
    pub fn clear(&mut self) {
        let mut last = std::mem::take(&mut self.last);
        last.clear();
        *self = Pieces {
            last: if last.capacity() > MAX_RETAINED_BYTES { Vec::new() } else { last },
            ..Pieces::default()
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Json, Message, Object};

    #[test]
    fn pieces_spell_the_same_text_and_share_its_large_values() {
        let large = Json::from("x".repeat(MIN_SHARED_BYTES).as_str());
        let params = Object::new().with("a", large.clone()).with("b", "small").with("c", large.clone());
        let (message, mut pieces) = (Message::notification("note", params), Pieces::default());
        message.write(&mut pieces);
        let mut slots = [IoSlice::new(&[]); 8];
        let count = pieces.chunks_vectored(&mut slots);
        assert_eq!(slots[..count].iter().filter(|slot| std::ptr::eq(&***slot, large.bytes())).count(), 2);

        for step in [7, MIN_SHARED_BYTES + 50, usize::MAX] {
            pieces.clear();
            message.write(&mut pieces);
            let mut left = message.to_bytes();
            while !left.is_empty() {
                assert!(pieces.remaining() == left.len() && left.starts_with(pieces.chunk()));
                assert!(!pieces.chunk().is_empty());
                pieces.advance(step.min(left.len()));
                left.advance(step.min(left.len()));
            }
            assert!(!pieces.has_remaining());
        }
    }
}
