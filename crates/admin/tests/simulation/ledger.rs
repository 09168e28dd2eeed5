//! What servers and clients saw, and the promises that it must bear out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub type Tally = BTreeMap<&'static str, usize>;
pub type SharedLedger = Arc<Mutex<Ledger>>;

/// The arguments of every call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub number: u64,
    pub client: u64,
    /// The client's value of the variable that `private` needs.
    pub account: String,
    pub writes: bool,
    /// `None` is never answered.
    pub millis: Option<u64>,
}

pub struct Process {
    pub server: String,
    pub account: Option<String>,
    pub kill: CancellationToken,
    pub callers: BTreeSet<u64>,
}

pub struct Ledger {
    pub running: BTreeMap<u32, Process>,
    /// The process that each call reached.
    pub deliveries: BTreeMap<u64, u32>,
    pub tally: Tally,
    began: Instant,
    history: Vec<String>,
    broken: Vec<String>,
}

impl Ledger {
    pub fn new() -> SharedLedger {
        let (running, deliveries, tally, history, broken) = Default::default();
        Arc::new(Mutex::new(Ledger { running, deliveries, tally, began: Instant::now(), history, broken }))
    }

    pub fn note(&mut self, what: &'static str, details: impl std::fmt::Debug) {
        *self.tally.entry(what).or_default() += 1;
        self.history.push(format!("{:9.3} {what}: {details:?}", self.began.elapsed().as_secs_f64()));
    }

    pub fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            let lead_up = self.history[self.history.len().saturating_sub(60)..].join("\n");
            self.broken.push(format!("{}, after:\n{lead_up}", otherwise()));
        }
    }

    pub fn deliver(&mut self, pid: u32, call: &Call) {
        self.note("delivered", (pid, call));
        let earlier = self.deliveries.insert(call.number, pid);
        self.require(earlier.is_none(), || format!("call {} was delivered twice", call.number));

        let process = self.running.get_mut(&pid).expect("only a running process reads");
        process.callers.insert(call.client);
        let is_shared = process.callers.len() > 1;
        let is_allowed = match &*process.server {
            "all" | "steady" | "stateless" => true,
            "private" => process.account.as_ref() == Some(&call.account),
            _ => !is_shared,
        };
        *self.tally.entry(if is_shared { "shared" } else { "unshared" }).or_default() += 1;
        self.require(is_allowed, || format!("client {} reached another's process {pid}", call.client));
    }

    pub fn expect_no_process(&mut self, when: &str) {
        let left: Vec<_> = self.running.keys().copied().collect();
        self.require(left.is_empty(), || format!("processes {left:?} are left {when}"));
    }

    pub fn verdict(&self, seed: u64) -> Tally {
        assert!(self.broken.is_empty(), "seed {seed}: {}", self.broken[0]);
        self.tally.clone()
    }
}
