//! Recording only touches memory. A short-lived task saves new events a moment later on the blocking pool, holding no
//! lock that a call needs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use yard_api::words::Quantity;
use yard_api::{Error, EventKind, Outcome};
use yard_sql::Transaction;

use crate::batch::{Batch, Series};
use crate::database::{Database, Retention};

const SAVE_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Recorder {
    queue: Mutex<Queue>,
    writer: Arc<tokio::sync::Mutex<Writer>>,
}

struct Queue {
    batch: Batch,
    is_save_due: bool,
    retention: Retention,
}

struct Writer {
    database: Database,
    /// Empty unless the last save failed.
    unsaved: Batch,
    is_failing: bool,
}

impl Recorder {
    pub fn new(database: Database) -> Arc<Recorder> {
        let queue = Queue { batch: Batch::default(), is_save_due: false, retention: Retention::UNLIMITED };
        let writer = Writer { database, unsaved: Batch::default(), is_failing: false };
        Arc::new(Recorder { queue: queue.into(), writer: Arc::new(writer.into()) })
    }

    pub fn set_retention(&self, retention: Retention) {
        self.queue.lock().retention = retention;
    }

    pub fn push(self: &Arc<Self>, series: Series<&str>, at: Timestamp, micros: i64) {
        let mut queue = self.queue.lock();
        queue.batch.push(series, at.as_millisecond(), micros);
        if !std::mem::replace(&mut queue.is_save_due, true) {
            let this = Arc::downgrade(self);
            tokio::spawn(async move {
                tokio::time::sleep(SAVE_DELAY).await;
                if let Some(recorder) = this.upgrade() {
                    recorder.flush().await;
                }
            });
        }
    }

    pub async fn flush(self: &Arc<Self>) {
        self.with_writer(|writer, retention| {
            if !writer.unsaved.events.is_empty() {
                writer.save(retention);
            }
        })
        .await;
    }

    /// Saves first, so that `query` sees every event. Where that fails, its answer comes with a warning.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl Fn(&Transaction) -> yard_sql::Result<T> + Send + 'static,
    ) -> Result<(T, Option<String>), Error> {
        self.with_writer(move |writer, retention| {
            let warning = writer.save(retention);
            Ok((writer.database.transact(|database| query(database))?, warning))
        })
        .await
    }

    /// Moves the queued events to the writer, and runs `work` on the blocking pool.
    async fn with_writer<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Writer, Retention) -> T + Send + 'static,
    ) -> T {
        let (mut writer, this) = (self.writer.clone().lock_owned().await, self.clone());
        yard_os::blocking(move || {
            let mut queue = this.queue.lock();
            queue.is_save_due = false;
            let (batch, retention) = (std::mem::take(&mut queue.batch), queue.retention);
            drop(queue);
            writer.unsaved.append(batch);
            work(&mut writer, retention)
        })
        .await
    }
}

impl Writer {
    /// Returns a warning if events stay unsaved.
    fn save(&mut self, retention: Retention) -> Option<String> {
        let outcome = self.database.save(&self.unsaved, retention);
        let was_failing = std::mem::replace(&mut self.is_failing, outcome.is_err());
        if let Err(error) = outcome {
            if !was_failing {
                tracing::warn!("calls and actions are kept in memory only, for now: {error}");
            }
            let count = self.unsaved.events.len();
            return (count > 0)
                .then(|| format!("{} not saved yet, and not shown: {error}", count.counted("event")));
        }
        let dropped = std::mem::take(&mut self.unsaved).dropped;
        if dropped > 0 {
            self.note_gap(dropped);
            return self.save(retention);
        }
        None
    }

    /// The record itself says where it is incomplete.
    fn note_gap(&mut self, dropped: u64) {
        let error =
            format!("{} went unrecorded, as they could not be saved in time", dropped.counted("event"));
        let series = Series {
            kind: EventKind::Action,
            user: "",
            client: "mcpyard",
            server: "",
            name: "record activity",
            called_as: "",
            outcome: Outcome::Failed,
            error: &*error,
        };
        self.unsaved.push(series, Timestamp::now().as_millisecond(), 0);
    }
}
