//! A child's stderr, of which the last lines explain a failure.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncRead;
use yard_wire::Frame;

use crate::demux::Observer;
use crate::pipe::LineReader;

pub(crate) const LINE_BYTES: usize = 8 << 10;
const BEFORE_TAIL: &str = ". Its stderr ends:\n";
const TAIL_LINES: usize = 20;
const TAIL_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(super) struct Tail(Mutex<VecDeque<String>>);

impl Tail {
    pub async fn follow(self: Arc<Self>, stderr: impl AsyncRead + Unpin, observer: Arc<dyn Observer>) {
        let mut lines = LineReader::new(stderr, LINE_BYTES);
        while let Some(frame) = lines.next().await {
            let line = match frame {
                Frame::Line(line) => String::from_utf8_lossy(&line).into_owned(),
                Frame::TooLong { head, .. } => shortened(&head),
            };
            observer.output(&line);
            let mut tail = self.0.lock();
            tail.push_back(line);
            while tail.len() > TAIL_LINES
                || (tail.len() > 1 && tail.iter().map(String::len).sum::<usize>() > TAIL_BYTES)
            {
                tail.pop_front();
            }
        }
    }

    pub fn after(&self, cause: String) -> String {
        let mut tail = self.0.lock();
        if tail.is_empty() {
            cause
        } else {
            format!("{cause}{BEFORE_TAIL}{}", tail.make_contiguous().join("\n"))
        }
    }
}

/// The cause of a failure, for a client that may not read what the server wrote.
pub fn without_stderr(cause: &str) -> &str {
    cause.split_once(BEFORE_TAIL).map_or(cause, |(cause, _)| cause)
}

/// Ends at a word's end, because the masking of secrets would not know one that was cut in two.
pub(crate) fn shortened(start: &[u8]) -> String {
    let start = String::from_utf8_lossy(start);
    let whole_words = start.rfind([' ', '"', ',']).map_or("", |end| &start[..end]);
    format!("{whole_words} [the rest of a long line is left out]")
}
