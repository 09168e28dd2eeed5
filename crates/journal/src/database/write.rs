//! Adds a batch to the database.

use foldhash::HashMap;
use rusqlite::{Connection, Result, params};
use yard_api::EventKind;

use crate::batch::Batch;
use crate::history::{Bucket, start_of_bucket};

pub(super) fn add_events(database: &Connection, batch: &Batch) -> Result<()> {
    let first_id: i64 =
        database.query_one("SELECT ifnull(max(id), 0) + 1 FROM events", [], |row| row.get(0))?;
    let numbered = || (first_id..).zip(&batch.events);
    let mut spans = vec![(i64::MAX, 0); batch.series.len()];
    for (id, event) in numbered() {
        spans[event.series] = (spans[event.series].0.min(id), id);
    }

    let mut add_series = database.prepare(
        "INSERT INTO series (first, last, outcome, client, server, words, is_action, name, called_as, error, user_name)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET last = excluded.last RETURNING id",
    )?;
    let mut add_name = database.prepare(
        "INSERT INTO names VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last = max(last, excluded.last)",
    )?;
    let mut series_ids: Vec<i64> = Vec::new();
    for (series, (first, last)) in batch.series.iter().zip(spans) {
        let texts = [&*series.client, &series.server, &series.name, &series.called_as, &series.error];
        let ([client, server, name, called_as, error], words) = (texts, texts.join("\n").to_lowercase());
        let (outcome, is_action) = (series.outcome as u8, series.kind == EventKind::Action);
        let user = &*series.user;
        let values =
            params![first, last, outcome, client, server, words, is_action, name, called_as, error, user];
        series_ids.push(add_series.query_one(values, |row| row.get(0))?);
        add_name.execute(("client", client, last))?;
        add_name.execute(("server", server, last))?;
    }

    let mut add_event = database.prepare("INSERT INTO events VALUES (?, ?, ?, ?)")?;
    for (id, event) in numbered() {
        add_event.execute([id, event.at_millis, series_ids[event.series], event.micros])?;
    }
    Ok(())
}

pub(super) fn add_to_buckets(database: &Connection, batch: &Batch) -> Result<()> {
    let mut buckets = HashMap::<(&str, i64), Bucket>::default();
    for event in &batch.events {
        let series = &batch.series[event.series];
        if series.kind == EventKind::Call {
            let bucket =
                buckets.entry((&series.server, start_of_bucket(event.at_millis / 1000))).or_default();
            bucket.count(series.outcome, event.micros.cast_unsigned());
        }
    }
    let mut add = database.prepare(
        "INSERT INTO buckets VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET calls = calls + ?3,
         errors = errors + ?4, total_micros = total_micros + ?5, slowest_micros = max(slowest_micros, ?6)",
    )?;
    for ((server, start), bucket) in buckets {
        let [calls, errors, total, slowest] = bucket.figures();
        add.execute((server, start, calls, errors, total, slowest))?;
    }
    Ok(())
}
