//! Adds a batch to the database.

use foldhash::HashMap;
use yard_api::EventKind;
use yard_sql::{Param, Result, Transaction, params};

use crate::batch::Batch;
use crate::history::{Bucket, start_of_bucket};

const ADD_SERIES: &str = "
    INSERT INTO series VALUES ((SELECT coalesce(max(id), 0) + 1 FROM series), ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
    ON CONFLICT (client, server, name, called_as, outcome, error, is_action, user_name) DO UPDATE SET last = ?2
    RETURNING id";
const ADD_NAME: &str =
    "INSERT INTO names VALUES (?1, ?2, ?3) ON CONFLICT (role, name) DO UPDATE SET last = ?3";
const ADD_TO_BUCKET: &str = "
    INSERT INTO buckets VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (start, server) DO UPDATE
    SET calls = buckets.calls + ?3, errors = buckets.errors + ?4, total_micros = buckets.total_micros + ?5,
    slowest_micros = CASE WHEN buckets.slowest_micros > ?6 THEN buckets.slowest_micros ELSE ?6 END";

pub(super) fn add_events(database: &Transaction, batch: &Batch) -> Result<()> {
    let first_id = database.integer("SELECT max(id) FROM events", &[])?.unwrap_or(0) + 1;
    let numbered = || (first_id..).zip(&batch.events);
    let mut spans = vec![(i64::MAX, 0); batch.series.len()];
    for (id, event) in numbered() {
        spans[event.series] = (spans[event.series].0.min(id), id);
    }

    let (mut series_ids, mut names) = (Vec::new(), HashMap::<_, i64>::default());
    for (series, (first, last)) in batch.series.iter().zip(spans) {
        let texts = [&*series.client, &series.server, &series.name, &series.called_as, &series.error];
        let ([client, server, name, called_as, error], words) = (texts, texts.join("\n").to_lowercase());
        let (outcome, is_action) = (series.outcome as i64, i64::from(series.kind == EventKind::Action));
        let values = params![
            first,
            last,
            outcome,
            client,
            server,
            &words,
            is_action,
            name,
            called_as,
            error,
            &*series.user
        ];
        series_ids.push(database.integer(ADD_SERIES, values)?);
        for name in [("client", client), ("server", server)] {
            names.entry(name).and_modify(|known| *known = last.max(*known)).or_insert(last);
        }
    }
    names
        .into_iter()
        .try_for_each(|((role, name), last)| database.execute(ADD_NAME, params![role, name, last]))?;

    let rows = numbered().flat_map(|(id, event)| {
        [Some(id), Some(event.at_millis), series_ids[event.series], Some(event.micros)]
    });
    database.insert("events", 4, &Vec::from_iter(rows.map(Param::Integer)))
}

pub(super) fn add_to_buckets(database: &Transaction, batch: &Batch) -> Result<()> {
    let mut buckets = HashMap::<(&str, i64), Bucket>::default();
    for event in &batch.events {
        let series = &batch.series[event.series];
        if series.kind == EventKind::Call {
            let bucket =
                buckets.entry((&series.server, start_of_bucket(event.at_millis / 1000))).or_default();
            bucket.count(series.outcome, event.micros.cast_unsigned());
        }
    }
    buckets
        .into_iter()
        .try_for_each(|((server, start), bucket)| add_to_bucket(database, server, start, &bucket))
}

pub(super) fn add_to_bucket(database: &Transaction, server: &str, start: i64, bucket: &Bucket) -> Result<()> {
    let [calls, errors, total, slowest] = bucket.figures();
    database.execute(ADD_TO_BUCKET, params![server, start, calls, errors, total, slowest])
}
