//! A child's stderr, of which the last lines explain a failure.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncRead;
use yard_os::output::{is_error_line, without_escapes};
use yard_wire::Frame;

use crate::error::Cause;
use crate::observer::{MAX_LOG_LINE_BYTES, Observer, truncated};
use crate::pipe::LineReader;

const MAX_LINES: usize = 20;
/// An error further back than this is no part of what ended the child.
const MAX_TRACE_LINES: usize = 100;
const MAX_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(super) struct StderrTail(Mutex<VecDeque<String>>);

impl StderrTail {
    pub async fn follow(self: Arc<Self>, stderr: impl AsyncRead + Unpin, observer: Arc<dyn Observer>) {
        let mut lines = LineReader::new(stderr, MAX_LOG_LINE_BYTES);
        let mut lines_since_error = 0;
        while let Some(frame) = lines.next().await {
            let line = match frame {
                Frame::Line(line) => String::from_utf8_lossy(&line).into_owned(),
                Frame::TooLong { head, .. } => truncated(&head),
            };
            let line = without_escapes(&line).into_owned();
            observer.output(&line);
            lines_since_error = if is_error_line(&line) { 0 } else { lines_since_error + 1 };
            let mut tail = self.0.lock();
            tail.push_back(line);
            while tail.len() > MAX_LINES
                || (tail.len() > 1 && tail.iter().map(String::len).sum::<usize>() > MAX_BYTES)
            {
                // A long stack trace must not push out the line that names its error.
                let is_last_error =
                    is_error_line(&tail[0]) && !tail.iter().skip(1).any(|it| is_error_line(it));
                let is_kept = is_last_error && tail.len() > 2 && lines_since_error < MAX_TRACE_LINES;
                tail.remove(is_kept.into());
            }
        }
    }

    /// `message` with the lines that the child has written last.
    pub fn cause(&self, message: String) -> Cause {
        let mut tail = self.0.lock();
        Cause { message, stderr: (!tail.is_empty()).then(|| tail.make_contiguous().join("\n")) }
    }
}
