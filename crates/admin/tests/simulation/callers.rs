//! Clients, and what each of their calls must come to.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use yard_admin::Hub;
use yard_auth::{Key, Policy, Principal};
use yard_gateway::{Endpoint, Incoming, Session};
use yard_wire::{Json, Message, Object};

use crate::ledger::{Call, SharedLedger};

/// Longer than any chain of timeouts.
pub const FOR_EVER: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub struct Caller {
    pub number: u64,
    pub account: String,
    session: Arc<Session>,
    has_left: CancellationToken,
}

impl Caller {
    pub fn arrive(hub: &Arc<Hub>, number: u64, is_key: bool) -> Caller {
        let (id, scope) = (number.to_string(), Policy::default());
        let account = if is_key { "the hub's".into() } else { format!("account {}", number % 2) };
        let client = match is_key {
            true => Principal::key(&Key::new(&id, &id, scope.clone()), None),
            false => Principal::connect([("ACCOUNT".into(), account.clone())].into(), None),
        };
        let session = hub.open_session(client.into(), Endpoint::Merged, scope);
        Caller { number, account, session, has_left: CancellationToken::new() }
    }

    pub fn leave(self) {
        self.has_left.cancel();
        self.session.end();
    }

    /// With `patience`, it gives the call up after that long. `hub_stopped` excuses a failure of `steady`.
    pub async fn call(
        self,
        server: &str,
        call: Call,
        patience: Option<Duration>,
        ledger: SharedLedger,
        hub_stopped: CancellationToken,
    ) {
        let (id, number) = (Json::from(call.number), call.number);
        let name = format!("{server}-{}", if call.writes { "write" } else { "read" });
        ledger.lock().note("called", (number, &name, self.number));
        let params = Object::new().with("name", &*name).with("arguments", Json::of(&call));
        let mut exchange =
            self.session.answer(Incoming::new(id.clone(), "tools/call".into(), params).unwrap());
        let mut replies = Vec::new();
        let listen = async {
            while let Some(message) = exchange.next().await {
                replies.push(message);
            }
        };
        let has_ended = timeout(patience.unwrap_or(FOR_EVER), listen).await.is_ok();

        let mut ledger = ledger.lock();
        let reply: Value = match &replies[..] {
            [] if (has_ended && self.has_left.is_cancelled()) || (!has_ended && patience.is_some()) => {
                return ledger.note("given up", number);
            }
            [reply @ Message::Response { id: answered, .. }] if *answered == id => {
                serde_json::from_slice(&reply.to_bytes()).unwrap()
            }
            _ => {
                return ledger
                    .require(false, || format!("call {number} got {replies:?} in place of one reply"));
            }
        };
        let answer = &reply["result"]["structuredContent"];
        if answer.is_null() {
            let cause = reply.to_string();
            ledger.note("failed", (number, &cause));
            let is_excused = server != "steady" || hub_stopped.is_cancelled() || cause.contains("limit of");
            return ledger.require(is_excused, || format!("call {number} was dropped: {cause}"));
        }
        ledger.note("answered", number);
        let is_its_own = answer["number"] == number
            && ledger.deliveries.get(&number).is_some_and(|pid| answer["pid"] == *pid);
        ledger.require(is_its_own, || format!("call {number} got another's answer: {answer}"));
    }
}
