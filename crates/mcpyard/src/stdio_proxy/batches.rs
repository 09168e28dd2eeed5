//! Batches from a client of 2025-03-26. The hub gets their messages one by one, and the client gets one array back.

use bytes::Bytes;
use yard_wire::{Json, MAX_BATCH_MESSAGES, Message, Revision};

#[derive(Default)]
pub struct Batches {
    are_allowed: bool,
    open: Vec<Batch>,
}

#[derive(Default)]
struct Batch {
    unanswered: Vec<Json>,
    answers: Vec<Bytes>,
}

impl Batches {
    /// Records a client's message. Returns the reply to a batch that a cancellation has completed.
    pub fn sent(&mut self, message: &Message) -> Option<Bytes> {
        match message {
            Message::Request { method, params, .. } if method == "initialize" => {
                let revision = params.text("protocolVersion").and_then(|version| Revision::parse(&version));
                self.are_allowed = revision.is_some_and(Revision::has_batches);
                None
            }
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                let at = self.settle(params.get("requestId")?.bytes())?;
                self.take_if_complete(at)
            }
            _ => None,
        }
    }

    /// If `line` is a batch: the messages to pass on, and its reply if that is complete already.
    pub fn begin(&mut self, line: &Bytes) -> Option<(Vec<Bytes>, Option<Bytes>)> {
        let mut members = self.are_allowed.then(|| Message::split_batch(line))??;
        if members.len() > MAX_BATCH_MESSAGES {
            return None;
        }
        let mut batch = Batch::default();
        members.retain(|member| match Message::parse(member.clone()) {
            Ok(message) => {
                if let Message::Request { id, .. } = message {
                    batch.unanswered.push(id.detached());
                }
                true
            }
            Err(malformed) => {
                batch.answers.push(malformed.into_response().to_bytes());
                false
            }
        });
        self.open.push(batch);
        Some((members, self.take_if_complete(self.open.len() - 1)))
    }

    /// Returns what to send the client for a line from the hub: the line itself, nothing while its batch is
    /// incomplete, or the whole batch's reply.
    pub fn collect(&mut self, line: Bytes) -> Option<Bytes> {
        if self.open.is_empty() {
            return Some(line);
        }
        let Some(at) = Message::id_of_written_response(&line).and_then(|id| self.settle(id)) else {
            return Some(line);
        };
        self.open[at].answers.push(line);
        self.take_if_complete(at)
    }

    /// Marks a request as answered, and returns the index of its batch.
    fn settle(&mut self, id: &[u8]) -> Option<usize> {
        self.open.iter_mut().position(|batch| {
            let at = batch.unanswered.iter().position(|open| open.bytes() == id);
            at.map(|at| batch.unanswered.swap_remove(at)).is_some()
        })
    }

    fn take_if_complete(&mut self, at: usize) -> Option<Bytes> {
        let Batch { answers, .. } = self.open[at].unanswered.is_empty().then(|| self.open.remove(at))?;
        (!answers.is_empty()).then(|| [b"[", &answers.join(&b',')[..], b"]"].concat().into())
    }
}
