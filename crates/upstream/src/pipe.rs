//! Lines over a pipe or a socket.

use std::io;
use std::sync::Arc;

use bytes::Buf;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use yard_wire::{Frame, LineBuffer, Pieces, Sink};

pub struct LineReader<R> {
    source: R,
    lines: LineBuffer,
    has_ended: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(source: R, limit: usize) -> Self {
        LineReader { source, lines: LineBuffer::new(limit), has_ended: false }
    }

    /// The next line that is not blank, or `None` at the end. Cancel-safe.
    pub async fn next(&mut self) -> Option<Frame> {
        while !self.has_ended {
            // A flood of short lines must not keep other tasks waiting.
            tokio::task::coop::consume_budget().await;
            match self.lines.next_frame() {
                Some(Frame::Line(line)) if line.trim_ascii_start().is_empty() => {}
                Some(frame) => return Some(frame),
                None => self.has_ended = !matches!(self.source.read_buf(self.lines.space()).await, Ok(1..)),
            }
        }
        self.lines.finish()
    }
}

/// A queue of outgoing lines for one reader. Lines that are queued together are written together.
#[derive(Clone, Default)]
pub struct Outbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Notify,
}

#[derive(Default)]
struct Queue {
    bytes: Pieces,
    /// The size of the write that is under way.
    in_flight: usize,
    is_closed: bool,
}

#[derive(Debug, PartialEq)]
pub enum PushError {
    Full,
    Closed,
}

impl Outbox {
    /// Queues a line unless `limit` bytes are waiting already.
    pub fn try_push(&self, limit: usize, write: impl FnOnce(&mut Pieces)) -> Result<(), PushError> {
        let mut queue = self.0.queue.lock();
        if queue.is_closed {
            return Err(PushError::Closed);
        }
        if queue.bytes.remaining() >= limit {
            return Err(PushError::Full);
        }
        let was_empty = !queue.bytes.has_remaining();
        write(&mut queue.bytes);
        queue.bytes.put(b"\n");
        if was_empty {
            self.0.filled.notify_one();
        }
        Ok(())
    }

    /// The bytes that are queued or being written. Zero once the outbox is closed.
    pub fn unread(&self) -> usize {
        let queue = self.0.queue.lock();
        if queue.is_closed { 0 } else { queue.bytes.remaining() + queue.in_flight }
    }

    pub async fn until_unread_is_below(&self, limit: usize) {
        loop {
            let drained = self.0.drained.notified();
            if self.unread() < limit {
                return;
            }
            drained.await;
        }
    }

    pub fn is_closed(&self) -> bool {
        self.0.queue.lock().is_closed
    }

    /// Refuses further lines. Those already queued are still written.
    pub fn close(&self) {
        self.0.queue.lock().is_closed = true;
        self.0.filled.notify_one();
        self.0.drained.notify_waiters();
    }

    /// Writes to `sink` until the outbox is closed and empty, or the reader is gone.
    pub async fn drain_into(&self, mut sink: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut batch = Pieces::default();
        loop {
            let is_closed = {
                let mut queue = self.0.queue.lock();
                std::mem::swap(&mut queue.bytes, &mut batch);
                queue.in_flight = batch.remaining();
                queue.is_closed
            };
            match (batch.has_remaining(), is_closed) {
                (false, true) => return Ok(()),
                (false, false) => self.0.filled.notified().await,
                (true, _) => {
                    sink.write_all_buf(&mut batch).await.inspect_err(|_| self.close())?;
                    self.0.drained.notify_waiters();
                    batch.clear();
                }
            }
        }
    }
}
