//! One person's view of the trace, with known secrets masked.

use std::sync::Arc;

use jiff::Timestamp;
use yard_api::words::Quantity;
use yard_journal::Journal;
use yard_wire::Json;

use crate::capture::{Direction, MASKING_MARGIN, Peer};
use crate::pairing::{Paired, Pairing};
use crate::record::{Kind, Record};
use crate::tracer::{Backlog, Queue, Tracer};

/// Messages are recorded for as long as it lives.
pub struct Reader {
    tracer: Arc<Tracer>,
    queue: Arc<Queue>,
    pairing: Pairing,
    journal: Arc<Journal>,
}

impl Reader {
    /// Follows one server, or everything. `journal` knows the secrets.
    pub fn new(tracer: Arc<Tracer>, journal: Arc<Journal>, server: Option<&str>) -> Reader {
        let queue = tracer.attach(server);
        Reader { tracer, pairing: Pairing::new(queue.server.clone()), queue, journal }
    }

    /// Waits for more records, and returns each as `format` writes it, which happens off the I/O thread.
    pub async fn next(&mut self, format: fn(&Record) -> String) -> Vec<String> {
        loop {
            self.queue.filled.notified().await;
            let Backlog { events, dropped, .. } = std::mem::take(&mut *self.queue.backlog.lock());
            let messages: Vec<_> = events.into_iter().filter_map(|event| self.pairing.next(event)).collect();
            if messages.is_empty() && dropped == 0 {
                continue;
            }
            let journal = self.journal.clone();
            let render = move || {
                let records = messages.iter().map(|message| masked_record(message, &journal));
                records.chain((dropped > 0).then(|| gap(dropped))).map(|record| format(&record)).collect()
            };
            return yard_os::blocking(render).await;
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.tracer.detach(&self.queue);
    }
}

fn masked_record(Paired { message, request, server }: &Paired, journal: &Journal) -> Record {
    let (peer, pid) = match &message.peer {
        Peer::Client { label, .. } => (label.to_string(), None),
        Peer::Server { name, pid, .. } => (format!("server {name}"), *pid),
    };
    let (from, to) = match message.direction {
        Direction::ToHub => (peer, "hub".into()),
        Direction::FromHub => ("hub".into(), peer),
    };
    let (Peer::Client { user, .. } | Peer::Server { user, .. }) = &message.peer;
    let mut text = journal.mask_for(user.as_deref(), &String::from_utf8_lossy(&message.head));
    let is_cut = message.head.len() < message.size;
    if is_cut {
        text.truncate(text.floor_char_boundary(text.len().saturating_sub(MASKING_MARGIN)));
    }
    // Masking a secret that is a bare number leaves text that is no JSON.
    let json = (!is_cut && message.kind != Kind::Output).then(|| Json::parse(&text).ok()).flatten();
    let (asking, mask) =
        (request.as_ref().unwrap_or(message), |text: &String| journal.mask_for(user.as_deref(), text));
    let waited = request.as_ref().map(|request| message.at.duration_since(request.at).as_micros());
    Record {
        from: Some(from),
        to: Some(to),
        server: server.as_deref().map(String::from),
        pid,
        id: message.id.as_ref().and_then(|id| Json::parse(&mask(id)).ok()),
        method: asking.method.as_ref().map(mask),
        name: asking.name.as_ref().map(mask),
        micros: waited.and_then(|micros| micros.try_into().ok()),
        bytes: Some(message.size),
        text: json.is_none().then_some(text),
        message: json,
        ..Record::new(message.at, message.kind)
    }
}

fn gap(dropped: u64) -> Record {
    let text = format!("This reader fell behind, and missed {}.", dropped.counted("message"));
    Record { text: Some(text), ..Record::new(Timestamp::now(), Kind::Dropped) }
}

#[cfg(test)]
mod tests {
    use yard_wire::{Message, Object};

    use super::*;
    use crate::capture::{Capture, MAX_SHOWN_BYTES};

    fn server() -> Peer {
        Peer::Server { name: "a".into(), process: 1, pid: None, user: None }
    }

    #[test]
    fn no_part_of_a_secret_is_shown_wherever_a_message_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::open(folder.path());
        journal.add_secret("QQQQ QQQQ QQQQ");
        for cut in [MAX_SHOWN_BYTES, MAX_SHOWN_BYTES + MASKING_MARGIN] {
            let text = format!("{}QQQQ QQQQ QQQQ{}", "x".repeat(cut - 52), "x".repeat(2 * MASKING_MARGIN));
            let message = Message::notification("n", Object::new().with("t", &*text));
            let capture = Capture::of_message(server(), Direction::ToHub, &message);
            assert!(capture.head[..cut].ends_with(b"xQQQQ QQ"), "the secret lies across the cut");
            let record =
                masked_record(&Paired { message: capture.into(), request: None, server: None }, &journal);
            assert_eq!(record.bytes, Some(message.to_bytes().len()));
            assert!(!record.text.unwrap().contains('Q'));
        }
    }

    #[test]
    fn recording_lasts_only_while_there_is_a_reader() {
        let (folder, tracer) = (tempfile::tempdir().unwrap(), Arc::new(Tracer::default()));
        let open = || Reader::new(tracer.clone(), Journal::open(folder.path()), None);
        tracer.output(server(), b"before");
        let (first, second) = (open(), open());
        assert!(first.queue.backlog.lock().events.is_empty());
        drop(first);
        assert!(tracer.is_on());
        drop(second);
        assert!(!tracer.is_on());
    }
}
