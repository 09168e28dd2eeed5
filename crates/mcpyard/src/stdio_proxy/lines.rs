//! Blocking reads and writes of lines, in buffers that stay small at rest.

use std::io::{self, BufReader, ErrorKind, IoSlice, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use bytes::Buf;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use yard_os::allocator;
use yard_os::socket::read_into;
use yard_wire::{Frame, LineBuffer, MAX_MESSAGE_BYTES};

const SMALL_BYTES: usize = 4 << 10;
const AT_REST_AFTER: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub struct Lines {
    source: OwnedFd,
    buffer: LineBuffer,
    /// A client may leave out its last line end. From the hub, such a line is torn.
    takes_unended_line: bool,
    /// The buffer holds what came along with the hub's greeting.
    has_early_bytes: bool,
    /// Stdin may be non-blocking, and Linux wakes whoever waits in `read` on a socket each time the other side reads.
    must_poll: bool,
    /// Whether memory may have been freed since the heap was last trimmed.
    is_trim_due: bool,
}

impl Lines {
    pub fn from_client(source: OwnedFd) -> Lines {
        Lines {
            source,
            buffer: LineBuffer::new(MAX_MESSAGE_BYTES),
            takes_unended_line: true,
            has_early_bytes: false,
            must_poll: false,
            is_trim_due: false,
        }
    }

    /// A merged list may be larger than any one server's message.
    pub fn from_hub(hub: BufReader<UnixStream>) -> Lines {
        let mut buffer = LineBuffer::new(usize::MAX);
        buffer.space().extend_from_slice(hub.buffer());
        let source = hub.into_inner().into();
        Lines {
            source,
            buffer,
            takes_unended_line: false,
            has_early_bytes: true,
            must_poll: true,
            is_trim_due: true,
        }
    }

    /// Reads once, and gives the lines that are now whole. `None` is the end.
    pub fn read(&mut self) -> Option<impl Iterator<Item = Frame>> {
        if !std::mem::take(&mut self.has_early_bytes) {
            self.fill()?;
        }
        let frames = std::iter::from_fn(|| self.buffer.next_frame());
        Some(frames.filter(|frame| !matches!(frame, Frame::Line(line) if line.trim_ascii_start().is_empty())))
    }

    fn fill(&mut self) -> Option<()> {
        let limit = self.is_trim_due.then_some(&AT_REST_AFTER);
        if (self.must_poll || self.is_trim_due)
            && poll(&mut [PollFd::new(&self.source, PollFlags::IN)], limit) == Ok(0)
        {
            self.is_trim_due = false;
            allocator::trim();
            return Some(());
        }
        let space = self.buffer.space();
        let read = read_into(&self.source, space);
        self.is_trim_due |= space.len() > SMALL_BYTES;
        match read.map_err(|error| error.kind()) {
            Ok(1..) | Err(ErrorKind::Interrupted) => {}
            Err(ErrorKind::WouldBlock) => self.must_poll = true,
            _ if !space.is_empty() && self.takes_unended_line => space.extend_from_slice(b"\n"),
            _ => return None,
        }
        Some(())
    }
}

/// Also waits on a descriptor that its other user has made non-blocking.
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
