//! Splits a byte stream into lines of bounded length.

use bytes::{Buf, Bytes, BytesMut};

use crate::Json;

const MIN_READ_BYTES: usize = 2 << 10;
const DEFAULT_READ_BYTES: usize = 8 << 10;
/// How much is kept of each end of a line that is too long.
const EDGE_BYTES: usize = 256;

#[derive(Debug, PartialEq)]
pub enum Frame {
    /// Without its line end.
    Line(Bytes),
    TooLong {
        head: Bytes,
        tail: Bytes,
    },
}

impl Frame {
    /// The id of a message that cannot be read whole. SDKs write it first or last.
    pub fn id_at_edge(head: &[u8], tail: &[u8]) -> Option<Json> {
        let compact = |edge: &[u8]| String::from_utf8_lossy(edge).replace(": ", ":").replace(", ", ",");
        let without_version = |edge: String| edge.replace(r#""jsonrpc":"2.0","#, "");
        let (head, tail) = (without_version(compact(head)), compact(tail).replace(r#","jsonrpc":"2.0""#, ""));
        let first = || Some(head.strip_prefix(r#"{"id":"#)?.split_once(',')?.0);
        let last = || Some(tail.trim_end().strip_suffix('}')?.rsplit_once(r#","id":"#)?.1);
        Json::parse(first().or_else(last)?).ok()
    }
}

pub struct LineBuffer {
    buffer: BytesMut,
    /// How much of `buffer` is known to hold no line end.
    scanned: usize,
    limit: usize,
    /// The start of the line that is being skipped.
    skipping: Option<Bytes>,
}

impl LineBuffer {
    pub fn new(limit: usize) -> LineBuffer {
        LineBuffer { buffer: BytesMut::new(), scanned: 0, limit, skipping: None }
    }

    /// The buffer to which the caller appends the stream's next bytes.
    pub fn space(&mut self) -> &mut BytesMut {
        if self.buffer.capacity() - self.buffer.len() < MIN_READ_BYTES {
            self.buffer.reserve(DEFAULT_READ_BYTES.max(self.buffer.len()));
        }
        &mut self.buffer
    }

    pub fn next_frame(&mut self) -> Option<Frame> {
        let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) else {
            if self.buffer.len() > self.limit || (self.skipping.is_some() && self.buffer.len() > EDGE_BYTES) {
                self.skipping.get_or_insert_with(|| head_of(&self.buffer));
                self.buffer = BytesMut::from(&tail_of(&self.buffer)[..]);
            }
            self.scanned = self.buffer.len();
            return None;
        };
        let mut line = self.buffer.split_to(std::mem::take(&mut self.scanned) + offset).freeze();
        self.buffer.advance(1);
        if line.len() > DEFAULT_READ_BYTES && self.buffer.len() < DEFAULT_READ_BYTES {
            // Moves the rest to a new buffer, so that the large one is freed with its message.
            self.shrink_to_fit();
        }
        if self.skipping.is_some() || line.len() > self.limit {
            let head = self.skipping.take().unwrap_or_else(|| head_of(&line));
            return Some(Frame::TooLong { head, tail: tail_of(&line) });
        }
        if line.ends_with(b"\r") {
            line.truncate(line.len() - 1);
        }
        Some(Frame::Line(line))
    }

    /// Frees the space that earlier lines took.
    pub fn shrink_to_fit(&mut self) {
        self.buffer = BytesMut::from(&self.buffer[..]);
    }

    /// At the end of the stream: a last line that has no line end.
    pub fn finish(&mut self) -> Option<Frame> {
        if self.buffer.is_empty() {
            return None;
        }
        self.buffer.extend_from_slice(b"\n");
        self.next_frame()
    }
}

fn head_of(line: &[u8]) -> Bytes {
    Bytes::copy_from_slice(&line[..EDGE_BYTES.min(line.len())])
}

fn tail_of(line: &[u8]) -> Bytes {
    Bytes::copy_from_slice(&line[line.len().saturating_sub(EDGE_BYTES)..])
}
