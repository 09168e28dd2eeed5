//! Deletes the oldest events, for their age or for room.

use std::time::Duration;

use jiff::Timestamp;
use yard_sql::{Result, Transaction, params};

/// Pruning reads every series, so it waits until this share of the allowed age is overdue: an hour in 30 days.
const AGE_SLACK: i64 = 720;
/// Pruning for room deletes one in so many events at a time.
const SIZE_STEP: i64 = 200;
/// What an event takes in PostgreSQL, with its indexes. Its files do not shrink, so their size tells nothing.
const POSTGRES_EVENT_BYTES: u64 = 100;
/// The charts show one day.
const BUCKET_AGE_SECONDS: i64 = 25 * 3600;

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub max_age: Duration,
    pub max_bytes: u64,
}

impl Retention {
    /// Until the server file has been read, nothing may be deleted.
    pub(crate) const UNLIMITED: Retention = Retention { max_age: Duration::MAX, max_bytes: u64::MAX };
}

pub(super) fn prune(database: &Transaction, Retention { max_age, max_bytes }: Retention) -> Result<()> {
    let (now, max_age) = (Timestamp::now(), i64::try_from(max_age.as_millis()).unwrap_or(i64::MAX));
    let cutoff = now.as_millisecond().saturating_sub(max_age);
    if oldest_millis(database)?.is_some_and(|at| at < cutoff.saturating_sub(max_age / AGE_SLACK)) {
        let first_kept = "SELECT id FROM events WHERE at_millis >= ?1 ORDER BY id LIMIT 1";
        delete_before(database, database.integer(first_kept, params![cutoff])?.unwrap_or(i64::MAX))?;
    }
    database
        .execute("DELETE FROM buckets WHERE start < ?1", params![now.as_second() - BUCKET_AGE_SECONDS])?;
    while let Some((first, last)) = span(database)?
        && database.file_bytes()?.unwrap_or(first.abs_diff(last) * POSTGRES_EVENT_BYTES) > max_bytes
    {
        delete_before(database, first + (last - first) / SIZE_STEP + 1)?;
    }
    Ok(())
}

pub(super) fn oldest_millis(database: &Transaction) -> Result<Option<i64>> {
    database.integer("SELECT at_millis FROM events ORDER BY id LIMIT 1", &[])
}

/// The lowest and the highest id.
fn span(database: &Transaction) -> Result<Option<(i64, i64)>> {
    let rows = database.query("SELECT (SELECT min(id) FROM events), (SELECT max(id) FROM events)", &[])?;
    Ok(rows[0].maybe_integer(0).zip(rows[0].maybe_integer(1)))
}

fn delete_before(database: &Transaction, id: i64) -> Result<()> {
    database.execute("DELETE FROM events WHERE id < ?1", params![id])?;
    database.execute("DELETE FROM series WHERE last < ?1", params![id])?;
    database.execute("DELETE FROM names WHERE last < ?1", params![id])
}
