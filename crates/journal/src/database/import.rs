//! Carries over `activity.jsonl`, in which earlier releases kept the latest events and the charts' buckets.

use serde::Deserialize;
use yard_api::Event;
use yard_sql::{Result, Transaction, params};

use super::write::{add_events, add_to_bucket};
use crate::batch::{Batch, Series};
use crate::history::Bucket;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Event(Event),
    /// Replaces an earlier line of the same server and start.
    Bucket(String, Bucket),
}

/// It skips lines that cannot be read. A second import of the same file adds nothing.
pub(super) fn import_jsonl(database: &Transaction, lines: &[u8]) -> Result<()> {
    let newest = database.integer("SELECT max(at_millis) FROM events", &[])?;
    let mut events = Vec::new();
    for line in lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
        match line {
            Line::Event(event) if Some(event.at.as_millisecond()) > newest => events.push(event),
            Line::Event(_) => {}
            Line::Bucket(server, bucket) => {
                let start = bucket.start.as_second();
                database.execute(
                    "DELETE FROM buckets WHERE server = ?1 AND start = ?2",
                    params![&server, start],
                )?;
                add_to_bucket(database, &server, start, &bucket)?;
            }
        }
    }
    events.sort_by_key(|event| event.at);
    let mut batch = Batch::default();
    for event in &events {
        let series = Series {
            user: "",
            kind: event.kind,
            client: &*event.client,
            server: event.server.as_deref().unwrap_or_default(),
            name: &event.name,
            called_as: "",
            outcome: event.outcome,
            error: event.error.as_deref().unwrap_or_default(),
        };
        batch.push_unbounded(
            series,
            event.at.as_millisecond(),
            event.micros.unwrap_or_default().cast_signed(),
        );
    }
    add_events(database, &batch)
}
