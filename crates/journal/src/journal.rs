//! Recording only touches memory. A short-lived task saves new records a moment later on the blocking pool, holding no
//! lock that a call needs.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;
use yard_api::Status;

use crate::activity::Activity;
use crate::history::{History, last_day};
use crate::logs::Logs;
use crate::metrics::Scrape;
use crate::secrets::Secrets;
use crate::store::{Record, Store};
use crate::{ActivityQuery, Bucket, Event, Kind, LogLine, LogQuery, Outcome, truncate};

const SAVE_DELAY: Duration = Duration::from_secs(1);
const MAX_NAME_BYTES: usize = 200;
const MAX_ERROR_BYTES: usize = 1000;

/// Its methods that record must be called inside a tokio runtime.
pub struct Journal {
    this: Weak<Journal>,
    records: Mutex<Records>,
    store: Arc<tokio::sync::Mutex<Store>>,
    logs: Mutex<Logs>,
    logged: Notify,
    secrets: Mutex<Secrets>,
    /// The subset of `secrets` that are certainly credentials, and so are masked in results too.
    credentials: Mutex<Secrets>,
}

#[derive(Default)]
struct Records {
    activity: Activity,
    histories: HashMap<Arc<str>, History>,
    is_save_due: bool,
}

impl Records {
    fn take_unsaved(&mut self, all: bool) -> Vec<Record> {
        self.is_save_due = false;
        let buckets = self.histories.iter_mut().flat_map(|(server, history)| {
            history.take_unsaved(all).map(|bucket| Record::Bucket(server.clone(), *bucket))
        });
        self.activity.take_unsaved(all).cloned().map(Record::Event).chain(buckets).collect()
    }
}

impl Journal {
    /// Reads the saved records. It blocks.
    pub fn open(data_dir: &Path) -> Arc<Journal> {
        let mut records = Records::default();
        let store = Store::open(data_dir.join("activity.jsonl"), |record| match record {
            Record::Event(event) => records.activity.push(event),
            Record::Bucket(server, bucket) => records.histories.entry(server).or_default().restore(bucket),
        });
        Arc::new_cyclic(|this| Journal {
            this: this.clone(),
            records: records.into(),
            store: Arc::new(store.into()),
            logs: Mutex::default(),
            logged: Notify::new(),
            secrets: Mutex::default(),
            credentials: Mutex::default(),
        })
    }

    pub fn record_call(
        &self,
        client: &Arc<str>,
        server: &Arc<str>,
        tool: &Arc<str>,
        outcome: Outcome,
        duration: Duration,
    ) {
        let bounded = |name: &Arc<str>| match name.len() {
            ..=MAX_NAME_BYTES => name.clone(),
            _ => truncate(name, MAX_NAME_BYTES).into(),
        };
        let (at, micros) = (Timestamp::now(), duration.as_micros().try_into().unwrap_or(u64::MAX));
        let records = &mut *self.records.lock();
        match records.histories.get_mut(server) {
            Some(history) => history.count(at, outcome, micros),
            None => records.histories.entry(server.clone()).or_default().count(at, outcome, micros),
        }
        let (client, server, name) = (bounded(client), Some(server.clone()), bounded(tool));
        let micros = Some(micros);
        self.push(
            records,
            Event { at, kind: Kind::Call, client, server, name, outcome, micros, error: None },
        );
    }

    pub fn record_action(&self, actor: &str, action: &str, server: Option<&str>, error: Option<&str>) {
        let clean = |text: &str, bytes| truncate(&self.mask_result(text), bytes).into_owned();
        let event = Event {
            at: Timestamp::now(),
            kind: Kind::Action,
            client: clean(actor, MAX_NAME_BYTES).into(),
            server: server.map(|server| clean(server, MAX_NAME_BYTES).into()),
            name: clean(action, MAX_NAME_BYTES).into(),
            outcome: if error.is_some() { Outcome::Failed } else { Outcome::Ok },
            micros: None,
            error: error.map(|error| clean(&self.mask(error), MAX_ERROR_BYTES).into()),
        };
        let (server, error) = (event.server.as_deref(), event.error.as_deref());
        tracing::info!(actor = &*event.client, server, error, "{}", event.name);
        self.push(&mut self.records.lock(), event);
    }

    /// Adds to a server's log.
    pub fn log(&self, server: &str, text: &str) {
        let masked = self.secrets.lock().mask(text);
        masked.lines().for_each(|line| self.logs.lock().push(server, line));
        self.logged.notify_waiters();
    }

    /// Drops the log and the figures of a server that was removed.
    pub fn forget(&self, server: &str) {
        self.logs.lock().forget(server);
        self.records.lock().histories.remove(server);
    }

    /// Masks `value` everywhere.
    pub fn add_secret(&self, value: &str) {
        self.add_possible_secret(value);
        self.credentials.lock().add(value);
    }

    /// Masks `value` in logs and errors only, as it may be an ordinary word.
    pub fn add_possible_secret(&self, value: &str) {
        self.secrets.lock().add(value);
    }

    /// Masks certain credentials only. For results, descriptions and names.
    pub fn mask_result(&self, text: &str) -> String {
        self.credentials.lock().mask(text)
    }

    /// Masks every possible secret. For logs and errors.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.lock().mask(text)
    }

    /// Oldest first.
    pub fn logs(&self, query: &LogQuery) -> Vec<LogLine> {
        self.logs.lock().find(query)
    }

    /// Like [`Self::logs`], but waits until there is a line.
    pub async fn next_logs(&self, query: &LogQuery) -> Vec<LogLine> {
        loop {
            let logged = self.logged.notified();
            let lines = self.logs(query);
            if !lines.is_empty() {
                return lines;
            }
            logged.await;
        }
    }

    /// Newest first.
    pub fn activity(&self, query: &ActivityQuery) -> Vec<Event> {
        self.records.lock().activity.find(query)
    }

    /// The last 96 quarter hours of one server or of all, oldest first.
    pub fn history(&self, server: Option<&str>) -> Vec<Bucket> {
        let histories = &self.records.lock().histories;
        match server {
            Some(server) => last_day(histories.get(server).into_iter(), Timestamp::now()),
            None => last_day(histories.values(), Timestamp::now()),
        }
    }

    /// Covers only the servers in `status`.
    pub fn prometheus(&self, status: &Status) -> String {
        let records = self.records.lock();
        let called =
            status.servers.iter().filter_map(|server| records.histories.get_key_value(&*server.name));
        let totals = called.map(|(server, history)| (server.clone(), history.totals.clone())).collect();
        drop(records);
        Scrape { status: status.clone(), totals }.into_text()
    }

    /// Saves what has not been saved yet.
    pub async fn close(&self) {
        let mut store = self.store.clone().lock_owned().await;
        if self.records.lock().is_save_due {
            let records = self.records.lock().take_unsaved(store.needs_rewrite());
            _ = tokio::task::spawn_blocking(move || store.save(&records)).await;
        }
    }

    fn push(&self, records: &mut Records, event: Event) {
        records.activity.push(event);
        if !std::mem::replace(&mut records.is_save_due, true) {
            let this = self.this.clone();
            tokio::spawn(async move {
                tokio::time::sleep(SAVE_DELAY).await;
                if let Some(journal) = this.upgrade() {
                    journal.close().await;
                }
            });
        }
    }
}
