//! A child's stderr, of which the last lines explain a failure.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncRead;
use yard_wire::Frame;

use crate::error::Cause;
use crate::observer::{MAX_LOG_LINE_BYTES, Observer, truncated};
use crate::pipe::LineReader;

const MAX_LINES: usize = 20;
const MAX_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(super) struct StderrTail(Mutex<VecDeque<String>>);

impl StderrTail {
    pub async fn follow(self: Arc<Self>, stderr: impl AsyncRead + Unpin, observer: Arc<dyn Observer>) {
        let mut lines = LineReader::new(stderr, MAX_LOG_LINE_BYTES);
        while let Some(frame) = lines.next().await {
            let line = match frame {
                Frame::Line(line) => String::from_utf8_lossy(&line).into_owned(),
                Frame::TooLong { head, .. } => truncated(&head),
            };
            observer.output(&line);
            let mut tail = self.0.lock();
            tail.push_back(line);
            while tail.len() > MAX_LINES
                || (tail.len() > 1 && tail.iter().map(String::len).sum::<usize>() > MAX_BYTES)
            {
                tail.pop_front();
            }
        }
    }

    /// `message` with the lines that the child has written last.
    pub fn cause(&self, message: String) -> Cause {
        let mut tail = self.0.lock();
        Cause { message, stderr: (!tail.is_empty()).then(|| tail.make_contiguous().join("\n")) }
    }
}
