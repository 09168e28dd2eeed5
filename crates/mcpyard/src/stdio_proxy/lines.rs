//! Blocking reads and writes of lines.

use std::io::{self, BufReader, ErrorKind, IoSlice, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use bytes::Buf;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use yard_os::allocator;
use yard_wire::{Frame, LineBuffer, MAX_MESSAGE_BYTES};

const READ_BYTES: usize = 64 << 10;
/// After more than this has been buffered, the buffers are freed once input pauses for `TRIM_AFTER`.
const TRIM_THRESHOLD_BYTES: usize = 4 << 10;
const TRIM_AFTER: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub struct LineReader {
    source: OwnedFd,
    chunk: Vec<u8>,
    buffer: LineBuffer,
    /// A client may omit its last newline. From the hub, such a line has been cut short.
    accepts_unterminated_line: bool,
    /// Whether the buffer has bytes that arrived along with the hub's answer to the greeting.
    has_early_bytes: bool,
    is_trim_due: bool,
}

impl LineReader {
    pub fn from_client(source: OwnedFd) -> LineReader {
        LineReader {
            source,
            chunk: Vec::new(),
            buffer: LineBuffer::new(MAX_MESSAGE_BYTES),
            accepts_unterminated_line: true,
            has_early_bytes: false,
            // The first trim returns what parsing the command line took.
            is_trim_due: true,
        }
    }

    /// Lines from the hub have no limit, since a merged list may be larger than any one server's message.
    pub fn from_hub(hub: BufReader<UnixStream>) -> LineReader {
        let mut buffer = LineBuffer::new(usize::MAX);
        buffer.space().extend_from_slice(hub.buffer());
        let defaults = LineReader::from_client(hub.into_inner().into());
        LineReader { buffer, accepts_unterminated_line: false, has_early_bytes: true, ..defaults }
    }

    /// Reads once, and returns the lines that are now complete, or `None` at the end of input.
    pub fn read(&mut self) -> Option<impl Iterator<Item = Frame>> {
        if !std::mem::take(&mut self.has_early_bytes) {
            self.fill()?;
        }
        let frames = std::iter::from_fn(|| self.buffer.next_frame());
        Some(frames.filter(|frame| !matches!(frame, Frame::Line(line) if line.trim_ascii_start().is_empty())))
    }

    fn fill(&mut self) -> Option<()> {
        // Polling first also covers a stdin that the client has made non-blocking.
        let timeout = self.is_trim_due.then_some(&TRIM_AFTER);
        if poll(&mut [PollFd::new(&self.source, PollFlags::IN)], timeout) == Ok(0) {
            self.is_trim_due = false;
            self.chunk = Vec::new();
            self.buffer.shrink_to_fit();
            allocator::trim();
            return Some(());
        }
        let buffered = self.buffer.space();
        self.chunk.clear();
        self.chunk.reserve(READ_BYTES);
        match rustix::io::read(&self.source, spare_capacity(&mut self.chunk)) {
            Ok(1..) => buffered.extend_from_slice(&self.chunk),
            Err(Errno::INTR | Errno::AGAIN) => {}
            _ if !buffered.is_empty() && self.accepts_unterminated_line => buffered.extend_from_slice(b"\n"),
            _ => return None,
        }
        self.is_trim_due |= buffered.len() > TRIM_THRESHOLD_BYTES;
        Some(())
    }
}

/// Writes all of `bytes`, even if another process has made the descriptor non-blocking.
pub fn write_all(mut sink: impl Write + AsFd, bytes: &mut impl Buf) -> io::Result<()> {
    while bytes.has_remaining() {
        let mut slices = [IoSlice::new(&[]); 8];
        let count = bytes.chunks_vectored(&mut slices);
        match sink.write_vectored(&slices[..count]) {
            Ok(written) => bytes.advance(written),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                _ = poll(&mut [PollFd::new(&sink, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
