//! The requests that a front has passed on and that are still open.

use yard_wire::{Json, Message};

const ACKNOWLEDGED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged""#;

#[derive(Default)]
pub struct Ledger {
    open: Vec<Json>,
    /// Each `subscriptions/listen`, with its line. The next hub gets these again.
    standing: Vec<(Json, Vec<u8>)>,
    /// The client has had its acknowledgement for these already.
    repeated: usize,
}

impl Ledger {
    pub fn sent(&mut self, message: &Message, line: &[u8]) {
        match message {
            Message::Request { id, method, .. } if method == "subscriptions/listen" => {
                self.standing.push((id.detached(), [line, b"\n"].concat()));
            }
            Message::Request { id, .. } => self.open.push(id.detached()),
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                params.get("requestId").into_iter().for_each(|id| self.close(id.bytes()));
            }
            _ => {}
        }
    }

    /// Takes note of a line from the hub, and says whether the client should get it.
    pub fn received(&mut self, line: &[u8]) -> bool {
        if let Some(id) = Message::id_of_written_response(line) {
            self.close(id);
        } else if self.repeated > 0 && line.starts_with(ACKNOWLEDGED) {
            self.repeated -= 1;
            return false;
        }
        true
    }

    fn close(&mut self, id: &[u8]) {
        match self.open.iter().position(|open| open.bytes() == id) {
            Some(at) => _ = self.open.remove(at),
            None => self.standing.retain(|(standing, _)| standing.bytes() != id),
        }
    }

    pub fn awaits_answers(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn take_open(&mut self) -> Vec<Json> {
        std::mem::take(&mut self.open)
    }

    pub fn standing_requests(&mut self) -> Vec<u8> {
        self.repeated = self.standing.len();
        self.standing.iter().flat_map(|(_, line)| line).copied().collect()
    }
}
