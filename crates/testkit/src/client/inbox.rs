//! What a client has received and not yet taken.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use crate::WAIT_TIMEOUT;

#[derive(Default)]
pub struct Inbox {
    messages: Mutex<Vec<(Value, String)>>,
    arrived: Condvar,
}

impl Inbox {
    /// Adds a message. Invalid JSON is kept as a JSON string, so that a test can assert on it.
    pub fn push(&self, raw: String) {
        let message = serde_json::from_str(&raw).unwrap_or_else(|_| raw.as_str().into());
        self.messages.lock().push((message, raw));
        self.arrived.notify_all();
    }

    #[track_caller]
    pub fn take(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> (Value, String) {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        let mut messages = self.messages.lock();
        loop {
            if let Some(index) = messages.iter().position(|(message, _)| wanted(message)) {
                return messages.remove(index);
            }
            if self.arrived.wait_until(&mut messages, deadline).timed_out() {
                let seen: Vec<_> = messages.iter().map(|(_, raw)| format!("{raw:.400}")).collect();
                panic!("gave up waiting for {what}; received {seen:#?}");
            }
        }
    }

    pub fn clear(&self) {
        self.messages.lock().clear();
    }

    pub fn peek(&self) -> Vec<Value> {
        self.messages.lock().iter().map(|(message, _)| message.clone()).collect()
    }
}
