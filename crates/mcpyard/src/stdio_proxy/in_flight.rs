//! The requests that the proxy has forwarded and that have no response yet.

use yard_wire::{Json, Message};

const ACKNOWLEDGED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged""#;

#[derive(Default)]
pub struct InFlight {
    open: Vec<Json>,
    /// Each `subscriptions/listen`, with its line. These are replayed to the next hub.
    subscriptions: Vec<(Json, Vec<u8>)>,
    /// How many acknowledgements of replayed subscriptions to drop, since the client has had them already.
    replayed: usize,
}

impl InFlight {
    pub fn sent(&mut self, message: &Message, line: &[u8]) {
        match message {
            Message::Request { id, method, .. } if method == "subscriptions/listen" => {
                self.subscriptions.push((id.detached(), [line, b"\n"].concat()));
            }
            Message::Request { id, .. } => self.open.push(id.detached()),
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                params.get("requestId").into_iter().for_each(|id| self.close(id.bytes()));
            }
            _ => {}
        }
    }

    /// Records a line from the hub. Returns true if the client should get it.
    pub fn received(&mut self, line: &[u8]) -> bool {
        if let Some(id) = Message::id_of_written_response(line) {
            self.close(id);
        } else if self.replayed > 0 && line.starts_with(ACKNOWLEDGED) {
            self.replayed -= 1;
            return false;
        }
        true
    }

    fn close(&mut self, id: &[u8]) {
        match self.open.iter().position(|open| open.bytes() == id) {
            Some(at) => _ = self.open.remove(at),
            None => self.subscriptions.retain(|(open, _)| open.bytes() != id),
        }
    }

    pub fn has_open_requests(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn take_open(&mut self) -> Vec<Json> {
        std::mem::take(&mut self.open)
    }

    pub fn replay_subscriptions(&mut self) -> Vec<u8> {
        self.replayed = self.subscriptions.len();
        self.subscriptions.iter().flat_map(|(_, line)| line).copied().collect()
    }
}
