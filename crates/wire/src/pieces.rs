//! Text on its way out.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes};

/// A smaller value is copied sooner than it is written by itself.
const SHARED_FROM: usize = 32 << 10;
const KEPT_BYTES: usize = 16 << 10;

/// Where a message is written.
pub trait Sink {
    fn text(&mut self) -> &mut Vec<u8>;

    fn put(&mut self, bytes: &[u8]) {
        self.text().extend_from_slice(bytes);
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

/// Text whose large values are not copied, so that one list serves any number of clients.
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
        if value.len() < SHARED_FROM {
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
    /// With room for the small parts of a text of `size` bytes.
    pub fn for_size(size: usize) -> Pieces {
        Pieces { last: Vec::with_capacity(size.min(KEPT_BYTES)), ..Pieces::default() }
    }

    /// The last piece, and before it the others.
    pub fn split_last(self) -> (VecDeque<Bytes>, Bytes) {
        let mut last = Bytes::from(self.last);
        last.advance(self.taken);
        (self.earlier, last)
    }

    /// Keeps its buffer only if that is small.
    pub fn clear(&mut self) {
        let mut last = std::mem::take(&mut self.last);
        last.clear();
        *self = Pieces {
            last: if last.capacity() > KEPT_BYTES { Vec::new() } else { last },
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
        let large = Json::from("x".repeat(SHARED_FROM).as_str());
        let params = Object::new().with("a", large.clone()).with("b", "small").with("c", large.clone());
        let (message, mut pieces) = (Message::notification("note", params), Pieces::default());
        message.write(&mut pieces);
        let mut slots = [IoSlice::new(&[]); 8];
        let count = pieces.chunks_vectored(&mut slots);
        assert_eq!(slots[..count].iter().filter(|slot| std::ptr::eq(&***slot, large.bytes())).count(), 2);

        for step in [7, SHARED_FROM + 50, usize::MAX] {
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
